"""What the playground's menu offers: a title, a text, and what to put in its fields."""

from typing import NamedTuple


class Example(NamedTuple):
    title: str
    text: str
    values: dict[str, str]


EXAMPLES = (
    Example("An input that is used twice", "x*w + sin(x)", {"x": "1", "w": "0.5"}),
    Example(
        "A neuron and its loss",
        "y = tanh(w*x + b)\nloss = (y - 1)^2",
        {"w": "0.5", "x": "2", "b": "-0.5"},
    ),
    Example("A kink", "relu(x - 1) * x", {"x": "1"}),
    Example("A staircase has no slope", "round(x) * 2", {"x": "0.8"}),
    Example("A matrix", "sum((W @ x)^2)", {"W": "[[1, 2], [0, -1]]", "x": "[1, 0.5]"}),
    Example(
        "Code that branches",
        "x = torch.tensor(1.5, requires_grad=True)\ny = x**2 if x > 0 else -x\ny.backward()",
        {},
    ),
    Example(
        "Code in which detach hides a slope",
        "x = torch.tensor(2.0, requires_grad=True)\ny = x * x.detach()\ny.backward()",
        {},
    ),
    Example(
        "Code that gives a NaN",
        "x = torch.tensor(-1.0, requires_grad=True)\n"
        "y = torch.where(x > 0, x.sqrt(), -x)\ny.backward()",
        {},
    ),
)
