"""A scripted Agent Client Protocol agent.

A prompt whose last text is NAME plays the acts in ~/acts/NAME.json, and any other gets "ok". All
that it receives goes to ~/agent.log. Its argument picks a quirk: `old` has only the protocol's first
features, `broken` dies at once, and `locked` wants a login.
"""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path
from typing import Any

Json = dict[str, Any]
QUIRK = sys.argv[1] if len(sys.argv) > 1 else ""
HOME = Path.home()
SESSIONS = Path(os.environ.get("FAKE_HOME", HOME / "fake")) / "sessions"
VALUES = {"mode": ["lax", "careful", "plan"], "model": ["small", "large"], "think": ["low", "high"]}
CATEGORIES = {"mode": "mode", "model": "model", "think": "thought_level"}
current = {name: values[0] for name, values in VALUES.items()}


class RefusalError(Exception):
    """With a JSON-RPC code and a message."""


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive() -> Json:
    message: Json = json.loads(sys.stdin.readline() or sys.exit())
    with (HOME / "agent.log").open("a") as log:
        log.write(json.dumps({**message, "pid": os.getpid()}) + "\n")
    return message


def update(session: str, fields: Json) -> None:
    send(method="session/update", params={"sessionId": session, "update": fields})


def say(session: str, text: str) -> None:
    content = {"type": "text", "text": text}
    update(session, {"sessionUpdate": "agent_message_chunk", "content": content})


def options() -> Json:
    if QUIRK == "old":
        modes = [{"id": mode, "name": mode} for mode in VALUES["mode"]]
        return {"modes": {"currentModeId": current["mode"], "availableModes": modes}}
    listed = [
        {
            "id": name,
            "name": name.title(),
            "type": "select",
            "category": CATEGORIES[name],
            "currentValue": current[name],
            "options": [{"value": value, "name": value} for value in values],
        }
        for name, values in VALUES.items()
    ]
    return {"configOptions": listed}


def introduction() -> Json:
    if QUIRK == "old":
        return {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
    capabilities = {
        "promptCapabilities": {"image": True, "embeddedContext": True},
        "sessionCapabilities": {"resume": {}, "fork": {}},
    }
    steering = {"steering": {"supported": True}}
    return {"protocolVersion": 1, "agentCapabilities": capabilities, "_meta": steering}


def open_session(method: str, earlier: str | None) -> Json:
    if QUIRK == "locked":
        raise RefusalError(-32000, "Authentication required")
    if earlier and not (SESSIONS / earlier).exists():
        raise RefusalError(-32002, "Resource not found")
    session = earlier if earlier and method != "session/fork" else str(uuid.uuid4())
    SESSIONS.mkdir(parents=True, exist_ok=True)
    (SESSIONS / session).touch()
    for _ in range(500 if method == "session/load" else 0):
        say(session, "replayed ")
    names = [] if QUIRK == "old" else ["compact", "polish"]
    commands = [{"name": name, "description": f"Does {name}"} for name in names]
    update(session, {"sessionUpdate": "available_commands_update", "availableCommands": commands})
    return {"sessionId": session, **options()}


def play(session: str, acts: list[Json]) -> Json:
    known = {"sessionId": session}
    for act in acts:
        match act:
            case {"say": text}:
                say(session, text)
            case {"sessionUpdate": _}:
                update(session, act)
            case {"ask": method, **params}:
                send(id="asked", method=method, params={**known, **params})
                while (answer := receive()).get("id") != "asked":
                    pass
                known |= answer.get("result", {}) if method == "terminal/create" else {}
            case {"write": path, "text": text}:
                Path(path).write_text(text)
            case {"spawn": path}:
                Path(path).write_text(str(subprocess.Popen(["sleep", "600"]).pid))
            case {"wait": method}:
                while (message := receive()).get("method") != method:
                    pass
                if "id" in message:
                    send(id=message["id"], result={"outcome": "injected"})
            case {"until": path}:
                while not Path(path).exists():
                    subprocess.run(["sleep", "0.02"], check=True)
            case {"crash": words}:
                sys.exit(words)
            case {"stopReason": _}:
                return act
    return {"stopReason": "end_turn"}


def answer(method: str, params: Json) -> Json:
    match method:
        case "initialize":
            return introduction()
        case "session/new" | "session/load" | "session/resume" | "session/fork":
            return open_session(method, params.get("sessionId"))
        case "session/set_mode":
            current["mode"] = params["modeId"]
            return {}
        case "session/set_config_option":
            if params["value"] not in VALUES[params["configId"]]:
                raise RefusalError(-32602, "Invalid value")
            current[params["configId"]] = params["value"]
            return options()
        case "session/prompt":
            scripts = {path.stem: path for path in HOME.glob("acts/*.json")}
            script = scripts.get(params["prompt"][-1].get("text"))
            acts = json.loads(script.read_text()) if script else [{"say": "ok"}]
            return play(params["sessionId"], acts)
    raise RefusalError(-32601, "Method not found")


if QUIRK == "broken":
    sys.exit("no such cheese")
print("starting up", flush=True)
while True:
    request = receive()
    if "id" in request and "method" in request:
        try:
            send(id=request["id"], result=answer(request["method"], request["params"]))
        except RefusalError as refusal:
            send(id=request["id"], error={"code": refusal.args[0], "message": refusal.args[1]})
