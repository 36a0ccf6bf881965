"""A scripted MCP server on stdio, with the faults that real ones have.

Its argument picks a quirk: `mute` never answers, `broken` dies at once, `chatty` floods both of its
outputs, and `modern` speaks only the revision that has no handshake.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]
QUIRK = sys.argv[1] if len(sys.argv) > 1 else ""
CAPABILITIES = {"tools": {"listChanged": True}, "prompts": {}, "resources": {}}
SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
tools = ["hang", "echo", "crash", "grow", "fail", "look.around"]
listening: Json = {}


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def call(name: str, params: Json) -> Json | None:
    if name == "hang":
        report = {"progressToken": params["_meta"]["progressToken"], "progress": 1}
        send(method="notifications/progress", params={**report, "message": "halfway there"})
        return None
    if name == "crash":
        sys.exit("out of cheese")
    if name == "grow":
        tools.append("sprout")
        send(method="notifications/tools/list_changed", params=listening)
    if name == "look.around":
        seen = [os.getcwd(), os.environ.get("GREETING"), os.environ.get("MOCK_KEY")]
        return {"content": [text(json.dumps(seen))]}
    said = params["arguments"].get("text", name) * params["arguments"].get("times", 1)
    return {"content": [text(said)], "isError": name == "fail"}


def page(start: int) -> Json:
    listed = [
        {"name": name, "inputSchema": {}, "annotations": {"readOnlyHint": name == "echo"}}
        for name in tools[start : start + 2]
    ]
    return {"tools": listed, "nextCursor": str(start + 2) if start + 2 < len(tools) else None}


def answer(message: Json) -> Json | None:
    params = message.get("params") or {}
    match message["method"]:
        case "initialize" if QUIRK != "modern":
            return {
                "protocolVersion": "2025-06-18",
                "capabilities": CAPABILITIES,
                "serverInfo": {"name": "fake", "version": "1"},
                "instructions": "Echo before you grow.",
            }
        case "server/discover" if QUIRK == "modern":
            return {"supportedVersions": ["2026-07-28"], "capabilities": CAPABILITIES}
        case "subscriptions/listen":
            listening["_meta"] = {SUBSCRIPTION: message["id"]}
            send(method="notifications/subscriptions/acknowledged", params=params | listening)
            return None
        case "tools/list":
            return page(int(params.get("cursor") or 0))
        case "tools/call":
            return call(params["name"], params)
        case "prompts/list":
            return {
                "prompts": [{"name": "greet", "arguments": [{"name": "who", "required": True}]}]
            }
        case "prompts/get":
            greeting = text(f"Say hello to {params['arguments']['who']}")
            return {"messages": [{"role": "user", "content": greeting}]}
        case "resources/list":
            return {"resources": [{"uri": "notes://today", "name": "Diary"}]}
        case "resources/read" if params["uri"] == "notes://today":
            return {"contents": [{"uri": params["uri"], "text": "It rained."}]}
    send(id=message["id"], error={"code": -32601, "message": "no such thing"})
    return None


def main() -> None:
    Path("server.pid").write_text(str(os.getpid()))
    if QUIRK == "broken":
        sys.exit("no database")
    for line in sys.stdin:
        message = json.loads(line)
        if QUIRK == "chatty":
            print("not JSON\n" * 1000, flush=True)
            print("noise " * 100_000, file=sys.stderr)
        if message.get("method") == "notifications/cancelled":
            Path("cancelled").touch()
        if QUIRK == "mute" or "id" not in message or "method" not in message:
            continue
        if (result := answer(message)) is not None:
            modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            send(id=message["id"], result=result | modern if QUIRK == "modern" else result)


main()
