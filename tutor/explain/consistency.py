"""Whether the parts of a loaded trace fit together as those of a recorded one do."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tutor.explain.references import references

if TYPE_CHECKING:
    from tutor.explain.trace import Pass, Step, Trace


def check(trace: Trace) -> None:
    for holds, problem in _demands(trace):
        if not holds:
            raise ValueError(problem)


def _demands(trace: Trace) -> Iterator[tuple[bool, str]]:
    """Each may rely on those before it."""
    counts = {
        "value": len(trace.values),
        "op": len(trace.ops),
        "ops before": len(trace.ops) + 1,
        "invocation": len(trace.invocations),
        "source": min(len(trace.sources), len(trace.files)),
    }
    is_whole = all(index < counts[kind] for kind, index in references(trace))
    yield is_whole, "it refers to parts that it lacks"
    for earlier in ([x.replaces for x in trace.values], [x.parent for x in trace.invocations]):
        is_ordered = all(each is None or each < index for index, each in enumerate(earlier))
        yield is_ordered, "its values or calls are out of order"
    names = {value.name for value in trace.values} - {""}
    yield len(names) == len(trace.values), "its values do not each have a name of their own"

    made = {value: index for index, op in enumerate(trace.ops) for value in op.outputs}
    for index, op in enumerate(trace.ops):
        has_results = bool(op.outputs) and all(made[value] == index for value in op.outputs)
        yield has_results, "an op has no result of its own"
        yield all(made.get(value, -1) < index for value in op.inputs), "its ops are out of order"
    for each in trace.passes:
        yield _is_sound(trace, each), "a pass does not fit the ops"
    for finding in trace.findings:
        page = finding.pass_index
        yield page is None or page < len(trace.passes), "a finding is about a pass that it lacks"
    for each_check in trace.checks:
        yield each_check.position < len(trace.ops[each_check.op].inputs), "a check fits no op"


def _is_sound(trace: Trace, each: Pass) -> bool:
    if each.direction == "reverse":
        fits = not each.pushes and (each.seeds or not each.steps)
        return bool(each.outputs and fits) and all(_step_fits(trace, x) for x in each.steps)
    return bool(each.outputs and each.seeds and not each.steps) and all(
        part.position < len(trace.ops[push.op].inputs)
        for push in each.pushes
        for part in push.contributions
    )


def _step_fits(trace: Trace, step: Step) -> bool:
    inputs = () if step.op is None else trace.ops[step.op].inputs
    return all(share.position < len(inputs) for share in step.shares)
