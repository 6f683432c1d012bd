"""What every later release must keep.

public_surface.txt has the names. public_calls.txt has the arguments, members and flags, except for
the engine's, which are PyTorch's.
"""

import importlib
import inspect
import io
import re
from contextlib import redirect_stdout, suppress
from pathlib import Path

import pytest

import tutor
from tutor.cli import main

ROOT = Path(__file__).parents[1]
PINNED = Path(__file__).with_name("public_surface.txt").read_text("utf-8").split()
PINNED_CALLS = Path(__file__).with_name("public_calls.txt").read_text("utf-8").splitlines()
NOT_PYTORCHS = ("tutor.explain", "tutor.draw", "tutor.course", "tutor.cli", "widgets")
OUR_OWN = ["tutor.explain", "tutor.draw", "tutor.course.homework", "tutor.cli", "widgets"]


def engine_modules():
    """Each one that has an `__all__`."""
    for path in sorted((ROOT / "tutor").rglob("*.py")):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        if not name.startswith(NOT_PYTORCHS) and "\n__all__" in path.read_text("utf-8"):
            yield name


def public_names():
    for name in [*engine_modules(), *OUR_OWN]:
        yield from (f"{name}.{each}" for each in importlib.import_module(name).__all__)
    members = set(dir(tutor.ones(1))) - {"conjugate"}  # which is there for the rules alone
    yield from (f"tutor.Tensor.{each}" for each in members if not each.startswith("_"))


def test_no_public_name_has_gone_and_none_has_come_unlisted():
    found = set(public_names())
    assert set(PINNED) - found == set(), "a public name must stay"
    assert found - set(PINNED) == set(), "if it is to be public for good, add it to the list"


def test_the_lessons_import_only_what_will_stay():
    """Learners keep their copies of the lessons through an upgrade."""
    text = "".join(path.read_text("utf-8") for path in ROOT.glob("notebooks/*.ipynb"))
    imports = re.findall(r"from ((?:tutor|widgets)[\w.]*) import ([\w, ]+)", text)
    used = {f"{module}.{name}" for module, names in imports for name in names.split(", ")}
    assert used - set(PINNED) == {"tutor.core.backward.backward_steps"}  # lesson 12 prints it


@pytest.mark.parametrize("name", [*engine_modules(), *OUR_OWN])
def test_all_lists_each_name_once_and_only_those_that_exist(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == sorted({x for x in module.__all__ if hasattr(module, x)})


def test_the_engine_exports_only_what_pytorch_has(torch):
    def is_pytorchs(name):
        owner, _, last = name.replace("tutor", "torch", 1).rpartition(".")
        is_method = owner == "torch.Tensor"
        return hasattr(torch.Tensor if is_method else importlib.import_module(owner), last)

    engine = [name for name in public_names() if not name.startswith(NOT_PYTORCHS)]
    assert [name for name in engine if not is_pytorchs(name)] == []


def arguments_of(function):
    signature = inspect.signature(function)
    bare = [x.replace(annotation=x.empty) for x in signature.parameters.values()]
    text = str(inspect.Signature([x for x in bare if x.name != "self"]))
    return re.sub(r"<function (\w+) at \w+>", r"\1", text)


def members_of(kind):
    ours = [each for each in kind.__mro__ if each.__module__.startswith(("tutor", "widgets"))]
    for name in {name for each in ours for name in (*vars(each), *inspect.get_annotations(each))}:
        if not name.startswith("_"):
            member = getattr(kind, name, None)
            yield name + arguments_of(member) if inspect.isroutine(member) else name


def calls():
    for module in map(importlib.import_module, OUR_OWN):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(value):
                yield path + arguments_of(value)
            elif not issubclass(value, Exception):
                yield path + arguments_of(value.__init__)
                yield from (f"{path}.{member}" for member in members_of(value))


def help_of(*command):
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main([*command, "--help"])
    return printed.getvalue()


def flags():
    for command in re.findall(r"^ {4}([a-z-]+)", help_of(), re.MULTILINE):
        yield f"autograd-tutor {command}"
        listed = re.findall(r"^  (-.*?)(?:  |$)", help_of(command), re.MULTILINE)
        names = set(re.findall(r"(?:^| )(--?[a-z][\w-]*)", " ".join(listed))) - {"-h", "--help"}
        yield from (f"autograd-tutor {command} {name}" for name in names)


def test_no_argument_member_or_flag_has_changed_unlisted():
    found = {*calls(), *flags()}
    assert set(PINNED_CALLS) - found == set(), "edit a line only if every old call still works"
    assert found - set(PINNED_CALLS) == set(), "if it is to be public for good, add it to the list"
