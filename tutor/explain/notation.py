"""Formulas for ops and for their derivative rules.

A rule's formula is not written down anywhere. The rule is run once more while an observer prints
each op that it calls, so the formula on screen is the code that computed the gradient.
"""

import re
from typing import Any, NamedTuple

from tutor.core.nodes import Node, OpNode
from tutor.core.state import Observer, switched
from tutor.core.tensor import Tensor
from tutor.explain.numerals import numeral, shape_text
from tutor.ops import arithmetic, copies, masks
from tutor.ops.dtypes import Number
from tutor.ops.op import Binds, Op

SUPERSCRIPTS = str.maketrans("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


class Term(NamedTuple):
    text: str
    binds: Binds = Binds.ATOM


def slot(value: int | str) -> Term:
    return Term(f"{{{value}}}")


def literal(number: Number) -> Term:
    text = numeral(number)
    return Term(text, Binds.MINUS if "−" in text or "e" in text[:-1] else Binds.ATOM)


def expression(
    op: Op, args: tuple[Any, ...], terms: list[Term], params: dict[str, Any], result: Tensor
) -> Term:
    """The op's template, filled with its operands and only the brackets that they need."""
    if op is arithmetic.MUL and not isinstance(args[1], Tensor):
        terms = terms[::-1]  # 2 · x, as people write it
    if op is arithmetic.POW_NUMBER and re.fullmatch(r"−?\d+", terms[1].text):
        base = terms[0].text if terms[0].binds is Binds.ATOM else f"({terms[0].text})"
        return Term(base + terms[1].text.translate(SUPERSCRIPTS), Binds.POWER)
    operands = dict(zip(op.operands, terms, strict=True))
    words = _param_words(params, args, result)

    def fill(field: re.Match[str]) -> str:
        if field[1] in words:
            return words[field[1]]
        term = operands[field[1]]
        if op.template[: field.start()].endswith(("(", ", ")):
            return term.text
        if field.start() == 0 and op.binds not in (Binds.POWER, Binds.COMPARISON):
            loose = term.binds < op.binds
        else:
            loose = term.binds <= op.binds or term.text.startswith("−")
        return f"({term.text})" if loose else term.text

    return Term(re.sub(r"\{(\w+)\}", fill, op.template), op.binds)


def symbol(
    op: Op, args: tuple[Any, ...], terms: list[Term], params: dict[str, Any], result: Tensor
) -> str:
    """The op's label in a picture. Numbers get no card of their own, so they appear here."""
    if not op.symbol:
        return expression(op, args, terms, params, result).text
    numbers = [
        term.text for arg, term in zip(args, terms, strict=True) if not isinstance(arg, Tensor)
    ]
    numbers = [f"({text})" if text.startswith("−") else text for text in numbers]
    return " ".join([op.symbol.format(**_param_words(params, args, result)), *numbers])


def _param_words(params: dict[str, Any], args: tuple[Any, ...], result: Tensor) -> dict[str, str]:
    """An op's parameters as the user would type them, with dims counted from the left."""
    rank = max(tensor.ndim for tensor in (*args, result) if isinstance(tensor, Tensor))
    words: dict[str, str] = {}
    for name, value in params.items():
        match name:
            case "dim":
                words[name] = str(value + rank)
            case "dims":
                dims = tuple(dim + rank for dim in value)
                words[name] = str(dims[0] if len(dims) == 1 else dims)
                words[name] += ", keepdim" * params["keepdim"]
            case "index":
                words[name] = ":, " * (params["dim"] + rank) + _index_text(value)
            case "size":
                words[name] = shape_text(value)
            case "dtype":
                words[name] = value.name
    return words


def _index_text(index: int | slice) -> str:
    if isinstance(index, int):
        return str(index)
    ends = ("" if end is None else str(end) for end in (index.start, index.stop, index.step))
    return ":".join(ends).removesuffix(":")


class _RulePrinter(Observer):
    def __init__(self, terms: dict[Tensor, Term], grad: Tensor) -> None:
        self.terms, self.grad = terms, grad

    def op_ran(self, op: Op, args: tuple[Any, ...], params: dict[str, Any], result: Tensor) -> None:
        terms = [self.terms[arg] if isinstance(arg, Tensor) else literal(arg) for arg in args]
        unchanged = (
            op is copies.CAST
            or (op is arithmetic.POW_NUMBER and args[1] == 1)
            # A mask on part of a rule guards a special case, and is shown only when that occurs.
            or (op is masks.MASKED_FILL and args[0] is not self.grad and not args[1]._array.any())
        )
        self.terms[result] = terms[0] if unchanged else expression(op, args, terms, params, result)


def rule_formula(
    node: OpNode, operand: int, edge: Node, grad: Tensor, slots: dict[str, Term]
) -> str:
    """The formula for one operand's share. `slots` has a term for each name that the node saved."""
    saved = node.saved or {}
    terms = {value: slots[name] for name, (value, _) in saved.items() if isinstance(value, Tensor)}
    printer = _RulePrinter({**terms, grad: slot("g")}, grad)
    with switched(grad_enabled=False, observer=printer):
        return printer.terms[node.share(operand, edge, grad)].text
