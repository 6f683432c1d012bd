import subprocess
import sys

import numpy as np
import pytest

import tutor
from tutor.course.lessons import originals
from tutor.errors import LESSONS

DISCRETE = [tutor.bool, tutor.uint8, tutor.int8, tutor.int16, tutor.int32, tutor.int64]
WANTED = {"requires_grad": True}
ROUTES = {
    "tensor": lambda dtype: tutor.tensor([1.0], dtype=dtype, **WANTED),
    "array": lambda dtype: tutor.tensor(np.ones(2, dtype.stored), **WANTED),
    "zeros": lambda dtype: tutor.zeros(2, dtype=dtype, **WANTED),
    "ones": lambda dtype: tutor.ones(2, dtype=dtype, **WANTED),
    "full": lambda dtype: tutor.full((2,), 1, dtype=dtype, **WANTED),
    "arange": lambda dtype: tutor.arange(2, dtype=dtype, **WANTED),
    "linspace": lambda dtype: tutor.linspace(0, 1, 2, dtype=dtype, **WANTED),
    "randn": lambda dtype: tutor.randn(2, dtype=dtype, **WANTED),
    "zeros_like": lambda dtype: tutor.zeros_like(tutor.ones(2, dtype=dtype), **WANTED),
    "ones_like": lambda dtype: tutor.ones_like(tutor.ones(2), dtype=dtype, **WANTED),
    "method": lambda dtype: tutor.ones(2, dtype=dtype).requires_grad_(),
    "attribute": lambda dtype: setattr(tutor.ones(2, dtype=dtype), "requires_grad", True),
    "after a cast": lambda dtype: tutor.ones(2, **WANTED).to(dtype).requires_grad_(),
    "data": lambda dtype: setattr(tutor.ones(2, **WANTED), "data", tutor.ones(2, dtype=dtype)),
}


@pytest.mark.parametrize("dtype", DISCRETE, ids=str)
@pytest.mark.parametrize("route", ROUTES)
def test_a_discrete_tensor_refuses_grad_and_says_why_how_and_where(route, dtype):
    with pytest.raises(RuntimeError, match="floating point") as caught:
        ROUTES[route](dtype)
    _, why, fix, lesson = str(caught.value).splitlines()
    assert dtype.name in why
    assert ".float()" in fix
    assert lesson == "Lesson: 03_why_integers_cannot_require_grad.ipynb"


@pytest.mark.parametrize("dtype", DISCRETE, ids=str)
def test_a_cast_to_a_discrete_dtype_ends_the_graph(dtype):
    cast = tutor.ones(2, **WANTED).to(dtype)
    assert (cast.requires_grad, cast.grad_fn) == (False, None)


def test_every_lesson_that_an_error_names_exists():
    assert set(LESSONS.values()) <= {lesson.name for lesson in originals()}


@pytest.mark.parametrize(
    "program",
    [
        "x[[0, 1]]",
        "x[x > 0]",
        "y = x * 2; y[0] = 1",
        "y = x * 2; v = y[:1]; y += 1",
        "x.to('cuda')",
    ],
)
def test_what_the_engine_lacks_is_refused_not_guessed(program):
    with pytest.raises(NotImplementedError, match="outside this mini engine"):
        exec(program, {"x": tutor.ones(2, **WANTED)})


def test_a_seed_repeats_the_random_numbers():
    draws = []
    for seed in (1, 1, 2):
        tutor.manual_seed(seed)
        draws.append(tutor.randn(3).tolist())
    assert draws[0] == draws[1] != draws[2]


def test_importing_the_engine_loads_no_drawing_or_notebook_library():
    heavy = {"IPython", "ipywidgets", "matplotlib", "graphviz", "pygraphviz", "torch"}
    program = f"import sys, tutor; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_a_second_process_loads_its_kernels_from_the_cache():
    program = (
        "import tutor; from tutor.kernels.elementwise import binary, unary\n"
        "x = tutor.tensor(1.0, requires_grad=True); x.sin().backward()\n"
        "print([(len(k.stats.cache_hits), len(k.stats.cache_misses)) for k in (unary, binary)])"
    )
    outputs = [
        subprocess.check_output([sys.executable, "-c", program], text=True) for _ in range(2)
    ]
    assert outputs[1].strip() == "[(1, 0), (1, 0)]"
