"""Calls that exercise each op of the table, written once for both engines."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller

import numpy as np

import tutor
from tutor.ops import TABLE, arithmetic, products, shapes

PAIRS = [((), ()), ((3,), (3,)), ((2, 3), (3,)), ((2, 1), (1, 3)), ((), (2, 2)), ((2, 3), (1,))]
EDGES = [0.0, 1.0, -1.0, 0.5, -1.5, 2.5, 3.0, 40.0, np.inf, -np.inf, np.nan]


@dataclass
class Sample:
    call: Callable
    shapes: tuple
    in_torch: Callable | None = None  # for an op that only rules can call
    op: object = None

    def arrays(self):
        """Both signs where the op is defined there, and never a whole number or a half."""
        random = np.random.default_rng(7)
        sizes = [
            random.choice([0.2, 0.7, 1.2, 1.7], s) + random.uniform(0, 0.2, s) for s in self.shapes
        ]
        signed = [np.asarray(size * random.choice([-1, 1], np.shape(size))) for size in sizes]
        is_defined = np.isfinite(self.call(*map(tutor.tensor, signed)).numpy()).all()
        return signed if is_defined else [np.asarray(size) for size in sizes]


def on(call, *shape_lists, in_torch=None):
    return [Sample(call, each, in_torch) for each in shape_lists]


def of_matrix(*calls):
    return [Sample(call, ((2, 3),)) for call in calls]


def matmuls(*shape_lists):
    return on(lambda x, y: x @ y, *shape_lists)


CALLS = {
    "rsub": of_matrix(lambda x: 2 - x),
    "pow_number": of_matrix(*(lambda x, p=p: x**p for p in (2, 3, 1, 0, -1, 1.5, -2))),
    "number_pow": of_matrix(lambda x: 2**x, lambda x: 0.5**x, lambda x: 0.0**x),
    "and": on(lambda x, y: x.logical_and(y), *PAIRS),
    "masked_fill": of_matrix(lambda x: x.masked_fill(x > 0.5, 2.0)),
    "zeros_like": on(
        lambda x: x._apply(arithmetic.ZEROS_LIKE), ((2,),), in_torch=lambda x: x.new_zeros(2)
    ),
    "cast": of_matrix(lambda x: x.long(), lambda x: x.bool(), lambda x: x.float()),
    "clone": of_matrix(lambda x: x.clone()),
    "detach": of_matrix(lambda x: x.detach(), lambda x: x.data),
    "reshape": of_matrix(lambda x: x.reshape(3, 2), lambda x: x.reshape(-1)),
    "unsqueeze": of_matrix(lambda x: x.unsqueeze(1), lambda x: x[None], lambda x: x[..., None]),
    "squeeze": matmuls(((3,), (3, 2))),
    "alias": of_matrix(lambda x: x[...]),
    "expand": on(
        lambda x: shapes.expanded(x, (2, 3)), ((2, 1),), ((),), in_torch=lambda x: x.expand(2, 3)
    ),
    "transpose": of_matrix(lambda x: x.T),
    "select": of_matrix(lambda x: x[1], lambda x: x[:, -1], lambda x: x[0, 2]),
    "slice": of_matrix(lambda x: x[1:], lambda x: x[:, ::2], lambda x: x[:1, -2:]),
    "place": on(
        lambda x: x._apply(shapes.PLACE, size=(2, 3), dim=-2, index=1),
        ((3,),),
        in_torch=lambda x: __import__("torch").ops.aten.select_backward(x, (2, 3), 0, 1),
    ),
    "sum": on(lambda x: x.sum(), ((),), ((3,),), ((2, 3),)),
    "sum_dims": of_matrix(lambda x: x.sum(0), lambda x: x.sum(-1), lambda x: x.sum((0, 1), True))
    + on(lambda x: x.sum((0, 2)), ((2, 3, 2),)),
    "mean": on(lambda x: x.mean(), ((),), ((2, 3),)),
    "mean_dims": of_matrix(lambda x: x.mean(0), lambda x: x.mean(1), lambda x: x.mean(1, True)),
    "dot": matmuls(((3,), (3,))),
    "mv": matmuls(((2, 3), (3,))),
    "mm": matmuls(((2, 3), (3, 4)), ((2, 2), (2, 2))),
    "bmm": matmuls(
        ((2, 2, 3), (3, 2)), ((2, 1, 2, 3), (3, 3, 2)), ((2, 2, 3), (3,)), ((3,), (2, 3, 2))
    ),
    "outer": on(
        lambda x, y: x._apply(products.OUTER, y), ((2,), (3,)), in_torch=lambda x, y: x.outer(y)
    ),
}


def samples_of(op):
    """An elementwise op with a method of its own name needs no entry above."""
    if op.name in CALLS:
        samples = CALLS[op.name]
    elif len(op.operands) == 1:
        samples = on(methodcaller(op.name), ((),), ((2, 3),))
    else:
        samples = on(lambda x, y: getattr(x, op.name)(y), *PAIRS)
        if op.name != "pow":  # a number as the exponent is another op
            samples += of_matrix(methodcaller(op.name, 2), methodcaller(op.name, -0.25))
    for sample in samples:
        sample.op = op
    return samples


SAMPLES = [sample for op in TABLE.values() for sample in samples_of(op)]
SAMPLE_IDS = [sample.op.name for sample in SAMPLES]


def weights(shape):
    """An incoming gradient that is neither 1 nor the same everywhere."""
    return np.linspace(-1.5, 2.25, int(np.prod(shape)) + 1)[1:].reshape(shape) + 0.125


def gradients(engine, call, arrays):
    """The result, and each input's gradient as a list (None if it got none)."""
    leaves = [engine.tensor(array, requires_grad=array.dtype.kind == "f") for array in arrays]
    result = call(*leaves)
    if result.requires_grad:
        result.backward(engine.tensor(weights(tuple(result.shape)), dtype=result.dtype))
    return result, [None if leaf.grad is None else leaf.grad.tolist() for leaf in leaves]
