"""Typed formulas. Only what is listed here can run; the text never reaches `eval`."""

import ast
import difflib
import math
import operator
import sys
from collections.abc import Callable, Mapping
from typing import Any

from tutor.core.factories import tensor
from tutor.core.state import switched
from tutor.core.tensor import Tensor
from tutor.errors import InputError
from tutor.explain.formula_functions import FUNCTIONS, TAKE_SIZES
from tutor.explain.formula_text import FormulaText
from tutor.ops.dtypes import DType, float64

MAX_DEPTH = 150

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
KEYWORDS = ("dim", "keepdim")
MODULES = ("torch", "tutor", "np", "math")  # `np.sin(x)` means sin(x)
CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf, "nan": math.nan}

Compute = Callable[[], Any]


class Formula:
    """One expression, or assignments that lead up to one: `a = x*w; a + sin(a)`."""

    def __init__(self, typed: str) -> None:
        self.text = FormulaText(typed)
        self.reached = (0, len(typed))  # the span of the part that is being computed
        self._first_uses: dict[str, ast.Name] = {}
        self._assigned: set[str] = set()
        self._scope: dict[str, Any] = {}
        self._dtype = float64
        self._statements = [self._statement(each) for each in self.text.parse()]
        if not self._statements:
            raise self.text.error("The formula is empty. Try x*w + x^2.")

    @property
    def names(self) -> list[str]:
        """What the formula reads and does not assign, constants such as `pi` included."""
        return list(self._first_uses)

    @property
    def variables(self) -> list[str]:
        return [name for name in self.names if name not in CONSTANTS]

    def evaluate(
        self,
        inputs: Mapping[str, Any],
        dtype: DType = float64,
        on_assign: Callable[[str, Tensor], None] | None = None,
    ) -> Any:
        """The last statement's result. Lists of numbers in the formula become `dtype` tensors."""
        for name in self.variables:
            if name not in inputs:
                raise self.text.error(
                    f"{name} needs a value, such as {name}=2.", self._first_uses[name]
                )
        self._scope, self._dtype = {**CONSTANTS, **inputs}, dtype
        for target, compute in self._statements:
            result = compute()
            if target is not None:
                self._scope[target] = result
                if on_assign and isinstance(result, Tensor):
                    on_assign(target, result)
        self._scope = {}  # to `compile`, a tensor that is still held here has leaked
        return result

    def _statement(self, node: ast.stmt) -> tuple[str | None, Compute]:
        match node:
            case ast.Expr(value):
                return None, self._compile(value, 0)
            case ast.Assign([ast.Name(target)], value):
                compute = self._compile(value, 0)
                self._assigned.add(target)
                return target, compute
        raise self.text.error("Write an expression, or assign one to a name: y = x*w.", node)

    def _compile(self, node: ast.expr, depth: int) -> Compute:
        """Check a part of the tree, and return a function that computes it."""
        if depth > MAX_DEPTH:
            raise self.text.error("This is nested too deeply. Name some parts: a = …; a + …", node)
        match node:
            case ast.Constant(int() | float() as number):
                if abs(number) >= 2**63:  # too large for an integer tensor
                    number = float(number) if number <= sys.float_info.max else math.inf
                return lambda: number
            case ast.Name(name):
                if name not in self._assigned:
                    self._first_uses.setdefault(name, node)
                return lambda: self._scope[name]
            case ast.Attribute(ast.Name(module), name) if module in MODULES and name in CONSTANTS:
                return lambda: CONSTANTS[name]
            case ast.Attribute(matrix, "T"):
                return self._call(node, operator.attrgetter("T"), [matrix], depth)
            case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
                return self._call(node, OPERATORS[type(sign)], [operand], depth)
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if (
                type(sign) in OPERATORS
            ):
                return self._call(node, OPERATORS[type(sign)], [left, right], depth)
            case ast.Call():
                return self._function_call(node, depth)
            case ast.Subscript(indexed, index):
                key = self._index(index)
                return self._call(node, lambda x: x[key], [indexed], depth)
            case ast.List():
                entries = self._entries(node, depth)
                return self._guarded(node, lambda: tensor(entries(), dtype=self._dtype))
            case ast.Tuple():
                raise self.text.error("Write a decimal as 2.5, and a list as [2, 5].", node)
        raise self.text.error(
            "A formula cannot hold this. It takes numbers, names, + - * / ^ @, one comparison "
            "at a time, indexing, and functions such as sin(x).",
            node,
        )

    def _function_call(self, node: ast.Call, depth: int) -> Compute:
        match node.func:
            case ast.Name(name):
                args = node.args
            case ast.Attribute(ast.Name(module), name) if module in MODULES:
                args = node.args
            case ast.Attribute(owner, name):
                args = [owner, *node.args]
            case _:
                raise self.text.error("Write * between factors, as in 3*(x + 1).", node)
        if name not in FUNCTIONS:
            raise self.text.error(f"There is no function {name}. {_advice(name)}", node.func)
        if not args:
            raise self.text.error(f"{name} needs an argument: {name}(x).", node)
        options = {}
        for keyword in node.keywords:
            if keyword.arg not in KEYWORDS:
                raise self.text.error("The only named arguments are dim and keepdim.", keyword)
            options[keyword.arg] = self._index(keyword.value)
        args, sizes = (
            (args[:1], [*map(self._index, args[1:])]) if name in TAKE_SIZES else (args, [])
        )
        return self._call(node, lambda *xs: FUNCTIONS[name](*xs, *sizes, **options), args, depth)

    def _call(
        self, node: ast.expr, function: Callable[..., Any], args: list[ast.expr], depth: int
    ) -> Compute:
        parts = [self._compile(arg, depth + 1) for arg in args]
        span = self.text.span(node)
        is_operator = not isinstance(node, ast.Call)

        def compute() -> Any:
            values = [part() for part in parts]
            self.reached = span
            if not any(isinstance(value, Tensor) for value in values):
                return _fold(function, values)
            if not is_operator and not isinstance(values[0], Tensor):
                values[0] = tensor(values[0], dtype=self._dtype)
            return function(*values)

        return self._guarded(node, compute)

    def _guarded(self, node: ast.expr, compute: Compute) -> Compute:
        """Point the engine's errors at the part of the formula that raised them."""

        def guarded() -> Any:
            try:
                return compute()
            except InputError:
                raise
            except (RuntimeError, IndexError, TypeError, ValueError, OverflowError) as error:
                raise self.text.error(str(error), node) from None

        return guarded

    def _entries(self, node: ast.expr, depth: int) -> Compute:
        if isinstance(node, ast.List):
            parts = [self._entries(entry, depth + 1) for entry in node.elts]
            return lambda: [part() for part in parts]
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and part.id not in (*CONSTANTS, *FUNCTIONS, *MODULES):
                raise self.text.error("A list can hold numbers, but not variables.", part)
        return self._compile(node, depth)

    def _index(self, node: ast.expr | None) -> Any:
        match node:
            case None:
                return None
            case ast.Constant(value) if value is None or value is ... or isinstance(value, int):
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(int() as value)):
                return -value
            case ast.Slice(start, stop, step):
                return slice(*map(self._index, (start, stop, step)))
            case ast.Tuple(parts):
                return tuple(map(self._index, parts))
            case ast.List(parts):
                return list(map(self._index, parts))
        raise self.text.error("This must be a whole number or a slice, such as 0 or 1:3.", node)


def _advice(unknown: str) -> str:
    close = difflib.get_close_matches(unknown.lower(), FUNCTIONS, 1)
    if len(unknown) <= 2:
        return f"For a product, write {unknown}*(…)."
    if close and not hasattr(math, unknown):  # asinh is no typo for asin
        return f"Did you mean {close[0]}?"
    return f"These exist: {', '.join(sorted(FUNCTIONS))}."


def _fold(function: Callable[..., Any], numbers: list[Any]) -> Any:
    """Arithmetic on plain numbers makes no node. In floats, 9^9^9^9 is infinity at once."""
    with switched(grad_enabled=False, observer=None):
        result = function(tensor(numbers[0], dtype=float64), *numbers[1:]).item()
    stays_whole = all(isinstance(number, int) for number in numbers) and abs(result) < 2**53
    return int(result) if stays_whole and float(result).is_integer() else result


def parse_numbers(typed: str) -> Any:
    """A number or nested list of numbers, such as `2.5`, `pi/2` or `[[1, 2], [3, 4]]`."""
    if not typed.strip():
        raise FormulaText(typed).error("Type a number such as 2.5, or a list such as [1, 2].")
    formula = Formula(typed)
    if formula.variables or set(typed) & set(";=<>"):
        raise formula.text.error("This must be a number such as 2.5, or a list such as [1, 2].")
    value = formula.evaluate({})
    return value.tolist() if isinstance(value, Tensor) else float(value)
