"""What can be said of a wrong result that no known mistake explains, short of giving the answer."""

from collections.abc import Callable, Sequence

import numpy as np

from tutor.course.outcomes import Outcome, Raised, is_number, same
from tutor.explain.numerals import shape_text
from tutor.kernels.jit import Array

Pair = tuple[Outcome, Outcome]  # what the learner got, and what is right


def symptom(subject: str, pairs: Sequence[Pair], tolerance: float) -> str:
    """About one part of the result, over all the trials. It is wrong in at least one."""
    wrong = [pair for pair in pairs if not same(*pair, tolerance)]
    got, right = wrong[0]
    subject = subject[0].upper() + subject[1:]
    if isinstance(got, Raised):
        where = f" in `{got.line}`" if got.line else ""
        return f"{got.kind}{where}: {got.message}"
    if got is None:
        return f"{subject} is None."
    mine, theirs = _array(got), _array(right)
    if theirs is None or isinstance(right, bool):
        return f"{subject} is not right."
    if mine is None:
        return f"{subject} should be {_kind(theirs)}."
    if theirs.ndim == 2 and _always(wrong, tolerance, lambda x: x.T):
        return f"{subject} is transposed: its rows should be its columns."
    if mine.shape != theirs.shape:
        return f"{subject} is {_kind(mine)}, and should be {_kind(theirs)}."
    if not np.isfinite(mine).all() and np.isfinite(theirs).all():
        return f"{subject} holds NaN or ∞."
    if _always(wrong, tolerance, np.negative):
        return f"{subject} has the right size and the wrong sign."
    if _always(wrong, tolerance, np.conj):
        return f"{subject} has the wrong sign in its imaginary part. Check the conjugate."
    if not mine.any():
        return f"{subject} is 0, and should not be."
    if len(wrong) > 1 and theirs.any():
        at = np.abs(theirs).argmax()
        with np.errstate(all="ignore"):
            if _always(pairs, tolerance, lambda x: x * mine.flat[at] / theirs.flat[at]):
                return f"{subject} is off by the same factor in every trial."
    if len(wrong) < len(pairs):
        return f"{subject} is right in some trials only. What is new in the first that fails?"
    return f"{subject} is not right."


def _array(outcome: Outcome) -> Array | None:
    entries = np.array(outcome, dtype=object)
    return entries.astype(complex) if all(map(is_number, entries.flat)) else None


def _kind(array: Array) -> str:
    return f"of shape {shape_text(array.shape)}" if array.shape else "a single number"


def _always(pairs: Sequence[Pair], tolerance: float, change: Callable[[Array], Array]) -> bool:
    """Whether this change turns each right result into the learner's."""
    return all(
        (theirs := _array(right)) is not None and same(got, change(theirs).tolist(), tolerance)
        for got, right in pairs
    )
