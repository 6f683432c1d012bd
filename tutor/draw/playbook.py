"""Everything that the player shows, as JSON data. The browser only picks from it and restyles."""

from dataclasses import asdict, replace

from tutor.draw.equations import Caption
from tutor.draw.inspector import details
from tutor.draw.narration import caption
from tutor.draw.options import Direction
from tutor.draw.predict.questions import REPLIES, Question, questions, receivers
from tutor.draw.remarks import failure
from tutor.draw.richtext import written_to
from tutor.draw.staging import Json, staged
from tutor.draw.story import Story, page_count, page_of
from tutor.draw.terse import terse
from tutor.draw.torch_scene import torch_scene
from tutor.draw.value_scene import overview_scene, stepped_scene
from tutor.explain.trace import Finding, Trace


def stepper_playbook(
    story: Story, direction: Direction | None = None, *, asks: bool = True
) -> Json:
    asked = questions(story) if asks and _shows_numbers(story) else ()
    with written_to(story.options.digits):
        return {
            **_shared(story),
            "scenes": {"values": staged(story, stepped_scene(story), direction)},
            "captions": [_caption(story, step) for step in range(story.first, story.last + 1)],
            "questions": [_question(story, each) for each in asked],
            "replies": REPLIES,
        }


def overview_playbook(story: Story) -> Json:
    with written_to(story.options.digits):
        scenes = {"values": overview_scene(story), "pytorch": torch_scene(story)}
        return {
            **_shared(story),
            "scenes": {view: staged(story, scene) for view, scene in scenes.items()},
            "problem": "\n".join(failure(story)),
        }


def _shows_numbers(story: Story) -> bool:
    """Questions and findings quote both values and gradients."""
    return story.options.values and story.options.gradients


def _shared(story: Story) -> Json:
    findings = story.trace.findings if _shows_numbers(story) else ()
    return {
        "first": story.first,
        "last": story.last,
        "passes": _pages(story.trace),
        "pass_index": story.pass_index,
        "findings": [_finding(story.recorded, each) for each in findings],
        "caveats": story.trace.caveats,
        "details": {str(value): terse(details(story, value)) for value in story.values},
        "sources": terse(story.trace.sources),
    }


def _caption(story: Story, step: int) -> Json:
    told = caption(story, step)
    if story.options.caption is False:
        told = Caption(told.position, "", place=told.place)
    return dict(terse(told))


def _pages(trace: Trace) -> list[str]:
    lines = [f", line {each.place.line}" if each.place else "" for each in trace.passes]
    labels = [
        f"Pass {each.number + 1:,}{line}" for each, line in zip(trace.passes, lines, strict=True)
    ]
    return [*labels, "After the last pass"][: page_count(trace)]


def _finding(trace: Trace, finding: Finding) -> Json:
    return {
        **{key: getattr(finding, key) for key in ("severity", "cause", "message", "fix", "lesson")},
        "where": finding.place and trace.where(finding.place),
        "place": finding.place and asdict(finding.place),
        "pass_index": page_of(trace, finding),
        "step": finding.step,
        "boxes": [*(f"value{x}" for x in finding.values), *(f"op{x}" for x in finding.ops)],
    }


def _question(story: Story, question: Question) -> Json:
    return {
        **terse(replace(question, accepted=[], slips=[])),
        "accepted": [target.plain() for target in question.accepted],
        "slips": [(target.plain(), reply) for target, reply in question.slips],
        "covers": receivers(story, question.step),
    }
