import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutor.explain import FormulaError, InputError, record
from tutor.explain.numerals import numeral


@pytest.mark.parametrize(
    ("typed", "value", "slope"),
    [
        ("-x^2", -9, -6),
        ("x²", 9, 6),
        ("x * 2^3^2", 1536, 512),
        ("  −x × 2 ÷ 4", -1.5, -0.5),
        ("np.sin(π*x) + torch.exp(0*x)", 1, -math.pi),
        ("a = x*x; b = a + x\r\n   b*2", 24, 14),
        ("y = x.log()", math.log(3), 1 / 3),
        ("pow(2, x)", 8, 8 * math.log(2)),
        ("sum(x*[[1, 2], [3, 4]], dim=0)[-1]", 18, 6),
        ("mean = x/3; mean*x", 3, 2),
        ("x * (x > 0) + long(x)", 6, 1),
        ("x * 9**9**9**9", math.inf, math.inf),
        ("x + 1/0", math.inf, 1),
        ("sum(reshape(x*[1, 2], (2, 1)), [0, 1])", 9, 3),
        ("x₁ = 2*x; x1", 6, 2),
        ("x", 3, 1),
        ("max(x, 0) + min(2, x) + max(x*[1, 2])", 11, 3),
        ("atan2(x, 3) + tan(0*x)", math.pi / 4, 1 / 6),
        ("prod(x*[1, 2], 0) + clamp(x, 0, 1)", 19, 12),
    ],
)
def test_formulas_mean_what_they_say(typed, value, slope):
    trace = record(typed, x=3)
    assert trace.values[trace.passes[0].seeds[0].value].numbers.entries == pytest.approx(value)
    assert trace.grads["x"] == pytest.approx(slope)


@pytest.mark.parametrize(
    ("typed", "phrase", "culprit"),
    [
        ("x + θ*y", "θ needs a value", "θ"),
        ("x^2 + sinn(x)", "Did you mean sin", "sinn"),
        ("2x", "Write * between", "x"),
        ("3(x+1)", "Write * between", "3(x+1)"),
        ("x^2 + (x", "never closed", "("),
        ("x +", "ends too soon", ""),
        ("x*2,5", "decimal", "x*2,5"),
        ("1 + x @ x", "at least 1D", "x @ x"),
        ("[x, 1]", "not variables", "x"),
        ("2 + 3", "constant", "2 + 3"),
        ("lambda*x", "word of Python", "l"),
        ("", "empty", ""),
        ("x.__class__", "cannot hold", "x.__class__"),
        ("__import__('os')", "no function", "__import__"),
        ("x.backward()", "no function", "x.backward"),
        ("(lambda: 1)", "cannot hold", "lambda: 1"),
        ("import os", "Write an expression", "import os"),
        ("'text'", "cannot hold", "'text'"),
    ],
)
def test_a_mistake_is_named_and_pointed_at(typed, phrase, culprit):
    with pytest.raises(FormulaError) as caught:
        record(typed, x=3)
    assert phrase in caught.value.problem
    assert typed[caught.value.start : caught.value.end] == culprit


@pytest.mark.parametrize(
    "typed",
    ["(" * 10_000 + "x", "(" * 900 + "x" + ")" * 900, "-" * 4000 + "x", "x+" * 2000 + "x", "x\0"],
    ids=len,
)
def test_absurd_formulas_are_refused(typed):
    with pytest.raises(FormulaError) as caught:
        record(typed, x=1)
    assert len(str(caught.value)) < 400


PIECES = [
    *"x+-*/^@()[],.;:=<> 02²\n",
    "sin(",
    "sum(",
    ".T",
    "pi",
    "1e999",
    "long(",
    "dim=",
    "None",
    "θ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_gives_a_trace_or_our_own_error(typed):
    try:
        trace = record(typed, x=[1, 2])
    except InputError as error:
        assert str(error)
    else:
        assert trace.steps or trace.error


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (11.652071, "11.652"),
        (1.7163378, "1.716"),
        (-0.28366, "−0.28366"),
        (-0.2836621, "−0.2837"),
        (0.1 + 0.2, "0.3"),
        (4.2998169, "4.300"),
        (np.float32(0.880797), "0.8808"),
        (np.float32(1.03125), "1.03125"),
        (-0.0, "0"),
        (0.99999999, "1.0000"),
        (123456.0, "123456"),
        (1e-7, "1e−7"),
        (123456789.0, "1.235e8"),
        (-math.inf, "−∞"),
        (-3, "−3"),
    ],
)
def test_numbers_are_short_and_never_falsely_whole(number, text):
    assert numeral(number) == text
