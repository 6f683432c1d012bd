"""Time eager ops beside PyTorch, in one run: `python benchmarks/eager.py`.

Each piece of work is written once and handed either engine. Results must agree before anything is
timed. The engines take turns, and each keeps its best round. Everything is float64.
"""

import platform
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from timing import Work, best_seconds

import tutor


def leaf(engine: Any, *shape: int) -> Any:
    entries = np.random.default_rng(sum(shape)).uniform(0.5, 1.5, shape)
    return engine.tensor(entries, requires_grad=True)


def gradient(loss: Callable[[], Any], *leaves: Any) -> Work:
    def work() -> Any:
        for each in leaves:
            each.grad = None
        loss().backward()
        return leaves[0].grad

    return work


def workloads(engine: Any) -> dict[str, Work]:
    x, matrix, large = leaf(engine, 3), leaf(engine, 16, 16), leaf(engine, 1_000_000)
    batch, w1, w2 = leaf(engine, 200, 2).detach(), leaf(engine, 2, 16), leaf(engine, 16, 1)

    def network() -> Any:
        return ((((batch @ w1).tanh() @ matrix / 16).tanh() @ w2) ** 2).mean()

    return {
        "x * x, 3 entries": lambda: x * x,
        "sin(x), 3 entries": lambda: x.sin(),
        "x.sum(), 3 entries": lambda: x.sum(),
        "16×16 matmul": lambda: matrix @ matrix,
        "2-16-16-1 tanh network, batch 200, and backward": gradient(network, w1, matrix, w2),
        "x * x, 10⁶ entries": lambda: large * large,
        "sin(x), 10⁶ entries": lambda: large.sin(),
    }


def main() -> None:
    try:
        import torch
    except ImportError:
        sys.exit('The benchmark runs beside PyTorch. Install it with: pip install ".[torch]"')
    print(
        f"Python {platform.python_version()}, PyTorch {torch.__version__}, {platform.machine()}\n"
    )
    print("| Work | tutor (µs) | PyTorch (µs) | Ratio |\n|---|--:|--:|--:|")
    theirs = workloads(torch)
    for name, ours in workloads(tutor).items():
        np.testing.assert_allclose(ours().tolist(), theirs[name]().tolist(), 1e-9, err_msg=name)
        mine, peer = best_seconds(ours, theirs[name])
        print(f"| {name} | {mine * 1e6:,.1f} | {peer * 1e6:,.1f} | {mine / peer:.1f}× |")


if __name__ == "__main__":
    main()
