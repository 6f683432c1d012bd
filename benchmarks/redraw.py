"""One drag step of each plot widget against a full redraw: `python benchmarks/redraw.py`.

A step runs from the change of a trait to the finished frame: measuring, drawing, the PNG and the
captions. The full redraw is matplotlib's `savefig` of the same figure to a PNG of the same size,
at its fastest compression, with no measuring and no captions.
"""

import io
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from widgets.differences import FiniteDifferences
from widgets.discrete import DiscreteVsContinuous
from widgets.gradient_check import GradientCheck
from widgets.jacobian import JacobianExplorer
from widgets.plane import ComplexPlane
from widgets.trainer import Trainer

STEPS = 30
TARGET = 0.5

Move = Callable[[int], object]


def drags() -> Iterator[tuple[str, Any, Move]]:
    """No step comes back to an earlier value, so no remembered result can answer it."""

    def sliding(widget: Any, trait: str, value: Move, note: str = "") -> tuple[str, Any, Move]:
        name = f"{type(widget).__name__}{note}: `{trait}`"
        return name, widget, lambda step: setattr(widget, trait, value(step))

    floats = partial(DiscreteVsContinuous, floats=True, zoom=2)
    yield sliding(DiscreteVsContinuous(), "x", lambda step: step / 10 - 1.45)
    yield sliding(DiscreteVsContinuous(), "h", lambda step: 0.9 ** (step + 1))
    yield sliding(floats(), "x", lambda step: step / 10 - 1.45, " with floats")
    yield sliding(floats(), "zoom", lambda step: step / 2, " with floats")
    yield sliding(FiniteDifferences(), "h", lambda step: 0.3**step)
    yield sliding(FiniteDifferences(), "x", lambda step: step / 10 - 1.45)
    yield sliding(ComplexPlane(), "z", lambda step: complex(step / 10 - 2, 1))
    yield sliding(
        ComplexPlane(mirrored=True), "z", lambda step: complex(step / 10 - 2, 1), ", mirrored"
    )
    explorer = JacobianExplorer(lambda x: x * x.sum(), [1.0, 2.0, 3.0])
    yield sliding(explorer, "vector", lambda step: [step, 1, step - 2])
    check = GradientCheck(lambda x: x.softmax(0), [1.0, 2.0, 3.0])
    yield sliding(check, "eps", lambda step: 0.4**step)
    trainer = Trainer()
    trainer.train(300)
    yield sliding(trainer, "rate", lambda step: 0.9**step)

    def train(_step: int) -> None:
        with trainer._one_frame():  # as when the browser asks for it
            trainer.train(1)

    yield "Trainer: a frame of training", trainer, train


def milliseconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000


def redraw_in_full(widget: Any) -> None:
    widget._plot.figure.savefig(io.BytesIO(), format="png", pil_kwargs={"compress_level": 1})


def main() -> None:
    print("| Drag | Step (ms) | Full redraw (ms) | Ratio |\n|---|--:|--:|--:|")
    for name, widget, move in drags():
        turns = [
            (milliseconds(partial(move, step)), milliseconds(partial(redraw_in_full, widget)))
            for step in range(STEPS)
        ]
        drag, full = map(statistics.median, zip(*turns, strict=True))
        missed = " (over the target)" * (drag >= TARGET * full)
        print(f"| {name} | {drag:.0f} | {full:.0f} | {drag / full:.2f}{missed} |", flush=True)


if __name__ == "__main__":
    main()
