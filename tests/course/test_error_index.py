"""Lesson 00's index: each message is one that both engines give, and leads to the right lesson."""

import re
import warnings

import nbformat
import pytest

import tutor
from tutor.course import lessons
from tutor.errors import LESSONS

TEXT = nbformat.read(lessons.originals()[0], 4).cells[-1].source
INDEX = dict(re.findall(r"^\| `([^`]+)` \| \[.*?\]\((.*?)\)", TEXT, re.MULTILINE))
SETUP = """
x = torch.tensor([0.0, 2.0], dtype=torch.float64, requires_grad=True)
def function(backward):
    class Double(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: 2 * x)
    Double.backward = staticmethod(backward)
    return Double
once = torch.autograd.function.once_differentiable(lambda ctx, grad: 2 * grad)
"""
# One for each row, in order, with the cause that a finding or an error gives it.
PROGRAMS = [
    ("torch.tensor(3, requires_grad=True)", "integer-dtype"),
    ("torch.tensor(3).requires_grad_()", "integer-dtype"),
    ("torch.tensor(3.0).backward()", "no-graph"),
    ("(2 * x).backward()", "non-scalar-output"),
    ("y = x.exp().sum(); y.backward(); y.backward()", "graph-freed"),
    ("(2 * x).grad", "non-leaf"),
    ("torch.autograd.grad(x.sum(), x[0])", "unused-input"),
    ("x.numpy()", None),
    ("function(once)()(x)", "function-convention"),
    ("function(lambda ctx, g: (g, g)).apply(x).sum().backward()", "function-convention"),
    ("torch.autograd.gradcheck(function(lambda ctx, g: g).apply, (x,))", "wrong-custom-backward"),
    (
        "y = function(once).apply(x)\n"
        "torch.autograd.grad(y @ y, x, create_graph=True)[0][0].backward()",
        "not-twice-differentiable",
    ),
    ("(1j * x.sum()).backward()", "complex-convention"),
    ("x.exp().add_(1).sum().backward()", "in-place-saved"),
    ("x.add_(1)", "in-place-leaf"),
    ("with torch.autograd.detect_anomaly(): (0 * x.log()).sum().backward()", "nan-gradient"),
    ("torch.nn.Linear(1, 1).to(torch.uint8)", None),
]


@pytest.mark.parametrize("engine", ["tutor", "torch"])
@pytest.mark.parametrize(
    ("phrase", "case"), list(zip(INDEX, PROGRAMS, strict=True)), ids=list(INDEX)
)
def test_a_message_is_real_and_leads_to_the_lesson_for_its_cause(phrase, case, engine, request):
    program, cause = case
    torch = tutor if engine == "tutor" else request.getfixturevalue("torch")
    with warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("error", "The .grad attribute")
        with pytest.raises((RuntimeError, TypeError, UserWarning), match=re.escape(phrase)):
            exec(SETUP + program, {"torch": torch})
    assert cause is None or INDEX[phrase] == LESSONS[cause]
