"""Where a backward pass starts: the results, and the gradient that each is given."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tutor import errors
from tutor.core.backward import Seed
from tutor.core.base import TensorBase
from tutor.core.nodes import Edge, edge_of
from tutor.core.state import switched

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor

    Weights = Tensor | Iterable[Tensor | None] | None


def make_seeds(outputs: list[Tensor], weights: Weights) -> list[Seed]:
    """One for each output. `weights` is the `gradient` that the caller of `backward` gave."""
    given = (
        [None] * len(outputs)
        if weights is None
        else tensor_list(weights, "gradients", or_none=True)
    )
    if len(given) != len(outputs):
        raise RuntimeError(
            f"got {len(outputs)} tensors and {len(given)} gradients. Pass one for each output."
        )
    seeds = []
    for position, (output, weight) in enumerate(zip(outputs, given, strict=True)):
        edge = current_edge(output)
        if edge is None:
            dtype = output.dtype
            raise errors.nothing_to_differentiate(position, dtype.name, dtype.is_continuous)
        seeds.append(Seed(output, edge, _seed(position, output, weight)))
    return seeds


def _seed(position: int, output: Tensor, weight: Tensor | None) -> Tensor:
    """The gradient that the pass starts from: ∂output/∂output = 1, unless the caller gives one."""
    if weight is None:
        if output._array.size != 1:
            raise errors.not_a_scalar(output.shape)
        if output.dtype.is_complex:
            raise RuntimeError(
                errors.explained(
                    "grad can be implicitly created only for real scalar outputs but got "
                    f"{output.dtype}",
                    "a gradient points the way up, and complex numbers have no up.",
                    "differentiate a real number, such as .abs() or .real of the result.",
                )
            )
        return output._wrap(np.array(1, output._array.dtype, ndmin=output._array.ndim))
    if weight.shape != output.shape:
        raise RuntimeError(
            f"Mismatch in shape: grad_output[{position}] has a shape of {weight.shape} and "
            f"output[{position}] has a shape of {output.shape}. Pass one weight for each entry "
            "of the result."
        )
    if weight.dtype.is_complex != output.dtype.is_complex:
        raise RuntimeError(
            "For complex Tensors, both grad_output and output are required to have the same "
            f"dtype, but they are {weight.dtype} and {output.dtype}. Convert with .to(...)."
        )
    with switched(observer=None):
        return weight.to(output.dtype)


def tensor_list(given: Any, name: str, *, or_none: bool = False) -> list[Any]:
    if isinstance(given, TensorBase):
        return [given]
    is_many = isinstance(given, Iterable) and not isinstance(given, np.ndarray)
    items = list(given) if is_many else [given]
    for item in items:
        if not (isinstance(item, TensorBase) or (or_none and item is None)):
            raise TypeError(
                f"{name} can be either Tensors or None, but got {type(item).__name__}. Wrap "
                "numbers in torch.tensor(...)."
                if or_none
                else f"all {name} have to be Tensors, but got {type(item).__name__}. Pass the "
                "tensor itself, not its .item() or .numpy()."
            )
    return items


def current_edge(tensor: Tensor) -> Edge | None:
    """`edge_of`, after catching up with any edit to the base of a view."""
    if tensor._view is not None:
        tensor._view.refresh(tensor, in_any_mode=True)
    return edge_of(tensor)


def batched_weights(outputs: list[Tensor], weights: Weights) -> list[Sequence[Tensor]]:
    given = tensor_list(weights, "gradients", or_none=True)
    for output, weight in zip(outputs, given, strict=False):
        if weight is None or not weight.shape[:1] or weight.shape[1:] != output.shape:
            raise RuntimeError(
                "If `is_grads_batched=True`, we interpret the first dimension of each grad_output "
                f"as the batch dimension. Pass a tensor of shape [n, *{list(output.shape)}]."
            )
    if {len(weight) for weight in given} != {len(given[0]) or None}:
        raise RuntimeError("The batches of grad_outputs must have one size, of at least 1.")
    with switched(observer=None):
        return [[weight[i] for i in range(len(weight))] for weight in given]
