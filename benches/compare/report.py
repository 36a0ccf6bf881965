"""Turns samples into a JSON document, and that document into a table."""

from dataclasses import dataclass, field

from conversation import Json
from measures import MEASURES, Metric, Samples
from peers import PROGRAMS


@dataclass
class Outcome:
    """What one program gave on one measure. A failure voids the samples of earlier rounds."""

    samples: Samples = field(default_factory=dict)
    failure: str | None = None
    notes: set[str] = field(default_factory=set)

    def add(self, samples: Samples) -> None:
        for key, values in samples.items():
            self.samples.setdefault(key, []).extend(values)


def summarise(outcomes: dict[str, dict[str, Outcome]]) -> Json:
    """From outcomes by measure and program, to results by metric and program."""
    return {
        metric.key: {"label": metric.label, "programs": _row(metric, by_program)}
        for measure, by_program in outcomes.items()
        for metric in MEASURES[measure].metrics
    }


def table(document: Json) -> str:
    versions: dict[str, str] = document["versions"]
    footnotes: list[str] = []
    rows = [["", *(f"{name} {version}" for name, version in versions.items())]]
    for metric in document["metrics"].values():
        cells = (_cell(metric["programs"][name], footnotes) for name in versions)
        rows.append([metric["label"], *cells])
    lines = [markdown(rows)]
    lines += ["", "Lower is better. In brackets: the ratio to the best peer (never vireo or nvim)."]
    lines += [f"[{number}] {text}" for number, text in enumerate(footnotes, start=1)]
    return "\n".join(lines)


def markdown(rows: list[list[str]]) -> str:
    """A table whose first row is its head."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in ruled)


def _row(metric: Metric, by_program: dict[str, Outcome]) -> Json:
    values = {
        name: metric.summarise(outcome.samples[metric.key])
        for name, outcome in by_program.items()
        if not outcome.failure
    }
    peers = (name for name in values if name != "vireo" and PROGRAMS[name].is_agent)
    best = min((values[name] for name in peers), default=0)
    return {
        name: {
            "value": values.get(name),
            "ratio": values[name] / best if name in values and best > 0 else None,
            "reason": outcome.failure,
            "notes": sorted(outcome.notes),
            "samples": [round(sample, 3) for sample in outcome.samples.get(metric.key, [])],
        }
        for name, outcome in by_program.items()
    }


def _cell(result: Json, footnotes: list[str]) -> str:
    text = "n/a" if result["value"] is None else figure(result["value"])
    if result["ratio"] is not None:
        text += f" ({figure(result['ratio'])}x)"
    for note in [result["reason"]] if result["reason"] else result["notes"]:
        if note not in footnotes:
            footnotes.append(note)
        text += f" [{footnotes.index(note) + 1}]"
    return text


def figure(value: float) -> str:
    decimals = 0 if value >= 100 or value == int(value) else 1 if value >= 10 else 2
    return f"{value:,.{decimals}f}"
