"""A compiled call as one node of the graph."""

import numpy as np
import pytest
from compiling import assert_close, leaf, network

import tutor
from tutor import nn
from tutor.draw import diagram
from tutor.explain import record
from tutor.func import functional_call, grad, jacrev, vmap

pytestmark = pytest.mark.filterwarnings("error")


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


def test_a_gradient_of_the_wrong_size_is_refused():
    y = tutor.compile(tutor.sin)(tutor.ones(5000, requires_grad=True))
    with tutor.no_grad():
        assert_close(y.grad_fn(tutor.ones(5000))[:1], [np.cos(1)])
        with pytest.raises(RuntimeError, match=r"made for a tensor of shape \[5000\]"):
            y.grad_fn(tutor.ones(4500))
