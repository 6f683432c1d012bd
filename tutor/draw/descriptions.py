"""What the graph widgets show, in words, for whoever cannot see or run them."""

from collections.abc import Iterable

from tutor.draw.comparison import Moment
from tutor.draw.equations import Caption, formula_of, in_symbols
from tutor.draw.narration import caption
from tutor.draw.predict.questions import Question
from tutor.draw.remarks import failure
from tutor.draw.richtext import plain
from tutor.draw.scene import Scene
from tutor.draw.story import Story
from tutor.draw.value_scene import overview_scene
from tutor.explain.findings.words import counted
from tutor.explain.trace import Trace

MOST_LINES = 30  # of one list


def of_graph(story: Story, view: str, scene: Scene | None = None) -> str:
    """Given the scene of that view, it need not be made again."""
    trace = story.trace
    if view == "pytorch":
        heading = "The grad_fn nodes of a computation graph, from the result to the leaves."
        lines = [
            f"{op.node} for {story.name(op.outputs[0])}"
            for op in (trace.ops[index] for index in reversed(story.ops))
            if op.node
        ]
        leaves = (trace.values[index] for index in story.values)
        lines += [f"AccumulateGrad for {x.name}" for x in leaves if x.is_leaf and x.requires_grad]
    else:
        heading = f"A computation graph of {counted(len(story.ops), 'op')}."
        boxes = (scene or overview_scene(story)).boxes
        lines = [
            _card(story, index, map(plain, boxes[f"value{index}"].at(0).rows))
            for index in story.values
        ]
    return with_findings("\n".join([heading, *_shortened(lines), *failure(story)]), trace)


def of_step(story: Story, step: int, question: Question | None = None) -> str:
    told = _caption(question.caption if question else caption(story, step))
    return f"One step through a graph of {counted(len(story.ops), 'op')}.\n{told}"


def of_pair(stories: tuple[Story, Story], labels: tuple[str, str], moment: Moment) -> str:
    sides = (
        f"{label}: {_caption(caption(story, step))}"
        for story, label, step in zip(stories, labels, moment.steps, strict=True)
    )
    verdict = moment.difference or moment.agreement
    return "\n\n".join([f"Two traces side by side. {moment.position}. {verdict}", *sides])


def with_findings(text: str, trace: Trace) -> str:
    lines = [f"{each.severity}: {each.message}" for each in trace.findings]
    return "\n".join([text, *_shortened(lines)])


def _card(story: Story, index: int, rows: Iterable[str]) -> str:
    text = "; ".join(rows).replace("= ; ", "= ")
    if index not in story.producer:
        return text
    formula = formula_of(story.trace.ops[story.producer[index]], index)
    return text.replace(" = ", f" = {plain(in_symbols(story, formula))} = ", 1)


def _caption(told: Caption) -> str:
    equations = (
        f"{plain(each.target)} {each.sign} {' = '.join(map(plain, each.sides))}"
        for each in told.equations
    )
    return "\n".join([f"{told.position}. {told.title}", *equations, *told.notes, *told.facts])


def _shortened(lines: list[str]) -> list[str]:
    if len(lines) <= MOST_LINES:
        return lines
    half = MOST_LINES // 2
    return [*lines[:half], f"… and {len(lines) - 2 * half:,} more …", *lines[-half:]]
