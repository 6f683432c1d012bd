"""Choosing which parts of the outline are drawn side by side."""

from collections.abc import Sequence
from itertools import groupby

from tutor.draw.folding.parts import Part, in_runs
from tutor.draw.folding.wiring import Wiring

FEWEST = 6  # boxes at the top level
MOST = 28  # boxes for the ops of one level, which leaves room for their inputs
LONGEST = 10  # cards in a row that fit across a screen
FEW_OPS = 7  # so few are drawn as they are


def arranged(wiring: Wiring, part: Part, is_top: bool = False) -> list[Part]:
    if len(part.ops) <= FEW_OPS and not is_top:
        return [x for each in part.parts for x in _loosened(each)]
    members = _fitted(wiring, part.parts)
    while closed := [each for each in members if each.kind != "op"]:
        largest = max(closed, key=lambda each: len(each.ops))
        at = members.index(largest)
        opened = [*members[:at], *_fitted(wiring, largest.parts), *members[at + 1 :]]
        is_sparse = is_top and _count(wiring, members) < FEWEST
        is_most = 2 * len(largest.ops) > len(part.ops)
        if not (is_sparse or len(members) == 1 or (is_most and not _is_crowded(wiring, opened))):
            break
        members = opened
    return members


def _loosened(part: Part) -> list[Part]:
    if part.kind in ("op", "module"):
        return [part]
    return [x for each in part.parts for x in _loosened(each)]


def _fitted(wiring: Wiring, parts: Sequence[Part]) -> list[Part]:
    members = list(parts)
    if _is_crowded(wiring, members):
        members = _by_statement(wiring, members)
    return in_runs(members) if _is_crowded(wiring, members, 2) else members


def _by_statement(wiring: Wiring, parts: list[Part]) -> list[Part]:
    def line(part: Part) -> object:
        place = wiring.story.trace.ops[part.ops[0]].place
        return place.line if place and part.kind == "op" else part

    runs = [list(run) for _, run in groupby(parts, line)]
    return (
        parts
        if len(runs) == 1
        else [x[0] if len(x) == 1 else Part.of("statement", x) for x in runs]
    )


def _count(wiring: Wiring, parts: Sequence[Part]) -> int:
    return sum(len(wiring.boxes_of[x.ops[0]]) if x.kind == "op" else 1 for x in parts)


def _is_crowded(wiring: Wiring, parts: Sequence[Part], screens: float = 1) -> bool:
    if _count(wiring, parts) > MOST:
        return True
    reach: dict[int, float] = {}
    for part in parts:
        before = (reach.get(maker, 0) for op in part.ops for maker in wiring.makers(op))
        length = max(before, default=0) + (1.5 if part.kind == "op" else 1)
        reach |= dict.fromkeys(part.ops, length)
    return max(reach.values()) > LONGEST * screens
