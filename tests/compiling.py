"""What the tests of `compile` share."""

import numpy as np

import tutor
from tutor import nn


def leaf(*entries):
    return tutor.tensor(entries, dtype=tutor.float64, requires_grad=True)


def counted(function):
    """The compiled function, and a list that grows each time Python runs its body."""
    runs = []

    def body(*args, **kwargs):
        runs.append(1)
        return function(*args, **kwargs)

    return tutor.compile(body), runs


def assert_close(mine, expected):
    np.testing.assert_allclose(mine.tolist(), tutor.as_tensor(expected).tolist(), 1e-5, 1e-7)


def network():
    tutor.manual_seed(0)
    return nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 3))


class Bare:
    def __init__(self, w):
        self.w = w
