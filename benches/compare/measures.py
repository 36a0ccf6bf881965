"""The measurements. Each drives one program once and returns samples; lower is always better."""

import itertools
import random
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from conversation import prompt_bytes
from packages import Unavailable, size_bytes
from rig import BACKSPACE, ENTER, Rig
from terminal import Terminal, TerminalError

Samples = dict[str, list[float]]

MIB = 1 << 20
LAUNCHES = 3
IDLE_SECONDS = 5
KEY, KEY_COUNT = "Z", 100  # the mock never writes this letter, so it can be counted on screen
TYPING_RATE = 200
SLOW_TIMEOUT = 300
LAST_SENTINEL = "last-sentinel.txt"


@dataclass(frozen=True)
class Workload:
    stream_tokens: int = 20_000
    stream_rate: int = 1_000
    loop_steps: int = 50
    resume_steps: int = 200


def p99(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[98]


@dataclass(frozen=True)
class Metric:
    key: str
    label: str
    summarise: Callable[[Sequence[float]], float] = statistics.median


@dataclass(frozen=True)
class Measure:
    run: Callable[[Rig, Workload], Samples]
    metrics: tuple[Metric, ...]
    agents_only: bool = True
    repeats: bool = True
    prepare: Callable[[Rig, Workload], None] = lambda rig, _: rig.warm_up()


def startup(rig: Rig, _: Workload) -> Samples:
    times = []
    for _launch in range(LAUNCHES):
        with rig.launch() as terminal:
            times.append(1000 * rig.first_echo(terminal))
            rig.clear_prompt(terminal)  # or a saved draft would pass for the next echo
    return {"startup_ms": times}


def idle(rig: Rig, _: Workload) -> Samples:
    with rig.session() as terminal:
        time.sleep(2)
        before = rig.tree.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        used, pss = rig.tree.cpu_seconds() - before, rig.tree.pss_bytes()
        keys = _key_latencies(terminal)
    cost = {"idle_cpu_ms": [1000 * used], "idle_pss_mib": [pss / MIB]}
    return cost | {"idle_key_p50_ms": keys, "idle_key_p99_ms": keys}


def typing(rig: Rig, _: Workload) -> Samples:
    with rig.session() as terminal:
        ending = rig.write(terminal, f"long tokens={120 * TYPING_RATE} rate={TYPING_RATE}")
        terminal.send(ENTER)
        terminal.wait_for("Part ", 60, "the start of the reply")
        time.sleep(2)
        keys = _key_latencies(terminal)
        if ending in terminal.text:
            raise Unavailable("the reply ended before the typing did")
    return {"stream_key_p50_ms": keys, "stream_key_p99_ms": keys}


def stream(rig: Rig, load: Workload) -> Samples:
    duration = load.stream_tokens / load.stream_rate if load.stream_rate else 0
    with rig.session() as terminal:
        ending = rig.write(terminal, f"long tokens={load.stream_tokens} rate={load.stream_rate}")
        cpu, written = rig.tree.cpu_seconds(), terminal.bytes_read
        terminal.send(ENTER)
        time.sleep(duration)  # no parsing meanwhile: it would compete for the CPU
        shown = rig.await_reply(terminal, ending, SLOW_TIMEOUT)
        rig.tree.settle()
        return {
            "stream_cpu_s": [rig.tree.cpu_seconds() - cpu],
            "stream_kib": [(terminal.bytes_read - written) / 1024],
            "stream_lag_ms": [1000 * (shown - rig.mock.requests()[0]["time"] - duration)],
            "stream_pss_mib": [rig.tree.pss_bytes() / MIB],
        }


def oneshot(rig: Rig, load: Workload) -> Samples:
    short = rig.one_shot("short", SLOW_TIMEOUT)
    loop = rig.one_shot(f"tools n={load.loop_steps}", SLOW_TIMEOUT)
    arrivals = [request["time"] for request in rig.mock.requests()]
    if len(arrivals) != load.loop_steps + 1:
        raise Unavailable(f"made {len(arrivals)} requests for {load.loop_steps} steps")
    step = (arrivals[-1] - arrivals[0]) / load.loop_steps
    return {"short_ms": [1000 * short], "loop_ms": [1000 * loop], "step_ms": [1000 * step]}


def build_conversation(rig: Rig, load: Workload, turns: int = 1) -> None:
    rig.program.resume()  # raises at once if it has no way to resume
    with rig.session() as terminal:
        for _ in range(turns):
            ending = rig.exchange(
                terminal, f"tools n={load.resume_steps} say=300", 2 * SLOW_TIMEOUT
            )
            rig.mock.forget()  # each request holds the whole conversation
        time.sleep(2)  # time to save it
    (rig.root / LAST_SENTINEL).write_text(ending)
    resume(rig, load)


def resume(rig: Rig, _: Workload) -> Samples:
    with rig.launch(rig.program.resume()) as terminal:
        shown = terminal.wait_for((rig.root / LAST_SENTINEL).read_text(), 120, "the last line")
        return {"resume_ms": [1000 * (shown - terminal.started)]}


def build_long_conversation(rig: Rig, load: Workload) -> None:
    if rig.program.name != "vireo":
        raise Unavailable("only vireo is run: it is compared with its own shorter conversation")
    build_conversation(rig, load, turns=10)


def resume_long(rig: Rig, load: Workload) -> Samples:
    return {"resume_long_ms": resume(rig, load)["resume_ms"]}


def prompt(rig: Rig, _: Workload) -> Samples:
    with rig.session() as terminal:
        for order in ("tools n=3", "short", "tools n=3"):
            rig.exchange(terminal, order)
    requests = rig.mock.requests()
    prompts = [prompt_bytes(request["body"]) for request in requests]
    breaks = sum(not later.startswith(earlier) for earlier, later in itertools.pairwise(prompts))
    return {"first_request_bytes": [requests[0]["bytes"]], "prefix_breaks": [breaks]}


def size(rig: Rig, _: Workload) -> Samples:
    return {"installed_mib": [size_bytes(rig.program.footprint()) / MIB]}


def _key_latencies(terminal: Terminal) -> list[float]:
    """Types on a fixed, uneven schedule, then replays the output to see when each key showed."""
    pauses = random.Random(0)
    already = terminal.latest().count(KEY)
    sent = []
    for _ in range(KEY_COUNT):
        sent.append(terminal.send(KEY))
        time.sleep(pauses.uniform(0.04, 0.1))
    time.sleep(0.5)
    latencies = [
        1000 * (terminal.wait_for(_shows_keys(already + count), 60, "a typed key") - when)
        for count, when in enumerate(sent, start=1)
    ]
    if min(latencies) < 0:
        raise TerminalError(f"showed a {KEY} that was not typed")
    terminal.type(BACKSPACE * KEY_COUNT, gap=0.005)  # or a saved draft would reach the next run
    return latencies


def _shows_keys(count: int) -> Callable[[str], bool]:
    return lambda text: text.count(KEY) >= count


MEASURES = {
    "startup": Measure(startup, (Metric("startup_ms", "launch to echo, ms"),), agents_only=False),
    "idle": Measure(
        idle,
        (
            Metric("idle_key_p50_ms", "idle: key p50, ms"),
            Metric("idle_key_p99_ms", "idle: key p99, ms", p99),
            Metric("idle_pss_mib", "idle: PSS, MiB"),
            Metric("idle_cpu_ms", f"idle: CPU in {IDLE_SECONDS} s, ms"),
        ),
        agents_only=False,
    ),
    "typing": Measure(
        typing,
        (
            Metric("stream_key_p50_ms", "streaming: key p50, ms"),
            Metric("stream_key_p99_ms", "streaming: key p99, ms", p99),
        ),
    ),
    "stream": Measure(
        stream,
        (
            Metric("stream_cpu_s", "long reply: CPU, s"),
            Metric("stream_kib", "long reply: output, KiB"),
            Metric("stream_lag_ms", "long reply: lag at end, ms"),
            Metric("stream_pss_mib", "long reply: PSS after, MiB"),
        ),
    ),
    "oneshot": Measure(
        oneshot,
        (
            Metric("short_ms", "one-shot: short, ms"),
            Metric("loop_ms", "one-shot: tool loop, ms"),
            Metric("step_ms", "one-shot: per step, ms"),
        ),
    ),
    "resume": Measure(resume, (Metric("resume_ms", "resume, ms"),), prepare=build_conversation),
    "resume-long": Measure(
        resume_long,
        (Metric("resume_long_ms", "resume ten times as much, ms"),),
        prepare=build_long_conversation,
    ),
    "prompt": Measure(
        prompt,
        (
            Metric("first_request_bytes", "first request, bytes"),
            Metric("prefix_breaks", "prefix breaks in 3 turns"),
        ),
        repeats=False,
        prepare=lambda *_: None,
    ),
    "size": Measure(
        size,
        (Metric("installed_mib", "installed, MiB"),),
        agents_only=False,
        repeats=False,
        prepare=lambda *_: None,
    ),
}
