"""`broadcast`: a column of n meets a row of n, and each entry is paired with all the others."""

from collections.abc import Iterator

from tutor.explain.findings.facts import Draft, Facts
from tutor.explain.numerals import shape_text
from tutor.explain.trace import Operation, Severity

RESHAPES = ("unsqueeze", "view", "reshape_alias", "unsafe_view")
TOTALS = ("sum", "mean", "norm")


def drafts(facts: Facts) -> Iterator[Draft]:
    results = {each for backward in facts.trace.passes for each in backward.outputs}
    in_a_pass = facts.flow(results)
    for index, op in enumerate(facts.ops):
        is_loss = op.name.endswith("_loss")
        if len(op.inputs) < 2 or op.internal or not (op.node and (op.elementwise or is_loss)):
            continue
        operands = [_as_given(facts, op, each) for each in op.inputs[:2]]
        row, column = sorted(operands, key=lambda each: len(facts.values[each].numbers.shape))
        shape = facts.values[row].numbers.shape
        if len(shape) != 1 or shape[0] < 2 or facts.values[column].numbers.shape != (*shape, 1):
            continue
        severity: Severity = "warning"
        if operands == list(op.inputs[:2]) and not is_loss:
            if _is_meant(facts, op, column, row) or not _is_only_totalled(facts, op, in_a_pass):
                continue
            made = facts.made_by(column)
            if made and made.name in RESHAPES:  # as for pairwise differences
                severity = "note"
        (n,), names = shape, (facts.name(column), facts.name(row))
        message = (
            f"{names[0]} has shape {shape_text((n, 1))} and {names[1]} has shape "
            f"{shape_text(shape)}. They broadcast to {shape_text((n, n))}, so each of the {n} "
            f"entries is paired with all {n} of the other, not just with its own."
        )
        fix = (
            "unless that is meant, give both one shape: `.squeeze(1)` on the first, or "
            "`.unsqueeze(1)` on the second."
        )
        yield facts.draft(
            "broadcast", severity, op.place, message, fix, values=(column, row), ops=[index]
        )


def _as_given(facts: Facts, op: Operation, value: int) -> int:
    """A loss function expands its operands first."""
    made = facts.made_by(value)
    return made.inputs[0] if made and made.name == "expand" and made.place == op.place else value


def _is_meant(facts: Facts, op: Operation, column: int, row: int) -> bool:
    """As in x[:, None] − y, where the column is made for this very op."""
    made = facts.made_by(column)
    if op.name == "add" or (op.name == "mul" and facts.is_parameter(row)):
        return True  # a table of sums, or a layer that happens to have n units
    if made is None or made.name not in RESHAPES:
        return False
    is_same_line = bool(made.place and op.place and made.place.line == op.place.line)
    return is_same_line or made.inputs[0] == row


def _is_only_totalled(facts: Facts, op: Operation, in_a_pass: dict[int, int | None]) -> bool:
    """Nothing after it treats the result as a matrix."""
    value = op.outputs[0]
    while (following := in_a_pass.get(value)) is not None:
        later = facts.ops[following]
        if later.name in TOTALS or later.name.endswith("_loss"):
            return True
        shapes = (facts.values[x].numbers.shape for x in later.inputs if x not in facts.producer)
        if not later.elementwise or facts.values[value].numbers.shape in shapes:
            return False
        value = later.outputs[0]
    return False
