"""The examples in the README and the manual run, a page at a time."""

import re
from pathlib import Path

import pytest

import symsom

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {page.name: BLOCK.findall(page.read_text("utf-8")) for page in PAGES}


@pytest.mark.parametrize("page", [name for name, blocks in EXAMPLES.items() if blocks])
def test_examples_run(page, tmp_path, monkeypatch):
    matplotlib = pytest.importorskip("matplotlib")
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    try:
        for number, block in enumerate(EXAMPLES[page], 1):
            exec(compile(block, f"{page}, example {number}", "exec"), namespace)
    finally:
        pytest.importorskip("matplotlib.pyplot").close("all")


@pytest.mark.parametrize("module", [symsom, symsom.plot])  # other modules list their own names
def test_the_reference_lists_every_public_name(module):
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    listed = re.findall(rf"^::: {module.__name__}\.(\w+)$", reference, re.MULTILINE)
    assert sorted(listed) == sorted(name for name in module.__all__ if not name.startswith("_"))


def test_the_navigation_lists_every_page():
    if not (ROOT / "mkdocs.yml").exists():
        pytest.skip("only the pages were copied here")
    listed = re.findall(r"[\w-]+\.md", (ROOT / "mkdocs.yml").read_text("utf-8"))
    assert sorted(listed) == sorted(page.name for page in PAGES[1:])
