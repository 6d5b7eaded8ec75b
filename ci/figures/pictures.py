"""Redraw docs/images by running the pages' own code: python ci/figures/pictures.py [page ...]

Each picture on a page is the next figure that the page's code made, or a report that it wrote.
"""

import io
import re
import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from local_data import local_data
from matplotlib import pyplot
from PIL import Image
from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGES = "tutorial", "gallery", "climate", "report"
PARTS = re.compile(r"^```(?:python|py)\n(.*?)^```|^!\[.*?\]\((images/.*?)\)", re.M | re.S)
QUIET = "gpu", "quic", "background-networking", "component-update", "sync"


def next_figure() -> bytes:
    figure, picture = pyplot.figure(pyplot.get_fignums()[0]), io.BytesIO()
    figure.savefig(picture, dpi=120)
    pyplot.close(figure)
    return picture.getvalue()


def screenshot() -> bytes:
    with sync_playwright() as driver:
        flags = [f"--disable-{feature}" for feature in QUIET]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1360, "height": 840}, offline=True)
        page.goto(next(Path.cwd().glob("*.html")).as_uri())
        page.wait_for_selector("#facts dt")
        return page.screenshot()


def redraw(page: str) -> None:
    names: dict[str, object] = {}
    for code, image in PARTS.findall((DOCS / f"{page}.md").read_text("utf-8")):
        if code:
            exec(code, names)
        else:
            picture = Image.open(
                io.BytesIO(next_figure() if pyplot.get_fignums() else screenshot())
            )
            small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2)
            small.save(DOCS / image, optimize=True)
    pyplot.close("all")


if __name__ == "__main__":
    pyplot.switch_backend("agg")
    with local_data():
        for page in sys.argv[1:] or PAGES:
            with TemporaryDirectory() as folder, chdir(folder):
                redraw(page)
