"""Running the user's own program, unchanged, under a recording."""

import ast
import importlib
import linecache
import os
import sys
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from tutor.core.state import state, switched
from tutor.errors import InputError
from tutor.explain import engines
from tutor.explain.capture import recording
from tutor.explain.engines import Engine
from tutor.explain.frames import is_library
from tutor.explain.trace import Trace
from tutor.files import PathLike, expanded

STAND_INS = {"torch": "tutor", "functorch": "tutor.func"}


def record_script(path: PathLike, engine: str | None = None, *, argv: Sequence[str] = ()) -> Trace:
    """Run a Python file as `python file.py` would, and record it. An exception lands in `error`.

    With the engine "tutor", its imports of `torch` and `functorch` give `tutor`. The default is
    real PyTorch if that is installed.
    """
    chosen, file = engines.checked(engine), expanded(path).absolute()
    try:
        with tokenize.open(file) as stream:
            text = stream.read()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (SyntaxError, UnicodeDecodeError):
        raise InputError(f"{path} is not text in UTF-8. Save it in that encoding.") from None
    code = compiled(parsed(text, str(file), str(path)), str(file), chosen)
    linecache.checkcache(str(file))
    main = ModuleType("__main__")
    main.__file__ = str(file)
    with _as_main(main, [str(path), *argv], file.resolve().parent, chosen), settings_kept(chosen):
        return run(code, vars(main), chosen)


def parsed(text: str, file: str, title: str) -> ast.Module:
    try:
        tree = ast.parse(text, file)
        compile(tree, file, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        line = f", line {error.lineno}" if getattr(error, "lineno", None) else ""  # type: ignore[union-attr]
        problem = getattr(error, "msg", error)
        raise InputError(f"{title}{line} is not valid Python: {problem}.") from None
    return tree


def compiled(tree: ast.Module, file: str, engine: Engine) -> CodeType:
    if engine == "tutor":
        tree = ast.fix_missing_locations(_Redirect().visit(tree))
    return compile(tree, file, "exec", dont_inherit=True)


def run(code: CodeType, namespace: dict[str, Any], engine: Engine) -> Trace:
    importlib.import_module(engine)  # PyTorch is watched only if it is loaded
    with suppress(Exception, SystemExit), recording() as trace:
        try:
            exec(code, namespace)
        except SystemExit as ending:
            if ending.code not in (None, 0):
                raise
    return trace


class _Redirect(ast.NodeTransformer):
    """Rewrites the import statements of one piece of code. Nobody else's `torch` changes."""

    def visit_Import(self, node: ast.Import) -> ast.Import:
        names = []
        for alias in node.names:
            package = alias.name.partition(".")[0]
            if package not in STAND_INS:
                names.append(alias)
                continue
            names.append(ast.alias(_stand_in(alias.name), alias.asname or package))
            if alias.asname is None:  # `import torch.nn` binds torch
                names.append(ast.alias(STAND_INS[package], package))
        node.names = names
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.ImportFrom:
        if node.module and not node.level:
            node.module = _stand_in(node.module)
        return node


def _stand_in(module: str) -> str:
    package, dot, rest = module.partition(".")
    return STAND_INS.get(package, package) + dot + rest


class _RedirectingLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Never from or to the bytecode cache, which an ordinary run shares."""
        return compiled(ast.parse(self.get_data(self.path), self.path), self.path, "tutor")


class _OwnModules(MetaPathFinder):
    """The modules in the script's folder are part of the program, and get the same engine."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def holds(self, name: str, file: str | None) -> bool:
        """Not a library that merely happens to be installed somewhere below the folder."""
        if file is None or is_library(file) or not file.endswith(".py"):
            return False
        top = self._folder / name.partition(".")[0]
        return Path(file) == top.with_suffix(".py") or Path(file).is_relative_to(top)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if (
            spec
            and spec.origin
            and type(spec.loader) is SourceFileLoader
            and self.holds(name, spec.origin)
        ):
            spec.loader = _RedirectingLoader(name, spec.origin)
            return spec
        return None


@contextmanager
def _as_main(main: ModuleType, argv: list[str], folder: Path, engine: Engine) -> Iterator[None]:
    outside = sys.argv, sys.path[:], sys.modules["__main__"], sys.stdout, sys.stderr
    finder, working_folder = _OwnModules(folder), Path.cwd()

    def own_modules() -> list[str]:
        files = {
            name: vars(x).get("__file__")
            for name, x in sys.modules.items()
            if isinstance(x, ModuleType)
        }
        return [name for name, file in files.items() if finder.holds(name, file)]

    # As in a new process, it imports its own modules afresh: they may hold the other engine.
    loaded = {name: sys.modules.pop(name) for name in own_modules()}
    sys.argv, sys.modules["__main__"] = argv, main
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    if engine == "tutor":
        sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.argv, sys.path[:], sys.modules["__main__"], sys.stdout, sys.stderr = outside
        os.chdir(working_folder)
        if finder in sys.meta_path:
            sys.meta_path.remove(finder)
        for name in own_modules():
            del sys.modules[name]
        sys.modules.update(loaded)


@contextmanager
def settings_kept(engine: Engine) -> Iterator[None]:
    """A script starts with gradients on, and what it switches does not outlast it."""
    torch = importlib.import_module(engine)
    with ExitStack() as stack:
        stack.enter_context(switched(grad_enabled=True, scope=state.scope))
        stack.enter_context(torch.enable_grad())
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        if engine == "torch":
            stack.callback(_set_device, torch, torch.get_default_device())
        stack.callback(torch.autograd.set_detect_anomaly, torch.is_anomaly_enabled())
        yield


def _set_device(torch: ModuleType, device: object) -> None:
    if torch.get_default_device() != device:
        torch.set_default_device(None if str(device) == "cpu" else device)
