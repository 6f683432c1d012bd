"""Following numbers that leave for Python or NumPy, and noticing when they come back as constants.

They are known again by identity, by their memory, or because they were read inside the very
expression that uses them, or that computed a variable which it uses. Equal numbers prove nothing.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import FrameType

import numpy as np

from tutor.explain.frames import Span, user_frames
from tutor.explain.trace import Place

REMEMBERED = 128
MOST_ITEMS = 1000  # of a nested list that are looked at


@dataclass(eq=False)
class Readout:
    value: int
    objects: list[object]  # what was read, and what its statement computed from that
    place: Place
    span: Span
    is_open: bool = True  # no expression around it has finished yet
    constant: int | None = None  # the value that it came back as


class Readouts:
    def __init__(self) -> None:
        self._recent: deque[Readout] = deque(maxlen=REMEMBERED)
        self._unassigned: list[tuple[Readout, FrameType, str]] = []

    def add(self, readout: Readout, variable: str | None) -> None:
        """`variable` is about to get what the reading statement computes."""
        self._follow_assignments()
        self._recent.append(readout)
        if variable:
            self._unassigned.append((readout, next(user_frames()), variable))

    def latest(self, count: int) -> list[Readout]:
        return list(self._recent)[-count:]

    def _follow_assignments(self) -> None:
        waiting, self._unassigned = self._unassigned, []
        for readout, frame, variable in waiting:
            is_running = any(frame is each for each in user_frames())
            if is_running and frame.f_lineno == readout.span.start[0]:
                self._unassigned.append((readout, frame, variable))
            else:
                readout.objects.append(frame.f_locals.get(variable))

    def forget(self, kept: Iterable[int]) -> None:
        values = {*kept, None}
        still_known = [x for x in self._recent if {x.value, x.constant} <= values]
        self._recent = deque(still_known, maxlen=REMEMBERED)

    def behind(self, given: tuple[object, ...], span: Span | None) -> list[Readout]:
        """The readouts that went into these plain operands of the expression at `span`."""
        if not self._recent or not (given or self._recent[-1].is_open):
            return []
        self._follow_assignments()
        parts = [part for part, _ in zip(_parts(given), range(MOST_ITEMS), strict=False)]
        # Python shares its small integers and its bools, so their identity says nothing.
        identities = {id(part) for part in parts if not isinstance(part, int)}
        arrays = [part for part in parts if isinstance(part, np.ndarray)]
        found = []
        for each in self._recent:
            is_inside = each.is_open and span is not None and span.holds(each.span)
            each.is_open = each.is_open and not is_inside
            own = (x for x in each.objects if isinstance(x, np.ndarray)) if arrays else ()
            is_shared = any(np.may_share_memory(x, array) for x in own for array in arrays)
            if (
                (is_inside and parts)
                or is_shared
                or not identities.isdisjoint(map(id, each.objects))
            ):
                found.append(each)
        return found


def _parts(given: object) -> Iterator[object]:
    if isinstance(given, list | tuple):
        if type(given) is list:  # it may be what tolist() gave
            yield given
        for item in given:
            yield from _parts(item)
    elif isinstance(given, int | float | complex | np.ndarray | np.generic):
        yield given
