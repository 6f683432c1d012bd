"""Rich text as the HTML of a Mermaid label."""

import re

from tutor.draw.appearance import text_colour
from tutor.draw.palette import Palette
from tutor.draw.richtext import BOLD, Grid, Piece, Row, Text

MATRIX_CSS = (
    "table { display: inline-table; vertical-align: middle; margin: 2px; "
    "border-left: 1.5px solid; border-right: 1.5px solid; border-radius: 5px } "
    "td { padding: 0 5px; text-align: right; line-height: 1.2 }"
)
# Mermaid looks for its own syntax, and for Markdown, HTML and KaTeX, even between quotes.
SYNTAX = re.compile(
    r"""["#$%&*;<>@\\`{|}~_]
      | :(?!\ )                     # an icon, an address or a style
      | ^[-+=] | (?<=\d)[.)](?=\ |$)  # a list
      | (?<=\])[(:] | (?<=www)\.    # a link
      | (?<=direction)\s
      | [ﬂ¶]                        # what Mermaid hides its own entities behind
    """,
    re.VERBOSE,
)


def escaped(text: str) -> str:
    printable = "".join(each if each.isprintable() else " " for each in text)
    return SYNTAX.sub(lambda found: f"#{ord(found[0])};", printable)


def label(rows: tuple[Row, ...], palette: Palette, coloured: bool = True) -> str:
    """With its quotes."""
    lines = ("".join(_piece(piece, palette, coloured) for piece in row) for row in rows)
    return f'"{"<br>".join(lines).strip() or " "}"'


def _piece(piece: Piece, palette: Palette, coloured: bool) -> str:
    assert isinstance(piece, Text | Grid), "heat maps appear only in the inspector"
    html = escaped(piece.text) if isinstance(piece, Text) else _table(piece)
    if piece.style in BOLD:
        html = f"<b>{html}</b>"
    elif piece.style == "aside":
        html = f"<small>{html}</small>"
    colour = text_colour(piece.style, palette)
    return f"<font color='{colour}'>{html}</font>" if coloured and colour != palette.ink else html


def _table(grid: Grid) -> str:
    rows = ("".join(f"<td>{escaped(cell)}</td>" for cell in row) for row in grid.rows)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>" + "ᵀ" * grid.transposed
