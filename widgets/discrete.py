"""The widget that shows why integers have no gradient."""

from collections.abc import Callable
from typing import Any

import traitlets
from matplotlib.axes import Axes

from tutor.draw.palette import Palette
from tutor.draw.plot import Caption
from tutor.draw.slope_captions import slope_captions
from tutor.draw.slope_figure import SlopeFigure
from tutor.errors import InputError
from tutor.explain.slopes import Probe, Study
from widgets.controls import Checkbox, Control, Slider, multiples, stepped
from widgets.form import FORMULA, Field
from widgets.plot import PlotWidget, within

WIDTHS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2)
RATES = multiples(0.01, 0.01, 1)
X_STEP = 0.05


class DiscreteVsContinuous(PlotWidget[SlopeFigure]):
    """A function with a real input, with its output rounded, and with an integer input.

    `function` is a formula in one variable, or a function from a 0-d tensor to one number. `x`,
    the secant width `h`, the descent `rate`, and the switches `wiggle` (add sin πx) and `descent`
    are synced traits.
    """

    _alt = "Three plots of the function above plots of its slope."
    _drag_hint = "Drag, or press ← and →, to move the point."

    x = traitlets.Float().tag(sync=True)
    h = traitlets.Float(1.0).tag(sync=True)
    rate = traitlets.Float(0.3).tag(sync=True)
    wiggle = traitlets.Bool().tag(sync=True)
    descent = traitlets.Bool().tag(sync=True)

    def __init__(
        self,
        function: str | Callable[[Any], Any] = "x^2 / 2",
        *,
        x: float | None = None,
        h: float = 1.0,
        rate: float = 0.3,
        span: tuple[float, float] = (-3, 3),
        wiggle: bool = True,
        descent: bool = True,
    ) -> None:
        study = Study(function, span)
        super().__init__()
        self._study = study
        self._xs = multiples(X_STEP, study.low, study.high)
        # By default, off a whole number, so that columns 1 and 3 look at different points.
        self.x = round(study.low + 0.8 * (study.high - study.low), 1) if x is None else x
        self.h, self.rate, self.wiggle, self.descent = h, rate, wiggle, descent
        self._fields = [Field(FORMULA, function).plain()] if isinstance(function, str) else []
        self._show(redraw_on=["x", "h", "rate"], rebuild_on=["wiggle", "descent"])

    @traitlets.validate("x")
    def _check_x(self, proposal: Any) -> float:
        study = self._study
        return within("x", proposal.value, study.low, study.high, "Pass a span that holds it.")

    @traitlets.validate("h", "rate")
    def _check_range(self, proposal: Any) -> float:
        values = {"h": WIDTHS, "rate": RATES}[proposal.trait.name]
        return within(proposal.trait.name, proposal.value, values[0], values[-1])

    @property
    def _probe(self) -> Probe:
        return Probe(self.x, self.h, self.rate)

    def _controls(self) -> list[Control]:
        controls: list[Control] = [
            Slider(self._study.variable, "x", self._xs),
            Slider("h", "h", WIDTHS),
            Checkbox("add sin(πx)", "wiggle"),
            Checkbox("descent", "descent"),
        ]
        if self.descent:
            controls.append(Slider("rate", "rate", RATES, below=True))  # beside its row
        return controls

    def _build(self, palette: Palette) -> SlopeFigure:
        return SlopeFigure(self._study, palette, wiggle=self.wiggle, descent=self.descent)

    def _update(self, plot: SlopeFigure) -> None:
        plot.draw_probe(self._probe)

    def _captions(self) -> list[Caption]:
        return slope_captions(self._study, self._probe, wiggle=self.wiggle, descent=self.descent)

    def _drag(self, axes: Axes, x: float, y: float) -> None:
        if self._plot.has_x_across(axes):
            self.x = stepped(self._xs, x)

    def _nudge(self, right: int, up: int) -> None:
        self.x = stepped(self._xs, self.x, right)

    def _edit(self, texts: dict[str, str]) -> None:
        field = Field(FORMULA, texts[FORMULA])
        try:
            self._study = Study(field.text, (self._study.low, self._study.high))
        except InputError as error:
            field.blame(error)
        else:
            self._rebuild()
        self._fields = [field.plain()]
