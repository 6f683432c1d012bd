"""A few typed lines of Python: run once under a recording, and again with one input changed."""

import ast
import importlib
import io
import linecache
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

from tutor.core.state import state, switched
from tutor.errors import InputError
from tutor.explain import engines, script
from tutor.explain.engines import Engine
from tutor.explain.inputs import as_leaf
from tutor.explain.recorder import Recorder
from tutor.explain.trace import Trace

MOST_SECONDS = 10  # nobody can interrupt a button as they can a cell
MOST_OUTPUT = 2000  # characters
HELPER = "__snippet__"  # the name by which the rewritten code reaches its `_Helper`
PURE_MODULES = {"torch", "tutor", "functorch", "numpy", "math", "cmath", "random", "typing"}
PURE_MODULES |= {"functools", "itertools", "operator", "collections", "dataclasses"}
OUTWARD_CALLS = {"open", "input", "exec", "eval", "save", "savez", "savetxt", "tofile", "export"}


class _OutOfTime(BaseException):
    """Not an Exception, so that the code's own `except Exception` lets it through."""


class _Reached(BaseException):
    """Ends a run at its first backward pass, with the tensor that this starts from."""


class Snippet:
    def __init__(self, text: str, engine: Engine, inputs: Mapping[str, Any]) -> None:
        self._text, self._engine = text, engine
        self._file = f"<playground-{abs(hash(text)):x}>"
        self._torch = importlib.import_module(engine)
        self._tree = script.parsed(text, self._file, "The code")
        names = [node for node in ast.walk(self._tree) if isinstance(node, ast.Name)]
        names.sort(key=lambda node: (node.lineno, node.col_offset))
        self._assigned = [node.id for node in names if isinstance(node.ctx, ast.Store)]
        # `x = x * 2` relies on an input x, and `x = torch.ones(1)` does not.
        names.sort(key=lambda node: (-node.lineno, isinstance(node.ctx, ast.Load)))
        first_uses = {node.id: node.ctx for node in names}
        self._inputs = {k: x for k, x in inputs.items() if isinstance(first_uses.get(k), ast.Load)}
        parameters = {node.arg for node in ast.walk(self._tree) if isinstance(node, ast.arg)}
        self.borrowed = [name for name in self._inputs if name not in parameters]
        # Every run draws the same random numbers.
        self._seed = int(self._torch.randint(2**31 - 1, ()))
        self.output = ""
        self.added_backward = False

    def record(self) -> Trace:
        """If the code never calls backward, that is called on its last scalar result."""
        code = script.compiled(self._rewritten(), self._file, self._engine)
        with self._running() as (namespace, printed):
            try:
                trace = script.run(code, namespace, self._engine)
            except _OutOfTime:
                raise InputError(
                    f"The code was stopped after {MOST_SECONDS} seconds. Does a loop never end?"
                ) from None
        self.added_backward = namespace[HELPER].added_backward
        output = printed.getvalue()
        self.output = output[:MOST_OUTPUT].rstrip() + "\n…" * (len(output) > MOST_OUTPUT)
        return trace

    def outward_act(self) -> str:
        """What it does that may reach beyond its variables, and should not be done many times."""
        for node in ast.walk(self._tree):
            match node:
                case ast.Import(aliases):
                    modules = [alias.name for alias in aliases]
                case ast.ImportFrom(module):
                    modules = [module or "."]
                case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if name in OUTWARD_CALLS:
                    if name != "eval" or isinstance(node.func, ast.Name):  # not model.eval()
                        return f"calls {name}"
                    continue
                case _:
                    continue
            if others := [x for x in modules if x.partition(".")[0] not in PURE_MODULES]:
                return f"imports {others[0]}"
        return ""

    def read(self, name: str, index: tuple[int, ...], x: float) -> tuple[float, float | None]:
        """The first pass's result and autograd's slope, had that entry of a leaf been x."""
        tree = _StopAtBackward().visit(self._rewritten())
        with self._running() as (namespace, _), switched(observer=None):
            try:
                for statement in tree.body:
                    self._replace(namespace, name, index, x)
                    line = ast.fix_missing_locations(ast.Module([statement], []))
                    exec(script.compiled(line, self._file, self._engine), namespace)
            except _OutOfTime:
                raise InputError(f"With {name} at {x:g}, the code does not end.") from None
            except SystemExit:
                pass
            except _Reached as reached:
                if (leaf := namespace[HELPER].leaf) is None:
                    raise InputError(
                        f"{name} cannot be changed from outside. Make it on a line of its own, "
                        "not inside a function, a loop or another block."
                    ) from None
                return self._reading(reached.args[0], leaf, index)
        raise RuntimeError("The code ended without a call of backward or autograd.grad.")

    def _reading(
        self, result: Any, leaf: Any, index: tuple[int, ...]
    ) -> tuple[float, float | None]:
        (result,) = result if isinstance(result, list | tuple) else (result,)
        grad = None
        if result.requires_grad:
            (grad,) = self._torch.autograd.grad(result, leaf, allow_unused=True)
        return float(result.detach()), None if grad is None else float(grad[index])

    def _replace(
        self, namespace: dict[str, Any], name: str, index: tuple[int, ...], x: float
    ) -> None:
        """If a name such as w or net.bias has come to hold a leaf, bind it to a changed copy."""
        with suppress(Exception):  # it may hold nothing yet, or no tensor
            old = eval(name, namespace)
            if old is not namespace[HELPER].leaf and old.requires_grad and old.is_leaf:
                new = old.detach().clone()
                new[index] = x
                is_parameter = isinstance(old, self._torch.nn.Parameter)
                new = self._torch.nn.Parameter(new) if is_parameter else new.requires_grad_()
                namespace[HELPER].leaf = new
                exec(f"{name} = {HELPER}.leaf", namespace)

    def _rewritten(self) -> ast.Module:
        tree: ast.Module = _WatchLoops().visit(ast.parse(self._text))
        if not tree.body:
            return tree
        last = tree.body[-1]
        if isinstance(last, ast.Expr):
            last.value = _helper_call("keep", last.value, [last.value])
        (ending,) = ast.parse(f"if {HELPER}.needs_backward(): {HELPER}.result.backward()").body
        for node in ast.walk(ending):
            ast.copy_location(node, last)
        tree.body.append(ending)
        return ast.fix_missing_locations(tree)

    @contextmanager
    def _running(self) -> Iterator[tuple[dict[str, Any], io.StringIO]]:
        torch, printed = self._torch, io.StringIO()
        namespace: dict[str, Any] = {"__name__": "__main__", "torch": torch}
        with switched(observer=None):
            for name, value in self._inputs.items():
                namespace[name] = as_leaf(torch, name, value, torch.float32, torch.float32)
        namespace[HELPER] = _Helper(namespace, self._assigned)
        torch.manual_seed(self._seed)
        linecache.cache[self._file] = len(self._text), None, self._text.splitlines(True), self._file
        try:
            with (
                script.settings_kept(self._engine),
                redirect_stdout(printed),
                redirect_stderr(printed),
                warnings.catch_warnings(record=True) as caught,
            ):
                warnings.simplefilter("default")
                yield namespace, printed
            printed.writelines(f"{each.category.__name__}: {each.message}\n" for each in caught)
        finally:
            linecache.cache.pop(self._file, None)


class _Helper:
    """What the rewritten code calls."""

    def __init__(self, namespace: dict[str, Any], assigned: list[str]) -> None:
        self._namespace, self._assigned = namespace, assigned
        self._deadline = time.monotonic() + MOST_SECONDS
        self.result: Any = None
        self.leaf: Any = None
        self.added_backward = False

    def tick(self) -> bool:
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        return True

    def keep(self, value: object) -> None:
        self.result = value

    def stop(self, result: object = None, *_: object, **named: object) -> None:
        raise _Reached(named.get("outputs", named.get("tensors", result)))

    def needs_backward(self) -> bool:
        if isinstance(state.observer, Recorder) and state.observer.builder.calls:
            return False
        latest_first = [self.result, *map(self._namespace.get, reversed(self._assigned))]
        tensors: Iterator[Any] = filter(engines.is_tensor, latest_first)
        self.result = next((x for x in tensors if x.numel() == 1 and not x.is_leaf), None)
        self.added_backward = self.result is not None
        return self.added_backward


def _helper_call(method: str, at: ast.AST, args: list[ast.expr]) -> ast.Call:
    function = ast.Attribute(ast.Name(HELPER, ast.Load()), method, ast.Load())
    return ast.copy_location(ast.Call(function, args, []), at)


class _WatchLoops(ast.NodeTransformer):
    def visit_For(self, node: ast.For | ast.While) -> ast.AST:
        self.generic_visit(node)
        tick = ast.Expr(_helper_call("tick", node, []))
        node.body.insert(0, ast.copy_location(tick, node))
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        return self.visit_For(node)

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.ifs.insert(0, _helper_call("tick", node.iter, []))
        return node


class _StopAtBackward(ast.NodeTransformer):
    def __init__(self) -> None:
        self._imported: set[str] = set()  # what the code calls autograd's grad and backward

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if str(node.module).endswith(".autograd"):
            wanted = (each for each in node.names if each.name in ("grad", "backward"))
            self._imported |= {each.asname or each.name for each in wanted}
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        called = ast.unparse(node.func)
        if called in self._imported or called.endswith(("autograd.grad", "autograd.backward")):
            stop = _helper_call("stop", node, node.args)
            stop.keywords = node.keywords
            return stop
        if isinstance(node.func, ast.Attribute) and node.func.attr == "backward":
            return _helper_call("stop", node, [node.func.value])
        return node
