"""Reads each equation as a learner would, with NumPy, and compares it with the engine's numbers."""

import re

import numpy as np
import pytest
from op_samples import SAMPLE_IDS, SAMPLES, gradients, weights

import tutor
from tutor.draw.narration import caption
from tutor.draw.richtext import plain
from tutor.draw.story import Story
from tutor.explain import record, recording

RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
SIGNS = {
    "−": "-",
    "·": "*",
    "^": "**",
    "ᵀ": ".mT",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "∞": "inf",
    "NaN": "nan",
    "keepdim": "keepdims=True",
    "dim=": "axis=",
}


def place(entries, key, shape):
    out = np.zeros(shape)
    out[key] = entries
    return out


FUNCTIONS = {
    **vars(np),
    "expand": np.broadcast_to,
    "unsqueeze": np.expand_dims,
    "place": place,
    "clone": np.asarray,
    "detach": np.asarray,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "bool": lambda x: x != 0,
}


def evaluate(text, variables):
    for label in sorted(variables, key=len, reverse=True):
        text = re.sub(
            rf"(?<![a-z]){re.escape(label)}(?![a-z])", f"V_{list(variables).index(label)}", text
        )
    for sign, python in SIGNS.items():
        text = text.replace(sign, python)
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda power: f"**({power[0].translate(RAISED)})", text)
    text = re.sub(r"(?<![\w.])[\d.]+(?=\*\*)", r"float64(\g<0>)", text)  # 0 ** -1 is infinity
    text = re.sub(r"at (\[.*?\]) of", r"s_\1,", text)
    # A bracket that follows no operand opens a vector or a matrix.
    text = re.sub(r"(?<![\w\])])\[(?:[^\[\]]|\[[^\[\]]*\])*\]", r"array(\g<0>)", text)
    while choice := re.search(r"(?:^|(?<=\())([-\w.]+) if (.*) else ", text):
        depth, end = 0, choice.end()
        while end < len(text) and (depth := depth + (text[end] in "([") - (text[end] in ")]")) >= 0:
            end += 1
        chosen = f"where({_conjunction(choice[2])}, {choice[1]}, {text[choice.end() : end]})"
        text = text[: choice.start()] + chosen + text[end:]
    scope = {f"V_{i}": np.asarray(value) for i, value in enumerate(variables.values())}
    with np.errstate(all="ignore"):
        return eval(_conjunction(text), {**FUNCTIONS, **scope})


def _conjunction(text):
    return f"logical_and({text.replace(' and ', ', ')})" if " and " in text else text


def check_every_equation(trace):
    """Returns what the symbols add up to for each value's gradient."""
    story = Story(trace)
    variables = {value.name: value.numbers.entries for value in trace.values}
    totals = {}
    for number in range(story.first + 1, story.last + 1):
        for equation in caption(story, number).equations:
            target, sides = plain(equation.target), [plain(side) for side in equation.sides]
            exact = story.backward.seed.entries if number == 0 else evaluate(sides[0], variables)
            if number < 0:
                np.testing.assert_allclose(exact, variables[target], 1e-3, err_msg=sides[0])
            for side in sides[1:]:
                if "⟨" not in side:  # too large to write out
                    np.testing.assert_allclose(
                        np.array(evaluate(side, {}), float), exact, 0.03, 0.03, err_msg=side
                    )
            if number >= 0:
                assert (equation.sign == "+=") == (target in totals)
                variables[target] = totals[target] = totals.get(target, 0) + exact
    return totals


@pytest.mark.parametrize("sample", SAMPLES, ids=SAMPLE_IDS)
def test_each_displayed_formula_gives_the_gradient(sample):
    arrays = sample.arrays()
    leaves = [tutor.tensor(array, requires_grad=True) for array in arrays]
    with recording() as trace:
        result = sample.call(*leaves)
        if result.requires_grad:
            result.backward(tutor.tensor(weights(result.shape)))
    totals = check_every_equation(trace)
    if result.requires_grad:
        for i, expected in enumerate(gradients(tutor, sample.call, arrays)[1]):
            shown = totals[f"leaves[{i}].grad"]
            assert np.shape(shown) == arrays[i].shape or shown == 0  # 0 is written for any shape
            np.testing.assert_allclose(shown, expected, 1e-3, 1e-9)


@pytest.mark.parametrize(
    ("formula", "inputs"),
    [
        ("ln(x) + x*w - sin(w)", {"x": 2, "w": 5}),
        ("x*x*x - (-x)^2 - -x", {"x": -1.5}),
        ("x^w + (-2)*x/w - w/(x - 3) + 1/w", {"x": 0, "w": 2}),
        ("x^w", {"x": 0, "w": 0}),
        ("x^-2 * 1e-7 + x^3", {"x": 1e-5}),
        (
            "mean(relu(x @ w + b)^2)",
            {"x": [[1, 2], [3, -4]], "w": [[1, 0], [-1, 1]], "b": [1.5, 2]},
        ),
    ],
)
def test_whole_passes_add_up(formula, inputs):
    trace = record(formula, **inputs)
    totals = check_every_equation(trace)
    for name, grad in trace.grads.items():
        np.testing.assert_allclose(totals[f"{name}.grad"], grad, 1e-9)
