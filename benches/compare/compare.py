#!/usr/bin/env python3
"""Measures terminal coding agents side by side against a mock model. See README.md."""

import argparse
import dataclasses
import json
import os
import re
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path

import isolation
import report
import targets
from conversation import Json
from measures import MEASURES, Measure, Workload
from packages import Unavailable
from peers import PROGRAMS
from processes import ProcessTree
from report import Outcome
from rig import Mock, Rig

NewRig = Callable[[str], Rig]

RETRY_WITHIN_SECONDS = 60


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    for flag, names in (("programs", PROGRAMS), ("measures", MEASURES)):
        text = f"comma-separated, of {','.join(names)} (default: all)"
        add(f"-{flag[0]}", f"--{flag}", type=_subset(names), default=list(names), help=text)
    add("-r", "--rounds", type=int, default=3, help="default: %(default)s")
    apis = ("openai-chat", "openai-responses", "anthropic")
    add("--api", choices=apis, default=apis[0], help="for the programs that offer a choice")
    for field in dataclasses.fields(Workload):
        flag = "--" + field.name.replace("_", "-")
        add(flag, type=int, default=field.default, metavar="N", help="default: %(default)s")
    add("--json", nargs="?", const="-", metavar="FILE", help="to FILE, or in place of the table")
    add("--keep", action="store_true", help="keep the scratch homes and the screens of failures")
    add("--allow-network", action="store_true", help="go on if no namespace can be made")
    args = parser.parse_args()
    if min(args.rounds, args.loop_steps, args.resume_steps, args.stream_tokens) < 1:
        parser.error("rounds, steps and tokens must be at least 1")
    return args


def run_measure(
    name: str, programs: list[str], rounds: int, load: Workload, new_rig: NewRig
) -> dict[str, Outcome]:
    """Prepares a fresh home for each program, then lets them take turns, round by round."""
    measure = MEASURES[name]
    outcomes = {program: Outcome() for program in programs}
    rigs: dict[str, Rig] = {}
    for program, outcome in outcomes.items():
        try:
            if measure.agents_only and not PROGRAMS[program].is_agent:
                raise Unavailable("not an agent")
            rig = new_rig(program)
            _progress(f"{name}: preparing {program}")
            measure.prepare(rig, load)
            rigs[program], outcome.notes = rig, rig.notes
        except Exception as error:  # noqa: BLE001 - `_reason` reports it
            outcome.failure = _reason(error)
    order = list(rigs)
    for number in range(1, 1 + (rounds if measure.repeats else 1)):
        for program in order:
            if not outcomes[program].failure:
                _progress(f"{name}: round {number}, {program}")
                _sample(measure, rigs[program], load, outcomes[program])
        order = order[1:] + order[:1]  # so that nobody always goes first
    return outcomes


def run_all(args: argparse.Namespace, scratch: Path) -> Json:
    load = Workload(**{f.name: getattr(args, f.name) for f in dataclasses.fields(Workload)})
    started, load_before = time.monotonic(), os.getloadavg()[0]
    mock = Mock(scratch / "requests.jsonl")

    def new_rig(program: str) -> Rig:
        PROGRAMS[program].check()
        return Rig(PROGRAMS[program], scratch, mock, args.api)

    versions = {program: _version(program, new_rig) for program in args.programs}
    outcomes = {
        name: run_measure(name, args.programs, args.rounds, load, new_rig) for name in args.measures
    }
    mock.close()
    return {
        "versions": versions,
        "settings": {"rounds": args.rounds, "api": args.api, **dataclasses.asdict(load)},
        "machine": {"cpus": os.cpu_count(), "load_before": load_before},
        "isolated": isolation.inside(),
        "seconds": round(time.monotonic() - started),
        "metrics": report.summarise(outcomes),
    }


def main() -> int:
    args = parse_arguments()
    if not isolation.inside():  # installing needs the network, so it comes first
        for program in args.programs:
            try:
                PROGRAMS[program].install()
            except Unavailable as error:
                _progress(str(error))
    if not isolation.enter() and not args.allow_network:
        sys.exit("cannot make a network namespace with unshare; --allow-network runs without one")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    sys.setswitchinterval(0.0005)  # the terminal's reader must not wait long for the parser
    scratch = Path(tempfile.mkdtemp(prefix="bench-"))
    try:
        document = run_all(args, scratch)
    except KeyboardInterrupt:
        return 130
    finally:
        ProcessTree().end()
        if args.keep:
            _progress(f"kept {scratch}")
        else:
            shutil.rmtree(scratch, ignore_errors=True)
    print(json.dumps(document) if args.json == "-" else report.table(document))
    if args.json != "-" and "vireo" in args.programs:
        print("\n" + targets.table(document))
    if args.json not in (None, "-"):
        Path(args.json).write_text(json.dumps(document) + "\n")
    _progress(f"finished in {document['seconds']} s")
    return 0


def _sample(measure: Measure, rig: Rig, load: Workload, outcome: Outcome) -> None:
    """One round. A quick failure is tried again once, and the table says so."""
    started = time.monotonic()
    for last_try in (False, True):
        try:
            return outcome.add(measure.run(rig, load))
        except Exception as error:  # noqa: BLE001 - `_reason` reports it
            reason = _reason(error)
            _progress(f"  failed: {reason}")
            if last_try or time.monotonic() - started > RETRY_WITHIN_SECONDS:
                outcome.failure = reason
                return
            outcome.notes.add(f"one round failed and was repeated: {reason}")


def _reason(error: Exception) -> str:
    """A bug in the harness costs one cell of the table, not the rest of a long run."""
    if isinstance(error, Unavailable):
        return str(error)
    traceback.print_exception(error)
    return f"harness error: {error!r}"


def _version(program: str, new_rig: NewRig) -> str:
    try:
        _, text = new_rig(program).run([*PROGRAMS[program].command(), "--version"], 60)
    except (Unavailable, OSError):
        return "?"
    return found[0] if (found := re.search(r"\d+\.\d+[\w.+-]*", text)) else "?"


def _subset(known: Iterable[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")).difference(known):
            raise argparse.ArgumentTypeError(f"unknown: {', '.join(sorted(unknown))}")
        return list(dict.fromkeys(text.split(",")))

    return parse


def _progress(text: str) -> None:
    print(time.strftime("%H:%M:%S"), text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    sys.exit(main())
