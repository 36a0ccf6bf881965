#!/usr/bin/env python3
"""Gives vireo's interface each kind of input: of a usual size, ten times that, and past its limit.

It prints the time until the outcome shows, and the peak memory of all of vireo's processes. It fails
if an input within its limit is refused, or if the outcome of one past it does not show.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import isolation
from measures import MIB
from peers import PROGRAMS
from rig import ENTER, Mock, Rig
from scenarios import sentinel
from soak import ESCAPE

KIB = 1024
LINE = "let total = items.iter().map(|item| item.price).sum::<u64>();\n"
DONE = sentinel()
TIMEOUT = 60


@dataclass(frozen=True)
class Case:
    usual: int
    past: int
    keys: Callable[["Inputs", int], str]
    accepted: str
    refused: str


@dataclass(frozen=True)
class Inputs:
    """Each method sets up an input of some size, and gives the keys that hand it to vireo."""

    project: Path
    line: str

    def open(self, size: int) -> str:
        return f"{ESCAPE}:e {self._file(size)}{ENTER}"

    def edit(self, size: int) -> str:
        read = {"path": self._file(size), "limit": 1}
        edit = {"path": read["path"], "old": "FIRST", "new": "LAST"}
        return order("call name=read", json.dumps(read)) + order("call name=edit", json.dumps(edit))

    def paste(self, size: int) -> str:
        return pasted(self._text(size) + "END")

    def attachment(self, size: int) -> str:
        return pasted(f"@{self._file(size)} please") + ENTER

    def output(self, size: int) -> str:
        joined = "" if "\n" in self.line else " | tr -d '\\n'"
        return order("run", f"yes '{self.line.rstrip()}'{joined} | head -c {size}")

    def event(self, size: int) -> str:
        return order(f"repeat n={size // len(self.line)}", self.line)

    def json(self, levels: int) -> str:
        nested = "[" * levels + "]" * levels
        return order("call name=read", f'{{"path": "README.md", "more": {nested}}}')

    def markdown(self, levels: int) -> str:
        return order(f"repeat n={levels}", "> ")

    def shell(self, levels: int) -> str:
        return order("run", "( " * levels + "true" + " )" * levels)

    def _text(self, size: int) -> str:
        return self.line * (size // len(self.line))

    def _file(self, size: int) -> str:
        (self.project / "input.txt").write_text("FIRST\n\n\n\n" + self._text(size))
        return "input.txt"


CASES = {
    "open": Case(2 * MIB, 256 * MIB, Inputs.open, "FIRST", "over the limit of 32 MiB"),
    "edit": Case(2 * MIB, 256 * MIB, Inputs.edit, "+1 -1", "32 MiB"),
    "paste": Case(MIB, 128 * MIB, Inputs.paste, "END", "16 MiB at most"),
    "attachment": Case(50 * KIB, 256 * MIB, Inputs.attachment, DONE, "over the limit of 32 MiB"),
    "output": Case(512 * KIB, 1024 * MIB, Inputs.output, DONE, DONE),
    "event": Case(256 * KIB, 128 * MIB, Inputs.event, DONE, "is over 32 MiB"),
    "json": Case(10, 100_000, Inputs.json, "1 line", "recursion limit"),
    "markdown": Case(6, 100_000, Inputs.markdown, DONE, DONE),
    "shell": Case(3, 10_000, Inputs.shell, "no output", DONE),
}


def pasted(text: str) -> str:
    return f"\x1b[200~{text}\x1b[201~"


def order(words: str, payload: str) -> str:
    return pasted(f"bench:{words} [[{payload}]]") + ENTER


def measure(rig: Rig, keys: str, outcome: str) -> str:
    with rig.session() as terminal:
        began = time.monotonic()
        for start in range(0, len(keys), 16 * KIB):
            terminal.send(keys[start : start + 16 * KIB])
        shown = terminal.wait_for(outcome, TIMEOUT)
        rig.tree.settle(window=0.2)
        return f"{(shown - began) * 1000:8.0f} ms {rig.tree.peak_bytes() / MIB:5.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of: " + ", ".join(CASES))
    parser.add_argument("--one-line", action="store_true", help="use text with no line breaks")
    args = parser.parse_args()
    line = LINE.replace("\n", " ") if args.one_line else LINE
    if not isolation.enter():
        sys.exit("cannot make a network namespace with unshare")
    PROGRAMS["vireo"].check()
    print(f"{'':15}{'usual':>21}{'ten times':>21}{'past the limit':>21}")
    with tempfile.TemporaryDirectory(prefix="limits-") as scratch:
        mock = Mock(Path(scratch) / "requests.jsonl")
        try:
            for name in args.names or CASES:
                case = CASES[name]
                print(f"{name:15}", end="")
                for size in (case.usual, 10 * case.usual, case.past):
                    rig = Rig(PROGRAMS["vireo"], Path(scratch), mock, "openai-chat")
                    outcome = case.refused if size == case.past else case.accepted
                    keys = case.keys(Inputs(rig.project, line), size)
                    print(measure(rig, keys, outcome), end="", flush=True)
                print()
        finally:
            mock.close()


if __name__ == "__main__":
    main()
