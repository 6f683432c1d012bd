"""Write gallery.md and its pictures: `python docs/gallery.py`.

It needs what `.ci/run` installs, and LibreOffice Impress. Each picture is an exported file, opened
by the program that an author would use.
"""

import contextlib
import io
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from gallery_sections import SECTIONS
from PIL import Image
from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parent
sys.path.append(str(DOCS.parent / "tests"))

from mermaid_drawing import mermaid_png  # noqa: E402

INTRODUCTION = """\
# Gallery

What [`export`](export.md) writes. `python docs/gallery.py` makes this page by running its code, and
opens each file with the program named under it.
"""
SHOWN_AS_IS = (".svg", ".png", ".gif")
MIDDLE_PAGES = (0.5, 0.8)  # of a document, as fractions of its length
GAP = 16  # pixels


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


def from_pdf(path, _browser):
    run("pdftoppm", "-png", "-r", "144", path, f"{path.stem}_page")
    pages = sorted(Path().glob(f"{path.stem}_page-*.png"))
    chosen = dict.fromkeys(pages[int(len(pages) * part)] for part in MIDDLE_PAGES)
    images = list(map(Image.open, chosen))
    width, height = images[0].size
    sheet = Image.new("RGB", (width, len(images) * (height + GAP) - GAP), "gray")
    for number, image in enumerate(images):
        sheet.paste(image, (0, number * (height + GAP)))
    return sheet


def from_tex(path, browser):
    run("pdflatex", "-halt-on-error", "-interaction=batchmode", path)
    return from_pdf(path.with_suffix(".pdf"), browser)


def from_pptx(path, browser):
    run("soffice", "--headless", "--convert-to", "pdf", "--outdir", "converted", path)
    return from_pdf(Path("converted", path.stem + ".pdf"), browser)


def from_dot(path, _browser):
    run("dot", "-Tpng", "-Gdpi=110", "-O", path)
    return Image.open(f"{path}.png")


def from_mermaid(path, browser):
    return Image.open(io.BytesIO(mermaid_png(browser, path.read_text("utf-8"))))


def from_html(path, browser):
    page = browser.new_page(viewport={"width": 1920, "height": 1080}, offline=True)
    page.goto(path.resolve().as_uri())
    page.locator(".at-box").first.wait_for()
    png = page.locator(".at-root").screenshot(animations="disabled")
    page.close()
    return Image.open(io.BytesIO(png))


OPENERS = {
    ".pdf": ("pdftoppm", from_pdf),
    ".tex": ("pdflatex", from_tex),
    ".pptx": ("LibreOffice", from_pptx),
    ".dot": ("Graphviz", from_dot),
    ".mmd": ("Mermaid", from_mermaid),
    ".html": ("Chromium at 1920 × 1080", from_html),
}


def picture(path, told, browser, folder):
    """Its Markdown."""
    if path.suffix in SHOWN_AS_IS:
        name, label = path.name, f"`{path}`"
        shutil.copy(path, folder)
    else:
        program, opener = OPENERS[path.suffix]
        name, label = f"{path.stem}_{path.suffix[1:]}.png", f"`{path}`, in {program}"
        image = opener(path, browser).convert("RGB")
        image.quantize(256, Image.Quantize.MAXCOVERAGE).save(folder / name, optimize=True)
    return f"![{told}](gallery/{name})\n\n{label}. {told}\n"


def main():
    parts = [INTRODUCTION]
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        pictures = Path(scratch, "gallery")
        pictures.mkdir()
        for title, code, files in SECTIONS:
            code = textwrap.dedent(code).lstrip()
            parts.append(f"## {title}\n\n```python\n{code}```\n")
            with contextlib.chdir(tempfile.mkdtemp(dir=scratch)):
                Path("example.py").write_text(code, "utf-8")
                subprocess.run([sys.executable, "example.py"], check=True)
                parts += [picture(Path(x), told, browser, pictures) for x, told in files.items()]
        shutil.rmtree(DOCS / "gallery", ignore_errors=True)
        shutil.copytree(pictures, DOCS / "gallery")
    (DOCS / "gallery.md").write_text("\n".join(parts), "utf-8")


if __name__ == "__main__":
    main()
