"""A real Jupyter server, and a notebook in it that is driven as a user would drive it."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbformat
from playwright.sync_api import expect

SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "apputils-extension/themes": {"adaptive-theme": True},
    "notebook-extension/tracker": {"windowingMode": "none"},
}


@dataclass
class Server:
    url: str
    token: str
    root: Path
    python: str

    def address(self, path):
        return f"{self.url}{path}{'&' if '?' in path else '?'}token={self.token}"


@contextmanager
def jupyter_server(folder):
    """JupyterLab on `folder`, from the Python that IRVIZ_TEST_PYTHON names, with clean settings."""
    root, runtime = folder / "files", folder / "runtime"
    root.mkdir()
    for name, settings in SETTINGS.items():
        path = folder / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    python = os.path.abspath(os.environ.get("IRVIZ_TEST_PYTHON", sys.executable))
    token = secrets.token_hex(16)
    environment = os.environ | {
        "PATH": os.pathsep.join([os.path.dirname(python), os.environ["PATH"]]),
        "JUPYTER_TOKEN": token,
        "JUPYTER_RUNTIME_DIR": str(runtime),
        "JUPYTER_CONFIG_DIR": str(folder / "config"),
        "JUPYTER_DATA_DIR": str(folder / "data"),
        "IPYTHONDIR": str(folder / "ipython"),
        "JUPYTERLAB_SETTINGS_DIR": str(folder / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(folder / "workspaces"),
    }
    command = [python, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--port=0", "--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    command += ["--JupyterNotebookApp.expose_app_in_browser=True"]
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=root, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not (found := [p for p in runtime.glob("jpserver-*.json") if p.stat().st_size]):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield Server(json.loads(found[0].read_text())["url"], token, root, python)
    finally:
        process.terminate()
        process.wait(60)


def launch_chromium(playwright):
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


class Notebook:
    """A notebook open in `page`. `app` is "lab" for JupyterLab, or "notebooks" for Notebook 7."""

    def __init__(self, page, server, cells=(), *, app="lab", name=None):
        self.page, self.server = page, server
        self.path = server.root / (name or f"{secrets.token_hex(4)}.ipynb")
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        document = nbformat.v4.new_notebook(cells=list(cells), metadata={"kernelspec": kernel})
        nbformat.write(document, self.path)
        route = f"lab/workspaces/{secrets.token_hex(4)}/tree" if app == "lab" else app
        page.goto(server.address(f"{route}/{self.path.name}"))
        self.cells = page.locator(".jp-Notebook .jp-Cell")
        self.wait_for_kernel()
        if app == "lab":
            self.command("application:toggle-left-area")

    def wait_for_kernel(self):
        self.page.wait_for_function(
            """() => window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel
                ?.status === "idle" """
        )

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => void (await window.jupyterapp.commands.execute(name, args))",
            [name, arguments],
        )

    def restart(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")

    def shut_down(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")

    def start(self, code):
        """Type `code` into the last cell and press Shift + Enter, which adds the next one."""
        cell = self.cells.nth(self.cells.count() - 1)
        cell.locator(".cm-content").fill(code)
        self.page.keyboard.press("Shift+Enter")
        return cell

    def finish(self, cell):
        expect(cell.locator(".jp-InputPrompt")).to_contain_text(re.compile(r"\d"))
        errors = cell.locator('[data-mime-type="application/vnd.jupyter.error"]')
        assert errors.count() == 0, errors.inner_text()
        return cell

    def run(self, code):
        return self.finish(self.start(code))

    def value(self, expression):
        """What a Python expression gives in the next cell, by way of JSON."""
        cell = self.run(f"import json; print('=', json.dumps({expression}))")
        output = cell.locator(".jp-OutputArea-output").last
        expect(output).to_contain_text("= ")
        return json.loads(output.text_content().partition("= ")[2])

    def show(self, code):
        """Run a cell that ends in a widget, and return that once it is painted."""
        return Explorer(self.run(code).locator(".irviz").first)

    def save(self):
        """Press Ctrl + S wherever the focus is, and wait until the file is written."""
        with self.page.expect_response(
            lambda each: each.request.method == "PUT" and self.path.name in each.url
        ):
            self.page.keyboard.press("Control+s")

    def reload(self):
        self.page.reload()
        self.wait_for_kernel()

    def clear(self):
        """Delete every cell, and so every view. The kernel keeps its variables."""
        self.command("notebook:select-all")
        self.command("notebook:delete-cell")
        expect(self.cells).to_have_count(1)


class Explorer:
    """One explorer on a page, reached through what a user sees of it."""

    def __init__(self, root):
        expect(root).to_have_attribute("data-ready", "")
        root.scroll_into_view_if_needed()
        self.root, self.page = root, root.page
        self.inspector = root.get_by_role("complementary", name="Inspector")
        self.legend = root.get_by_role("complementary", name="Legend")
        self.graph = root.get_by_role("application", name="Graph")
        self.search = root.get_by_role("searchbox")
        self.value = self.section("Value")
        self.picture = self.value.get_by_role("button", name="Tensor")

    def node(self, id_):
        return self.root.locator(f'[data-expr-id="{id_}"]:visible').first

    def box(self, id_):
        """The node with all that is drawn on it."""
        return self.root.locator(f'[data-node]:has([data-expr-id="{id_}"])')

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def section(self, title):
        return self.inspector.get_by_role("region", name=title, exact=True)

    def statistic(self, name):
        return self.value.locator(f'[data-statistic="{name}"] .iv-definition')

    def go_to(self, query):
        self.search.fill(f"%{query}" if isinstance(query, int) else query)
        self.search.press("Enter")

    def click(self, id_, **options):
        self.node(id_).click(position={"x": 24, "y": 10}, **options)
