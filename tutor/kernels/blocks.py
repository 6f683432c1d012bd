"""The tape machine's elementwise instructions, each on one block of entries.

Unlike in elementwise.py, the choice of op is outside the loop, so that LLVM vectorises each loop.
"""

import math

import numpy as np

from tutor.kernels import elementwise, polynomials
from tutor.kernels.elementwise import Code
from tutor.kernels.instructions import Step
from tutor.kernels.jit import Array, helper, inlined
from tutor.kernels.lanes import WIDTH, doubles, load, singles, splat, store


# fmt: off
@inlined
def compute(code: int, out: Array, x: Array, y: Array, z: Array) -> None:
    entries = range(out.size)
    if code == Code.ADD:
        for i in entries: out[i] = x[i] + y[i]
    elif code == Code.MUL:
        for i in entries: out[i] = x[i] * y[i]
    elif code == Code.SUB:
        for i in entries: out[i] = x[i] - y[i]
    elif code == Code.DIV:
        for i in entries: out[i] = x[i] / y[i]
    elif code == Code.NEG:
        for i in entries: out[i] = -x[i]
    elif code == Code.ABS:
        for i in entries: out[i] = abs(x[i])
    elif code == Code.SQRT:
        for i in entries: out[i] = np.sqrt(x[i])
    elif code == Code.RELU:
        for i in entries: out[i] = 0.0 if x[i] < 0 else x[i]
    elif code == Code.SIGN:
        for i in entries: out[i] = 1.0 if x[i] > 0 else -1.0 if x[i] < 0 else 0.0
    elif code == Code.FLOOR:
        for i in entries: out[i] = np.floor(x[i])
    elif code == Code.ROUND:
        for i in entries: out[i] = np.rint(x[i])
    elif code == Code.MAXIMUM:
        for i in entries: out[i] = np.maximum(x[i], y[i])
    elif code == Code.MINIMUM:
        for i in entries: out[i] = np.minimum(x[i], y[i])
    elif code == Code.EQ:
        for i in entries: out[i] = x[i] == y[i]
    elif code == Code.NE:
        for i in entries: out[i] = x[i] != y[i]
    elif code == Code.LT:
        for i in entries: out[i] = x[i] < y[i]
    elif code == Code.LE:
        for i in entries: out[i] = x[i] <= y[i]
    elif code == Step.COPY:
        for i in entries: out[i] = x[i]
    elif code == Step.WHERE:
        for i in entries: out[i] = _choose(x[i], y[i], z[i])
    elif code == Step.TO_FLOAT32:
        for i in entries: out[i] = np.float32(out[i])
    else:
        _compute_function(code, out, x, y)


@helper
def _compute_function(code: int, out: Array, x: Array, y: Array) -> None:
    entries = range(out.size)
    if code == Code.EXP:
        for i in entries: out[i] = polynomials.exp(x[i])
    elif code == Code.LOG:
        for i in entries: out[i] = polynomials.log(x[i])
    elif code == Code.TANH:
        for i in entries: out[i] = polynomials.tanh(x[i])
    elif code == Code.SIGMOID:
        for i in entries: out[i] = polynomials.sigmoid(x[i])
    elif code == Code.SIN and _are_modest(x):
        for i in entries: out[i] = polynomials.sin(x[i])
    elif code == Code.COS and _are_modest(x):
        for i in entries: out[i] = polynomials.cos(x[i])
    elif code == Step.FLOOR_DIV:
        for i in entries: out[i] = x[i] // y[i]
    elif code == Step.REMAINDER:
        for i in entries: out[i] = x[i] % y[i]
    elif code == Step.TO_FLOAT16:
        for i in entries: out[i] = _to_float16(out[i])
    elif code < Code.ADD:  # every other op is left to the plain kernels
        elementwise.unary(code, x, out)
    else:
        elementwise.binary(code, x, y, out)
# fmt: on


@inlined
def _choose(mask: float, x: float, y: float) -> float:
    return x if mask != 0 else y


@helper
def _are_modest(angles: Array) -> bool:
    huge = 0
    for i in range(angles.size):
        huge += abs(angles[i]) > polynomials.WIDEST_ANGLE
    return huge == 0


@helper
def _to_float16(x: float) -> float:
    spacing = math.ldexp(1.0, max(math.frexp(x)[1], -13) - 11)
    rounded: float = np.rint(x / spacing) * spacing
    return rounded if abs(rounded) <= 65504 else rounded * math.inf


@helper
def to_integer(x: Array, limits: Array) -> bool:
    outside, lowest, highest = 0, float(limits[0]), float(limits[1])
    for i in range(x.size):
        x[i] += 0.0  # integers have no −0
        outside += not lowest <= x[i] <= highest
    return outside == 0


@inlined
def entry(address: int) -> float:
    number: float = doubles(address, 1)[0]
    return number


@inlined
def fill(address: int, size: int, number: float) -> None:
    whole = size - size % WIDTH
    for i in range(0, whole, WIDTH):
        store(address + 8 * i, splat(number))
    for i in range(whole, size):
        doubles(address, size)[i] = number


@inlined
def _load_row(target: int, source: int, size: int, stride: int, itemsize: int) -> None:
    out = doubles(target, size)
    if itemsize == 4 and stride == 1:
        copy(out, singles(source, size))
    elif itemsize == 4:
        for i in range(size):
            out[i] = singles(source + 4 * i * stride, 1)[0]
    elif stride == 0:
        fill(target, size, entry(source))
    else:
        whole = size - size % WIDTH if stride == 1 else 0
        for i in range(0, whole, WIDTH):
            store(target + 8 * i, load(source + 8 * i))
        for i in range(whole, size):
            out[i] = entry(source + 8 * i * stride)


@inlined
def row_start(row: int, view: Array) -> int:
    """The position in memory of a view's row. The rows are numbered through all its other dims."""
    position: int = view[1]
    for dim in range(1, view[0]):
        row, index = divmod(row, view[2 + 2 * dim])
        position += index * view[3 + 2 * dim]
    return position


@helper
def load_strided(target: int, source: int, start: int, size: int, details: Array) -> None:
    """Entries `start` to `start + size` of a view."""
    itemsize, view = details[0], details[1:]
    width, stride, height, row_stride = view[2], view[3], view[4], view[5]
    row, column = divmod(start, width)
    while size > 0:
        position, rows_left = row_start(row, view), height - row % height
        while size > 0 and rows_left > 0:  # these rows follow one another with no division
            count = min(size, width - column)
            address = source + itemsize * (position + column * stride)
            _load_row(target, address, count, stride, itemsize)
            target, size, position = target + 8 * count, size - count, position + row_stride
            row, rows_left, column = row + 1, rows_left - 1, 0


@inlined
def copy(out: Array, x: Array) -> None:
    for i in range(out.size):
        out[i] = x[i]
