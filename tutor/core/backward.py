"""The backward pass: one loop that walks the graph from the result to the leaves."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import TYPE_CHECKING, NamedTuple

from tutor.core import anomaly
from tutor.core.nodes import Edge, Grads, Node
from tutor.core.state import state, switched

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor


class Seed(NamedTuple):
    output: Tensor
    edge: Edge
    grad: Tensor


@dataclass(slots=True)
class Step:
    node: Node
    arrived: Grads  # at the node, one per result of its op
    grads: Grads  # the same after any hooks
    shares: Grads  # what it handed on, one per edge


def backward_steps(
    seeds: list[Seed], owed: dict[Node, int], idle: Container[Node] = ()
) -> Iterator[Step]:
    """Run each node once, and only after every node that owes it a share.

    `owed` has the nodes that take part. Those that are `idle` only collect their gradient.
    """
    totals: dict[Node, Grads] = {}  # what has reached the nodes yet to run
    for seed in seeds:
        _deliver(seed.grad, seed.edge, totals)
    arrival = itertools.count()
    ready = sorted((-node.sequence, next(arrival), node) for node in totals if owed.get(node) == 0)
    while ready:
        _, _, node = heappop(ready)  # the newest of the nodes that are ready
        arrived = totals.pop(node, None) or [None] * len(node.outputs)
        if node.hooks or node in idle or anomaly.settings.enabled:
            grads, shares = _run_with_care(node, arrived, owed, node in idle)
        else:
            grads, shares = arrived, node.shares(arrived, owed)
        for position, share in enumerate(shares):
            edge = node.edges[position]
            if edge is None or (target := edge[0]) not in owed:
                continue
            if share is not None:
                _deliver(share, edge, totals)
            owed[target] = still_owed = owed[target] - 1
            if still_owed == 0:
                heappush(ready, (-target.sequence, next(arrival), target))
        yield Step(node, arrived, grads, shares)


def _deliver(share: Tensor, edge: Edge, totals: dict[Node, Grads]) -> None:
    """A tensor that was used more than once gets the sum of its shares."""
    node, output = edge
    if node in totals:
        grads = totals[node]
    else:
        grads = totals[node] = [None] * len(node.outputs)
    so_far = grads[output]
    grads[output] = share if so_far is None else so_far + share


def _run_with_care(
    node: Node, grads: Grads, wanted: Container[Node], is_idle: bool
) -> tuple[Grads, Grads]:
    """A node's rules, between its hooks."""
    hooks = node.hooks
    if hooks:
        grads = hooks.run_on_tensors(grads)
    if is_idle:
        return grads, []
    if hooks:
        grads = hooks.run_before(grads)
    if anomaly.settings.enabled:
        shares = anomaly.checked_shares(node, grads, wanted)
    else:
        shares = node.shares(grads, wanted)
    # A leaf's node calls its hooks itself, once it has stored the gradient.
    return grads, hooks.run_after(shares, grads) if hooks and node.edges else shares


def count_uses(roots: Iterable[Node]) -> dict[Node, int]:
    """How many edges lead to each node. A loop, not recursion, so that depth is no limit."""
    uses = dict.fromkeys(roots, 0)
    unvisited = list(uses)
    while unvisited:
        for edge in unvisited.pop().edges:
            if edge is None:
                continue
            target = edge[0]
            if target in uses:
                uses[target] += 1
            else:
                uses[target] = 1
                unvisited.append(target)
    return uses


def _upstream(targets: Iterable[Node], nodes: Iterable[Node]) -> set[Node]:
    """The nodes whose shares go on to reach one of the targets."""
    users: dict[Node, list[Node]] = defaultdict(list)
    for node in nodes:
        for edge in filter(None, node.edges):
            users[edge[0]].append(node)
    found, unvisited = set(), list(targets)
    while unvisited:
        more = users.pop(unvisited.pop(), [])
        found.update(more)
        unvisited += more
    return found


def taking_part(
    seeds: list[Seed], only: Collection[Edge] | None, store: bool
) -> tuple[dict[Node, int], set[Node]]:
    """The `owed` and `idle` of a pass."""
    owed = count_uses(seed.edge[0] for seed in seeds)
    if only is None:
        return owed, set()
    targets = {node for node, _ in only}
    on_the_way = _upstream(targets, owed)
    owed = {node: uses for node, uses in owed.items() if node in targets or node in on_the_way}
    return owed, set() if store else targets - on_the_way


def run_backward(
    seeds: list[Seed],
    *,
    retain_graph: bool,
    create_graph: bool,
    only: Collection[Edge] | None = None,
    store: bool = True,
) -> dict[Edge, Tensor]:
    """Take every step, storing gradients in the leaves and freeing what the nodes saved.

    With `only`, just the nodes on the way to those edges run. Their gradients are returned in
    place of being stored, unless `store`.
    """
    owed, idle = taking_part(seeds, only, store)
    targets = () if only is None else {node for node, _ in only}
    if state.tracer is not None:
        state.tracer.before_pass(owed, idle)
    returned: dict[Edge, Tensor] = {}
    is_plain = all(seed.output._level is None and seed.grad._level is None for seed in seeds)
    observer = state.observer if is_plain else None
    listener = state.observer if state.observer and state.observer.hears_rules else None
    # The rules are tensor ops too. Recording them is all that a second derivative takes.
    with switched(grad_enabled=create_graph, observer=listener):
        if observer is not None:
            observer.pass_began(seeds, owed)
        for step in backward_steps(seeds, owed, idle):
            node = step.node
            if not store and node in targets:
                for output, grad in enumerate(step.grads if node in idle else step.arrived):
                    if grad is not None:
                        returned[node, output] = grad
            if node not in idle:
                if observer is not None:
                    observer.node_ran(step)
                node.finish(step.grads, retain_graph)
        returned = {edge: returned[edge] for edge in only or () if edge in returned}
        if observer is not None:
            observer.pass_ended(returned)
    return returned
