"""What `compile` promises beside its numbers: when it traces, and what it does when it cannot."""

import copy
import dataclasses
import gc
import itertools
import random
import threading
import warnings
import weakref
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest

import tutor
from tutor import nn
from tutor.draw import diagram
from tutor.explain import record
from tutor.func import functional_call, grad, grad_and_value, jacrev, vmap

pytestmark = pytest.mark.filterwarnings("error")
RATE, GENERATOR, TWOS = 2.0, np.random.default_rng(0), itertools.repeat(2)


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


# Tracing again


def test_one_trace_serves_every_call_of_the_same_shapes_and_dtypes():
    f, runs = counted(lambda x, n=1: x * n)
    for x, n, traces in [
        ([1.0, 2.0], 1, 1), ([3.0, 4.0], 1, 1), ([1.0], 1, 2), ([1, 2], 1, 3), ([5.0, 6.0], 1, 3),
        ([1, 2], 1.0, 4), ([1.0], 0.0, 5), ([1.0], -0.0, 6), ([1.0], np.nan, 7), ([2.0], np.nan, 7),
    ]:  # fmt: skip
        assert repr(f(tutor.tensor(x), n=n)) == repr(tutor.tensor(x) * n)
        assert len(runs) == traces


def test_closed_over_tensors_are_read_afresh():
    w, array = tutor.tensor([1.0, 2.0]), np.array([1.0, 1.0], np.float32)
    f, runs = counted(lambda x: x * w.exp().log() + w[0] + tutor.from_numpy(array))
    x = tutor.ones(2)
    assert_close(f(x), [3, 4])
    w.mul_(2)
    assert_close(f(x), [5, 7])
    w.data, array[:] = tutor.tensor([0.0, 1.0]), 10
    assert_close(f(x), [10, 11])
    assert len(runs) == 1
    w.data = tutor.tensor([3.0])
    assert_close(f(x), [16, 16])


def test_an_argument_is_told_apart_from_the_same_tensor_closed_over():
    w, other = leaf(2.0), leaf(5.0)
    f = tutor.compile(lambda x, y: x * w + y * y)
    f(w, w).backward()
    assert w.grad.item() == 8
    w.grad = None
    f(other, w).backward()
    assert (w.grad.item(), other.grad.item()) == (9, 2)


@pytest.mark.parametrize("wrap", [lambda f: f, grad_and_value, lambda f: vmap(grad_and_value(f))])
def test_a_rebound_variable_traces_again(wrap, monkeypatch):
    scale, shift = 3.0, tutor.tensor(1.0)

    def helper(x):
        return sum(x * RATE for _ in range(1))

    def function(x):
        return (helper(x) * scale + shift).sum()

    eager, x = wrap(function), tutor.ones(2)
    compiled = tutor.compile(eager)
    for step in range(5):
        assert repr(compiled(x)) == repr(eager(x))
        assert compiled.tape is not None
        scale, shift = (4.0, shift) if step == 0 else (scale, shift + (step == 1))
        monkeypatch.setitem(globals(), "RATE", 2.0 + (step > 1))
        helper = (lambda x: -x) if step == 3 else helper


def test_an_equal_number_is_no_change():
    rate = float("0.5")
    f, runs = counted(lambda x: x * rate)
    f(tutor.ones(1))
    rate = float("0.5")
    f(tutor.ones(1))
    assert len(runs) == 1


def test_deeper_python_state_is_fixed_when_tracing():
    settings = {"scale": 2}
    f = tutor.compile(lambda x: x * settings["scale"])
    f(tutor.ones(()))
    settings["scale"] = 3
    assert f(tutor.ones(())).item() == 2


def test_a_tensor_that_is_swapped_inside_a_list_dict_or_object_is_noticed():
    class Neuron:
        def __init__(self):
            self.weights, self.extra = [[tutor.tensor(2.0)]], {"bias": tutor.tensor(1.0)}

        def __call__(self, x):
            return sum(w * x for w in self.weights[0]) + self.extra["bias"]

    neurons, x = [Neuron()], tutor.tensor(10.0)
    f = tutor.compile(lambda x: neurons[0](x))
    for change, expected in [
        (lambda: None, 21),
        (lambda: neurons[0].weights[0].__setitem__(0, tutor.tensor(3.0)), 31),
        (lambda: neurons[0].weights[0].append(tutor.tensor(1.0)), 41),
        (lambda: neurons[0].extra.update(bias=tutor.tensor(5.0)), 45),
        (lambda: setattr(neurons[0], "weights", [[x]]), 105),
        (lambda: neurons.insert(0, Neuron()), 21),
    ]:
        change()
        assert f(x).item() == expected


@dataclasses.dataclass(slots=True)
class Slotted:
    w: object


class Bare:
    def __init__(self, w):
        self.w = w


@pytest.mark.parametrize("passed", [False, True])
@pytest.mark.parametrize(
    ("make", "read", "swap"),
    [
        *(
            (kind, "box.w", "box.w = new")
            for kind in (Slotted, Bare, lambda w: SimpleNamespace(w=w))
        ),
        (lambda w: Bare(None), "2 if box.w is None else box.w", "box.w = new"),
        (lambda w: Bare(True), "2 if box.w else 5", "box.w = False"),
        (lambda w: type("Holder", (), {"w": w}), "box.w", "box.w = new"),
        (lambda w: [(w, 1)], "box[0][0]", "box[0] = (new, 1)"),
        (lambda w: [{"w": w}], "box[-1]['w']", "box.append({'w': new})"),
        (lambda w: deque([w], 1), "box[0]", "box.append(new)"),
    ],
)
def test_so_is_one_in_any_other_holder(make, read, swap, passed):
    scope = {"box": make(tutor.tensor(2.0)), "new": tutor.tensor(5.0)}
    f = tutor.compile(eval(f"lambda x{', box' * passed}: x * ({read})", scope))
    args = tutor.ones(()), *[scope["box"]] * passed
    assert f(*args).item() == 2
    exec(swap, scope)
    assert f(*args).item() == 5


def test_a_variable_that_only_a_class_names_is_noticed(monkeypatch):
    class Scaled:
        def __init__(self, x):
            self.x = x

        value = property(lambda self: self.x * Scaled.rate())
        rate = staticmethod(lambda: RATE)

    f = tutor.compile(lambda x: Scaled(x).value)
    assert f(tutor.ones(())).item() == 2
    monkeypatch.setitem(globals(), "RATE", 3.0)
    assert f(tutor.ones(())).item() == 3
    Scaled.rate = staticmethod(lambda: 4)
    assert f(tutor.ones(())).item() == 4


def test_arguments_keep_their_identity():
    model, x, y = network(), tutor.ones(()), tutor.ones(())
    rates = {x: 2, y: 3}
    by_key, is_same = (
        tutor.compile(lambda p: p * rates[p]),
        tutor.compile(lambda a, b: a * (a is b)),
    )
    assert [by_key(p).item() for p in (x, y, x)] == [2, 3, 2]
    assert [is_same(x, p).item() for p in (x, y, x)] == [1, 0, 1]

    def penalty(parameters):
        return sum(p.square().sum() for p in parameters if p is not model[0].bias)

    parameters = list(model.parameters())
    assert_close(tutor.compile(penalty)(parameters), penalty(parameters))


def test_tracing_on_every_call_is_pointed_out_and_holds_little_memory():
    step = 0
    f = tutor.compile(lambda x, n: (x * step).softmax(0))
    with pytest.warns(UserWarning, match="because step keeps changing") as caught:
        for step in range(60):
            f(tutor.ones(9), step)
    assert len(caught) == 1
    assert sum(len(entry.program.tape._spare) for entry in f._entries) == 3


def test_other_tensors_of_an_object_may_come_and_go():
    class Trainer:
        def __init__(self):
            self.weight, self.history, self.latest = (
                tutor.ones(()),
                [tutor.ones(())],
                tutor.ones(()),
            )

    trainer = Trainer()
    f, runs = counted(lambda x: x * trainer.weight)
    for _ in range(3):
        trainer.latest = f(tutor.ones(()))
        trainer.history.append(trainer.latest)
    assert len(runs) == 1


def test_changes_to_a_module_are_noticed():
    class Scaled(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = network()

        def forward(self, x):
            return self.inner(x) * (RATE if self.training else 1)

    model, x = Scaled(), tutor.ones(4, 2)
    compiled = tutor.compile(model)
    for change in [
        lambda: None,
        compiled.eval,
        model.train,
        lambda: setattr(model.inner[0], "bias", nn.Parameter(tutor.ones(8))),
        lambda: model.inner.append(nn.ReLU()),
        lambda: model.inner[0].register_forward_hook(lambda module, args, y: y * 3),
        lambda: model.load_state_dict({k: v * 2 for k, v in model.state_dict().items()}),
        lambda: model.requires_grad_(False),
    ]:
        change()
        assert_close(compiled(x), model(x))
        assert compiled(x).requires_grad == model(x).requires_grad
        assert compiled.tape is not None
    model.double()
    assert compiled(x.double()).dtype is tutor.float64


def test_grad_mode_and_the_default_dtype_are_part_of_a_call():
    f, x = tutor.compile(lambda x: (x * 2, x.long() / 2)), leaf(1.0)
    assert f(x)[0].requires_grad
    with tutor.no_grad():
        assert not f(x)[0].requires_grad
    with tutor.inference_mode():
        assert f(x)[0].is_inference()
    try:
        tutor.set_default_dtype(tutor.float64)
        assert f(x)[1].dtype is tutor.float64
    finally:
        tutor.set_default_dtype(tutor.float32)


def test_results_keep_their_structure():
    w, x = tutor.ones(1), tutor.tensor([[1.0, 3.0]])
    f = tutor.compile(lambda d: {"max": d["x"].max(1), "same": [d["x"], w], "rest": (None, 3, "a")})
    for given in (x, x + 1):
        result = f({"x": given})
        assert result["max"].indices.tolist() == [1]
        assert result["same"][0] is given and result["same"][1] is w
        assert result["rest"] == (None, 3, "a")


def test_results_are_not_overwritten_by_later_calls():
    f = tutor.compile(lambda x: (x + 1, x.sum()))
    kept = [f(tutor.full((5000,), n, dtype=tutor.float64)) for n in range(4)]
    views = [large.numpy()[::2] for large, _ in kept]
    totals = [total for _, total in kept]
    del kept
    for _ in range(4):
        f(tutor.zeros(5000, dtype=tutor.float64) - 1)
    assert [set(view) for view in views] == [{1}, {2}, {3}, {4}]
    assert [total.item() for total in totals] == [0, 5000, 10_000, 15_000]


def test_a_trace_does_not_keep_its_arguments_alive():
    f, x = tutor.compile(lambda x: (x * x).sum()), leaf(1.0, 2.0)
    f(x).backward()
    alive = weakref.ref(x._array)
    del x
    gc.collect()
    assert alive() is None


def test_threads_can_share_a_function():
    f, wrong = tutor.compile(lambda x: (x.sin() ** 2 + x.cos() ** 2) * x), []

    def work(n):
        x = tutor.full((200_000 if n % 2 else 7,), float(n))
        wrong.extend(n for _ in range(20) if not tutor.allclose(f(x), x))

    threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong


# One node


def test_a_training_loop_takes_the_same_steps():
    def train(wrap):
        model, x, y = network(), tutor.randn(16, 2), tutor.randint(3, (16,))
        y[3] = -100
        loss_of = wrap(lambda x, y: nn.functional.cross_entropy(model(x), y))
        optimizer = tutor.optim.Adam(model.parameters(), 0.05)
        for _ in range(20):
            optimizer.zero_grad()
            loss = loss_of(x, y)
            loss.backward()
            optimizer.step()
        return loss, model

    (mine, my_model), (eager, model) = train(tutor.compile), train(lambda f: f)
    assert type(mine.grad_fn).__name__ == "CompiledFunctionBackward"
    leaves = {id(node.variable) for node, _ in mine.grad_fn.next_functions if node}
    assert leaves == set(map(id, my_model.parameters()))
    np.testing.assert_allclose(mine.item(), eager.item(), 1e-4)
    np.testing.assert_allclose(my_model[0].weight.tolist(), model[0].weight.tolist(), 1e-3)


def test_an_unused_result_or_input_adds_nothing():
    x, unused = leaf(0.0, 1.0), leaf(1.0)
    doubled, root, _ = tutor.compile(lambda x, y: (x * 2, x.sqrt(), y * 1))(x, unused)
    doubled.sum().backward(retain_graph=True)
    assert x.grad.tolist() == [2, 2] and unused.grad is None
    assert tutor.autograd.grad(root.sum(), x)[0].tolist() == [np.inf, 0.5]


def test_the_node_frees_and_checks_what_it_saves():
    x = leaf(1.0, 2.0)
    f = tutor.compile(lambda x, scale, shift: ((x + shift).tanh() * scale).sum())
    scale, shift = tutor.ones(2), tutor.zeros(2)
    y = f(x, scale, shift)
    shift.add_(5)  # eager autograd has not saved it
    y.backward()
    assert_close(x.grad, 1 - x.tanh() ** 2)
    with pytest.raises(RuntimeError, match="second time"):
        y.backward()
    y = f(x, scale, shift)
    scale.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()
    large = tutor.zeros(5000, 1)
    y = f(x, scale, large)
    large.add_(1)
    assert_close(tutor.autograd.grad(y, x)[0], 10_000 * (1 - x.tanh() ** 2))


@pytest.mark.parametrize("rows", [4, 5000])
def test_an_input_may_be_expanded_or_edited_through_data(rows):
    w, x = tutor.zeros(rows, 2, requires_grad=True), tutor.tensor([1.0, 2.0]).expand(rows, 2)
    y = tutor.compile(lambda w, x: ((w * 1).sin() + w.exp() * x).sum())(w, x)
    w.data += 1
    for create_graph in (True, False):
        assert_close(tutor.autograd.grad(y, w, create_graph=create_graph)[0], x + 1)


def test_a_gradient_taken_inside_sees_how_the_inputs_are_related():
    x, other = leaf(3.0), leaf(9.0)
    f = tutor.compile(lambda u, x: tutor.autograd.grad(u * x, x)[0])
    assert (f(other * 1, x).item(), f(x, x).item()) == (9, 6)
    with pytest.warns(UserWarning, match="another input was computed from"):
        assert f(x * x, x).item() == 27
    g = tutor.compile(lambda u: tutor.autograd.grad(u * x, x)[0])
    assert g(other).item() == 9
    x.register_hook(lambda grad: grad * 10)
    with pytest.warns(UserWarning, match="has hooks"):
        assert g(other).item() == 90


def test_hooks_on_an_input_run_once_for_each_backward():
    x, seen = leaf(3.0), []
    x.register_hook(lambda grad: seen.append(grad.item()))
    for _ in range(2):
        tutor.compile(lambda y: y * x)(x).backward()
    assert seen == [6, 6]


def test_higher_derivatives_and_transforms_see_through_it():
    def function(x):
        return (x.sin() * x.flip(0)).exp().cumsum(0)

    f, x = tutor.compile(function), leaf(0.3, -0.8)
    assert tutor.autograd.gradcheck(f, x) and tutor.autograd.gradgradcheck(f, x)
    expected, y = jacrev(function)(x), f(x)
    assert_close(jacrev(f)(x), expected)
    rows = vmap(lambda v: tutor.autograd.grad(y, x, v, retain_graph=True)[0])(tutor.eye(2).double())
    assert_close(rows, expected)
    assert_close(tutor.compile(lambda x: f(x) + 1)(x), y + 1)


def test_gradients_taken_inside_are_compiled_too():
    model = network()

    def residual(x):
        x = x.detach().requires_grad_()
        (slope,) = tutor.autograd.grad(model(x).sum(), x, create_graph=True)
        return (slope**2).mean()

    def inner_backward(x):
        x = x.detach().requires_grad_()
        (x**3).sum().backward()
        return x.grad

    x, weight = tutor.randn(5, 2), model[0].weight
    mine, eager = (
        tutor.autograd.grad(f(x), weight)[0] for f in (tutor.compile(residual), residual)
    )
    assert_close(mine, eager)
    assert_close(tutor.compile(inner_backward)(x), 3 * x**2)


def test_per_sample_gradients_of_a_module():
    model, x = network(), tutor.randn(6, 2)
    function = vmap(grad(lambda p, x: functional_call(model, p, x).square().sum()), (None, 0))
    parameters = dict(model.named_parameters())
    mine, eager = tutor.compile(function)(parameters, x), function(parameters, x)
    for name in parameters:
        assert_close(mine[name], eager[name])


def test_a_recording_shows_its_ops_or_its_node():
    f, x = tutor.compile(lambda x: (x * x).sum()), leaf(1.0, 2.0)
    assert [step.node for step in record(f, x).steps][:2] == ["SumBackward0", "MulBackward0"]
    trace = record(f(x))
    assert [step.node for step in trace.steps] == ["CompiledFunctionBackward", "AccumulateGrad"]
    assert [each.tolist() for each in trace.grads.values()] == [[2, 4]]
    assert "lambda" in diagram(trace, step=1).digraph.source


# Running eagerly


class Double(tutor.autograd.Function):
    forward = staticmethod(lambda ctx, x: x * 2)
    backward = staticmethod(lambda ctx, grad: grad * 3)


def edits_a_view(x):
    y = x * 2
    y[0] = x[1] ** 2
    return y


def edits_its_input(x):
    y = x.sin()
    with tutor.no_grad():
        x += 1
    return x * y.detach()


def hooks(x):
    y = x * 2
    y.register_hook(lambda grad: grad * 5)
    return y


def calls_backward(x):
    (x * x).sum().backward()
    return x * x.grad.clone()


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x.exp() * 2 if x.exp().sum() > 9 else -x, "branches on the value"),
        (lambda x: x * (x * 2).sum().item(), "as a Python number"),
        (lambda x: x * tutor.tensor((x * 2).tolist()), "to Python or NumPy"),
        (lambda x: x * len(repr(x * 2)), "prints a tensor"),
        (lambda x: Double.apply(x.sin()), "custom Function Double"),
        (lambda x: x.sin() * tutor.rand(2), "random numbers"),
        (lambda x: x * random.random(), "random numbers"),
        (lambda x: x * np.random.rand(), "random numbers"),
        (lambda x: x * GENERATOR.uniform(1, 1), "random numbers"),
        (lambda x: x * next(TWOS), "iterator TWOS"),
        (lambda x: x * x.is_leaf, "looks at the history"),
        (lambda x: x.sin().diag().inverse(), "inv, which is left to NumPy"),
        (lambda x: (x * 2).sort().values, "left to NumPy"),
        (lambda x: (x * 1j).abs(), "complex numbers"),
        (lambda x: x[x > 1], "shape depends on values"),
        (edits_a_view, "edits a view"),
        (edits_its_input, "edits an input"),
        (hooks, "hook"),
        (calls_backward, "runs a backward pass"),
    ],
)
def test_what_a_tape_cannot_hold_runs_eagerly_with_one_warning(function, reason):
    def history(f):
        for seed in (tutor.manual_seed, random.seed, np.random.seed):
            seed(0)
        seen = []
        for x in (leaf(1.0, 2.0), leaf(0.5, 1.5), leaf(0.5, 1.5)):
            y = f(x)
            y.sum().backward()
            seen += [*y.flatten().tolist(), *x.tolist(), *x.grad.tolist()]
        return seen

    compiled, runs = counted(function)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        np.testing.assert_allclose(history(compiled), history(function), 1e-12)
    (warning,) = caught
    assert reason in str(warning.message) and warning.filename == __file__
    assert len(runs) == 3 and compiled.tape is None
    with pytest.raises(RuntimeError, match=reason):
        tutor.compile(function, fullgraph=True)(leaf(1.0, 2.0))


def test_the_warning_shows_the_line():
    with pytest.warns(UserWarning, match=r"in edits_a_view\n    y\[0\] = x\[1\] \*\* 2"):
        tutor.compile(edits_a_view)(leaf(1.0, 2.0))


def test_side_effects_are_kept():
    @dataclasses.dataclass
    class Box:
        value: tutor.Tensor

    total, box, count, weights = [], Box(tutor.zeros(())), 0, {"w": tutor.ones(())}

    def accumulates(x):
        box.value = box.value + x
        return box.value * 1

    def counts(x):
        nonlocal count
        count += 1
        return x * count

    def updates(x, weights):
        weights["w"] = weights["w"] + x
        return weights["w"]

    for function, more, expected, reason in [
        (accumulates, (), [2, 4, 6], "rebinds or changes box.value"),
        (lambda x: total.append(x * 2) or sum(total), (), [4, 8, 12], "stores one"),
        (lambda x: Box(x * 2), (), [4, 4, 4], "stores one"),
        (counts, (), [2, 4, 6], "rebinds or changes count"),
        (updates, (weights,), [3, 5, 7], "changes a list or dict"),
        (lambda x, array: x * array.sum(), (np.ones(2),), [4, 4, 4], "NumPy array"),
    ]:
        f = tutor.compile(function)
        with pytest.warns(UserWarning, match=reason) as caught:
            results = [f(tutor.tensor(2.0), *more) for _ in range(3)]
        assert [getattr(each, "value", each).item() for each in results] == expected
        assert len(caught) == 1


def test_a_first_call_may_set_things_up():
    box = Bare(None)

    def function(x):
        box.w = tutor.ones(2) if box.w is None else box.w
        return x * box.w

    f = tutor.compile(function)
    assert [f(tutor.tensor(2.0)).tolist() for _ in range(2)] == [[2, 2]] * 2
    assert f.tape is not None


def test_a_captured_tensor_is_on_the_path_of_the_gradient():
    model, captured = network(), []
    model[1].register_forward_hook(lambda module, args, y: captured.append(y))
    with pytest.warns(UserWarning, match="stores one of its tensors"):
        losses = [f(tutor.ones(2)).square().sum() for f in (tutor.compile(model), model)]
    targets = [(y, model[0].weight, model[2].bias) for y in captured]
    for mine, eager in zip(*map(tutor.autograd.grad, losses, targets), strict=True):
        assert_close(mine, eager)


def test_an_argument_can_retain_its_gradient():
    h = leaf(1.0) * 2
    with pytest.warns(UserWarning, match="retains the .grad"):
        tutor.compile(lambda h: h.retain_grad() or h * 3)(h).backward()
    assert h.grad.item() == 3


def test_errors_are_the_eager_ones_on_any_call():
    f = tutor.compile(nn.functional.cross_entropy)
    scores, good, bad = tutor.zeros(2, 3), tutor.tensor([0, 2]), tutor.tensor([0, 3])
    for _ in range(2):
        with pytest.raises(IndexError, match="Target 3 is out of bounds"):
            f(scores, bad)
        assert_close(f(scores, good), np.log(3))
    for function, args, phrase in [
        (lambda x, i: x[i], (scores, bad), "index 3 is out of bounds"),
        (lambda x, y: x // y, (good, good), "ZeroDivisionError"),
        (lambda x: x.sin() @ x, (scores,), "shapes cannot be multiplied"),
        (lambda x: x.add_(1), (leaf(1.0),), "a leaf Variable that requires grad"),
    ]:
        with pytest.raises((RuntimeError, IndexError), match=phrase):
            tutor.compile(function)(*args)
    assert tutor.ones(1).exp().item() == pytest.approx(np.e)  # nothing is left tracing


def test_integers_beyond_a_float_are_exact():
    f = tutor.compile(lambda x: x * x + 1)
    for number, dtype in [
        (3, tutor.int64),
        (2**31 + 1, tutor.int64),
        (2**60 + 1, tutor.int64),
        (200, tutor.uint8),
    ]:
        x = tutor.tensor([number], dtype=dtype)
        assert f(x).tolist() == (x * x + 1).tolist()
    assert tutor.compile(tutor.sum)(tutor.tensor([2**53 - 1, 2, 1 - 2**53])).item() == 2
    x, y = tutor.tensor([2**27 + 1, 2**27]), tutor.tensor([2**27 + 1, -(2**27)])
    assert tutor.compile(tutor.dot)(x, y).item() == 2**28 + 1


# The wrapper


def test_it_wraps_functions_methods_and_modules():
    class Model(nn.Module):
        def __init__(self, weight):
            super().__init__()
            self.weight = nn.Parameter(tutor.tensor(weight))

        @tutor.compile(mode="max-autotune", dynamic=False)
        def forward(self, x):
            """Scales."""
            return self.weight * x

    x = tutor.ones(())
    assert [Model(w)(x).item() for w in (2.0, 3.0)] == [2, 3]
    assert (Model.forward.__name__, Model.forward.__doc__) == ("forward", "Scales.")
    compiled = tutor.compile(Model(4.0))
    assert list(compiled.state_dict()) == ["_orig_mod.weight"] and compiled.weight.item() == 4
    compiled(x)
    twin = copy.deepcopy(compiled)
    twin.weight.data.fill_(5)
    assert (compiled(x).item(), twin(x).item()) == (4, 5)
    with pytest.raises(TypeError, match=r"not compile\(f\(x\)\)"):
        tutor.compile(x)


# The tape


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
