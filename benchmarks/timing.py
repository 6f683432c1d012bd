"""How the benchmarks time a piece of work."""

import time
import timeit
from collections.abc import Callable
from typing import Any

TURNS, ROUNDS_PER_TURN = 20, 8
SECONDS_PER_ROUND = 0.004
PAUSE = 0.03  # the threads of whoever ran last go on spinning for a while

Work = Callable[[], Any]


def best_seconds(*contenders: Work) -> list[float]:
    """The contenders take turns, and each keeps its best round."""

    def turn(work: Work, calls: int) -> float:
        time.sleep(PAUSE)
        return min(timeit.repeat(work, number=calls, repeat=ROUNDS_PER_TURN)) / calls

    counts = [max(1, int(SECONDS_PER_ROUND / turn(work, 1))) for work in contenders]
    turns = [list(map(turn, contenders, counts)) for _ in range(TURNS)]
    return [min(times) for times in zip(*turns, strict=True)]
