"""What the engine tells a tracer. While `compile` traces a function, the thread has one.

A tracer writes each op down and hands back an array of the right shape that holds no numbers yet.
It can give up at any of these calls: it then fills in all those arrays and leaves the thread, and
the function carries on eagerly.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from tutor.core.nodes import Node
    from tutor.kernels.jit import Array
    from tutor.ops.op import Op


class Tracer(Protocol):
    def run(self, op: Op, args: tuple[Any, ...], params: dict[str, Any]) -> Array:
        """In place of the op's kernel."""

    def overwrite(self, target: Any, source: Any) -> bool:
        """Give `target` the entries of `source`. False if that is left to the caller."""

    def knows(self, tensor: Any) -> bool:
        """Whether the tensor has its numbers, and will have the same ones on every call."""

    def assume_none(self, mask: Any) -> None:
        """Go on as if no entry were true, and check that on every call."""

    def before_read(self, tensor: Any, action: str) -> None:
        """Python is about to see the entries."""

    def before_edit(self, tensor: Any, others: Iterable[Any]) -> None:
        """The entries are about to be overwritten, with a result that depends on `others`."""

    def before_change(self, tensor: Any, what: str) -> None:
        """The program is about to use the tensor's `.grad`, or to change its place in the graph."""

    def before_grad(self, targets: Iterable[Any]) -> None:
        """`autograd.grad` is about to look for the paths to these tensors."""

    def before_pass(self, nodes: Iterable[Node], idle: set[Node]) -> None:
        """A backward pass is about to start."""

    def give_up(self, reason: str) -> None:
        """`reason` completes "it runs eagerly, because …"."""
