"""Runs vireo on a pseudo-terminal against a scripted model, and draws its screen as SVG.

Only the model's words are scripted: the tools really read, edit and test a scratch project.

Usage: screenshot.py [--theme NAME] [--output FILE] [VIREO]
"""

import argparse
import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import sys
import tempfile
import termios
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import groupby
from pathlib import Path

import pyte
from pyte.screens import Char

ROOT = Path(__file__).resolve().parents[2]
COLUMNS, ROWS = 116, 30
PATIENCE_SECONDS = 60

PROJECT = {
    "retry.py": """\
import time


def retry(call, attempts=3, wait=0.5, sleep=time.sleep):
    for attempt in range(attempts):
        try:
            return call()
        except ConnectionError:
            time.sleep(wait * attempt)
    raise TimeoutError(f"gave up after {attempts} attempts")
""",
    "test_retry.py": """\
import unittest
from unittest.mock import Mock

from retry import retry


class Retry(unittest.TestCase):
    def test_waits_double(self):
        waits = []
        call = Mock(side_effect=[ConnectionError, ConnectionError, "ok"])
        self.assertEqual(retry(call, sleep=waits.append), "ok")
        self.assertEqual(waits, [0.5, 1.0])
""",
}

QUESTION = "Why does test_waits_double fail? Fix it."
FOLLOW_UP = "now cap the wait at 30 seconds"

# What the model says in each step, and the tool that it then calls.
STEPS: list[tuple[str, tuple[str, dict[str, str]] | None]] = [
    ("", ("read", {"path": "retry.py"})),
    (
        "`retry` ignores the `sleep` that it is given, and its wait starts at **zero**.",
        (
            "edit",
            {
                "path": "retry.py",
                "old": "time.sleep(wait * attempt)",
                "new": "sleep(wait * 2**attempt)",
            },
        ),
    ),
    ("", ("bash", {"command": "python3 -m unittest"})),
    (
        """\
The test passes. A caller can now watch the waits without sleeping:

```python
waits: list[float] = []
retry(fetch, attempts=4, sleep=waits.append)  # fails three times
assert waits == [0.5, 1.0, 2.0], "each wait doubles"
```""",
        None,
    ),
]
LAST_WORDS = "each wait doubles"


class Model(BaseHTTPRequestHandler):
    """Speaks just enough of Chat Completions to stream the next of STEPS."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step = sum(message["role"] == "assistant" for message in request["messages"])
        text, call = STEPS[step]
        delta: dict[str, object] = {"role": "assistant", "content": text}
        if call and request.get("tools"):
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            delta["tool_calls"] = [{"index": 0, "id": f"call_{step}", "function": function}]
        finish = "tool_calls" if "tool_calls" in delta else "stop"
        chunk: dict[str, object] = {
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]
        }
        tokens = len(json.dumps(request)) // 4
        chunk["usage"] = {"prompt_tokens": tokens, "completion_tokens": len(text) // 4}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


class Terminal:
    """A pseudo-terminal's far end, and an emulator that is fed whole frames from it."""

    END_OF_FRAME = b"\x1b[?2026l"
    # Keyboard modes and cursor shapes, which pyte would misread, and titles and queries.
    IGNORED = re.compile(rb"\x1b\[[<>][\d;]*[mu]|\x1b\[\d q|\x1b\].*?(?:\x07|\x1b\\)")

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.ByteStream(self.screen)
        self.unread = b""

    def type(self, keys: str) -> None:
        os.write(self.descriptor, keys.encode())

    def wait_for(self, text: str) -> None:
        """Waits until the text is on screen and the screen has come to rest."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.read(seconds=1) or not any(text in row for row in self.screen.display):
            if time.monotonic() > deadline:
                sys.exit(f"waited for {text!r} on:\n" + "\n".join(self.screen.display))

    def read(self, seconds: float) -> bool:
        if not select.select([self.descriptor], [], [], seconds)[0]:
            return False
        self.unread += os.read(self.descriptor, 65536)
        frames, _, self.unread = self.unread.rpartition(self.END_OF_FRAME)
        self.stream.feed(self.IGNORED.sub(b"", frames))
        return True


@contextmanager
def running(vireo: Path, theme: str) -> Iterator[Terminal]:
    """vireo in a scratch home, with nothing of this environment but PATH."""
    with tempfile.TemporaryDirectory() as folder, HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        home = Path(folder).resolve()
        files = {f"retry/{name}": text for name, text in PROJECT.items()}
        files["retry/.git/HEAD"] = "ref: refs/heads/main\n"
        files["retry/.gitignore"] = "__pycache__\n"
        files[".config/vireo/config.toml"] = f"""
            model = "demo/scripted"
            theme = "{theme}"
            permission_mode = "auto-edit"
            permission.allow = ["bash(python3 -m unittest)"]
            provider.demo.models.scripted.context_window = 32000
            provider.demo.api = "openai-chat"
            provider.demo.base_url = "http://127.0.0.1:{server.server_port}/v1"
        """
        for name, text in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text, encoding="utf-8")

        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        process = subprocess.Popen(
            [vireo],
            cwd=home / "retry",
            env={
                "HOME": str(home),
                "PATH": os.environ["PATH"],
                "TERM": "xterm-256color",
                "COLORTERM": "truecolor",
            },
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
        os.close(theirs)
        try:
            yield Terminal(ours)
        finally:
            process.terminate()
            process.wait()
            os.close(ours)
            server.shutdown()


CELL_WIDTH, CELL_HEIGHT, BASELINE, MARGIN = 9, 20, 15, 14
FONTS = "ui-monospace,Menlo,'DejaVu Sans Mono',Consolas,monospace"


def svg(screen: pyte.Screen) -> str:
    rows = [[screen.buffer[y][x] for x in range(COLUMNS)] for y in range(ROWS)]
    backgrounds = [cell.bg for row in rows for cell in row]
    base = max(sorted(set(backgrounds)), key=backgrounds.count)
    width, height = COLUMNS * CELL_WIDTH + 2 * MARGIN, ROWS * CELL_HEIGHT + 2 * MARGIN
    cursor = screen.cursor
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}">',
        f'<g font-family="{FONTS}" font-size="15">',
        f'<rect width="{width}" height="{height}" rx="8" fill="{color(base)}"/>',
        *(element for y, row in enumerate(rows) for element in draw_row(row, y, base)),
        box(cursor.x, cursor.y, 2, rows[cursor.y][cursor.x - 1].fg),
        "</g></svg>\n",
    ]
    return "\n".join(elements)


def draw_row(row: list[Char], y: int, base: str) -> Iterator[str]:
    for background, group in groupby(range(COLUMNS), key=lambda x: row[x].bg):
        columns = list(group)
        if background != base:
            yield box(columns[0], y, len(columns) * CELL_WIDTH, background)
    inked = [x for x in range(COLUMNS) if row[x].data.strip()]
    for style, group in groupby(inked, key=lambda x: text_style(row[x])):
        # Each glyph is placed, so that the grid holds in whichever font the reader has.
        columns = list(group)
        places = " ".join(str(MARGIN + x * CELL_WIDTH) for x in columns)
        text = escape("".join(row[x].data for x in columns), quote=False)
        yield f'<text x="{places}" y="{MARGIN + y * CELL_HEIGHT + BASELINE}" {style}>{text}</text>'


def text_style(cell: Char) -> str:
    return (
        f'fill="{color(cell.fg)}"'
        + ' font-weight="bold"' * cell.bold
        + ' font-style="italic"' * cell.italics
        + ' text-decoration="underline"' * cell.underscore
    )


def box(x: int, y: int, width: int, fill: str) -> str:
    return (
        f'<rect x="{MARGIN + x * CELL_WIDTH}" y="{MARGIN + y * CELL_HEIGHT}" width="{width}"'
        f' height="{CELL_HEIGHT}" fill="{color(fill)}" shape-rendering="crispEdges"/>'
    )


def color(value: str) -> str:
    if not re.fullmatch("[0-9a-f]{6}", value):
        sys.exit(f"the theme leaves the colour {value!r} to the terminal; choose another theme")
    return f"#{value}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Makes the README's screenshot.")
    parser.add_argument("vireo", nargs="?", type=Path, default=ROOT / "target/debug/vireo")
    parser.add_argument("--theme", default="dusk")
    parser.add_argument("--output", type=Path, default=ROOT / "docs/screenshot.svg")
    arguments = parser.parse_args()
    if not arguments.vireo.is_file():
        sys.exit(f"there is no {arguments.vireo}; run `cargo build` first")
    with running(arguments.vireo.resolve(), arguments.theme) as terminal:
        terminal.wait_for("❯")
        terminal.type(QUESTION + "\r")
        terminal.wait_for(LAST_WORDS)
        terminal.type(FOLLOW_UP)
        terminal.wait_for(FOLLOW_UP)
        arguments.output.write_text(svg(terminal.screen), encoding="utf-8")


if __name__ == "__main__":
    main()
