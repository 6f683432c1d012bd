"""Everything that the player shows, as JSON data. The browser only picks from it and restyles."""

from dataclasses import asdict, replace
from typing import Any

from tutor.draw.inspector import details
from tutor.draw.layout import lay_out
from tutor.draw.narration import caption
from tutor.draw.options import Direction
from tutor.draw.predict.questions import REPLIES, Question, questions, receivers
from tutor.draw.remarks import failure
from tutor.draw.scene import Scene
from tutor.draw.story import Story, page_count, page_of
from tutor.draw.torch_scene import torch_scene
from tutor.draw.value_scene import overview_scene, stepped_scene
from tutor.explain.trace import Finding, Trace

Json = dict[str, Any]


def stepper_playbook(story: Story, direction: Direction = "LR", *, asks: bool = True) -> Json:
    steps = range(story.first, story.last + 1)
    return {
        **_shared(story),
        "scenes": {"values": _laid_out(stepped_scene(story), direction)},
        "captions": [asdict(caption(story, step)) for step in steps],
        "questions": [_question(story, each) for each in questions(story)] if asks else [],
        "replies": REPLIES,
    }


def overview_playbook(story: Story) -> Json:
    scenes = {"values": overview_scene(story), "pytorch": torch_scene(story)}
    return {
        **_shared(story),
        "scenes": {view: _laid_out(scene) for view, scene in scenes.items()},
        "problem": story.problem or "\n".join(failure(story)),
    }


def _shared(story: Story) -> Json:
    return {
        "first": story.first,
        "last": story.last,
        "passes": _pages(story.trace),
        "pass_index": story.pass_index,
        "findings": [_finding(story.recorded, each) for each in story.trace.findings],
        "caveats": story.trace.caveats,
        "details": {str(value): asdict(details(story, value)) for value in story.values},
        "sources": [[asdict(line) for line in source] for source in story.trace.sources],
    }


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
        **asdict(replace(question, accepted=[], slips=[])),
        "accepted": [target.plain() for target in question.accepted],
        "slips": [(target.plain(), reply) for target, reply in question.slips],
        "covers": receivers(story, question.step),
    }


def _laid_out(scene: Scene, direction: Direction = "LR") -> Json:
    layout = lay_out(scene, direction)
    boxes = [
        {**asdict(x), "key": key, **asdict(layout.spots[key])} for key, x in scene.boxes.items()
    ]
    arrows = [asdict(x) | asdict(y) for x, y in zip(scene.arrows, layout.routes, strict=True)]
    return {"width": layout.width, "height": layout.height, "boxes": boxes, "arrows": arrows}
