"""Show that drawing grows in step with a graph's size: `python benchmarks/drawing.py`."""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import tutor
from tutor.draw import export
from tutor.explain import Trace, record

SIZES = (100, 1_000, 10_000)
OPS_PER_ROUND = 4


def loop(ops: int) -> Trace:
    def rounds(x: tutor.Tensor, w: tutor.Tensor) -> tutor.Tensor:
        for _ in range(ops // OPS_PER_ROUND):
            x = x + tutor.sin(x * w) / 100
        return x

    return record(rounds, 0.5, 1.5)


def stages(ops: int, folder: Path) -> dict[str, Callable[[], object]]:
    trace = loop(ops)
    return {
        "Record": lambda: loop(ops),
        "Save": lambda: export(trace, folder / "a.json"),
        "Load": lambda: Trace.load(folder / "a.json"),
        ".svg": lambda: export(trace, folder / "a.svg"),
        ".html": lambda: export(trace, folder / "a.html"),
    }


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_bytes(ops: int, folder: Path) -> int:
    tracemalloc.start()
    for work in stages(ops, folder).values():
        work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peak_bytes(SIZES[0], folder)  # loads the kernels and the fonts
        headings = ["Ops", *stages(SIZES[0], folder), "Peak memory", "Trace file", "Page"]
        print(f"| {' | '.join(headings)} |\n|{'--:|' * len(headings)}")
        for ops in SIZES:
            times = [min(seconds(work), seconds(work)) for work in stages(ops, folder).values()]
            files = [(folder / file).stat().st_size for file in ("a.json", "a.html")]
            cells = [f"{ops:,}", *(f"{each:.2f} s" for each in times)]
            cells += [f"{each / 1e6:.3g} MB" for each in (peak_bytes(ops, folder), *files)]
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
