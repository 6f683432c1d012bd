"""The backward pass: one loop that walks the graph from the result to the leaves."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tutor import errors
from tutor.core.nodes import Node, node_of
from tutor.core.state import state, switched

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor


class Step(NamedTuple):
    node: Node
    grad: Tensor  # what arrived at the node
    shares: list[Tensor | None]  # what it handed on, one per edge
    totals: dict[Node, Tensor]  # what has reached the nodes yet to run; the next step changes it


def backward_steps(root: Node, seed: Tensor) -> Iterator[Step]:
    """Run each node once, and only after every node that owes it a share."""
    owed = count_uses(root)
    totals = {root: seed}
    arrival = itertools.count()
    ready = [(-root.sequence, next(arrival), root)]
    while ready:
        _, _, node = heapq.heappop(ready)  # the newest of the nodes that are ready
        grad = totals.pop(node)
        shares = node.shares(grad)
        for target, share in zip(node.edges, shares, strict=True):
            if target is None or share is None:
                continue
            totals[target] = totals[target] + share if target in totals else share
            owed[target] -= 1
            if owed[target] == 0:
                heapq.heappush(ready, (-target.sequence, next(arrival), target))
        yield Step(node, grad, shares, totals)


def count_uses(root: Node) -> dict[Node, int]:
    """How many edges lead to each node. A loop, not recursion, so that depth is no limit."""
    uses = {root: 0}
    unvisited = [root]
    while unvisited:
        for target in unvisited.pop().edges:
            if target is None:
                continue
            if target not in uses:
                uses[target] = 0
                unvisited.append(target)
            uses[target] += 1
    return uses


def backward(output: Tensor, gradient: Tensor | None, retain_graph: bool) -> None:
    """Take every step, storing gradients in the leaves and freeing what the nodes saved."""
    observer = state.observer
    # The rules are tensor ops too, and must not add to the graph that they are walking.
    with switched(grad_enabled=False, observer=None):
        seed = _seed(output, gradient)
        root = node_of(output)
        if observer is not None:
            observer.pass_began(output, root, seed)
        for step in backward_steps(root, seed):
            if observer is not None:
                observer.node_ran(step)
            step.node.finish(step.grad, retain_graph)


def _seed(output: Tensor, gradient: Tensor | None) -> Tensor:
    """The gradient that the pass starts from: ∂output/∂output = 1, unless the caller gives one."""
    if not output.requires_grad:
        raise errors.nothing_to_differentiate(output.dtype.name, output.dtype.is_floating_point)
    if gradient is None:
        if output.numel() != 1:
            raise errors.not_a_scalar(output.shape)
        return output._wrap(np.ones(output.shape, output.dtype.stored))
    if gradient.shape != output.shape:
        raise RuntimeError(
            f"Mismatch in shape: grad_output[0] has a shape of {gradient.shape} and output[0] has "
            f"a shape of {output.shape}. Pass backward() one weight for each entry of the result."
        )
    return gradient.to(output.dtype).clone()
