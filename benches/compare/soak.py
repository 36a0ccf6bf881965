#!/usr/bin/env python3
"""Works in vireo's interface for a long time, and shows whether it holds on to anything.

Each turn has many tool steps, and is followed by a compaction and a reload of a plugin. Every
fifth one goes on in a fork. A row is printed after each fork: they should not grow.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import isolation
from measures import MIB, SLOW_TIMEOUT
from peers import PROGRAMS
from processes import ProcessTree
from rig import ENTER, Mock, Rig
from terminal import Terminal

TURNS_BETWEEN_FORKS = 5
ESCAPE = "\x1b[27u"  # as the kitty protocol sends it, so that any key may follow at once


def command(rig: Rig, terminal: Terminal, line: str, outcome: str = "") -> None:
    """Runs a `:` command from the prompt, and goes back to typing."""
    terminal.latest()
    terminal.send(f"{ESCAPE}:{line}{ENTER}")
    terminal.wait_for(outcome, SLOW_TIMEOUT)
    rig.tree.settle(window=0.2)
    terminal.send(f"{ESCAPE}i")


def holdings(tree: ProcessTree) -> str:
    members = tree.members()
    threads, files = sum(it.num_threads() for it in members), sum(it.num_fds() for it in members)
    return f"{tree.pss_bytes() / MIB:8.1f} {len(members):10} {threads:8} {files:6}"


def soak(rig: Rig, turns: int, steps: int) -> None:
    print("   steps  PSS, MiB  processes  threads  files")
    with rig.session() as terminal:
        for turn in range(1, turns + 1):
            rig.exchange(terminal, f"tools n={steps} say=20", SLOW_TIMEOUT)
            rig.mock.forget()
            command(rig, terminal, "compact", "ompacted")
            command(rig, terminal, "plugin reload vireo.statusline", "is running")
            if turn % TURNS_BETWEEN_FORKS == 0:
                command(rig, terminal, "fork")
                command(rig, terminal, "tabonly")
                print(f"{turn * steps:8}  {holdings(rig.tree)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=50, help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=100, help="in a turn; default: %(default)s")
    args = parser.parse_args()
    if not isolation.enter():
        sys.exit("cannot make a network namespace with unshare")
    PROGRAMS["vireo"].check()
    with tempfile.TemporaryDirectory(prefix="soak-") as scratch:
        mock = Mock(Path(scratch) / "requests.jsonl")
        try:
            soak(Rig(PROGRAMS["vireo"], Path(scratch), mock, "anthropic"), args.turns, args.steps)
        finally:
            mock.close()


if __name__ == "__main__":
    main()
