"""The code in the docs and the notebooks runs, and the docs match the project."""

import pkgutil
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from scripts import api_reference
from tests.support.models import model_path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def code_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.name == "README.md":
        Path("model.onnx").symlink_to(model_path("minilm"))
        Path("quantised.onnx").symlink_to(model_path("minilm_quantized"))
    scope = {"__name__": "__main__"}
    for block in code_of(page):
        exec(compile(block, page.name, "exec", dont_inherit=True), scope)


def test_links_lead_somewhere():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(
            r'(?:\]\(|src(?:set)?=")(?!http)([\w./-]+\.\w+)', page.read_text("utf-8")
        )
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_links_to_headings_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [
        (page.parent / (target or page.name), anchor)
        for page in PAGES
        for target, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", page.read_text("utf-8"))
    ]
    assert links
    assert [(page.name, anchor) for page, anchor in links if anchor not in anchors(page)] == []


@pytest.mark.parametrize("page", api_reference.PAGES, ids=lambda page: page.name)
def test_the_api_reference_is_current(page):
    current = api_reference.PAGES[page]()
    assert page.read_text("utf-8") == current, "run python -m scripts.api_reference"


def test_the_architecture_lists_every_part_of_the_package():
    listed = re.findall(
        r"`irviz/(\w+)(?:\.py)?`", (ROOT / "docs/architecture.md").read_text("utf-8")
    )
    parts = {module.name for module in pkgutil.iter_modules([ROOT / "irviz"])}
    assert set(listed) == parts - {"__main__"}


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_a_notebook_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
