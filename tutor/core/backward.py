"""The backward pass: one loop that walks the graph from the result to the leaves.

This is the chain rule, one node at a time. A node takes the gradient of its op's result, and works
out each operand's *share*: that gradient times the op's slope in that operand. A tensor that was
used several times gets a share from each use, and its gradient is their sum. So a node has to wait
until all the shares that it is owed have arrived.

For `a = x * 2; loss = a * a`, the node of `a` is owed two shares, both by the node of `loss`.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import TYPE_CHECKING, NamedTuple

from tutor.core import anomaly
from tutor.core.nodes import Edge, Grads, Node
from tutor.core.state import Observer, state, switched

if TYPE_CHECKING:
    from tutor.core.tensor import Tensor


class Seed(NamedTuple):
    """Where a pass starts. For `loss.backward()`: the loss, its node, and ∂loss/∂loss = 1."""

    output: Tensor
    edge: Edge
    grad: Tensor


@dataclass(slots=True)
class Step:
    """One node's turn. The stepper shows these."""

    node: Node
    arrived: Grads  # at the node, one per result of its op
    grads: Grads  # the same after any hooks
    shares: Grads  # what it handed on, one per edge


def run_backward(
    seeds: list[Seed],
    *,
    retain_graph: bool,
    create_graph: bool,
    only: Collection[Edge] | None = None,
    store: bool = True,
) -> dict[Edge, Tensor]:
    """Take every step, storing gradients in the leaves and freeing what the nodes saved.

    A plain `backward()` uses neither of the last two arguments. With `only`, just the nodes on the
    way to those edges run. `autograd.grad` also turns `store` off, and gets their gradients back.
    """
    owed, idle = taking_part(seeds, only, store)
    if state.tracer is not None:
        state.tracer.before_pass(owed, idle)
    to_return = () if store or only is None else {node for node, _ in only}
    found: dict[Edge, Tensor] = {}
    observer, of_rules = (
        (None, None) if state.observer is None else _audience(state.observer, seeds)
    )
    # The rules are tensor ops too. Recording them is all that a second derivative takes.
    with switched(grad_enabled=create_graph, observer=of_rules):
        if observer is not None:
            observer.pass_began(seeds, owed)
        for step in backward_steps(seeds, owed, idle):
            node = step.node
            if node in to_return:
                found |= _by_edge(node, step.grads if node in idle else step.arrived)
            if node not in idle:
                if observer is not None:
                    observer.node_ran(step)
                node.finish(step.grads, retain_graph)
        returned = {edge: found[edge] for edge in only or () if edge in found}
        if observer is not None:
            observer.pass_ended(returned)
    return returned


def backward_steps(
    seeds: list[Seed], owed: dict[Node, int], idle: Container[Node] = ()
) -> Iterator[Step]:
    """Run each node once, and only after every node that owes it a share.

    `owed` says how many shares each node of the pass still waits for. The nodes that are `idle`
    only collect their gradient, for `autograd.grad` to return.
    """
    totals: dict[Node, Grads] = {}  # the sum of what has reached each node so far
    for seed in seeds:
        _deliver(seed.grad, seed.edge, totals)
    # The nodes that wait for nothing. As in PyTorch, the newest runs first, and a heap gives the
    # smallest entry first: hence the minus. `arrival` settles ties.
    arrival = itertools.count()
    ready = sorted((-node.sequence, next(arrival), node) for node in totals if owed.get(node) == 0)
    while ready:
        _, _, node = heappop(ready)
        arrived = totals.pop(node, None) or [None] * len(node.outputs)
        if node.hooks or node in idle or anomaly.settings.enabled:  # seldom
            grads, shares = _run_with_care(node, arrived, owed, node in idle)
        else:
            grads, shares = arrived, node.shares(arrived, owed)  # the chain rule
        for position, share in enumerate(shares):
            edge = node.edges[position]
            if edge is None or (target := edge[0]) not in owed:
                continue  # nobody wants this operand's gradient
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


# The rest is for passes with `only`, with hooks or with an observer.


def taking_part(
    seeds: list[Seed], only: Collection[Edge] | None, store: bool
) -> tuple[dict[Node, int], set[Node]]:
    """The `owed` and `idle` of a pass. Without `only`, every node takes part and none is idle."""
    owed = count_uses(seed.edge[0] for seed in seeds)
    if only is None:
        return owed, set()
    targets = {node for node, _ in only}
    on_the_way = _upstream(targets, owed)
    owed = {node: uses for node, uses in owed.items() if node in targets or node in on_the_way}
    return owed, set() if store else targets - on_the_way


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


def _by_edge(node: Node, grads: Grads) -> dict[Edge, Tensor]:
    return {(node, output): grad for output, grad in enumerate(grads) if grad is not None}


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


def _audience(observer: Observer, seeds: list[Seed]) -> tuple[Observer | None, Observer | None]:
    """Who is told of the steps, which a transform keeps to itself, and who of the rules' ops."""
    is_plain = all(seed.output._level is None and seed.grad._level is None for seed in seeds)
    return observer if is_plain else None, observer if observer.hears_rules else None
