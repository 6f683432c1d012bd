"""The stepper and a trace's findings as one HTML file, which needs no kernel and no network."""

import json
from html import escape
from urllib.parse import quote

from tutor.draw import assets
from tutor.draw.options import Options
from tutor.draw.palette import DARK
from tutor.draw.playbook import stepper_playbook
from tutor.draw.story import Story, page_count, page_of
from tutor.errors import LESSON_FOLDER, LESSONS
from tutor.explain.trace import Trace

TEMPLATE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ max-width: 1280px; margin: 0 auto; padding: 16px; }}
body[data-jp-theme-light="false"] {{ background: {dark}; color-scheme: dark; }}
{styles}
</style>
</head>
<body>
<main></main>
<script type="application/json" id="playbooks">{data}</script>
<script type="module">
{script}
</script>
</body>
</html>
"""


def html(
    trace: Trace,
    pass_index: int = 0,
    step: int | None = None,
    predict: bool = False,
    options: Options | None = None,
) -> str:
    """Unless told where to open, it opens at the first finding, or where the program failed."""
    story, finding = Story(trace, pass_index), None
    if step is not None:
        story.check_step(step)
    elif pass_index == 0 and trace.findings:
        story, finding = Story(trace, page_of(trace, trace.findings[0])), 0
        step = story.last if trace.findings[0].step is None else trace.findings[0].step
    elif pass_index == 0 and trace.error:
        story = Story(trace, page_count(trace) - 1)
        step = story.last
    data = {
        "playbooks": [stepper_playbook(Story(trace, index)) for index in range(page_count(trace))],
        "pass_index": story.pass_index,
        "step": story.first if step is None else step,
        "finding": finding,
        "predict": predict,
        "lessons": {lesson: f"{LESSON_FOLDER}/{quote(lesson)}" for lesson in LESSONS.values()},
    }
    title = "Forward mode" if trace.is_forward_mode else "Backward pass"
    return TEMPLATE.format(
        title=escape(", ".join([title, *filter(None, trace.files[:1])])),
        dark=DARK.paper,
        styles=assets.styles(),
        # Without a "<", no text of the user's can end the script element.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        script=assets.script(assets.STATIC / "page.js"),
    )
