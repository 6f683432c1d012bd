import warnings

import numpy as np
import pytest

import tutor


def described(value):
    """All that a program could learn from the value, in terms that both engines share."""
    if isinstance(value, tuple | list):
        return type(value).__name__, [described(item) for item in value]
    if not hasattr(value, "requires_grad"):
        return value
    entries = np.ravel(value.tolist()).tolist()
    node = type(value.grad_fn).__name__
    return str(value.dtype), tuple(value.shape), value.requires_grad, node, Entries(entries)


class Entries(list):
    def __eq__(self, other):
        return len(self) == len(other) and np.allclose(self, other, 1e-5, 1e-7, equal_nan=True)


@pytest.fixture
def agree(torch):
    """Run `program(engine)` on both. With a phrase, both must raise it, in the same class."""

    def outcome(engine, program, phrase):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            warnings.filterwarnings("ignore", module="torch.jit")  # from a lazy import
            if phrase is None:
                result = described(program(engine))
            else:
                with pytest.raises(Exception) as raised:
                    program(engine)
                assert phrase in str(raised.value), engine.__name__
                result = raised.type.__name__
        return result, {each.category for each in caught}

    def check(program, phrase=None):
        theirs = outcome(torch, program, phrase)
        assert outcome(tutor, program, phrase) == theirs

    return check
