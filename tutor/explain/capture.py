"""`record` and `recording`: the ways to get a Trace."""

import sys
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import tutor
from tutor.autograd.function_node import FunctionNode
from tutor.core.backward import count_uses
from tutor.core.callsite import warn
from tutor.core.modes import inference_mode
from tutor.core.state import switched
from tutor.core.tensor import Tensor
from tutor.errors import InputError
from tutor.explain import engines
from tutor.explain.formula import Formula
from tutor.explain.inputs import as_leaf, bind, buffers_kept, float_dtype, in_tutor
from tutor.explain.names import GIVEN, LAST_RESORT, Rank
from tutor.explain.recorder import Recorder
from tutor.explain.trace import Place, Trace

if TYPE_CHECKING:
    from tutor.explain.pytorch.watch import Watch

Recordable = str | Tensor | Callable[..., Any] | Any  # the last is a tensor of PyTorch's

RUNS_AGAIN = (
    "Recording a finished tensor runs its hooks and custom backward functions once more. To run "
    "them only once, put the code and its backward() call inside `with recording():`."
)


def record(source: Recordable, /, *args: Any, **inputs: Any) -> Trace:
    """Record a computation and its backward pass.

        record("x*w + x**2", x=2.5, w=-3)    a typed formula
        record(f, x, w)                      a function and its inputs
        record(loss)                         a finished tensor

    Tensors, functions and modules may be tutor's or real PyTorch's.

    Plain numbers and lists become float tensors that require grad; a tensor keeps its dtype and
    its flag. Every `.grad` and the graph are left as they were found. If the result cannot be
    differentiated, the trace holds the forward pass, and `trace.error` says why.
    """
    recorder = Recorder(leave_no_mark=True)
    try:
        with _watching(recorder, needs_pytorch=not isinstance(source, str)) as watch:
            _run(recorder, watch, source, args, inputs)
    except InputError:
        recorder.finish()
        raise
    except BaseException as error:
        if isinstance(error, Exception):
            recorder.fail(error)
        is_from_backward = recorder.has_failed_pass(error)
        trace = recorder.finish()
        if is_from_backward or any(each.severity == "error" for each in trace.findings[:1]):
            return trace
        raise
    return recorder.finish()


@contextmanager
def recording() -> Iterator[Trace]:
    """Watch a block and its own `backward()` calls. The trace fills in when the block ends."""
    recorder = Recorder(leave_no_mark=False)
    try:
        with _watching(recorder, needs_pytorch=True):
            yield recorder.builder.trace
    except (Exception, SystemExit) as error:
        recorder.fail(error)
        raise
    finally:
        recorder.finish()


@contextmanager
def _watching(recorder: Recorder, needs_pytorch: bool) -> Iterator["Watch | None"]:
    """Both engines are watched, so nobody has to say which the code will use."""
    with switched(observer=recorder):
        if needs_pytorch and engines.is_pytorch_loaded():
            from tutor.explain.pytorch.patches import watching

            with watching(recorder) as watch:
                yield watch
        else:
            yield None


def _run(
    recorder: Recorder,
    watch: "Watch | None",
    source: Recordable,
    args: tuple[Any, ...],
    inputs: dict[str, Any],
) -> None:
    def name(tensor: Any, text: str, rank: Rank) -> None:
        if watch and not isinstance(tensor, Tensor):
            with watch.aside():
                name(watch.mirror.twin_of(tensor), text, rank)
        else:
            recorder.builder.offer_name(recorder.values.of(tensor), text, rank)

    # Out of inference mode, gradients are on too.
    with (
        inference_mode(False),
        sys.modules["torch"].inference_mode(False) if watch else nullcontext(),
    ):
        result: Any
        if isinstance(source, str):
            result = _run_formula(recorder, source, args, inputs)
        elif engines.is_tensor(source):
            if args or inputs:
                raise InputError("A finished tensor takes no inputs: write record(loss).")
            result = source
        elif callable(source):
            result = _run_function(name, source, args, inputs)
        else:
            raise InputError(
                f"record takes a formula, a function or a tensor, not {_kind(source)}."
            )

        calls = recorder.builder.calls
        # What a function builds from its own autograd.grad may be differentiated in turn.
        if calls and not (calls == {"grad"} and getattr(result, "requires_grad", False)):
            return
        if not engines.is_tensor(result):
            if isinstance(result, dict | None) and recorder.builder.ops:
                return  # a whole program, which had no backward pass
            raise InputError(
                f"The function returned {_kind(result)}, not a tensor. Return the result itself, "
                "and compute it with tensor ops (torch.sin, not math.sin or .item())."
            )
        if isinstance(result, Tensor):
            calls_back = result is source and _calls_back(result)
            if result is source and not result.is_leaf:
                result = recorder.forward.adopt_history(result)
            name(result, "f", LAST_RESORT)
            result.backward(retain_graph=True)
        else:
            from tutor.explain.pytorch.replay import replay

            assert watch is not None
            name(result, "f", LAST_RESORT)
            calls_back = replay(watch, result) and result is source
        if calls_back:
            recorder.builder.admit(RUNS_AGAIN)
            warn(RUNS_AGAIN)


def _calls_back(tensor: Tensor) -> bool:
    nodes = count_uses(filter(None, [tensor._grad_fn]))
    hooks = (node.hooks for node in nodes if node.hooks)
    return any(isinstance(node, FunctionNode) for node in nodes) or any(
        each.before or each.after or any(x for _, x in each.on_tensors) for each in hooks
    )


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
        recorder.builder.offer_name(recorder.values.of(value), target, GIVEN)

    recorder.forward.formula_place = place
    # Python reads µ (micro) in a name as μ (mu), and so on. Match that for names from elsewhere.
    inputs = {unicodedata.normalize("NFKC", key): in_tutor(x) for key, x in inputs.items()}
    dtype = float_dtype(inputs, tutor.float64)
    with switched(observer=None):
        leaves = {key: as_leaf(tutor, key, value, dtype, dtype) for key, value in inputs.items()}
    for key, leaf in leaves.items():
        if not isinstance(leaf, Tensor):
            raise InputError(f"{key} must be a number, a list or a tensor, not {_kind(leaf)}.")
        name(key, leaf)
    result = formula.evaluate(leaves, dtype, name)
    if not isinstance(result, Tensor):
        raise formula.text.error("The result is a constant. Use a variable, as in x^2.")
    return result


def _run_function(
    name: Callable[[Any, str, Rank], None],
    function: Callable[..., Any],
    args: tuple[Any, ...],
    inputs: dict[str, Any],
) -> Any:
    named = bind(function, args, inputs)
    engine = engines.engine_for(function, named.values())
    # A Python number is a float64 that adapts to the tensors around it. A list does not adapt,
    # so it gets the dtype that torch.tensor would have given it.
    dtypes = float_dtype(named, engine.float64), float_dtype(named, engine.float32)
    with switched(observer=None):
        leaves = {key: as_leaf(engine, key, value, *dtypes) for key, value in named.items()}
    for key, leaf in leaves.items():
        if engines.is_tensor(leaf):
            name(leaf, key, GIVEN)
    with buffers_kept(function):
        result = function(*list(leaves.values())[: len(args)], **{k: leaves[k] for k in inputs})
    title = getattr(function, "__name__", "")
    if engines.is_tensor(result) and title.isidentifier() and not hasattr(Tensor, title):
        name(result, title, LAST_RESORT)
    return result


def _kind(value: object) -> str:
    kind = type(value)
    return kind.__name__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__name__}"
