// Drives `vireo acp` through the official TypeScript SDK, and prints what it saw as JSON.
// The SDK checks each message from the agent against the protocol's schema, and complains on stderr.
// Usage: node editor.mjs SDK VIREO

import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";

const [sdk, vireo] = process.argv.slice(2);
const acp = await import(`${sdk}/dist/acp.js`);
const schema = await import(`${sdk}/dist/schema/zod.gen.js`);
const place = { cwd: process.cwd(), mcpServers: [] };
const seen = { asked: [], stops: [], updates: [] };
let onText = () => {};

async function withVireo(work) {
  const child = spawn(vireo, ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
  const client = {
    async requestPermission({ toolCall, options }) {
      seen.asked.push(toolCall.title);
      const { optionId } = options.find((option) => option.kind === "allow_once");
      return { outcome: { outcome: "selected", optionId } };
    },
    async sessionUpdate({ update }) {
      seen.updates.push(update);
      if (update.sessionUpdate === "agent_message_chunk") onText();
    },
  };
  const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));
  const agent = new acp.ClientSideConnection(() => client, stream);
  const hello = { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} };
  schema.zInitializeResponse.parse(await agent.initialize(hello));
  const result = await work(agent);
  child.stdin.end();
  await once(child, "exit");
  return result;
}

async function say(agent, sessionId, text) {
  const answer = await agent.prompt({ sessionId, prompt: [{ type: "text", text }] });
  seen.stops.push(schema.zPromptResponse.parse(answer).stopReason);
}

const sessionId = await withVireo(async (agent) => {
  const { sessionId, configOptions } = schema.zNewSessionResponse.parse(await agent.newSession(place));
  seen.options = configOptions.map((option) => option.id);
  await say(agent, sessionId, "first");
  await agent.setSessionMode({ sessionId, modeId: "auto-edit" });
  await say(agent, sessionId, "second");
  onText = () => agent.cancel({ sessionId });
  await say(agent, sessionId, "third");
  onText = () => {};
  return sessionId;
});

await withVireo(async (agent) => {
  schema.zLoadSessionResponse.parse(await agent.loadSession({ sessionId, ...place }));
  await say(agent, sessionId, "fourth");
});
console.log(JSON.stringify(seen));
