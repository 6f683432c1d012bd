"""Collecting values, ops and steps into a Trace. This file knows no engine."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from tutor.errors import InputError
from tutor.explain.trace import (
    Call,
    Failure,
    Gradient,
    Line,
    Operation,
    Pass,
    Place,
    Step,
    Trace,
    Value,
    originals,
)

MAX_OPS = 20_000
BRIDGED_GAP = 4  # lines between two used ones that are shown, so that the code reads on
SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")

# Of the names that a value is given, the one with the lowest rank is shown.
Rank = tuple[float, bool]  # how deep in the call stack, and whether inside a container
GIVEN: Rank = (-1, False)
LAST_RESORT: Rank = (float("inf"), False)


@dataclass
class _Source:
    index: int
    lines: Sequence[str]
    used: set[int] = field(default_factory=set)


class TraceBuilder:
    def __init__(self) -> None:
        self.trace = Trace()  # empty until `finish`, so that `recording()` can hand it out early
        self.values: list[Value] = []
        self.ops: list[Operation] = []
        self.error: Failure | None = None
        self._passes: list[tuple[Pass, list[Step]]] = []
        self._names: list[dict[Rank, str]] = []
        self._sources: dict[Hashable, _Source] = {}

    def add_value(self, value: Value) -> int:
        """Its name is filled in at the end."""
        self.values.append(value)
        self._names.append({})
        return len(self.values) - 1

    def amend(self, value: int, **changes: Any) -> None:
        self.values[value] = replace(self.values[value], **changes)

    def offer_name(self, value: int, name: str, rank: Rank) -> None:
        self._names[value].setdefault(rank, name)

    def add_op(self, op: Operation) -> int:
        if len(self.ops) == MAX_OPS:
            raise InputError(
                f"The recording has reached its limit of {MAX_OPS:,} ops. Record one round of the "
                "loop, or use tensors in place of many single numbers."
            )
        self.ops.append(op)
        return len(self.ops) - 1

    def place(
        self, source: Hashable, lines: Sequence[str], line: int, start: int, end: int
    ) -> Place:
        """A position in `lines`, where the first line is number 1."""
        known = self._sources.setdefault(source, _Source(len(self._sources), lines))
        known.used.add(line)
        return Place(known.index, line, start, end)

    def show_lines(self, source: Hashable, numbers: range) -> None:
        self._sources[source].used.update(numbers)

    def begin_pass(self, seeds: tuple[Gradient, ...], call: Call) -> None:
        self._passes.append((Pass("reverse", call, seeds, len(self.ops)), []))

    def add_step(self, step: Step) -> None:
        self._passes[-1][1].append(step)

    def end_pass(self, returned: tuple[Gradient, ...]) -> None:
        head, steps = self._passes[-1]
        self._passes[-1] = replace(head, returned=returned, finished=True), steps

    @property
    def calls(self) -> set[str]:
        """Which of `backward` and `grad` have been called."""
        return {head.call for head, _ in self._passes}

    def fail(self, error: BaseException) -> None:
        self.error = Failure(type(error).__name__, str(error) or type(error).__name__)

    def finish(self) -> Trace:
        for head, _ in self._passes:
            self.offer_name(head.seeds[0].value, "f", LAST_RESORT)
        names = numbered(self._chosen_names())
        vars(self.trace).update(
            values=tuple(replace(v, name=name) for v, name in zip(self.values, names, strict=True)),
            ops=tuple(self.ops),
            passes=tuple(replace(head, steps=tuple(steps)) for head, steps in self._passes),
            sources=tuple(map(_excerpt, self._sources.values())),
            error=self.error,
        )
        return self.trace

    def _chosen_names(self) -> list[str]:
        """The best name on offer for each value, or "". A tensor keeps its name through edits."""
        firsts = originals(self.values)
        offers: dict[int, dict[Rank, str]] = {}
        for first, names in zip(firsts, self._names, strict=True):
            offers[first] = names | offers.get(first, {})
        best = {index: each[min(each)] if each else "" for index, each in offers.items()}
        uses, containers = Counter(best.values()), set(filter(None, map(_container, best.values())))
        for index, each in offers.items():
            path = next((each[rank] for rank in sorted(each) if rank[1]), "")
            # After `for w in weights`, weights[2] says more than the w that still holds it.
            is_vague = uses[best[index]] > 1 or _container(path) in containers
            if path and is_vague and self.values[index].is_leaf and GIVEN not in each:
                best[index] = path
        return [best[first] for first in firsts]


def numbered(wanted: list[str]) -> list[str]:
    """A name that is used again gets a number, as in y, y₂, y₃. The nameless are v₁, v₂, …"""
    names, taken, counts = [], set(wanted), Counter[str]()
    for stem in wanted:
        counts[stem] += 1
        name = stem
        if not stem or counts[stem] > 1:
            while (name := (stem or "v") + str(counts[stem]).translate(SUBSCRIPTS)) in taken:
                counts[stem] += 1
            taken.add(name)
        names.append(name)
    return names


def stem_of(name: str) -> str:
    """What `numbered` started from. No Python name ends in a subscript."""
    stem = name.rstrip("₀₁₂₃₄₅₆₇₈₉")
    return "" if stem == "v" and name != "v" else stem


def _container(path: str) -> str:
    return path.rpartition("[")[0] if path.endswith("]") else ""


def _excerpt(source: _Source) -> tuple[Line, ...]:
    used = sorted(number for number in source.used if number <= len(source.lines))
    shown = set(used)
    for above, below in pairwise(used):
        if below - above <= BRIDGED_GAP + 1:
            shown.update(range(above, below))
    return tuple(Line(number, source.lines[number - 1].rstrip()) for number in sorted(shown))
