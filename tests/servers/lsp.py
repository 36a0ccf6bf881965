"""A scripted language server. `BAD` is an error, and `def NAME` defines a name.

Its argument picks a quirk: `mute` never answers, `broken` dies at once, and `late` holds its
diagnostics back until it is next asked a question.
"""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

QUIRK = sys.argv[1] if len(sys.argv) > 1 else ""
texts: dict[str, str] = {}


def send(**message: Any) -> None:
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def find(uri: str, pattern: str) -> list[dict[str, Any]]:
    return [
        {"uri": uri, "range": {"start": {"line": n, "character": units(line[: it.start()])}}}
        for n, line in enumerate(texts[uri].splitlines())
        for it in re.finditer(pattern, line)
    ]


def publish(uri: str) -> None:
    found = [{**it, "message": "this is\nbad", "code": 7} for it in find(uri, "BAD")]
    send(method="textDocument/publishDiagnostics", params={"uri": uri, "diagnostics": found})


def answer(method: str, params: Any) -> Any:
    if method == "initialize":
        kinds = ["definition", "references", "hover", "documentSymbol"]
        return {"capabilities": {f"{kind}Provider": True for kind in kinds}}
    uri = params["textDocument"]["uri"]
    if QUIRK == "late":
        publish(uri)
    if method == "textDocument/documentSymbol":
        return [{"name": "f", "kind": 12, "location": it} for it in find(uri, "def f")]
    line = texts[uri].splitlines()[params["position"]["line"]]
    word = line.encode("utf-16-le")[2 * params["position"]["character"] :].decode("utf-16-le")
    word = word.split()[0]
    if method == "textDocument/hover":
        return {"contents": {"kind": "markdown", "value": f"All about **{word}**"}}
    pattern = rf"(?<=def ){word}\b" if method == "textDocument/definition" else rf"\b{word}\b"
    return [it for other in texts for it in find(other, pattern)]


def main() -> None:
    Path("server.pid").write_text(str(os.getpid()))
    if QUIRK == "broken":
        sys.exit("no toolchain")
    while header := sys.stdin.buffer.readline():
        sys.stdin.buffer.readline()
        message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
        method, params = message["method"], message["params"]
        if method in ("textDocument/didOpen", "textDocument/didChange"):
            document = params["textDocument"]
            texts[document["uri"]] = params.get("contentChanges", [document])[0]["text"]
            if QUIRK != "late":
                publish(document["uri"])
        elif "id" in message and QUIRK != "mute":
            send(id=message["id"], result=answer(method, params))


main()
