"""The record that describes one op. Everything else about the op is derived from it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import Any, Literal, Protocol, Self

from numpy import ndarray

from tutor.kernels.jit import Array
from tutor.ops.dtypes import DType, Number, convert

Shape = tuple[int, ...]


class Operand(Protocol):
    """What a derivative rule may do with a tensor."""

    @property
    def shape(self) -> Shape: ...
    @property
    def dtype(self) -> DType: ...
    def to(self, dtype: DType) -> Self: ...
    def __neg__(self) -> Self: ...
    def __mul__(self, other: Self | Number) -> Self: ...
    def __rmul__(self, other: Number) -> Self: ...
    def __sub__(self, other: Self | Number) -> Self: ...
    def __rsub__(self, other: Number) -> Self: ...
    def __truediv__(self, other: Self | Number) -> Self: ...
    def __pow__(self, other: Self | Number) -> Self: ...
    def __matmul__(self, other: Self) -> Self: ...
    def eq(self, other: Self | Number) -> Self: ...
    def le(self, other: Self | Number) -> Self: ...
    def ge(self, other: Self | Number) -> Self: ...
    def logical_and(self, other: Self) -> Self: ...
    def log(self) -> Self: ...
    def sin(self) -> Self: ...
    def cos(self) -> Self: ...
    def sign(self) -> Self: ...
    def masked_fill(self, mask: Self, value: Number) -> Self: ...
    def _apply(self, op: Op, *others: Self | Number, **params: Any) -> Self: ...


class Kind(Enum):
    ELEMENTWISE = auto()  # each entry of the result depends on the matching entries only
    LINEAR = auto()  # a linear map of its one tensor
    OTHER = auto()


class Binds(IntEnum):
    """How tightly a template holds together, which decides where brackets are printed."""

    CHOICE = auto()
    AND = auto()
    COMPARISON = auto()
    SUM = auto()
    PRODUCT = auto()
    MINUS = auto()
    POWER = auto()
    ATOM = auto()


@dataclass(frozen=True)
class Corner:
    """Where an op has no derivative, although its rule still returns a number."""

    kind: Literal["kink", "jump"]
    at: Callable[[Array], Array]


@dataclass(frozen=True, eq=False, kw_only=True)
class Op:
    """One kind of graph node.

    `rules` has a function per operand, which turns the gradient of the result (`grad`) into that
    operand's share. Its other parameters are filled in by name, and so declare what the forward
    pass must save: an operand, `result`, one of the op's own parameters, or `shape`, the shape of
    the operand whose share it computes. An op with no rules passes no gradient at all, which is
    not the same as a rule that returns zero.

    Dims in parameters count from the right (-1 is the last), so leading axes can be a batch.
    """

    name: str
    kind: Kind
    operands: tuple[str, ...] = ("x",)
    kernel: Callable[..., Array]
    dtype: Callable[..., DType] | None = None  # of the result; None leaves dtypes to the kernel
    is_view: bool = False  # the result shares memory with the operand

    node: str = ""  # PyTorch's name for the backward node
    rules: tuple[Callable[..., Operand], ...] = ()
    corner: Corner | None = None

    template: str  # how it prints in a formula
    binds: Binds = Binds.ATOM
    symbol: str = ""  # its label in a picture; the filled-in template if empty
    sentence: str  # what it does to a gradient, in plain words

    needs: tuple[tuple[str, ...], ...] = field(init=False)  # each rule's parameters after `grad`

    def __post_init__(self) -> None:
        needs = tuple(tuple(inspect.signature(rule).parameters)[1:] for rule in self.rules)
        object.__setattr__(self, "needs", needs)
        TABLE[self.name] = self

    def run(self, operands: list[Array | Number], params: dict[str, Any]) -> Array:
        """The op's numbers. The list of operands is used up."""
        if self.dtype is None:
            return self.kernel(*operands, **params)
        dtype = self.dtype(*operands)
        computed = dtype.computed
        for i, x in enumerate(operands):
            if type(x) is not ndarray or x.dtype is not computed:
                operands[i] = convert(x, computed)
        result = self.kernel(*operands, **params)
        return result if computed is dtype.stored else convert(result, dtype.stored)


TABLE: dict[str, Op] = {}
