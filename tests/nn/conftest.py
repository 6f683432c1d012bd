"""Running one small program on both engines."""

import copy
import pickle
import warnings
from collections import OrderedDict

import numpy as np
import pytest

import tutor

SETUP = """
nn, F, optim, func = torch.nn, torch.nn.functional, torch.optim, torch.func
T, L, P = torch.tensor, nn.Linear, nn.Parameter
stream = np.random.default_rng(0)

def normal(*shape):
    return T(stream.normal(size=shape))

def chances(*shape):
    return T(stream.uniform(0.05, 0.95, shape))

def classes(*shape):
    return T(stream.integers(3, size=shape))

def seeded(module):
    for parameter in module.parameters():
        parameter.data.copy_(normal(*parameter.shape))
    return module

def names(pairs):
    return list(dict(pairs))

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(L(2, 3), nn.Tanh(), L(3, 1, bias=False))
        self.scale = P(torch.ones(1))
        self.register_buffer("count", T(0))
        self.register_buffer("shift", torch.ones(1), persistent=False)

    def forward(self, x):
        return self.body(x) * self.scale + self.shift

net, lin = seeded(Net()), seeded(L(2, 2))
x = T([[1.0, -2.0], [0.5, 3.0]], requires_grad=True)
w = T([1.0, 2.0], requires_grad=True)
k = T([1, 0])
r = []
"""


def run(engine, program):
    """The program's `r`, and the warnings that it gave."""
    scope = {"torch": engine, "np": np, "copy": copy, "pickle": pickle, "OrderedDict": OrderedDict}
    exec(SETUP, scope)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        exec(program, scope)
    return scope["r"], caught


def assert_alike(ours, theirs):
    if isinstance(ours, tutor.Tensor):
        assert repr(ours.dtype) == repr(theirs.dtype)
        assert (ours.shape, ours.requires_grad) == (theirs.shape, theirs.requires_grad)
        tolerance = {"float16": 2e-3, "float64": 1e-9, "complex128": 1e-9}.get(
            ours.dtype.name, 1e-5
        )
        np.testing.assert_allclose(ours.tolist(), theirs.tolist(), tolerance, tolerance / 10)
    elif isinstance(ours, dict):
        assert_alike(list(ours.items()), list(theirs.items()))
    elif isinstance(ours, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    else:
        assert repr(ours) == repr(theirs)


class Both:
    def __init__(self, torch):
        self.engines = tutor, torch

    def agree(self, program):
        (ours, our_warnings), (theirs, their_warnings) = (run(e, program) for e in self.engines)
        assert repr(ours) != "[]", "the program must leave something in r"
        assert_alike(ours, theirs)
        assert not our_warnings or their_warnings

    def refuse(self, line):
        program, phrase = line.split(" | ")
        raised = []
        for engine in self.engines:
            with pytest.raises(Exception) as caught:
                run(engine, program)
            assert phrase in str(caught.value)
            raised.append(caught.type)
        assert raised[0] is raised[1]

    def warn(self, line):
        program, phrase = line.split(" | ")
        for engine in self.engines:
            assert str(run(engine, program)[1][0].message).startswith(phrase)
        self.agree(program)


@pytest.fixture
def both(torch):
    return Both(torch)


@pytest.fixture
def on_tutor():
    return lambda program: run(tutor, program)
