"""Tables of small programs, each of which must do on tutor just what it does on PyTorch.

A program is one line, in which `⏎` starts a new line. It leaves its result in `r`. After ` | `
comes a phrase that the error or the first warning must have.
"""

import warnings

import numpy as np
import pytest

import tutor


def lines(text):
    return text.strip().splitlines()


def run(engine, setup, program):
    scope = {"torch": engine, "np": np}
    exec(setup + program.replace(" ⏎ ", "\n"), scope)
    return repr(scope.get("r"))


def assert_prints_the_same(torch, setup, program):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        ours, theirs = (run(engine, setup, program) for engine in (tutor, torch))
    assert theirs != "None"
    assert ours == theirs


def assert_raises_the_same(torch, setup, line):
    program, phrase = line.split(" | ")
    raised = []
    for engine in (torch, tutor):
        with pytest.raises(Exception) as caught, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            run(engine, setup, program)
        assert phrase in str(caught.value)
        raised.append(caught.type)
    assert raised[0] is raised[1]
    assert len(str(caught.value)) > len(phrase)  # it goes on to say more


def assert_warns_the_same(torch, setup, line):
    program, phrase = line.split(" | ")
    torch.set_warn_always(True)
    try:
        for engine in (torch, tutor):
            with pytest.warns(Warning, match=phrase) as caught:
                run(engine, setup, program)
    finally:
        torch.set_warn_always(False)
    assert caught[0].filename == "<string>"  # it points at the user's line
