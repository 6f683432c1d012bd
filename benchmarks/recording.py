"""What recording adds to a round of training: `python benchmarks/recording.py`."""

import importlib
import importlib.util
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from tutor.explain import recording

ROUNDS, TURNS = 300, 3


def train(torch: Any) -> None:
    nn = torch.nn
    model = nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 2))
    optimizer = torch.optim.Adam(model.parameters())
    x = torch.randn(64, 2)
    y = (x[:, 0] > 0).long()
    for _ in range(ROUNDS):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()


def milliseconds(torch: Any, watch: Callable[[], AbstractContextManager[Any]]) -> float:
    start = time.perf_counter()
    with watch():
        train(torch)
    return (time.perf_counter() - start) / ROUNDS * 1000


def main() -> None:
    print("| Engine | Alone (ms per round) | Recorded | Ratio |\n|---|--:|--:|--:|")
    for name in filter(importlib.util.find_spec, ("tutor", "torch")):
        torch = importlib.import_module(name)
        alone, watched = (
            min(milliseconds(torch, watch) for _ in range(TURNS))
            for watch in (nullcontext, recording)
        )
        print(f"| {name} | {alone:.2f} | {watched:.2f} | {watched / alone:.0f}× |")


if __name__ == "__main__":
    main()
