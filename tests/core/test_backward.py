import copy
import gc
import operator
import pickle
import threading
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tutor
from tutor.core.backward import backward_steps

OPS = [
    operator.add,
    operator.sub,
    operator.mul,
    lambda a, b: a.sin(),
    lambda a, b: 2 / (2 + a.tanh()),
    lambda a, b: a.detach() * b,
]
programs = st.lists(
    st.tuples(st.sampled_from(OPS), st.integers(0, 99), st.integers(0, 99)), min_size=1, max_size=14
)


def run(engine, program):
    values = [engine.tensor(np.linspace(0.2, 0.9, n), requires_grad=True) for n in (1, 3, 3)]
    for op, i, j in program:
        values.append(op(values[i % len(values)], values[j % len(values)]))
    return values[:3], (values[-1] + values[len(values) // 2]).sum()


def numbered(root):
    """The nodes in an order that depends only on the graph's shape."""
    nodes = [root]
    for node in nodes:
        for edge, _ in node.next_functions:
            if edge is not None and edge not in nodes:
                nodes.append(edge)
    return nodes


def settled(order, nodes):
    """PyTorch leaves the order of neighbouring AccumulateGrad nodes open."""
    runs = [[]]
    for i in order:
        if nodes[i].next_functions:
            runs += [[i], []]
        else:
            runs[-1].append(i)
    return [sorted(each) for each in runs]


@given(programs)
def test_nodes_run_in_pytorchs_order(torch, program):
    their_leaves, their_loss = run(torch, program)
    their_nodes, their_order = numbered(their_loss.grad_fn), []
    for i, node in enumerate(their_nodes):
        node.register_prehook(lambda _, i=i: their_order.append(i))
    their_loss.backward()

    leaves, loss = run(tutor, program)
    nodes = numbered(loss.grad_fn)
    with tutor.no_grad():
        order = [nodes.index(step.node) for step in backward_steps(nodes[0], tutor.ones_like(loss))]
    loss.backward()
    assert [node.name() for node in nodes] == [node.name() for node in their_nodes]
    assert settled(order, nodes) == settled(their_order, nodes)
    for ours, theirs in zip(leaves, their_leaves, strict=True):
        assert (ours.grad is None) == (theirs.grad is None)
        if ours.grad is not None:
            np.testing.assert_allclose(ours.grad, theirs.grad.numpy(), atol=1e-12)


def leaf(*values):
    return tutor.tensor(values, requires_grad=True)


def test_a_deep_chain_runs_and_is_freed_without_recursion():
    x = y = leaf(1.0)
    for _ in range(50_000):
        y = y * 1.0
    y.backward()
    first_node = weakref.ref(x._accumulator())
    del y
    assert x.grad.item() == 1
    assert first_node() is None


def test_a_graph_needs_no_garbage_collector():
    gc.disable()
    try:
        y = leaf(1.0).exp()
        node = weakref.ref(y.grad_fn)
        del y
        assert node() is None
    finally:
        gc.enable()


def test_gradients_accumulate_in_place_and_leaves_do_not_share_them():
    a, b = leaf(1.0), leaf(2.0)
    (a + b).backward()
    kept = a.grad
    (a * 3).backward()
    assert (kept.item(), b.grad.item()) == (4, 1)


def test_backward_frees_saved_values_unless_retained():
    x = leaf(3.0)
    hidden = x + 1
    y, saved = hidden * hidden, weakref.ref(hidden)
    del hidden
    y.backward(retain_graph=True)
    assert saved() is not None
    y.backward()
    assert saved() is None
    assert x.grad.item() == 16
    with pytest.raises(RuntimeError, match="backward through the graph a second time"):
        y.backward()


def test_no_grad_nests_decorates_and_survives_an_exception():
    x = leaf(1.0)
    assert not tutor.no_grad()(lambda: x * 2)().requires_grad
    with pytest.raises(KeyError), tutor.no_grad():
        with tutor.no_grad():
            pass
        assert (x * 2).is_leaf
        raise KeyError
    assert (x * 2).requires_grad


def test_grad_mode_belongs_to_its_thread():
    seen = []
    with tutor.no_grad():
        thread = threading.Thread(target=lambda: seen.append(tutor.is_grad_enabled()))
        thread.start()
        thread.join()
    assert seen == [True]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_leaf_gets_its_own_gradient(duplicate):
    x = leaf(1.0)
    in_use = x * 2
    twin = duplicate(x)
    (twin * 5 + in_use).backward()
    assert (x.grad.item(), twin.grad.item(), twin.dtype) == (2, 5, tutor.float32)
