"""How the benchmarks time a piece of work."""

import time
import timeit
from collections.abc import Callable
from typing import Any

ROUNDS = 15
SECONDS_PER_ROUND = 0.03
PAUSE = 0.03  # the threads of whoever ran last go on spinning for a while

Work = Callable[[], Any]


def best_seconds(*contenders: Work) -> list[float]:
    """The contenders take turns, and each keeps its best round."""

    def one_round(work: Work, calls: int) -> float:
        time.sleep(PAUSE)
        work()
        return timeit.timeit(work, number=calls) / calls

    counts = [max(1, int(SECONDS_PER_ROUND / one_round(work, 1))) for work in contenders]
    rounds = [list(map(one_round, contenders, counts)) for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]
