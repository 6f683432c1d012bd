"""The live `grad_fn` nodes behind some tensors, and the arrows that a picture of them needs."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

# Graphviz's time grows fast with the number of rows that arrows run past.
MOST_ROWS_PASSED = 1500


class Link(NamedTuple):
    feeder: Any
    consumer: Any
    is_trunk: bool  # of the consumer's feeders, this one has the longest history
    is_far: bool  # too long to be drawn whole


def walk(roots: list[Any]) -> tuple[list[Any], list[Link]]:
    """Every node that the roots reach, feeders first. It uses no recursion."""
    heights = _heights(roots)
    nodes = sorted(heights, key=lambda node: -heights[node])
    longest = _longest_arrow(heights[x] - heights[node] for node in nodes for x in _feeders(node))
    links: list[Link] = []
    ages: dict[Any, int] = {}
    for node in nodes:
        feeders = _feeders(node)
        eldest = max(feeders, key=ages.__getitem__, default=None)
        ages[node] = ages.get(eldest, 0) + 1
        links += [Link(x, node, x is eldest, heights[x] - heights[node] > longest) for x in feeders]
    return nodes, links


def _feeders(node: Any) -> list[Any]:
    return [each for each, _ in node.next_functions if each is not None]


def _heights(roots: list[Any]) -> dict[Any, int]:
    """Every node that the roots reach, with the length of its longest path to one of them."""
    consumers, waiting = Counter(dict.fromkeys(roots, 0)), list(dict.fromkeys(roots))
    while waiting:
        for feeder in _feeders(waiting.pop()):
            if feeder not in consumers:
                waiting.append(feeder)
            consumers[feeder] += 1
    heights = dict.fromkeys(consumers, 0)
    ready = [node for node, count in consumers.items() if not count]
    while ready:
        for feeder in _feeders(node := ready.pop()):
            heights[feeder] = max(heights[feeder], heights[node] + 1)
            consumers[feeder] -= 1
            if not consumers[feeder]:
                ready.append(feeder)
    return heights


def _longest_arrow(lengths: Iterable[int]) -> int:
    """The length up to which arrows can be drawn whole."""
    longest, passed = 1, 0
    for length, count in sorted(Counter(lengths).items()):
        passed += (length - 1) * count
        if passed > MOST_ROWS_PASSED:
            break
        longest = length
    return longest
