"""Forward mode, an op at a time."""

from typing import Any

from tutor.errors import InputError
from tutor.explain import Trace
from tutor.explain.capture import Recordable
from tutor.explain.formula import Formula, parse_numbers
from tutor.explain.sweep import Along, TangentError, record_sweep
from widgets.form import FORMULA, MOST_EDITABLE, Form, _typed
from widgets.graph import BackwardStepper

TANGENT = "tangent of "  # how the name of a tangent's field begins


class _SweepForm(Form):
    """After the fields of the inputs, one for each tangent."""

    def __init__(
        self, source: Recordable, args: tuple[Any, ...], inputs: dict[str, Any], trace: Trace
    ) -> None:
        super().__init__(source, args, inputs)
        self._tangents = {
            trace.values[seed.value].name: seed.numbers.entries for seed in trace.passes[0].seeds
        }
        for name, tangent in self._tangents.items():
            if tangent.size <= MOST_EDITABLE:
                self._original[TANGENT + name] = self._texts[TANGENT + name] = _typed(tangent)
                self.fields.append(self._field(TANGENT + name))

    def edit(self, texts: dict[str, str]) -> Trace | None:
        self._texts.update(texts)
        source, names = self._source, list(self._given)
        self.fields = [self._field(field.name) for field in self.fields]
        try:
            if isinstance(source, str):
                formula = Formula(source := self._texts[FORMULA])
                names = [n for n in formula.names if n in self._given or n in formula.variables]
        except InputError as error:
            self.fields[0].blame(error)
            return None
        new = [name for name in names if name not in self._given]
        for name in new:
            self._texts.setdefault(TANGENT + name, "0")
        keys = (FORMULA, *names, *(TANGENT + name for name in names))
        fields = {key: self._field(key) for key in keys if key in self._texts or key in new}
        self.fields = list(fields.values())

        inputs = {name: self._given.get(name) for name in names}
        along = {name: tangent for name, tangent in self._tangents.items() if name in names}
        for key, field in fields.items():
            try:
                if key in inputs:
                    inputs[key] = self._parsed(field)
                elif key != FORMULA and field.text != self._original.get(key):
                    along[key.removeprefix(TANGENT)] = parse_numbers(field.text)
            except (InputError, RuntimeError) as error:
                field.blame(error)
        if any(field.problem for field in self.fields):
            return None
        args = tuple(inputs.pop(name) for name in names[: self._positional])
        try:
            return record_sweep(source, args, inputs, along)
        except Exception as error:  # the user's function may raise anything
            at_fault = isinstance(error, TangentError) and fields.get(TANGENT + error.name)
            (at_fault or self).blame(error)
            return None


class ForwardStepper(BackwardStepper):
    """Forward mode: one sweep, in which each value gets its tangent as it is computed.

    Takes a formula or a function with its inputs, as `record` does, or the `trace` of another
    ForwardStepper. `along` names the input whose tangent is 1, by default the first, or is a dict
    of tangents by name. `step` is 0 at the inputs and 1 at the first op.
    """

    def __init__(
        self,
        source: Trace | Recordable,
        /,
        *args: Any,
        along: Along = None,
        step: int | None = None,
        **inputs: Any,
    ) -> None:
        if not isinstance(source, Trace):
            trace = record_sweep(source, args, inputs, along)
            super().__init__(trace, step=step)
            self._form = _SweepForm(source, args, inputs, trace)
            self._fields = [field.plain() for field in self._form.fields]
        elif not source.is_forward_mode:
            raise InputError(
                "This trace has no tangents. Give ForwardStepper the formula or the function, or "
                "show the trace with BackwardStepper."
            )
        elif args or inputs or along is not None:
            raise InputError("A trace is already recorded, and takes no inputs or tangents.")
        else:
            super().__init__(source, step=step)
