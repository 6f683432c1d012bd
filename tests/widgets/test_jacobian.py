import pytest

import tutor
from tutor.errors import InputError
from widgets.jacobian import JacobianExplorer


def squares(engine, dtype=None, **options):
    mix = engine.tensor([[1.0, 2.0], [3.0, -1.0]], dtype=dtype)
    return JacobianExplorer(lambda x: (mix @ x) ** 2, [1, 2], **options)


@pytest.mark.parametrize(
    ("vector", "grad", "words"),
    [
        (None, [16, 18], "gradient of y.sum()"),
        ([0, 1], [6, -2], "gradient of y[1] alone"),
        ([0.5, -2], [-7, 14], "gradient of 0.5·y[0] − 2·y[1]"),
        ([0, 0], [0, 0], "adds nothing"),
    ],
)
def test_the_vector_weights_the_rows(engine, vector, grad, words):
    explorer = squares(engine, vector=vector)
    assert isinstance(explorer.grad, engine.Tensor)
    assert explorer.grad.tolist() == grad
    assert words in explorer._description()


@pytest.mark.parametrize(
    ("zeroing", "cloning", "rows", "words"),
    [
        (True, True, [[10, 20], [6, -2]], "none wrong"),
        (False, True, [[10, 20], [16, 18]], "reads [16, 18], and should be [6, −2]. backward adds"),
        (True, False, [[0, 0], [0, 0]], "zero_() wipes"),
        (False, False, [[16, 18], [16, 18]], "every row shows the latest total"),
    ],
)
def test_collecting_rows(engine, zeroing, cloning, rows, words):
    explorer = squares(engine, zeroing=zeroing, cloning=cloning)
    # The code on screen, run by itself, does the same.
    x = engine.tensor([1.0, 2.0], requires_grad=True)
    space = {"torch": engine, "x": x, "y": (engine.tensor([[1.0, 2], [3, -1]]) @ x) ** 2}
    for _ in range(2):
        explorer.fill_row()
        exec("\n".join(explorer._code), space)
    assert explorer.rows.tolist() == rows == engine.stack(space["rows"]).tolist()
    assert explorer.grad.tolist() == ([6, -2] if zeroing else [16, 18])
    assert words in explorer._description()
    explorer.fill_row()
    assert explorer.rows.tolist() == rows
    explorer.reset()
    assert explorer.rows.shape == (0, 2)


def test_a_switch_redoes_the_table_and_a_vector_leaves_it_alone(engine):
    explorer = squares(engine, engine.float64)
    explorer.fill_row()
    explorer.vector = engine.tensor([2, 0])
    assert explorer.grad.tolist() == [20, 40]
    explorer.fill_row()
    explorer.zeroing = False
    assert explorer.rows.tolist() == [[10, 20], [16, 18]]


def test_rows_that_are_right_by_luck_are_not_called_wrong():
    explorer = JacobianExplorer(tutor.relu, [-1, 2], zeroing=False)
    explorer.fill_row()
    explorer.fill_row()
    assert "happen to change nothing" in explorer._description()


def test_shapes_and_the_users_tensors_are_kept(engine):
    layer, x = engine.nn.Linear(2, 3), engine.ones(2, 2, requires_grad=True)
    with engine.no_grad():
        explorer = JacobianExplorer(layer, x)
        for _ in range(6):
            explorer.fill_row()
    assert x.grad is None and layer.weight.grad is None
    assert explorer.rows.equal(engine.autograd.functional.jacobian(layer, x).reshape(6, 2, 2))


def test_a_product_that_does_not_add_up_says_so(engine):
    roots = JacobianExplorer(engine.sqrt, [0, 1])
    assert "NaN or ∞" in roots._description()
    roots.fill_row()
    assert "a NaN in it may hide a finite slope" in roots._description()

    def clipped(x):
        y = x * 2
        y.register_hook(lambda grad: grad.clamp(-1, 1))
        return y + 0

    explorer = JacobianExplorer(clipped, engine.ones(2), vector=[5, 1])
    assert "not the sum of the weighted rows" in explorer._description()


@pytest.mark.parametrize("text", ["[2, 1]", "2, 1", " (2, 1) ", "[4/2, 1]"])
def test_typing_a_vector(text):
    explorer = squares(tutor)
    explorer._edit({"v": text})
    assert explorer.grad.tolist() == [26, 38]


@pytest.mark.parametrize("text", ["", "[1]", "[1, a]", "1, ?", "[1, 1/0]", "[1e39, 1]", "[[1], 2]"])
def test_a_mistyped_vector_keeps_the_last_pass(text):
    explorer = squares(tutor)
    explorer._edit({"v": text})
    assert explorer._fields[0]["problem"]
    assert explorer.grad.tolist() == [16, 18]


@pytest.mark.parametrize(
    ("function", "x", "message"),
    [
        ("x**2", [1], "must be a function"),
        (abs, [], "from 1 to 6"),
        (abs, [1] * 7, "from 1 to 6"),
        (abs, [[1], [1, 2]], "equal length"),
        (abs, "12", "x is of type str"),
        (abs, [float("nan")], "NaN"),
        (abs, tutor.tensor([1, 2]), "int64"),
        (abs, tutor.tensor([1j]), "complex"),
        (lambda x: x.repeat(11), [1], "from 1 to 10"),
        (lambda x: [x, x], [1], "torch.stack"),
        (lambda x: x.long(), [1], "int64"),
        (lambda x: x.detach(), [1], "does not require grad"),
        (lambda x: tutor.ones(1, requires_grad=True) * 2, [1], "No gradient reaches x"),
        (lambda x: 1 / 0, [1], "raised ZeroDivisionError"),
        (lambda x: x.exp().mul_(2), [1], "backward raised RuntimeError"),
    ],
)
def test_refusals(function, x, message):
    with pytest.raises(InputError, match=message):
        JacobianExplorer(function, x)


def test_the_saved_figure_has_real_text(tmp_path):
    explorer = squares(tutor, cloning=False)
    explorer.fill_row()
    svg = explorer.save(tmp_path / "rows.svg").read_text("utf-8")
    assert ">✗ wiped<" in svg and ">rows.append(x.grad)<" in svg and ">−2<" in svg
