"""Everything that the player shows, as JSON data. The browser only picks from it and restyles."""

import json
from dataclasses import asdict, replace
from typing import Any

from tutor.draw import dot
from tutor.draw.inspector import details
from tutor.draw.narration import caption
from tutor.draw.predict.questions import REPLIES, Question, questions, receivers
from tutor.draw.remarks import failure
from tutor.draw.render import render
from tutor.draw.scene import Scene
from tutor.draw.story import Story, page_count, page_of
from tutor.draw.torch_scene import torch_scene
from tutor.draw.value_scene import overview_scene, stepped_scene
from tutor.explain.trace import Finding, Trace

Json = dict[str, Any]


def stepper_playbook(story: Story, direction: str = "LR", *, asks: bool = True) -> Json:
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


def _laid_out(scene: Scene, direction: str = "LR") -> Json:
    # With a head at both ends, Graphviz leaves room for the arrow to point either way.
    graph = dot.digraph(scene, 0, dir="both")
    graph.graph_attr.update({"LR": {}, "TB": {"rankdir": "TB", "ranksep": "0.3"}}[direction])
    layout = json.loads(render(graph, "json0"))
    width, height = map(float, layout["bb"].split(",")[2:])

    def point(text: str) -> tuple[float, float]:
        x, y = map(float, text.split(",")[-2:])
        return x, round(height - y, 2)  # Graphviz counts y upwards

    boxes = [
        {
            **asdict(scene.boxes[node["name"]]),
            "key": node["name"],
            "centre": point(node["pos"]),
            "size": [float(node[side]) * dot.POINTS_PER_INCH for side in ("width", "height")],
        }
        for node in layout.get("objects", [])
    ]
    arrows = []
    for edge in layout.get("edges", []):
        tail_tip, head_tip, *curve = map(point, edge["pos"].split())
        arrows.append(
            {
                **asdict(scene.arrows[int(edge["id"].removeprefix("arrow"))]),
                "tips": [tail_tip, head_tip],
                "curve": curve,
                "label_at": point(edge["lp"]) if "lp" in edge else None,
            }
        )
    return {"width": width, "height": height, "boxes": boxes, "arrows": arrows}
