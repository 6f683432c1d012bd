"""`backward` and `grad`: checking their arguments, and starting the pass.

Both make seeds and hand them to `run_backward`. `backward` stores the gradients in `.grad`, and
`grad` returns them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from tutor import errors
from tutor.core.backward import run_backward
from tutor.core.callsite import warn
from tutor.core.levels import refuse_inside_transform
from tutor.core.nodes import Edge
from tutor.core.seeds import batched_weights, current_edge, make_seeds, tensor_list
from tutor.core.state import Observer, Request, state, switched
from tutor.ops.joins import STACK

if TYPE_CHECKING:
    from tutor.core.seeds import Weights
    from tutor.core.tensor import Tensor

    Tensors = Tensor | Iterable[Tensor]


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
        grad_tensors = _by_its_old_name(grad_variables, grad_tensors)
    targets = [] if inputs is None else _inputs(inputs, "backward")
    for target in targets:
        target._will_change("sets the .grad")
    results = tensor_list(tensors, "tensors")
    retain_graph = create_graph if retain_graph is None else retain_graph
    with _watched(results, targets, retain_graph, create_graph, stores=True):
        seeds = make_seeds(results, grad_tensors)
        if create_graph:
            warn(
                "Using backward() with create_graph=True will create a reference cycle between a "
                "leaf and its gradient, which delays freeing them. torch.autograd.grad avoids that."
            )
        only = _retained_edges(targets) if targets else None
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
    results, targets = tensor_list(outputs, "outputs"), _inputs(inputs, "grad")
    if state.tracer is not None:
        state.tracer.before_grad(targets)
    retain_graph = create_graph if retain_graph is None else retain_graph

    def pull_back(weights: Weights, retain: bool) -> list[Tensor | None]:
        seeds, edges = make_seeds(results, weights), list(map(_input_edge, targets))
        only = [edge for edge in edges if edge]
        found = run_backward(
            seeds, retain_graph=retain, create_graph=create_graph, only=only, store=False
        )
        return [found.get(edge) if edge else None for edge in edges]

    with _watched(results, targets, retain_graph, create_graph, stores=False):
        if is_grads_batched:
            rows = list(zip(*batched_weights(results, grad_outputs), strict=True))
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


def _watched(
    outputs: list[Tensor],
    inputs: list[Tensor],
    retain_graph: bool,
    create_graph: bool,
    stores: bool,
) -> AbstractContextManager[None]:
    """Tells the observer, if there is one, that a pass was asked for and whether it failed."""
    observer = state.observer
    if observer is None or not outputs or any(each._level is not None for each in outputs):
        return _UNWATCHED
    return _reported(observer, Request(outputs, inputs, stores, retain_graph, create_graph))


@contextmanager
def _reported(observer: Observer, request: Request) -> Iterator[None]:
    observer.pass_asked(request)
    try:
        yield
    except Exception as error:
        observer.pass_failed(error)
        raise


def _by_its_old_name(grad_variables: Weights, grad_tensors: Weights) -> Weights:
    warn("`grad_variables` is deprecated. Use `grad_tensors` instead.", FutureWarning)
    if grad_tensors is not None:
        raise RuntimeError("`grad_tensors` and `grad_variables` are one argument: pass one.")
    return grad_variables


def _retained_edges(targets: list[Tensor]) -> list[Edge]:
    """`backward(inputs=...)` fills the `.grad` of each target, even of one that is no leaf."""
    edges = [edge for edge in map(_input_edge, targets) if edge]
    for target in targets:
        target.retain_grad()
    return edges


def _inputs(given: Any, function: str) -> list[Tensor]:
    inputs = tensor_list(given.values() if isinstance(given, Mapping) else given, "inputs")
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
    return current_edge(tensor)


def _stacked(grads: Sequence[Tensor | None], create_graph: bool) -> Tensor | None:
    if grads[0] is None:
        return None
    with switched(grad_enabled=create_graph):
        return grads[0]._apply(STACK, *grads[1:], dim=-grads[0].ndim - 1)
