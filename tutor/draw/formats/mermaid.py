"""The first frame of a Figure as a Mermaid flowchart."""

import json
from collections import defaultdict
from collections.abc import Iterable

from tutor.draw.appearance import Stroke, arrow_stroke, box_paint, points_back
from tutor.draw.dot_footer import wrapped
from tutor.draw.equations import Equation
from tutor.draw.figure import Figure
from tutor.draw.formats.identifiers import box_names, style_words
from tutor.draw.formats.mermaid_text import MATRIX_CSS, escaped, label
from tutor.draw.palette import Palette
from tutor.draw.richtext import FONT_SIZE, Row, Style, Text, extent
from tutor.draw.scene import Arrow, Box, Look
from tutor.errors import InputError

# Mermaid's defaults. Only the page that shows a diagram can raise them.
MOST_LINKS, MOST_CHARACTERS = 500, 50_000
BRACKETS = {"circle": ("((", "))"), "rounded": ("(", ")"), "square": ("[", "]")}
FOLDED = "[[", "]]"
CAPTION_WIDTH = 720  # points
NEVER_WRAP = 4000  # pixels: the rows of a label are its lines


def write(figure: Figure) -> bytes:
    chart = _Chart(figure)
    body = chart.body()
    summary = escaped(figure.frames[0].description.partition("\n")[0])
    lines = [*_front_matter(chart.palette), body[0]]
    lines += _indented([f"accTitle: {summary}", *body[1:], *chart.styles()])
    source = "\n".join([*lines, ""])
    _check_size(chart.link_count, "arrows", MOST_LINKS)
    _check_size(len(source.encode("utf-16-le")) // 2, "characters", MOST_CHARACTERS)
    return source.encode()


def _check_size(count: int, things: str, most: int) -> None:
    if count > most:
        raise InputError(
            f"This diagram has {count:,} {things}, and Mermaid draws at most {most:,}. "
            "Unfold less of it, or export it as .dot or .svg."
        )


class _Chart:
    def __init__(self, figure: Figure) -> None:
        self.figure, self.frame, self.palette = figure, figure.frames[0], figure.options.palette
        self.names = box_names(figure.scene)
        self.classes: dict[str, str] = {}
        self.links: dict[str, list[int]] = defaultdict(list)  # their numbers, by style
        self.link_count = 0
        # Mermaid lays a graph out along its arrows, and has none that points only backwards.
        looks = [arrow.at(self.frame.step) for arrow in figure.scene.arrows]
        self.is_reversed = bool(looks) and all(map(points_back, looks))

    def body(self) -> list[str]:
        direction = figure_direction = self.figure.options.direction or "LR"
        if self.is_reversed:
            direction = figure_direction[::-1]  # type: ignore[assignment]
        graph = [*self._boxes(), *self._arrows()]
        footers = {"legend": self._legend(), "caption": self._caption()}
        below = [name for name, lines in footers.items() if lines]
        if not below:
            return [f"flowchart {direction}", *graph]
        self.link_count += len(below)
        return [
            "flowchart TB",
            *self._section("picture", direction, graph),
            *footers["legend"],
            *footers["caption"],
            " ~~~ ".join(["picture", *below]),
        ]

    def styles(self) -> list[str]:
        """It knows them once the body has been written."""
        lines = [f"classDef {name} {style}" for name, style in self.classes.items()]
        return lines + [f"linkStyle {','.join(map(str, x))} {y}" for y, x in self.links.items()]

    def _boxes(self) -> list[str]:
        looks = ((key, x, x.at(self.frame.step)) for key, x in self.figure.scene.boxes.items())
        return [self._box(self.names[key], box, look, look.rows) for key, box, look in looks]

    def _box(self, name: str, box: Box, look: Look, rows: tuple[Row, ...]) -> str:
        paint, style = box_paint(box, look, self.palette), "_".join(style_words(box, look))
        ink = paint.ink or self.palette.ink
        self.classes[style] = f"fill:{paint.fill},color:{ink},{_stroke(paint.outline)}"
        left, right = FOLDED if paint.doubled else BRACKETS[paint.shape]
        if rows is not look.rows and paint.shape == "circle":
            left, right = "([", "])"  # a circle around a legend's words would be huge
        return f"{name}{left}{label(rows, self.palette, paint.ink is None)}{right}:::{style}"

    def _arrows(self) -> list[str]:
        lines = []
        for arrow in self.figure.scene.arrows:
            look = arrow.at(self.frame.step)
            stroke, ends = arrow_stroke(arrow, look, self.palette), [arrow.tail, arrow.head]
            link, style = "-.->" if stroke.dashed else "-->", _stroke(stroke)
            if self.is_reversed:
                ends.reverse()
            elif points_back(look):
                link, style = f"<{link}", f"marker-end:none,{style}"
            if look.rows:
                link += f"|{label(look.rows, self.palette)}|"
            lines.append(f" {link} ".join(self.names[end] for end in ends))
            self.links[style].append(self.link_count)
            self.link_count += 1
        if any("marker-end" in style for style in self.links):
            lines.insert(0, "%% Gradient flows from b to a in a <--> b: linkStyle hides one head.")
        return lines

    def _legend(self) -> list[str]:
        lines = []
        for number, key in enumerate(self.figure.legend, 1):
            name, look = f"key_{number}", key.sample.looks[0]
            if isinstance(key.sample, Box):
                lines.append(self._box(name, key.sample, look, ((Text(key.meaning),),)))
            else:
                lines.append(self._arrow_key(name, key.sample, key.meaning))
        # Boxes with no links between them stand side by side, across the direction.
        return self._section("legend", "TB", lines) if lines else []

    def _arrow_key(self, name: str, arrow: Arrow, meaning: str) -> str:
        look = arrow.looks[0]
        stroke = arrow_stroke(arrow, look, self.palette)
        shaft = "╌╌" if stroke.dashed else "━━" if look.state == "backward" else "──"
        points_left = points_back(look) != (self.figure.options.direction == "RL")
        sample = f"◄{shaft}" if points_left else f"{shaft}►"
        text = f"<font color='{stroke.colour}'>{sample}</font> {escaped(meaning)}"
        return f'{name}["{text}"]:::{self._bare()}'

    def _caption(self) -> list[str]:
        rows = _sentences(self.figure.options.own_caption.strip().splitlines(), "plain")
        if told := self.frame.caption:
            rows += _sentences([told.position], "aside") + _sentences([told.title], "name")
            rows += [row for equation in told.equations for row in _broken(equation)]
            rows += _sentences(told.notes, "plain") + _sentences(told.facts, "aside")
        return [f"caption[{label(tuple(rows), self.palette)}]:::{self._bare()}"] if rows else []

    def _section(self, name: str, direction: str, lines: list[str]) -> list[str]:
        inside = _indented([f"direction {direction}", *lines])
        return [f'subgraph {name} [" "]', *inside, "end", f"class {name} {self._bare()}"]

    def _bare(self) -> str:
        self.classes["bare"] = "fill:none,stroke:none"
        return "bare"


def _front_matter(palette: Palette) -> list[str]:
    variables = {
        "fontSize": f"{FONT_SIZE}px",
        "background": palette.paper,
        "primaryColor": palette.paper,
        "primaryTextColor": palette.ink,
        "lineColor": palette.line,
        "edgeLabelBackground": palette.paper,
    }
    spacing = f"nodeSpacing: 24, rankSpacing: 32, padding: 10, wrappingWidth: {NEVER_WRAP}"
    css = f"& {{ background: {palette.paper} }} {MATRIX_CSS}"
    config = [
        "theme: base",
        "look: classic",
        "fontFamily: Arial, sans-serif",
        f"flowchart: {{ {spacing} }}",
        f"themeCSS: {json.dumps(css)}",
        "themeVariables:",
        *_indented(f'{name}: "{value}"' for name, value in variables.items()),
    ]
    return ["---", "config:", *_indented(config), "---"]


def _sentences(sentences: Iterable[str], style: Style) -> list[Row]:
    return [(Text(x, style),) for each in sentences for x in wrapped(each, style, CAPTION_WIDTH)]


def _broken(equation: Equation) -> list[Row]:
    rows = [equation.target]
    for position, side in enumerate(equation.sides):
        side = (Text(f" {'=' if position else equation.sign} "), *side)
        if position and extent(((*rows[-1], *side),))[0] > CAPTION_WIDTH:
            rows.append(())
        rows[-1] += side
    return rows


def _stroke(stroke: Stroke) -> str:
    dashes = ",stroke-dasharray:5 4" * stroke.dashed
    return f"stroke:{stroke.colour},stroke-width:{stroke.width}px{dashes}"


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]
