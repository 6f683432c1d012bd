"""Mermaid itself, run in Chromium with no network."""

from contextlib import contextmanager
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / ".mermaid/node_modules/mermaid/dist/mermaid.min.js"
MISSING = "Mermaid is not installed: run the `npm install` line of .ci/run"

DRAW = """async source => {
    await mermaid.parse(source);
    document.body.replaceChildren();
    const drawn = await mermaid.render("diagram", source);
    if (drawn.warnings?.length) throw new Error(JSON.stringify(drawn.warnings));
    document.body.innerHTML = drawn.svg;
    const svg = document.querySelector("svg");
    svg.style.width = `${svg.viewBox.baseVal.width}px`;
}"""


@contextmanager
def mermaid_page(browser, scale=1):
    context = browser.new_context(offline=True, device_scale_factor=scale)
    try:
        page = context.new_page()
        page.set_content("<!doctype html><body></body>")
        page.add_script_tag(path=SCRIPT)
        yield page
    finally:
        context.close()


def draw(page, source):
    """The locator of the SVG. It raises if Mermaid, with its default settings, objects."""
    page.evaluate(DRAW, source)
    return page.locator("svg#diagram")


def mermaid_png(browser, source, scale=2):
    with mermaid_page(browser, scale) as page:
        return draw(page, source).screenshot()
