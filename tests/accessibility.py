"""axe-core, run on a page that is open in Chromium."""

from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / ".axe/node_modules/axe-core/axe.min.js"
needs_axe = pytest.mark.skipif(
    not SCRIPT.exists(), reason="axe-core is not installed: run the `npm install` line of .ci/run"
)

RUN = """async within => {
    const { violations } = await axe.run(within ?? document, { resultTypes: ["violations"] });
    return violations
        .filter(({ impact }) => ["serious", "critical"].includes(impact))
        .flatMap(({ id, nodes }) => nodes.map(x => `${id}: ${x.html} ${x.failureSummary}`));
}"""


def serious_violations(page, within=None):
    """`within` is a CSS selector, for a page that is not all ours."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(SCRIPT.read_text(encoding="utf-8"))
    return page.evaluate(RUN, within)
