"""Each program in cases/ must give on this engine what it gave on PyTorch."""

import builtins
import json
from pathlib import Path

import numpy as np
import pytest

import tutor

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text("utf-8"))
TOLERANCE = {"float32": 1e-4, "complex64": 1e-4, "float64": 1e-9, "complex128": 1e-9}


def import_tutor_for_torch(name, *args, **kwargs):
    package, dot, rest = name.partition(".")
    return __import__(f"tutor{dot}{rest}" if package == "torch" else name, *args, **kwargs)


def run(name):
    path = CASES / f"{name}.py"
    redirected = {**vars(builtins), "__import__": import_tutor_for_torch}
    scope = {"__name__": "case", "__builtins__": redirected}
    exec(compile(path.read_text("utf-8"), str(path), "exec"), scope)
    return scope["run"]()


def assert_same(got, want):
    if isinstance(got, tutor.Tensor):
        assert (got.dtype.name, list(got.shape)) == (want["dtype"], want["shape"])
        numbers = [complex({"True": 1, "False": 0}.get(text, text)) for text in want["values"]]
        tolerance = TOLERANCE.get(want["dtype"], 0)
        np.testing.assert_allclose(np.ravel(got.tolist()), numbers, tolerance, tolerance / 100)
    elif isinstance(got, dict):
        assert got.keys() == want.keys()
        assert_same([got[key] for key in want], list(want.values()))
    elif isinstance(got, list | tuple):
        assert isinstance(want, list)
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    else:
        assert type(got) is type(want)
        assert got == (pytest.approx(want, 1e-4, 1e-6, nan_ok=True) if type(got) is float else want)


def test_every_program_has_an_expected_result():
    assert {path.stem for path in CASES.glob("*.py")} == set(EXPECTED)


@pytest.mark.filterwarnings("ignore")  # many of these are mistakes that deserve a warning
@pytest.mark.parametrize("name", EXPECTED)
def test_case(name):
    want = EXPECTED[name]
    if "raises" in want:
        with pytest.raises(Exception) as caught:
            run(name)
        assert want["raises"] in [kind.__name__ for kind in caught.type.__mro__]
        assert want["phrase"] in str(caught.value)
    else:
        assert_same(run(name), want["returns"])
