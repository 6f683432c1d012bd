import pytest

import tutor
from tutor.explain import InputError, record
from widgets import BackwardStepper, Compare


def differences(compared):
    timeline = compared._timeline
    numbered = enumerate(timeline["moments"], timeline["first"])
    return {step: each["difference"] for step, each in numbered if each["difference"]}


def test_a_cut_is_the_first_difference_and_the_steps_stay_lined_up():
    compared = Compare(
        record(lambda x: x * x.data, 3), record(lambda x: x * x, 3), labels=("cut", "whole")
    )
    assert compared.step == compared.first_difference == -2
    assert differences(compared) == {
        -2: "Only “cut” has this op, data.",
        1: "The share of x is None in “cut”, and 3 in “whole”.",
        2: "The .grad of x is 3 in “cut”, and 6 in “whole”.",
    }
    compared.step = 99
    assert compared.step == 2


def test_other_inputs_differ_from_the_start():
    compared = Compare(record("x*2", x=1), record("x*2", x=1.5))
    assert differences(compared)[compared.first_difference] == "x is 1 in “A”, and 1.5 in “B”."


def test_the_two_engines_do_not_differ(torch):
    def loss(engine):
        x = engine.tensor([0.3, 1.7], requires_grad=True)
        return (x.tanh() * x).softmax(0)[0]

    assert Compare(loss(tutor), loss(torch)).first_difference is None


def test_a_trace_with_no_backward_pass_can_be_compared():
    compared = Compare(record("x*2", x=[1, 2]), record("sum(x*2)", x=[1, 2]))
    assert differences(compared)[0] == "Only “B” has a backward pass."


def test_choosing_a_finding_goes_to_its_pass_and_step():
    def twice(x):
        x.sin().backward()
        (x.round() * 2).backward()

    stepper = BackwardStepper(twice, 0.3)
    stepper.finding = [each.cause for each in stepper.trace.findings].index("discrete-op")
    assert (stepper.pass_index, stepper.step) == (1, 2)
    with pytest.raises(InputError, match="no finding 9"):
        stepper.finding = 9
