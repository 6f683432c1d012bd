"""Putting back what backward changes, so that `record` can be run twice."""

from tutor.core.nodes import AccumulateGrad, Kept, Node, OpNode
from tutor.core.tensor import Tensor


class Undo:
    def __init__(self) -> None:
        self._grads: dict[Tensor, Tensor | None] = {}
        self._saved: dict[OpNode, dict[str, Kept] | None] = {}

    def lend_grad(self, tensor: Tensor) -> None:
        """The program gets a copy of `.grad`, which it is free to zero or replace."""
        if tensor not in self._grads:
            grad = self._grads[tensor] = tensor._grad
            tensor._grad = None if grad is None else Tensor._wrap(grad._array.copy())

    def before_step(self, node: Node) -> None:
        if isinstance(node, OpNode):
            self._saved.setdefault(node, node.saved)
        elif isinstance(node, AccumulateGrad) and node.variable not in self._grads:
            # Start from nothing, so that the trace shows this pass's gradient alone.
            self._grads[node.variable], node.variable._grad = node.variable._grad, None

    def restore(self) -> None:
        for tensor, grad in self._grads.items():
            tensor._grad = grad
        for node, saved in self._saved.items():
            node.saved = saved
