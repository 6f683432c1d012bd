"""A caption as lines of a given width, for the formats that cannot wrap an equation."""

from collections.abc import Iterable

from tutor.draw.dot_footer import wrapped
from tutor.draw.equations import Caption, Equation
from tutor.draw.richtext import Row, Style, Text, extent


def explanation_lines(told: Caption, width: float) -> list[Row]:
    """All that comes after its title."""
    rows = [row for equation in told.equations for row in equation_lines(equation, width)]
    rows += sentence_lines(told.notes, "plain", width)
    return rows + sentence_lines(told.facts, "aside", width)


def sentence_lines(sentences: Iterable[str], style: Style, width: float) -> list[Row]:
    return [(Text(line, style),) for each in sentences for line in wrapped(each, style, width)]


def equation_lines(equation: Equation, width: float) -> list[Row]:
    rows = [equation.target]
    for position, side in enumerate(equation.sides):
        side = (Text(f" {'=' if position else equation.sign} "), *side)
        if position and extent(((*rows[-1], *side),))[0] > width:
            rows.append((Text(" " * 4),))
        rows[-1] += side
    return rows
