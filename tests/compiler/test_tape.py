"""What is on a tape, and how it prints."""

import pytest

import tutor
from tutor.func import grad, grad_and_value

pytestmark = pytest.mark.filterwarnings("error")


def test_the_tape_has_no_dead_or_repeated_work():
    w = tutor.ones(3, 2)

    def function(x, bias):
        x.log()
        h = (x @ w + bias[1:]).tanh()
        return h * h + (x @ w + bias[1:]).tanh(), h.sum(0) * 1

    f = tutor.compile(function)
    f(tutor.ones(200, 3), tutor.ones(3))
    assert str(f.tape).splitlines() == [
        "# 6 instructions",
        "x: float32[200, 3]",
        "bias: float32[3]",
        "w: float32[3, 2]",
        "t1 = x @ w  # float32[200, 2]",
        "for 400 entries, 256 at a time:",
        "    t2 = t1 + bias[1:]",
        "    t3 = tanh(t2)",
        "    t4 = t3 * t3",
        "    t5 = t4 + t3",
        "t6 = sum(t3, dim=0)  # float32[2]",
        "return t5, t6",
    ]


@pytest.mark.parametrize(
    "view", ["x.T", "x[1]", "x[:, 2]", "x[1:, ::2]", "x[:2, 1:3].T", "x[2, 1]", "x[:, 1:]"]
)
def test_the_tape_writes_a_view_as_it_was_typed(view):
    f = tutor.compile(lambda x: eval(view, {"x": x}).exp())
    f(tutor.ones(3, 4))
    assert f"exp({view.replace('::2', ':3:2')})" in str(f.tape)


@pytest.mark.parametrize(
    ("function", "line"),
    [
        (lambda t1: t1.sin(), "t_1 = sin(t1)"),
        (lambda x: x[None] @ x[None].T, "t1 = x.view(1, 6) @ x.view(6, 1)"),
        (lambda x: x.view(2, 3).sum(0), "t1 = sum(x.view(2, 3), dim=0)"),
        (lambda x: x.long(), "t1 = int64(x)"),
        (lambda x: x.double().exp(), "t1 = exp(x)  # float64"),
        (lambda x: tutor.cat([x, x]), "t2 = write(t1, x, at=[6:])"),
        (grad(lambda x: x[2].exp()), "t2 = add_to(0, t1, at=[2])"),
    ],
)
def test_the_tape_says_what_it_does(function, line):
    f = tutor.compile(function)
    f(tutor.ones(6))
    assert line in str(f.tape)


def test_a_long_tape_reuses_its_memory_and_prints_briefly():
    def chain(x):
        for _ in range(300):
            x = (x @ x).tanh()
        return x

    f = tutor.compile(chain)
    f(tutor.ones(8, 8))
    assert f.tape._arena_size <= 4 * 64
    assert len(str(f.tape).splitlines()) < 120

    f = tutor.compile(grad_and_value(lambda x: (x.sin() * x).exp().sum()))
    f(tutor.ones(100_000))
    assert f.tape._arena_size < 1000


def test_inputs_of_one_name_are_told_apart():
    def adder(w):
        return lambda x: x + w

    first, second = adder(tutor.ones(())), adder(tutor.ones(()))
    f = tutor.compile(lambda w: first(second(w)))
    f(tutor.ones(()))
    assert str(f.tape).splitlines()[1:4] == ["w: float32", "w': float32", "w'': float32"]
