"""`backward` and `grad`: checking their arguments, and starting the pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from tutor import errors
from tutor.core.backward import Seed, run_backward
from tutor.core.base import TensorBase
from tutor.core.callsite import warn
from tutor.core.levels import refuse_inside_transform
from tutor.core.nodes import Edge, edge_of
from tutor.core.state import Observer, Request, state, switched
from tutor.ops.joins import STACK

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor

    Tensors = Tensor | Iterable[Tensor]
    Weights = Tensor | Iterable[Tensor | None] | None


def backward(
    tensors: Tensors,
    grad_tensors: Weights = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: Weights = None,
    inputs: Tensors | Mapping[str, Tensor] | None = None,
) -> None:
    """Add the gradient of `tensors` to the `.grad` of every leaf, or of `inputs` alone."""
    refuse_inside_transform(
        "backward() called inside a functorch transform.", "use torch.func.grad or vjp there."
    )
    if grad_variables is not None:
        warn("`grad_variables` is deprecated. Use `grad_tensors` instead.", FutureWarning)
        if grad_tensors is not None:
            raise RuntimeError("`grad_tensors` and `grad_variables` are one argument: pass one.")
        grad_tensors = grad_variables
    targets = None if inputs is None else _inputs(inputs, "backward")
    for target in targets or ():
        target._will_change("sets the .grad")
    results = _tensors(tensors, "tensors")
    retain_graph = create_graph if retain_graph is None else retain_graph
    with _watched(results, targets or (), True, retain_graph, create_graph):
        seeds = _seeds(results, grad_tensors)
        if create_graph:
            warn(
                "Using backward() with create_graph=True will create a reference cycle between a "
                "leaf and its gradient, which delays freeing them. torch.autograd.grad avoids that."
            )
        only = None if targets is None else [edge for edge in map(_input_edge, targets) if edge]
        for target in targets or ():
            target.retain_grad()
        run_backward(seeds, retain_graph=retain_graph, create_graph=create_graph, only=only)


def grad(
    outputs: Tensors,
    inputs: Tensors | Mapping[str, Tensor],
    grad_outputs: Weights = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> Any:
    """The gradient of `outputs` for each of `inputs`, as a tuple. No leaf's `.grad` changes."""
    if materialize_grads and allow_unused is False:
        raise ValueError(
            "Expected allow_unused to be True or not passed when materialize_grads=True, which "
            "gives zeros for unused inputs. Leave allow_unused out."
        )
    if not only_inputs:
        warn(
            "only_inputs argument is deprecated and is ignored now: use backward().", FutureWarning
        )
    results, targets = _tensors(outputs, "outputs"), _inputs(inputs, "grad")
    if state.tracer is not None:
        state.tracer.before_grad(targets)
    retain_graph = create_graph if retain_graph is None else retain_graph

    def pull_back(weights: Weights, retain: bool) -> list[Tensor | None]:
        seeds, edges = _seeds(results, weights), list(map(_input_edge, targets))
        only = [edge for edge in edges if edge]
        found = run_backward(
            seeds, retain_graph=retain, create_graph=create_graph, only=only, store=False
        )
        return [found.get(edge) if edge else None for edge in edges]

    with _watched(results, targets, False, retain_graph, create_graph):
        if is_grads_batched:
            rows = list(zip(*_batched(results, grad_outputs), strict=True))
            each = [pull_back(row, retain_graph or n < len(rows)) for n, row in enumerate(rows, 1)]
            grads = [_stacked(column, create_graph) for column in zip(*each, strict=True)]
        else:
            grads = pull_back(grad_outputs, retain_graph)

        for position, target in enumerate(targets):
            if grads[position] is None and materialize_grads:
                with switched(observer=None):
                    zeros = grads[position] = target.new_zeros(target.shape)
                zeros._requires_grad = create_graph
            elif grads[position] is None and not allow_unused:
                raise errors.unused_input(position)
    return dict(zip(inputs, grads, strict=True)) if isinstance(inputs, Mapping) else tuple(grads)


_UNWATCHED = nullcontext()


def _watched(outputs: list[Tensor], *rest: Any) -> AbstractContextManager[None]:
    observer = state.observer
    if observer is None or not outputs or any(each._level is not None for each in outputs):
        return _UNWATCHED
    return _reported(observer, Request(outputs, *rest))


@contextmanager
def _reported(observer: Observer, request: Request) -> Iterator[None]:
    observer.pass_asked(request)
    try:
        yield
    except Exception as error:
        observer.pass_failed(error)
        raise


def _tensors(given: Any, name: str, *, or_none: bool = False) -> list[Any]:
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


def _inputs(given: Any, function: str) -> list[Tensor]:
    inputs = _tensors(given.values() if isinstance(given, Mapping) else given, "inputs")
    if not inputs:
        raise RuntimeError(
            f"`inputs` argument to `{function}()` cannot be empty. Name the tensors whose "
            "gradients you want. A generator such as parameters() can be read only once."
        )
    return inputs


def _input_edge(tensor: Tensor) -> Edge | None:
    if not tensor.requires_grad:
        raise RuntimeError(
            errors.explained(
                "One of the differentiated Tensors does not require grad",
                "autograd records only what is computed from tensors that require grad.",
                "call .requires_grad_() on the input before computing the output from it.",
                "no-graph",
            )
        )
    return _current_edge(tensor)


def _current_edge(tensor: Tensor) -> Edge | None:
    if tensor._view is not None:
        tensor._view.refresh(tensor, in_any_mode=True)
    return edge_of(tensor)


def _seeds(outputs: list[Tensor], weights: Weights) -> list[Seed]:
    given = (
        [None] * len(outputs) if weights is None else _tensors(weights, "gradients", or_none=True)
    )
    if len(given) != len(outputs):
        raise RuntimeError(
            f"got {len(outputs)} tensors and {len(given)} gradients. Pass one for each output."
        )
    seeds = []
    for position, (output, weight) in enumerate(zip(outputs, given, strict=True)):
        edge = _current_edge(output)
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


def _batched(outputs: list[Tensor], weights: Weights) -> list[Sequence[Tensor]]:
    given = _tensors(weights, "gradients", or_none=True)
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


def _stacked(grads: Sequence[Tensor | None], create_graph: bool) -> Tensor | None:
    if grads[0] is None:
        return None
    with switched(grad_enabled=create_graph):
        return grads[0]._apply(STACK, *grads[1:], dim=-grads[0].ndim - 1)
