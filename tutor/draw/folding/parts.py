"""A stretch of the program that could be drawn as one box."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

PartKind = Literal[
    "op",
    "module",
    "function",
    "library",
    "pass",  # the ops that a backward pass ran under create_graph
    "rule",  # those of one node in it
    "loop",
    "round",
    "statement",
    "run",  # neighbours that are too many to draw one by one
]
CALLS = ("module", "function", "library")
MOST_RUNS = 10


@dataclass(eq=False)
class Part:
    """Its ops ran one after another, so no arrow can leave it and come back."""

    kind: PartKind
    name: str = ""  # if it has none, it goes by its result
    detail: str = ""
    parts: list["Part"] = field(default_factory=list)
    ops: list[int] = field(default_factory=list)
    number: int = 0  # among its like, from 1; 0 if it is the only one
    aliases: tuple[str, ...] = ()

    @classmethod
    def of(cls, kind: PartKind, parts: Sequence["Part"], name: str = "") -> "Part":
        return cls(kind, name, parts=list(parts), ops=[op for each in parts for op in each.ops])

    @property
    def title(self) -> str:
        return f"{self.name} {self.number}" if self.number else self.name


def run_length(count: int) -> int:
    """A round number that cuts so many things into four to ten runs."""
    power = 1
    while power * MOST_RUNS < count:
        power *= 10
    return next((n for n in (power, power // 2, power // 5) if 0 < 3 * n < count), 1)


def in_runs(parts: Sequence[Part]) -> list[Part]:
    """At most ten parts, which hold these."""
    if len(parts) <= MOST_RUNS:
        return list(parts)
    length = run_length(len(parts))
    runs = (parts[start : start + length] for start in range(0, len(parts), length))
    return [run[0] if len(run) == 1 else _run(run) for run in runs]


def _run(parts: Sequence[Part]) -> Part:
    first, last = parts[0], parts[-1]
    if first.number and all(each.name == first.name for each in parts):
        name = f"{'rounds' if first.kind == 'round' else first.name} {first.number}–{last.number}"
    elif all(each.kind in CALLS for each in (first, last)):
        name = f"{first.title} … {last.title}"
    else:
        name = ""
    return Part.of("run", parts, name)
