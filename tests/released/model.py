"""The scripted model, on the Anthropic API, with a gateway for device login."""

import hashlib
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any

Json = dict[str, Any]
GATEWAY: dict[str, Any] = {
    "/v1/device": {
        "device_code": "dummy",
        "user_code": "ABCD",
        "verification_uri": "https://example.com/device",
        "expires_in": 600,
        "interval": 1,
    },
    "/v1/token": {"access_token": "dummy-access", "refresh_token": "dummy-refresh"},
    "/v1/organizations": [{"id": "7", "name": "Acme"}],
    "/v1/models": {"data": []},
}
# These end a reply: with silence until the client hangs up, by hanging up, and with a usage limit.
STALL: Json = {"fault": "stall"}
CUT: Json = {"fault": "cut"}
LIMIT: Json = {"fault": "limit"}
_ids = count(1)


def say(text: str) -> Json:
    return {"type": "text", "text": text}


def think(text: str) -> Json:
    return {"type": "thinking", "thinking": text}


def call(tool: str, /, **arguments: Any) -> Json:
    return {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": tool, "input": arguments}


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script: queue.Queue[tuple[Json, ...]] = queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reply(self, *blocks: Json) -> None:
        self.script.put(blocks)


class _Handler(BaseHTTPRequestHandler):
    server: Model

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        self._begin(200, {"Content-Type": "application/json"})
        self.wfile.write(json.dumps(GATEWAY[self.path]).encode())

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path in GATEWAY:
            return self.do_GET()
        is_title = json.loads(body)["model"] == "titler"
        blocks = (say("A title"),) if is_title else self.server.script.get_nowait()
        if LIMIT in blocks:
            return self._begin(429, {"Retry-After": "3600"})
        self._begin(200, {"Content-Type": "text/event-stream"})
        usage = {"input_tokens": len(body) // 4, "cache_read_input_tokens": 5}
        self._event("message_start", message={"usage": usage})
        for index, block in enumerate(blocks):
            if block == STALL:
                self.rfile.read()
            if block in (STALL, CUT):
                return
            self._block(index, block, is_whole=blocks[-1] != STALL)
        reason = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
        self._event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 20})
        self._event("message_stop")

    def _block(self, index: int, block: Json, is_whole: bool) -> None:
        if (kind := block["type"]) == "tool_use":
            opened: Json = block | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            opened, deltas = block | {kind: ""}, [block | {"type": f"{kind}_delta"}]
        if kind == "thinking":
            signed = hashlib.sha256(f"coder\n{block[kind]}".encode())  # as the tests' mock signs
            deltas.append({"type": "signature_delta", "signature": signed.hexdigest()[:16]})
        self._event("content_block_start", index=index, content_block=opened)
        for delta in deltas:
            self._event("content_block_delta", index=index, delta=delta)
        if is_whole:
            self._event("content_block_stop", index=index)

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _event(self, name: str, **fields: Any) -> None:
        data = json.dumps({"type": name, **fields})
        self.wfile.write(f"event: {name}\ndata: {data}\n\n".encode())
