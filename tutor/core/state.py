"""What each thread is doing: whether ops are recorded for backward, and who is watching."""

from __future__ import annotations

import threading
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from tutor.core.backward import Seed, Step
    from tutor.core.levels import Level
    from tutor.core.nodes import Edge, Node
    from tutor.core.taping import Tracer
    from tutor.core.tensor import Tensor
    from tutor.ops.op import Op


class Request(NamedTuple):
    """A call of `backward` or `grad`, before its arguments have been checked."""

    outputs: Sequence[Tensor]
    inputs: Sequence[Tensor]  # empty if the gradient is wanted for every leaf
    stores: bool  # in .grad, as `backward` does
    retain_graph: bool
    create_graph: bool


class Observer:
    """The engine's one hook. Everything that draws or explains is built on these events."""

    hears_rules = False  # whether `op_ran` goes on during a transform's backward pass

    def op_ran(
        self, op: Op, args: tuple[Any, ...], params: dict[str, Any], results: tuple[Tensor, ...]
    ) -> None:
        """Called for every op, whether or not it carries a gradient."""

    def call_ran(
        self, op: Op, args: tuple[Any, ...], params: dict[str, Any], result: Tensor
    ) -> None:
        """A rule ran several ops, which are best shown under one name."""

    def stands_for(self, tensor: Tensor, source: Tensor) -> None:
        """An in-place edit made `tensor` hold what `source` holds."""

    def edited(self, tensor: Any, source: Any = None) -> None:
        """The tensor's entries have been overwritten, or `source` has become its `.data`."""

    def flag_changed(self, tensor: Any) -> None:
        """`requires_grad` has been switched on or off."""

    def tensor_made(self, tensor: Any, data: object) -> None:
        """A new leaf, with the numbers, list or array that it was made from, if any."""

    def numbers_read(self, tensor: Any, numbers: object) -> None:
        """The tensor's entries have left for Python or NumPy."""

    def function_began(self, function: Any, args: tuple[Any, ...]) -> None:
        """A custom Function's forward is about to run."""

    def grad_touched(self, tensor: Any, is_read: bool) -> None:
        """The program is about to read or set `tensor.grad`."""

    def update_began(self, parameters: Sequence[Tensor]) -> None:
        """An optimizer is about to take a step."""

    def to_differentiate(self, results: Sequence[Tensor]) -> None:
        """The user's function has returned these to `autograd.functional`."""

    def gradcheck_ended(self, inputs: Sequence[Tensor], passed: bool) -> None:
        """Of all that gradcheck ran, only the first call of the function was reported."""

    def pass_asked(self, request: Request) -> None:
        """Next comes `pass_began`, or `pass_failed` if the request is refused."""

    def pass_began(self, seeds: list[Seed], nodes: Container[Node]) -> None:
        """A pass over `nodes` starts."""

    def node_ran(self, step: Step) -> None:
        """Called before the step's gradient is stored or its saved values are freed."""

    def pass_ended(self, returned: dict[Edge, Tensor]) -> None:
        """Every node has run. `returned` is what `autograd.grad` hands back."""

    def pass_failed(self, error: Exception) -> None:
        """The request raised: before its pass, during it or after it."""


class Listener(Observer):
    """Notes which ops a call comes down to."""

    def __init__(self) -> None:
        self.heard: list[tuple[Op, tuple[Any, ...], dict[str, Any]]] = []

    def op_ran(self, op: Op, args: tuple[Any, ...], params: dict[str, Any], results: Any) -> None:
        self.heard.append((op, args, params))


@dataclass(frozen=True, slots=True)
class Scope:
    levels: tuple[Level, ...] = ()  # the transforms that are running, outermost first
    inference: bool = False
    trace: int = 0  # which of the traces of `compile` is under way, if any

    def but(self, **changes: Any) -> Scope:
        return replace(self, **changes)


class ThreadState(threading.local):
    def __init__(self) -> None:
        self.grad_enabled = True
        self.observer: Observer | None = None
        self.warns = True
        self.scope = Scope()
        self.tracer: Tracer | None = None


state = ThreadState()


class switched:
    """Set fields of the thread's state for the length of a block."""

    def __init__(self, **fields: Any) -> None:
        self._fields = fields

    def __enter__(self) -> None:
        self._outside = {name: getattr(state, name) for name in self._fields}
        vars(state).update(self._fields)

    def __exit__(self, *exception: object) -> None:
        vars(state).update(self._outside)
