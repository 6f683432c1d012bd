"""The Trace: a finished computation as plain data. It is the only thing that is ever drawn.

Values and ops refer to each other by their position in `Trace.values` and `Trace.ops`. A formula
is a string with slots: in "{g} · cos({3})", `{g}` is the incoming gradient and `{3}` is value 3.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tutor.errors import InputError
from tutor.explain import trace_file
from tutor.explain.snapshot import Snapshot
from tutor.files import PathLike
from tutor.kernels.jit import Array

SLOT = re.compile(r"\{(g|\d+)\}")

# Why an op has no node. "constant" means that none of its inputs requires grad.
Untracked = Literal["integer", "bool", "detach", "no_grad", "constant"]


@dataclass(frozen=True)
class Line:
    number: int
    text: str


@dataclass(frozen=True)
class Place:
    """Where an op was written. `start` and `end` mark the expression within the line."""

    source: int
    line: int
    start: int
    end: int


@dataclass(frozen=True)
class Value:
    name: str  # unique in the trace
    numbers: Snapshot
    requires_grad: bool
    is_leaf: bool
    version: int  # how many in-place edits its memory had seen
    replaces: int | None  # the same tensor's value before it was edited in place


def originals(values: Sequence[Value]) -> list[int]:
    """For each value, the first one of the same tensor: an edit in place makes no new tensor."""
    firsts: list[int] = []
    for index, value in enumerate(values):
        firsts.append(index if value.replaces is None else firsts[value.replaces])
    return firsts


@dataclass(frozen=True)
class Operation:
    name: str
    inputs: tuple[int, ...]
    output: int
    expression: str  # a formula for the output
    symbol: str  # a shorter formula, for the picture
    sentence: str
    elementwise: bool
    node: str | None  # the name of its grad_fn
    untracked: Untracked | None
    saved: tuple[str, ...]  # a formula for each thing that its node keeps for backward
    place: Place | None
    scope: tuple[str, ...]  # the user's functions that were running, outermost first


@dataclass(frozen=True)
class Share:
    """What one node handed to one of its inputs."""

    position: int  # among the op's inputs
    value: int
    formula: str
    amount: Snapshot
    total: Snapshot  # all that the value has been handed so far
    broadcast: bool  # the input was repeated to fit the output, so the formula ends in a sum


@dataclass(frozen=True)
class Step:
    """One node of a backward pass."""

    node: str
    op: int | None  # None for AccumulateGrad, and where the history could not be recorded
    value: int  # whose gradient arrived
    grad: Snapshot
    shares: tuple[Share, ...] = ()
    corner: Literal["kink", "jump"] | None = None
    at_corner: int = 0  # how many entries sat exactly on it
    grad_before: Snapshot | None = None  # AccumulateGrad: `.grad` before and after
    grad_after: Snapshot | None = None


@dataclass(frozen=True)
class Pass:
    direction: Literal["reverse"]
    output: int
    seed: Snapshot
    ops_before: int  # how many ops had run when it began
    steps: tuple[Step, ...]
    finished: bool


@dataclass(frozen=True)
class Failure:
    kind: str
    message: str


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """What `record` and `recording` return. It holds no live tensor, and never changes."""

    values: tuple[Value, ...] = ()
    ops: tuple[Operation, ...] = ()
    passes: tuple[Pass, ...] = ()
    sources: tuple[tuple[Line, ...], ...] = ()
    error: Failure | None = None

    @property
    def steps(self) -> tuple[Step, ...]:
        """The backward steps of every pass, in the order they ran."""
        return tuple(step for each in self.passes for step in each.steps)

    @property
    def grads(self) -> dict[str, Array]:
        """The latest gradient of each leaf that got one, by name."""
        original = originals(self.values)
        return {
            self.values[original[step.value]].name: step.grad_after.entries.copy()
            for step in self.steps
            if step.grad_after is not None
        }

    def __repr__(self) -> str:
        problem = f"; {self.error.message.splitlines()[0]}" if self.error else ""
        return f"<Trace of {len(self.ops)} ops and {len(self.steps)} backward steps{problem}>"

    def save(self, path: PathLike) -> None:
        """Write the trace as versioned JSON."""
        trace_file.save(self, path)

    @classmethod
    def load(cls, path: PathLike) -> Trace:
        """Read a saved trace. Loading runs no code."""
        trace = trace_file.load(cls, path)
        if not trace._holds_together():
            raise InputError(f"{path} is damaged: it refers to parts that it lacks. Record again.")
        return trace

    def _holds_together(self) -> bool:
        shares = [share for step in self.steps for share in step.shares]
        formulas = [text for op in self.ops for text in (op.expression, op.symbol, *op.saved)]
        formulas += [share.formula for share in shares]
        values = [value for op in self.ops for value in (*op.inputs, op.output)]
        values += [int(slot) for text in formulas for slot in SLOT.findall(text) if slot != "g"]
        values += [part.value for part in self.steps] + [share.value for share in shares]
        values += [each.output for each in self.passes]
        return (
            all(0 <= value < len(self.values) for value in values)
            and all(
                0 <= v.replaces < i for i, v in enumerate(self.values) if v.replaces is not None
            )
            and all(step.op is None or 0 <= step.op < len(self.ops) for step in self.steps)
            and all(0 <= each.ops_before <= len(self.ops) for each in self.passes)
            and all(0 <= op.place.source < len(self.sources) for op in self.ops if op.place)
        )
