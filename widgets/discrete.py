"""The widget that shows why integers have no gradient."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import traitlets

from tutor import Tensor
from tutor.draw import assets, slope_figure
from tutor.draw.palette import DARK, LIGHT
from tutor.draw.slope_captions import columns
from tutor.errors import InputError
from tutor.explain.slopes import Probe, Study
from tutor.files import PathLike, format_from_suffix, write_whole
from widgets.base import STATIC, TutorWidget
from widgets.form import FORMULA, Field

H_RANGE = (0.001, 2.0)
RATE_RANGE = (0.01, 1.0)


class DiscreteVsContinuous(TutorWidget):
    """A function with a real input, with its output rounded, and with an integer input.

    `function` is a formula in one variable, or a function from a 0-d tensor to one number. `x`,
    the secant width `h`, the descent `rate`, and the switches `wiggle` (add sin πx) and `descent`
    are synced traits.
    """

    _esm = assets.script(STATIC / "discrete.js")

    x = traitlets.Float().tag(sync=True)
    h = traitlets.Float(1.0).tag(sync=True)
    rate = traitlets.Float(0.3).tag(sync=True)
    wiggle = traitlets.Bool().tag(sync=True)
    descent = traitlets.Bool().tag(sync=True)

    _dark = traitlets.Bool().tag(sync=True)
    _geometry = traitlets.Dict().tag(sync=True)
    _frame = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        function: str | Callable[[Tensor], Any] = "x^2 / 2",
        *,
        x: float | None = None,
        h: float = 1.0,
        rate: float = 0.3,
        span: tuple[float, float] = (-3, 3),
        wiggle: bool = True,
        descent: bool = True,
    ) -> None:
        study = Study(function, span)
        super().__init__(slope_figure.FORMATS)
        self._study = study
        self._ranges = {"x": (study.low, study.high), "h": H_RANGE, "rate": RATE_RANGE}
        # By default, off a whole number, so that columns 1 and 3 look at different points.
        self.x = round(study.low + 0.8 * (study.high - study.low), 1) if x is None else x
        self.h, self.rate, self.wiggle, self.descent = h, rate, wiggle, descent
        self._fields = [Field(FORMULA, function).plain()] if isinstance(function, str) else []
        self._geometry = {"ranges": self._ranges, **slope_figure.geometry(study)}
        self._rebuild()
        self.observe(self._redraw, ["x", "h", "rate"])
        self.observe(self._rebuild, ["wiggle", "descent", "_dark"])

    def save(self, path: PathLike) -> Path:
        """Write the figure and its captions as .svg, .pdf or .png."""
        _, content = self._file(format_from_suffix(path, slope_figure.FORMATS))
        return write_whole(path, content)

    @traitlets.validate("x", "h", "rate")
    def _check_range(self, proposal: Any) -> float:
        name, (low, high) = proposal.trait.name, self._ranges[proposal.trait.name]
        if not low <= proposal.value <= high:
            wider = " Pass a span that holds it." if name == "x" else ""
            raise InputError(
                f"{name} must be from {low:g} to {high:g}, not {proposal.value:g}.{wider}"
            )
        return float(proposal.value)

    @property
    def _probe(self) -> Probe:
        return Probe(self.x, self.h, self.rate)

    def _rebuild(self, _change: object = None) -> None:
        palette = DARK if self._dark else LIGHT
        self._figure = slope_figure.SlopeFigure(
            self._study, palette, wiggle=self.wiggle, descent=self.descent
        )
        self._redraw()

    def _redraw(self, _change: object = None) -> None:
        self._frame = {
            "png": self._figure.png(self._probe),
            "columns": [asdict(column) for column in columns(self._study, self._probe)],
            "variable": self._study.variable,
            "probe": asdict(self._probe),  # so that every change is answered by a new frame
        }

    def _edit(self, texts: dict[str, str]) -> None:
        field = Field(FORMULA, texts[FORMULA])
        try:
            self._study = Study(field.text, self._ranges["x"])
        except InputError as error:
            field.blame(error)
        else:
            self._rebuild()
        self._fields = [field.plain()]

    def _file(self, format: str) -> tuple[str, bytes]:
        content = slope_figure.encode(
            self._study, self._probe, format, wiggle=self.wiggle, descent=self.descent
        )
        return f"discrete_vs_continuous.{format}", content
