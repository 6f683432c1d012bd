"""`record` and `recording`: the ways to get a Trace."""

import inspect
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from tutor.core.factories import tensor
from tutor.core.state import state, switched
from tutor.core.tensor import Tensor
from tutor.errors import InputError
from tutor.explain.builder import GIVEN, LAST_RESORT
from tutor.explain.formula import Formula
from tutor.explain.recorder import Recorder
from tutor.explain.trace import Place, Trace
from tutor.nn import Module
from tutor.ops.dtypes import DType, float32, float64

Recordable = str | Tensor | Callable[..., Any]


def record(source: Recordable, /, *args: Any, **inputs: Any) -> Trace:
    """Record a computation and its backward pass.

        record("x*w + x**2", x=2.5, w=-3)    a typed formula
        record(f, x, w)                      a function and its inputs
        record(loss)                         a finished tensor

    Plain numbers and lists become float tensors that require grad; a tensor keeps its dtype and
    its flag. Every `.grad` and the graph are left as they were found. If the result cannot be
    differentiated, the trace holds the forward pass, and `trace.error` says why.
    """
    recorder = Recorder(leave_no_mark=True)
    try:
        with switched(grad_enabled=True, observer=recorder):
            if isinstance(source, str):
                result = _run_formula(recorder, source, args, inputs)
            elif isinstance(source, Tensor):
                if args or inputs:
                    raise InputError("A finished tensor takes no inputs: write record(loss).")
                result = source if source.is_leaf else recorder.adopt_history(source)
            elif callable(source):
                result = _run_function(recorder, source, args, inputs)
            else:
                raise InputError(
                    f"record takes a formula, a function or a tutor tensor, not {_kind(source)}."
                )
            calls = recorder.builder.calls
            # What a function builds from its own autograd.grad may be differentiated in turn.
            if not calls or (calls == {"grad"} and getattr(result, "requires_grad", False)):
                _run_backward(recorder, result)
    finally:
        trace = recorder.finish()
    return trace


@contextmanager
def recording() -> Iterator[Trace]:
    """Watch a block and its own `backward()` calls. The trace fills in when the block ends."""
    recorder = Recorder(leave_no_mark=False)
    try:
        with switched(grad_enabled=state.grad_enabled, observer=recorder):
            yield recorder.builder.trace
    except Exception as error:
        recorder.builder.fail(error)
        raise
    finally:
        recorder.finish()


def bind(
    function: Callable[..., Any], args: tuple[Any, ...], inputs: Mapping[str, Any]
) -> dict[str, Any]:
    """Each argument of a call under its parameter's name, the positional ones first."""
    try:
        signature = inspect.signature(
            function.forward if isinstance(function, Module) else function
        )
    except ValueError:  # a built-in that does not say
        return {**{f"x{i}": arg for i, arg in enumerate(args, 1)}, **inputs}
    try:
        signature.bind(*args, **inputs)
    except TypeError as error:
        raise InputError(f"The inputs do not fit the function {signature}: {error}.") from None
    named = {}
    for name, value in signature.bind_partial(*args).arguments.items():
        if signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL:
            named.update({f"{name}[{i}]": item for i, item in enumerate(value)})
        else:
            named["x" if name in ("self", "input") else name] = value
    return {**named, **inputs}


def _run_formula(
    recorder: Recorder, typed: str, args: tuple[Any, ...], inputs: Mapping[str, Any]
) -> Tensor:
    if args:
        raise InputError('Give the variables of a formula by name: record("x*w", x=2, w=3).')
    formula = Formula(typed)
    lines = typed.split("\n")

    def place() -> Place:
        start, end = formula.reached
        line = typed.count("\n", 0, start)
        margin = typed.rfind("\n", 0, start) + 1
        end = min(end - margin, len(lines[line]))
        return recorder.builder.place("formula", lines, line + 1, start - margin, end)

    def name(target: str, value: Tensor) -> None:
        recorder.builder.offer_name(recorder.value_of(value), target, GIVEN)

    recorder.formula_place = place
    # Python reads µ (micro) in a name as μ (mu), and so on. Match that for names from elsewhere.
    inputs = {unicodedata.normalize("NFKC", key): value for key, value in inputs.items()}
    dtype = _float_dtype(inputs, float64)
    leaves = {key: _leaf(key, value, dtype, dtype) for key, value in inputs.items()}
    for key, leaf in leaves.items():
        if not isinstance(leaf, Tensor):
            raise InputError(f"{key} must be a number, a list or a tensor, not {_kind(leaf)}.")
        name(key, leaf)
    result = formula.evaluate(leaves, dtype, name)
    if not isinstance(result, Tensor):
        raise formula.text.error("The result is a constant. Use a variable, as in x^2.")
    return result


def _run_function(
    recorder: Recorder, function: Callable[..., Any], args: tuple[Any, ...], inputs: dict[str, Any]
) -> Any:
    named = bind(function, args, inputs)
    # A Python number is a float64 that adapts to the tensors around it. A list does not adapt,
    # so it gets the dtype that torch.tensor would have given it.
    dtypes = _float_dtype(named, float64), _float_dtype(named, float32)
    leaves = {key: _leaf(key, value, *dtypes) for key, value in named.items()}
    for key, leaf in leaves.items():
        if isinstance(leaf, Tensor):
            recorder.builder.offer_name(recorder.value_of(leaf), key, GIVEN)
    result = function(*list(leaves.values())[: len(args)], **{key: leaves[key] for key in inputs})
    name = getattr(function, "__name__", "")
    if isinstance(result, Tensor) and name.isidentifier() and not hasattr(Tensor, name):
        recorder.builder.offer_name(recorder.value_of(result), name, LAST_RESORT)
    return result


def _run_backward(recorder: Recorder, result: object) -> None:
    if not isinstance(result, Tensor):
        raise InputError(
            f"The function returned {_kind(result)}, not a tutor tensor. Return the result itself, "
            "and compute it with tensor ops (torch.sin, not math.sin or .item())."
        )
    recorder.builder.offer_name(recorder.value_of(result), "f", LAST_RESORT)
    try:
        result.backward(retain_graph=True)
    except RuntimeError as error:
        recorder.builder.fail(error)


def _float_dtype(inputs: Mapping[str, Any], default: DType) -> DType:
    tensors = (value for value in inputs.values() if isinstance(value, Tensor))
    return next((each.dtype for each in tensors if each.is_floating_point()), default)


def _leaf(name: str, value: Any, number_dtype: DType, list_dtype: DType) -> Any:
    """A private leaf for an input that holds numbers. Anything else is passed on as it is."""
    if isinstance(value, Tensor):
        return private_copy(value)
    if not holds_numbers(value):
        return value
    try:
        dtype = list_dtype if np.ndim(value) else number_dtype
        return tensor(np.array(value, float), dtype=dtype, requires_grad=True)
    except (ValueError, OverflowError):
        raise InputError(f"{name} must have rows of equal length, and fit in a float.") from None


def private_copy(original: Tensor) -> Tensor:
    """The same numbers and flag, with no shared memory and no history."""
    return Tensor._wrap(original._array.copy()).requires_grad_(original.requires_grad)


def holds_numbers(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(holds_numbers, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "iuf"
    return isinstance(value, int | float) and not isinstance(value, bool)


def _kind(value: object) -> str:
    kind = type(value)
    return kind.__name__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__name__}"
