"""Run every kernel once, so that numba's disk cache is full before the first lesson needs it."""

import tutor


def warm() -> None:
    for dtype in (tutor.float32, tutor.float64, tutor.int64):
        x = tutor.ones(2, 2, dtype=dtype)
        (-((x @ x + x) ** 3)).sum()
        x.gt(0)
    for dtype in (tutor.complex64, tutor.complex128):
        tutor.ones(2, dtype=dtype).sum()
    tutor.compile(tutor.neg)(x)


if __name__ == "__main__":
    warm()
