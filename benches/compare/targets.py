"""What vireo aims for on each row, and whether one run has met it."""

from dataclasses import dataclass

from conversation import Json
from report import figure, markdown

NEOVIM = ("nvim",)
PEERS = ("opencode", "codex", "pi")


@dataclass(frozen=True)
class Target:
    """At most `factor` times the best of `against`, or with none of those, `factor` itself."""

    metric: str
    factor: float
    against: tuple[str, ...] = ()
    of_metric: str | None = None  # the row that `against` is read from, if another


TARGETS = (
    Target("startup_ms", 0.75, NEOVIM),
    Target("idle_key_p50_ms", 0.5, NEOVIM),
    Target("stream_key_p99_ms", 0.15, PEERS),
    Target("idle_pss_mib", 2, NEOVIM),
    Target("idle_cpu_ms", 1),
    Target("stream_cpu_s", 0.07, PEERS),
    Target("stream_kib", 0.25, PEERS),
    Target("stream_pss_mib", 0.25, PEERS),
    Target("short_ms", 0.15, PEERS),
    Target("step_ms", 0.25, PEERS),
    Target("resume_ms", 0.1, PEERS),
    Target("resume_long_ms", 2, ("vireo",), "resume_ms"),
    Target("first_request_bytes", 8000),
    Target("prefix_breaks", 0),
    Target("installed_mib", 0.75, NEOVIM),
)


def table(document: Json) -> str:
    """A row for each target that the run has the figures for."""
    rows = [["", "vireo", "limit", "which is", "met"]]
    for target in TARGETS:
        own = _values(document, target.metric).get("vireo")
        if own is not None and (found := _limit(document, target)):
            label, (limit, source) = document["metrics"][target.metric]["label"], found
            rows.append(
                [label, figure(own), figure(limit), source, "yes" if own <= limit else "NO"]
            )
    return markdown(rows)


def _limit(document: Json, target: Target) -> tuple[float, str] | None:
    if not target.against:
        return target.factor, "fixed"
    values = _values(document, target.of_metric or target.metric)
    known = [(values[name], name) for name in target.against if name in values]
    if not known:
        return None
    best, name = min(known)
    return target.factor * best, f"{target.factor} x {name}"


def _values(document: Json, metric: str) -> dict[str, float]:
    results = document["metrics"].get(metric, {}).get("programs", {})
    return {
        name: result["value"] for name, result in results.items() if result["value"] is not None
    }
