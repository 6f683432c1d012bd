"""Finding loops, which are not recorded, from the same code running again."""

from collections.abc import Hashable, Sequence
from itertools import pairwise

from tutor.draw.folding.parts import Part
from tutor.explain.trace import Trace


def with_loops(trace: Trace, parts: Sequence[Part]) -> list[Part]:
    sites = [_site(trace, each) for each in parts]
    last = {site: at for at, site in enumerate(sites)}
    found, start, end = [], 0, 0
    for at, site in enumerate(sites):
        end = max(end, last[site])
        if at < end:
            continue
        if at == start:
            found.append(parts[at])
        else:
            cuts = [n for n in range(start, at + 1) if sites[n] == sites[start]]
            rounds = [
                Part.of("round", with_loops(trace, parts[a:b]), "round")
                for a, b in pairwise([*cuts, at + 1])
            ]
            for number, each in enumerate(rounds, 1):
                each.number = number
            found.append(Part.of("loop", rounds, "loop"))
        start = at + 1
    return found


def _site(trace: Trace, part: Part) -> Hashable:
    op = trace.ops[part.ops[0]]
    if part.kind != "op":
        return part.name, op.place
    return (op.name, op.place) if op.place else part
