"""Putting back the `.grad` of PyTorch's tensors, so that `record` can be run twice."""

import gc
from collections.abc import Collection

import torch

from tutor.explain.pytorch.twins import Real, RealNode, is_leaf_node


class RealUndo:
    def __init__(self) -> None:
        self._grads: dict[int, tuple[Real, Real | None]] = {}

    def lend_grad(self, tensor: Real) -> None:
        """The program gets a copy of `.grad`, which it is free to zero or replace."""
        if id(tensor) not in self._grads and (tensor.is_leaf or tensor.retains_grad):
            self._grads[id(tensor)] = tensor, (grad := tensor.grad)
            tensor.grad = None if grad is None else grad.detach().clone()

    def set_aside(self, tensors: Collection[Real]) -> None:
        """Start from nothing, so that the trace shows this pass's gradient alone."""
        for tensor in tensors:
            if id(tensor) not in self._grads:
                self._grads[id(tensor)], tensor.grad = (tensor, tensor.grad), None

    def restore(self) -> None:
        for tensor, grad in self._grads.values():
            tensor.grad = grad


def leaves_of(nodes: Collection[RealNode]) -> list[Real]:
    return [node.variable for node in nodes if is_leaf_node(node)]


def listeners_in(nodes: Collection[RealNode]) -> list[Real]:
    """The results with a hook or retain_grad. A node does not say, so every tensor is asked."""
    tensors = (each for each in gc.get_objects() if issubclass(type(each), torch.Tensor))
    return [x for x in tensors if (x.retains_grad or x._backward_hooks) and x.grad_fn in nodes]
