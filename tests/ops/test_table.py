"""Every op in the table, against finite differences and against PyTorch."""

import itertools

import numpy as np
import pytest
from op_samples import EDGES, SAMPLE_IDS, SAMPLES, gradients, weights

import tutor
from tutor.core.state import Observer, switched
from tutor.ops import TABLE
from tutor.ops.dtypes import DTYPES
from tutor.ops.op import Kind

each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=SAMPLE_IDS)
TOLERANCE = {"float16": 5e-3, "float32": 1e-5}
# PyTorch builds these from other nodes, so only the numbers can match.
OTHER_NODES = {"bmm", "outer"}


def assert_same(sample, torch, arrays):
    ours, our_grads = gradients(tutor, sample.call, arrays)
    theirs, their_grads = gradients(torch, sample.in_torch or sample.call, arrays)
    assert (str(ours.dtype), ours.shape) == (str(theirs.dtype), theirs.shape)
    assert ours.requires_grad == theirs.requires_grad
    dtypes = [ours.dtype.name, *(array.dtype.name for array in arrays)]
    tolerance = max(TOLERANCE.get(name, 1e-12) for name in dtypes)
    for mine, oracle in zip(
        [ours.tolist(), *our_grads], [theirs.tolist(), *their_grads], strict=True
    ):
        assert (mine is None) == (oracle is None)
        if mine is not None:
            np.testing.assert_allclose(
                np.array(mine, float), np.array(oracle, float), tolerance, tolerance
            )
    return ours, theirs


def graph(node):
    return node and (node.name(), [graph(edge) for edge, _ in node.next_functions])


@each_sample
def test_sample_runs_its_op(sample):
    seen = []

    class Watcher(Observer):
        def op_ran(self, op, args, params, result):
            seen.append(op)

    arrays = sample.arrays()
    with switched(grad_enabled=True, observer=Watcher()):
        sample.call(*map(tutor.tensor, arrays))
    assert sample.op in seen


@each_sample
def test_gradient_matches_finite_differences(sample):
    arrays = sample.arrays()
    result, grads = gradients(tutor, sample.call, arrays)
    if not result.requires_grad:
        assert not (sample.op.rules and result.is_floating_point())
        return
    h, tolerance = (1e-6, 1e-6) if result.dtype is tutor.float64 else (1e-2, 1e-4)
    for array, grad in zip(arrays, grads, strict=True):
        numeric = np.zeros_like(array)
        for entry in np.ndindex(array.shape):
            original = array[entry]
            for direction in (1, -1):
                array[entry] = original + direction * h
                values = sample.call(*map(tutor.tensor, arrays)).numpy()
                numeric[entry] += direction * (values * weights(result.shape)).sum() / (2 * h)
            array[entry] = original
        np.testing.assert_allclose(grad, numeric, tolerance, tolerance)


@each_sample
def test_values_gradients_and_nodes_match_pytorch(sample, torch):
    ours, theirs = assert_same(sample, torch, sample.arrays())
    if sample.op.name not in OTHER_NODES:
        assert graph(ours.grad_fn) == graph(theirs.grad_fn)


@each_sample
def test_every_dtype_matches_pytorch(sample, torch):
    for dtypes in itertools.product(DTYPES, repeat=len(sample.shapes)):
        arrays = [
            np.asarray(array if dtype.kind == "f" else abs(array) * 3).astype(dtype)
            for array, dtype in zip(sample.arrays(), dtypes, strict=True)
        ]
        if sample.op.name == "outer" and (dtypes[0] != dtypes[1] or dtypes[0].kind == "b"):
            continue  # rules call it on floats of one dtype
        try:
            gradients(torch, sample.in_torch or sample.call, arrays)
        except RuntimeError:
            with pytest.raises(RuntimeError):
                gradients(tutor, sample.call, arrays)
        else:
            assert_same(sample, torch, arrays)


ELEMENTWISE = [
    s for s in SAMPLES if s.op.kind is Kind.ELEMENTWISE and set(s.shapes) <= {(2, 3), (3,)}
]


@pytest.mark.parametrize("sample", ELEMENTWISE, ids=lambda sample: sample.op.name)
def test_kinks_jumps_nan_and_infinity_match_pytorch(sample, torch):
    assert_same(
        sample, torch, [grid.ravel() for grid in np.meshgrid(*[EDGES] * len(sample.shapes))]
    )


@each_sample
def test_empty_tensors_match_pytorch(sample, torch):
    arrays = [np.zeros([0 if size == 3 else size for size in shape]) for shape in sample.shapes]
    try:
        (sample.in_torch or sample.call)(*map(torch.tensor, arrays))
    except (RuntimeError, IndexError):
        with pytest.raises((RuntimeError, IndexError, ValueError)):
            sample.call(*map(tutor.tensor, arrays))
    else:
        assert_same(sample, torch, arrays)


LINEAR = [
    s for s in SAMPLES if s.op.kind is Kind.LINEAR and len(s.shapes) == 1 and s.op.name != "cast"
]


@pytest.mark.parametrize("sample", LINEAR, ids=lambda sample: sample.op.name)
def test_an_op_declared_linear_is_linear(sample):
    x = tutor.tensor(sample.arrays()[0])
    y = x.sin()
    np.testing.assert_allclose(sample.call(2 * x - y), 2 * sample.call(x) - sample.call(y))


@pytest.mark.parametrize("op", [op for op in TABLE.values() if op.corner], ids=lambda op: op.name)
def test_corners_are_exactly_where_the_two_sides_disagree(op):
    xs = np.arange(-2, 2.1, 0.25)
    below, at, above = (tutor.tensor(xs + h)._apply(op).numpy() for h in (-1e-6, 0, 1e-6))
    bends = abs((at - below) - (above - at)) > 1e-9
    np.testing.assert_array_equal(
        op.corner.at(xs), bends if op.corner.kind == "kink" else above != below
    )


def test_a_large_matrix_product_agrees_with_numpy():
    a, b = np.random.default_rng(0).normal(size=(2, 40, 40))
    np.testing.assert_allclose(tutor.tensor(a) @ tutor.tensor(b).T, a @ b.T)
