"""One step of a Scene as a `graphviz.Digraph`."""

import html
import textwrap
from itertools import groupby

import graphviz

from tutor.draw.equations import Caption
from tutor.draw.figure import Figure
from tutor.draw.options import Options
from tutor.draw.palette import LIGHT
from tutor.draw.richtext import ASIDE_SIZE, BOLD, FONT_SIZE, Grid, Piece, Row, Style, Text, extent
from tutor.draw.scene import Arrow, Box, Look, Scene

FONT = "Arial,Liberation Sans,Helvetica,sans-serif"
FALLBACK_FONT_WIDENS = 1.12  # DejaVu Sans, where there is nothing like Arial
POINTS_PER_INCH = 72
CAPTION_WIDTH = 100  # characters
EQUATION_WIDTH = 720  # points, past which the next side starts a new line
SMALLEST_OP, LARGEST_ROUND_OP = 40, 48  # points across

TEXT_COLOURS = {
    "value": LIGHT.blue,
    "grad": LIGHT.orange,
    "tangent": LIGHT.green,
    "aside": LIGHT.muted,
}
FILLS = {
    "leaf": LIGHT.blue_wash,
    "constant": LIGHT.panel,
    "node": LIGHT.orange_wash,
    "rule-op": LIGHT.panel,
}
# The colour and width of an outline or an arrow.
STROKES = {
    "future": (LIGHT.faint, 1.0),
    "plain": (LIGHT.line, 1.3),
    "forward": (LIGHT.ink, 2.4),
    "ready": (LIGHT.orange, 2.4),
    "backward": (LIGHT.orange, 2.8),
    "done": (LIGHT.orange_soft, 1.8),
    "failed": (LIGHT.red, 2.8),
}


def of_figure(figure: Figure) -> graphviz.Digraph:
    """Its first frame."""
    frame = figure.frames[0]
    return digraph(figure.scene, frame.step, frame.caption, figure.options)


def digraph(
    scene: Scene,
    step: int,
    caption: Caption | None = None,
    options: Options | None = None,
    **every_arrow: str,
) -> graphviz.Digraph:
    direction = (options or Options()).direction or "LR"
    font = {"fontname": FONT, "fontsize": str(FONT_SIZE), "fontcolor": LIGHT.ink}
    graph = graphviz.Digraph(
        "autograd",
        graph_attr={"rankdir": "LR", "ranksep": "0.36", "nodesep": "0.28", "pad": "0.12", **font},
        node_attr={"fixedsize": "true", "margin": "0", **font},
        edge_attr={"arrowsize": "0.75", **font},
    )
    graph.graph_attr.update(rankdir=direction, ranksep="0.36" if "L" in direction else "0.3")
    if caption:
        graph.graph_attr.update(label=f"<{_caption(caption)}>", labeljust="l")
    for key, box in scene.boxes.items():
        graph.node(key, **_box(box, box.at(step)))
    for number, arrow in enumerate(scene.arrows):
        attributes = _arrow(arrow, arrow.at(step)) | every_arrow
        graph.edge(arrow.tail, arrow.head, id=f"arrow{number}", **attributes)
    return graph


def _box(box: Box, look: Look) -> dict[str, str]:
    width, height = box.room()
    is_op = box.kind.endswith("op")
    if box.kind == "rule-op":
        width, height = width + 12, height + 10
    elif is_op:
        width = max(width + 18, SMALLEST_OP)
        height = width if width <= LARGEST_ROUND_OP else SMALLEST_OP
    else:
        width, height = max(width + 20, width * FALLBACK_FONT_WIDENS), height + 14
    colour, stroke = STROKES[look.state]
    fill, ink = FILLS.get(box.kind, LIGHT.paper), None
    if look.state == "future":
        fill, ink = LIGHT.paper, LIGHT.line
    elif is_op and look.state == "backward":
        fill, ink = LIGHT.orange, LIGHT.paper
    elif is_op and look.state == "done":
        fill = LIGHT.orange_wash
    elif box.kind == "leaf" and look.state == "plain":
        colour = LIGHT.blue
    styles = ["filled"] + ["rounded"] * (box.kind not in ("constant", "node", "rule-op"))
    return {
        "label": f"<{_table([_row(row, ink) for row in look.rows])}>",
        "shape": "ellipse" if is_op and width == height else "box",
        "style": ",".join(styles + ["dashed"] * (box.kind in ("constant", "untracked-op"))),
        "width": f"{width / POINTS_PER_INCH:.3f}",
        "height": f"{height / POINTS_PER_INCH:.3f}",
        "color": colour,
        "penwidth": str(stroke),
        "fillcolor": fill,
    }


def _arrow(arrow: Arrow, look: Look) -> dict[str, str]:
    colour, stroke = STROKES[look.state]
    attributes = {
        "color": colour,
        "penwidth": str(stroke),
        "style": "dashed" if arrow.dashed or look.state == "failed" else "solid",
        "dir": "back" if look.state in ("backward", "done") else "forward",
    }
    width, height = arrow.room()
    if width:
        # The label keeps its room while it is empty, or the layout would shift between steps.
        size = f' WIDTH="{round(width) + 2}" HEIGHT="{round(height) + 2}"'
        attributes["label"] = f"<{_table([_row(row) for row in look.rows] or [''], size)}>"
    return attributes


def _table(rows: list[str], attributes: str = "", align: str = "CENTER", padding: int = 1) -> str:
    cells = "".join(f'<TR><TD ALIGN="{align}">{row}</TD></TR>' for row in rows)
    return f'<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="{padding}"{attributes}>{cells}</TABLE>'


def _row(row: Row, ink: str | None = None, attributes: str = "") -> str:
    runs = ["".join(_piece(piece, ink) for piece in run) for _, run in groupby(row, type)]
    if all(isinstance(piece, Text) for piece in row):
        return "".join(runs)
    cells = "".join(f"<TD>{run}</TD>" for run in runs)
    return f'<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="0"{attributes}><TR>{cells}</TR></TABLE>'


def _piece(piece: Piece, ink: str | None) -> str:
    if isinstance(piece, Text):
        return _text(piece, ink)
    assert isinstance(piece, Grid), "heat maps appear only in the inspector"
    rows = [
        "".join(f'<TD ALIGN="RIGHT">{_text(Text(f" {x} ", piece.style), ink)}</TD>' for x in row)
        for row in piece.rows
    ]
    left, right = (
        f'<TD ROWSPAN="{len(rows)}" BORDER="1" SIDES="{side}TB" WIDTH="4"></TD>' for side in "LR"
    )
    rows[0] = left + rows[0] + right
    if piece.transposed:
        rows[0] += f"<TD>{_text(Text('ᵀ'), ink)}</TD>"
    return (
        f'<TABLE BORDER="0" COLOR="{LIGHT.line}" CELLSPACING="0" CELLPADDING="0">'
        f"<TR>{'</TR><TR>'.join(rows)}</TR></TABLE>"
    )


def _text(piece: Text, ink: str | None = None) -> str:
    printable = "".join(each if each.isprintable() else " " for each in piece.text) or " "
    # Graphviz reads \N and its kin even in an HTML label, and drops spaces at the ends.
    text = html.escape(printable.replace("\\", "\\\\")).replace(" ", "&#160;").replace("]", "&#93;")
    if piece.style in BOLD:
        text = f"<B>{text}</B>"
    size = ASIDE_SIZE if piece.style == "aside" else FONT_SIZE
    colour = ink or TEXT_COLOURS.get(piece.style, LIGHT.ink)
    return f'<FONT COLOR="{colour}" POINT-SIZE="{size}">{text}</FONT>'


def _caption(caption: Caption) -> str:
    def wrapped(sentences: tuple[str, ...], style: Style) -> list[str]:
        lines = (line for each in sentences for line in textwrap.wrap(each, CAPTION_WIDTH))
        return [_text(Text(line, style)) for line in lines]

    rows = [
        _text(Text(" ")),
        *wrapped((caption.position,), "aside"),
        *wrapped((caption.title,), "name"),
    ]
    for equation in caption.equations:
        lines = [equation.target]
        for position, side in enumerate(equation.sides):
            side = (Text(f"  {'=' if position else equation.sign}  "), *side)
            if position and extent(((*lines[-1], *side),))[0] > EQUATION_WIDTH:
                lines.append((Text(" " * 4),))
            lines[-1] += side
        for line in lines:
            # Without a size of its own, a row that holds a matrix is stretched across the caption.
            width, height = (round(length * FALLBACK_FONT_WIDENS) for length in extent((line,)))
            size = f' FIXEDSIZE="TRUE" ALIGN="LEFT" WIDTH="{width}" HEIGHT="{height}"'
            rows.append(_row(line, attributes=size))
    rows += wrapped(caption.notes, "plain") + wrapped(caption.facts, "aside")
    return _table(rows, align="LEFT", padding=3)
