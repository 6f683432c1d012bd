"""The tape's exp, log, sin, cos, tanh and sigmoid, against 40-digit arithmetic."""

import math

import mpmath
import numpy as np
import pytest

import tutor

TRUE = {
    "exp": mpmath.exp,
    "log": mpmath.log,
    "sin": mpmath.sin,
    "cos": mpmath.cos,
    "tanh": mpmath.tanh,
    "sigmoid": lambda x: 1 / (1 + mpmath.exp(-x)),
}
each_function = pytest.mark.parametrize("name", TRUE)


def on_tape(name, points):
    return tutor.compile(getattr(tutor, name), fullgraph=True)(tutor.tensor(points)).numpy()


def hard_points(name):
    random = np.random.default_rng(0)
    spread = [random.uniform(-size, size, 512) for size in (1, 4, 40, 745)]
    tiny = np.exp(random.uniform(-744, 0, 512))
    if name == "log":
        return np.concatenate([tiny, 1 / tiny[tiny > 1e-308], 1 + tiny**0.03, abs(spread[1])])
    if name in ("sin", "cos"):
        zeros = random.integers(1, 636_000, 1024) * (math.pi / 2)
        huge = 10 ** random.uniform(6, 308, 256)
        return np.concatenate([*spread, tiny, zeros, random.uniform(-1e6, 1e6, 512), huge, tiny])
    points = np.concatenate([*spread, tiny, -tiny, [709.782712893384, -745.13]])
    return points[points < 709.7827128933841]


@each_function
def test_within_four_units_in_the_last_place(name):
    points = hard_points(name)
    with mpmath.workdps(40):
        exact = [TRUE[name](mpmath.mpf(x)) for x in points]
        errors = [
            abs(mpmath.mpf(mine) - true) / math.ulp(float(true))
            for mine, true in zip(on_tape(name, points), exact, strict=True)
        ]
    assert max(errors) <= 4


@each_function
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_special_values_are_those_of_the_plain_kernel(name, dtype):
    huge = float(np.finfo(dtype).max)
    for x in [0.0, -0.0, math.inf, -math.inf, math.nan, -math.nan, huge, -huge]:
        points = np.full(40, x, dtype)
        mine, plain = on_tape(name, points), getattr(tutor, name)(tutor.tensor(points)).numpy()
        np.testing.assert_allclose(mine, plain, np.finfo(dtype).eps, 0)
        assert np.isnan(plain[0]) or (np.signbit(mine) == np.signbit(plain)).all()


def test_the_values_that_everyone_knows_are_exact():
    for name, x, y in [
        ("log", 1, 0),
        ("sin", math.pi / 2, 1),
        ("cos", math.pi, -1),
        ("tanh", 20, 1),
    ]:
        assert on_tape(name, np.array([float(x)])).tolist() == [y]
