"""Show that time and memory grow in step with a graph's depth: `python benchmarks/depth.py`."""

import gc
import time
import tracemalloc
from itertools import pairwise

import tutor

DEPTHS = (10_000, 100_000, 1_000_000)


def chain(depth: int) -> tutor.Tensor:
    y = tutor.tensor(1.0, requires_grad=True)
    for _ in range(depth):
        y = y * 1.0
    return y


def bytes_held(depth: int) -> int:
    tracemalloc.start()
    y = chain(depth)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del y
    return held


def main() -> None:
    chain(1).backward()  # loads the kernels
    print(
        "| Ops | Forward (µs per op) | Backward | Freeing | Bytes per op |\n|--:|--:|--:|--:|--:|"
    )
    for depth in DEPTHS:
        gc.collect()
        clock = [time.perf_counter()]
        y = chain(depth)
        clock.append(time.perf_counter())
        y.backward()
        clock.append(time.perf_counter())
        del y
        clock.append(time.perf_counter())
        times = " | ".join(f"{(end - start) / depth * 1e6:.1f}" for start, end in pairwise(clock))
        print(f"| {depth:,} | {times} | {bytes_held(depth) / depth:,.0f} |")


if __name__ == "__main__":
    main()
