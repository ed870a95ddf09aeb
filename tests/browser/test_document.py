"""Model files opened by double-click, in JupyterLab and in Notebook 7."""

import os
import secrets
import shutil
import subprocess
import time

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect

import irviz
from tests.browser.jupyter import Explorer
from tests.view.models import HOSTILE_NAME, reference, small_cnn

pytestmark = pytest.mark.browser

AWKWARD_NAME = 'it\'s "é" {x} $(y) #1 100%.ONNX'
PROGRAM = "def @main(%x: Tensor[(2, 3), float32]) {\r\n  %0 = exp(%x);\r\n  nn.relu(%0)\r\n}\r\n"


class Lab:
    """JupyterLab with its file browser on `folder`."""

    def __init__(self, page, server, folder):
        self.page, self.server, self.folder = page, server, folder
        self.tab = page.locator(".irviz-document:visible")
        page.goto(server.address(f"lab/workspaces/{secrets.token_hex(4)}/tree/{folder.name}"))

    def item(self, name):
        return self.page.locator(".jp-DirListing-item", has_text=name)

    def open(self, name):
        self.item(name).dblclick()
        return Explorer(self.tab.locator(".irviz"))

    def command(self, name):
        self.page.evaluate("name => void jupyterapp.commands.execute(name)", name)

    def sessions(self):
        listed = self.page.request.get(self.server.address("api/sessions")).json()
        return [each for each in listed if each["name"].startswith(self.folder.name)]

    def expect(self, holds):
        deadline = time.monotonic() + 120
        while not holds():
            assert time.monotonic() < deadline, self.sessions()
            self.page.wait_for_timeout(200)

    def expect_kernels(self, count):
        self.expect(lambda: len(self.sessions()) == count)


@pytest.fixture(scope="module")
def folder(server):
    folder = server.root / "models"
    folder.mkdir()
    onnx.save(small_cnn(last_name=HOSTILE_NAME), folder / AWKWARD_NAME)
    (folder / "program.relay").write_bytes(PROGRAM.encode())
    (folder / "mistake.relay").write_text(PROGRAM.replace("exp(%x)", "exp(<b>)"))
    for module in ("irviz", "numpy", "onnx"):
        (folder / f"{module}.py").write_text("raise SystemExit('a file beside the model ran')")
    return folder


@pytest.fixture(scope="module")
def shared_lab(new_page, server, folder):
    lab = Lab(new_page(), server, folder)
    yield lab
    lab.page.close()


@pytest.fixture
def lab(shared_lab):
    yield shared_lab
    shared_lab.command("application:close-all")
    shared_lab.expect_kernels(0)


def test_jupyterlab_lists_the_extension_as_enabled(server):
    command = [server.python, "-m", "jupyterlab.labextensions", "list"]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    (line,) = [line for line in listing.splitlines() if "irviz v" in line]
    assert f"v{irviz.__version__}" in line and "enabled" in line and "OK" in line


def test_a_model_opens_with_values_and_is_neither_fetched_nor_written(lab):
    original = (lab.folder / AWKWARD_NAME).read_bytes()
    responses = []
    lab.page.on("response", lambda each: ".ONNX" in each.url and responses.append(each))
    expect(lab.item(AWKWARD_NAME).locator('[data-icon="irviz:model"]')).to_be_visible()
    explorer = lab.open(AWKWARD_NAME)
    lab.expect_kernels(1)
    expect(lab.tab.get_by_text("read-only")).to_be_hidden()

    lab.page.keyboard.type("/broken\n")
    expect(explorer.inspector).to_contain_text(HOSTILE_NAME)
    explorer.go_to("/stem/Relu")
    explorer.value.get_by_role("button", name="sample").click()
    expect(explorer.picture).to_be_visible()
    explorer.button("Save…").click()
    explorer.button("Write").click()
    expect(explorer.inspector).to_contain_text("Saved piece.onnx and piece.inputs.npz")
    with np.load(lab.folder / "piece.inputs.npz") as feed:
        expected = reference(small_cnn(), dict(feed), "active").max()
    shown = float(explorer.statistic("max").text_content())
    assert shown == pytest.approx(expected, rel=1e-3)
    explorer.button("Extract").click()
    expect(lab.tab.get_by_text("Piece of").first).to_be_visible()

    lab.page.keyboard.press("Control+Shift+C")
    expect(lab.page.locator(".jp-ModalCommandPalette")).to_be_visible()
    lab.page.keyboard.press("Escape")
    lab.command("docmanager:save")
    expect(lab.page.locator(".jp-Dialog")).to_contain_text("read-only")
    lab.page.locator(".jp-Dialog .jp-mod-accept").click()
    assert (lab.folder / AWKWARD_NAME).read_bytes() == original
    assert list(lab.folder.glob(".ipynb_checkpoints/*")) == []
    fetched = [each for each in responses if "/api/contents/" in each.url or "/files/" in each.url]
    fetched = [each for each in fetched if "/checkpoints" not in each.url]
    assert fetched and all(each.json()["content"] is None for each in fetched)
    assert lab.page.evaluate("window.hacked") is None


def test_a_tab_loads_inputs_compares_keeps_both_and_follows_a_move(lab):
    (lab.folder / "first.relay").write_text(PROGRAM)
    (lab.folder / "second.relay").write_text(PROGRAM.replace("exp", "sin"))
    np.savez(lab.folder / "mine.npz", x=np.zeros((2, 3), "float32"))
    explorer, keyboard = lab.open("first.relay"), lab.page.keyboard
    keyboard.press("End")
    keyboard.press("i")
    explorer.root.get_by_label("A .npz file").press_sequentially("mine.npz\n")
    expect(explorer.statistic("min")).to_have_text("1")
    explorer.button("Compare…").click()
    keyboard.type("second.relay\n")
    verdict = explorer.root.get_by_role("region", name="Numbers")
    expect(verdict).to_contain_text("First divergencelogicat %0 sin")
    keyboard.press("j")
    lab.page.reload()
    expect(verdict).to_contain_text("on 1 feed")
    expect(explorer.inspector).to_contain_text("first divergence")
    explorer.button("Back").click()

    (lab.folder / "moved").mkdir()
    for old, new in (("first.relay", "renamed.relay"), ("renamed.relay", "moved/far.relay")):
        rename = "paths => jupyterapp.serviceManager.contents.rename(...paths)"
        lab.page.evaluate(rename, [f"models/{old}", f"models/{new}"])
        expect(lab.tab.get_by_role("region", name=new.removeprefix("moved/"))).to_be_visible()
        explorer = Explorer(lab.tab.locator(".irviz"))
        if new == "renamed.relay":
            expect(explorer.statistic("min")).to_have_text("1")
    keyboard.press("c")
    expect(explorer.inspector).to_contain_text("irviz.load('far.relay'), [1]")
    explorer.button("Save…").click()
    keyboard.press("Enter")
    expect(explorer.inspector).to_contain_text("Saved piece.relay")
    assert (lab.folder / "moved" / "piece.relay").exists()


@pytest.fixture(scope="module")
def versions(folder):
    """The names of two programs. The older has the later name."""
    for age, (name, op) in enumerate({"v_new.relay": "sin", "v_old.relay": "exp"}.items()):
        (folder / name).write_text(PROGRAM.replace("exp", op))
        os.utime(folder / name, (time.time() - 1000 * age,) * 2)
    return "v_old.relay", "v_new.relay"


def choose(page, names, action):
    """Select files in the file browser, and pick from their menu."""
    items = [page.locator(".jp-DirListing-item", has_text=name) for name in names]
    for at, item in enumerate(items):
        item.click(modifiers=["Control"] * bool(at), position={"x": 12, "y": 10})
    items[0].click(button="right")
    page.get_by_role("menuitem", name=action).click()


def test_the_file_browser_compares_two_files_or_one_with_another(lab, versions):
    lab.command("filebrowser:refresh")
    choose(lab.page, versions, "Compare Numbers: v_old.relay → v_new.relay")
    expect(lab.tab.get_by_role("region", name="Numbers")).to_contain_text("logicat %0 sin")
    lab.item("program.relay").click()
    choose(lab.page, versions[:1], "Compare or Diff With…")
    expect(lab.tab.get_by_label("The other model")).to_be_focused()
    lab.page.keyboard.type("program.relay\n")
    expect(lab.tab.get_by_role("region", name="Numbers")).to_contain_text("No divergence")


def test_notebook_7s_file_browser_diffs_two_files(new_page, lab, versions):
    with new_page() as page:
        page.goto(lab.server.address(f"tree/{lab.folder.name}"))
        with page.context.expect_page() as opened:
            choose(page, versions, "Diff Graphs")
        with opened.value as tab:
            expect(tab.get_by_role("button", name="1 changed")).to_be_visible()
            expect(tab.get_by_role("application", name="Graph")).to_be_focused()
            tab.keyboard.press("n")
            expect(tab.get_by_role("region", name="Changes")).to_contain_text("sin")
            tab.goto("about:blank")


def test_a_reload_restores_the_tab_and_a_dead_kernel_can_be_replaced(lab):
    with lab.page.expect_response(
        lambda each: "api/workspaces" in each.url and "irviz:" in (each.request.post_data or "")
    ):
        lab.open("program.relay")
    (before,) = lab.sessions()
    lab.page.reload()
    explorer = Explorer(lab.tab.locator(".irviz"))
    lab.expect_kernels(1)
    (after,) = lab.sessions()
    assert after["id"] != before["id"]

    lab.page.evaluate("id => jupyterapp.serviceManager.sessions.shutdown(id)", after["id"])
    explorer.click(1)
    expect(explorer.inspector).to_contain_text("nn.relu")
    expect(explorer.root.get_by_role("alert")).to_contain_text("The kernel is gone")
    explorer.button("Restart").click()
    explorer = Explorer(lab.tab.locator(".irviz"))
    explorer.click(1)
    expect(explorer.value.get_by_role("button", name="sample")).to_be_visible()


def test_a_file_that_does_not_load_says_why_and_keeps_no_kernel(lab):
    lab.item("mistake.relay").dblclick()
    notice = lab.tab.get_by_role("alert")
    expect(notice).to_contain_text("mistake.relay did not open")
    expect(notice).to_contain_text("line 2")
    expect(notice).to_contain_text("exp(<b>)")
    lab.expect_kernels(0)
    shutil.copy(lab.folder / "program.relay", lab.folder / "mistake.relay")
    notice.get_by_role("button", name="Try again").click()
    expect(Explorer(lab.tab.locator(".irviz")).node(0)).to_contain_text("exp")


def test_notebook_7_opens_a_model_and_the_next_page_ends_a_kernel_left_behind(new_page, lab):
    page = new_page()
    # As after a crash, the page gets no chance to end its kernel.
    page.add_init_script("addEventListener('pagehide', each => each.stopImmediatePropagation())")
    page.goto(lab.server.address(f"edit/{lab.folder.name}/program.relay"))
    explorer = Explorer(page.locator(".irviz"))
    page.keyboard.press("End")
    expect(explorer.value.get_by_role("button", name="sample")).to_be_visible()
    assert explorer.root.bounding_box()["height"] > 600

    page.goto("about:blank")
    lab.expect(lambda: [each["kernel"]["connections"] for each in lab.sessions()] == [0])
    page.goto(lab.server.address("tree"))
    lab.expect_kernels(0)
    page.close()
