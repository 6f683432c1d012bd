"""The Trace: a finished computation as plain data. It is the only thing that is ever drawn.

Values and ops refer to each other by their position in `Trace.values` and `Trace.ops`. A formula
is a string with slots: in "{g4} · cos({3})", `{3}` is value 3 and `{g4}` the gradient of value 4.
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

SLOT = re.compile(r"\{(g?\d+)\}")

# Why an op has no node. "constant" means that none of its inputs requires grad, and "marked"
# that a custom Function declared its results to be non-differentiable. A "transform" of
# torch.func keeps its nodes to itself.
Untracked = Literal["integer", "bool", "detach", "no_grad", "constant", "marked", "transform"]
Call = Literal["backward", "backward_to_inputs", "grad"]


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
    outputs: tuple[int, ...]
    expression: str  # a formula for the outputs
    symbol: str  # a shorter formula, for the picture
    sentence: str
    elementwise: bool
    custom: bool  # a user's Function, whose backward may be wrong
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
class Gradient:
    value: int
    numbers: Snapshot
    hooked: bool = False  # a hook changed it from the sum of its shares
    retained: bool = False  # retain_grad() stored it


@dataclass(frozen=True)
class Corner:
    """The op was at a point where it has no derivative."""

    kind: Literal["kink", "jump", "tie"]
    entries: int  # how many; 0 if it is the tensor as a whole
    situation: str  # in words, if the kind does not say it
    convention: str  # what autograd does there


@dataclass(frozen=True)
class Step:
    """One node of a backward pass."""

    node: str
    op: int | None  # None for AccumulateGrad, and where the history could not be recorded
    value: int  # whose node it is; if the op has several results, the first to get a gradient
    incoming: tuple[Gradient, ...]  # empty if only None arrived
    shares: tuple[Share, ...] = ()
    passed_none: tuple[int, ...] = ()  # values that were due a share, and got None
    corner: Corner | None = None
    grad_before: Snapshot | None = None  # AccumulateGrad: `.grad` before and after
    grad_after: Snapshot | None = None


@dataclass(frozen=True)
class Pass:
    direction: Literal["reverse"]
    call: Call
    seeds: tuple[Gradient, ...]  # what it starts from
    ops_before: int  # how many ops had run when it began
    steps: tuple[Step, ...] = ()
    returned: tuple[Gradient, ...] = ()  # by autograd.grad
    finished: bool = False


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
        """The latest gradient that each tensor had stored or returned for it, by name."""
        original = originals(self.values)
        latest: dict[int, Snapshot] = {}
        for each in self.passes:
            latest |= {original[s.value]: s.grad_after for s in each.steps if s.grad_after}
            latest |= {original[gradient.value]: gradient.numbers for gradient in each.returned}
        return {self.values[value].name: grad.entries.copy() for value, grad in latest.items()}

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
        values = [value for op in self.ops for value in (*op.inputs, *op.outputs)]
        values += [int(slot.lstrip("g")) for text in formulas for slot in SLOT.findall(text)]
        values += [part.value for part in self.steps] + [share.value for share in shares]
        values += [x.value for each in self.passes for x in (*each.seeds, *each.returned)]
        values += [gradient.value for step in self.steps for gradient in step.incoming]
        values += [value for step in self.steps for value in step.passed_none]
        return (
            all(0 <= value < len(self.values) for value in values)
            and all(
                0 <= v.replaces < i for i, v in enumerate(self.values) if v.replaces is not None
            )
            and all(op.outputs for op in self.ops)
            and all(each.seeds for each in self.passes)
            and all(step.op is None or 0 <= step.op < len(self.ops) for step in self.steps)
            and all(0 <= each.ops_before <= len(self.ops) for each in self.passes)
            and all(0 <= op.place.source < len(self.sources) for op in self.ops if op.place)
        )
