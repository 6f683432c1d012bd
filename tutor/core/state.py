"""What each thread is doing: whether ops are recorded for backward, and who is watching."""

from __future__ import annotations

import threading
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tutor.core.backward import Seed, Step
    from tutor.core.levels import Level
    from tutor.core.nodes import Edge, Node
    from tutor.core.taping import Tracer
    from tutor.core.tensor import Tensor
    from tutor.ops.op import Op


class Observer:
    """The engine's one hook. Everything that draws or explains is built on these events."""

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

    def grad_touched(self, tensor: Any) -> None:
        """The program is about to read or set `tensor.grad`."""

    def pass_began(self, seeds: list[Seed], nodes: Container[Node], call: Any) -> None:
        """A pass over `nodes` starts. `call` is "backward", "backward_to_inputs" or "grad"."""

    def node_ran(self, step: Step) -> None:
        """Called before the step's gradient is stored or its saved values are freed."""

    def pass_ended(self, returned: dict[Edge, Tensor]) -> None:
        """Every node has run. `returned` is what `autograd.grad` hands back."""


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
