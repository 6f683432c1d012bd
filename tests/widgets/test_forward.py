"""ForwardStepper: its fields, and stepping in real JupyterLab."""

import pytest
from driving import assert_no_text_overflows, download, retype
from playwright.sync_api import expect

import tutor
from tutor.explain import InputError, record
from widgets import BackwardStepper
from widgets.forward import ForwardStepper

BAYDIN = """
import tutor as torch
from widgets.forward import ForwardStepper

def f(x1, x2):
    a = torch.log(x1)
    b = x1 * x2
    c = torch.sin(x2)
    y = a + b - c
    return y

ForwardStepper(f, x1=2.0, x2=5.0, along="x1")
"""
SLOPE = """
from widgets import BackwardStepper

def slope(x):
    y = torch.sin(x) * x
    (g,) = torch.autograd.grad(y, x, create_graph=True)
    return g

stepper = BackwardStepper(slope, x=2.0)
stepper.pass_index = 1
stepper
"""


def fields(widget):
    return {each["name"]: each["problem"] or each["text"] for each in widget._fields}


def ending(widget):
    widget.step = 1000
    return widget._description()


def test_tangents_and_inputs_can_be_retyped():
    widget = ForwardStepper(lambda x, w: x * w, 2, w=3, along="w")
    assert fields(widget) == {"x": "2", "w": "3", "tangent of x": "0", "tangent of w": "1"}
    assert widget.step == 0 and "∂f/∂w = 2" in ending(widget)
    widget._edit({"x": "4", "tangent of x": "-1"})
    assert "df/dt = 1" in widget._description()


def test_a_mistake_is_shown_beside_its_field_and_the_picture_stays():
    widget = ForwardStepper("sum(x*w)", x=[1, 2], w=3)
    assert fields(widget)["tangent of x"] == "[1, 1]"
    widget._edit({"x": "[1, 2, 3]"})
    assert "has shape (2,), and x has shape (3,)" in fields(widget)["tangent of x"]
    widget._edit({"tangent of x": "[0, 0, 1]", "tangent of w": "oops"})
    assert "must be a number" in fields(widget)["tangent of w"]
    assert "df/dt = 6" in ending(widget)
    widget._edit({"tangent of w": "0"})
    assert "∂f/∂x[2] = 3" in ending(widget)


def test_the_fields_follow_the_formula():
    widget = ForwardStepper("x*w", x=2, w=3)
    widget._edit({"the formula": "x*("})
    assert fields(widget)["the formula"] != "x*("
    widget._edit({"the formula": "x*b"})
    assert list(fields(widget)) == ["the formula", "x", "b", "tangent of x", "tangent of b"]
    widget._edit({"b": "7"})
    assert "∂f/∂x = 7" in ending(widget)


def test_inputs_that_have_no_field_keep_their_tangents():
    x, n = tutor.ones(100), tutor.tensor(3)
    widget = ForwardStepper(lambda n, x, w: (x * w).sum() * n, n, x, 2.0)
    assert list(fields(widget)) == ["n", "w", "tangent of w"]
    widget._edit({"w": "1"})
    assert "df/dt = 300" in ending(widget)


def test_a_trace_is_shown_for_what_it_is():
    trace = ForwardStepper("x*w", x=2, w=3).trace
    for kind in (ForwardStepper, BackwardStepper):
        assert "∂f/∂x = 3" in ending(kind(trace))
    assert ForwardStepper(trace, step=1)._still().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="no inputs or tangents"):
        ForwardStepper(trace, along="w")
    with pytest.raises(InputError, match="has no tangents"):
        ForwardStepper(record("x", x=1))


def test_in_jupyterlab(run_cells):
    page, widgets = run_cells([BAYDIN, SLOPE], 2)
    sweep, second = widgets.nth(0), widgets.nth(1)
    words = sweep.locator(".at-panels > .at-words").first
    expect(words).to_contain_text("when x1 does")
    sweep.get_by_role("button", name="Next").click()
    page.keyboard.press("ArrowRight")
    expect(words).to_contain_text("5 (from x1) + 0 (from x2) = 5")
    expect(sweep.locator(".at-current")).to_contain_text("b = x1 * x2")
    page.keyboard.press("End")
    expect(words).to_contain_text("one column of the Jacobian")
    result = sweep.locator(".at-value").last
    expect(result).to_contain_text("∂y/∂x1 = 5.5")
    assert_no_text_overflows(page)

    retype(sweep.get_by_label("tangent of x2"), "1")
    expect(result).to_contain_text("dy/dt = 7.216")
    retype(sweep.get_by_label("tangent of x1"), "0")
    expect(result).to_contain_text("∂y/∂x2 = 1.716")
    assert "∂y/∂x2" in download(page, sweep, "svg").decode()

    expect(second.locator(".at-rule-op")).to_have_count(5)
    second.get_by_role("button", name="Next").click()
    page.keyboard.press("End")
    expect(second.locator(".at-panels > .at-words").first).to_contain_text("∂g/∂x is ∂²y/∂x²")
    second.locator(".at-rule-op", has_text="cos").click()
    expect(second.locator(".at-inspector")).to_contain_text("part of SinBackward0's rule")
    assert_no_text_overflows(page)
