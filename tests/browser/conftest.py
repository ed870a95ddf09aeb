import os
import re
import shutil
from functools import cache
from urllib.parse import urlsplit

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.jupyter import Notebook, jupyter_server, launch_chromium
from tests.view.models import HOSTILE_NAME, image, small_cnn

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)

JUPYTERS_OWN_ERRORS = (
    # Notebook 7.7 throws this while it loads its settings, with or without irviz.
    r"reading 'schema'\)\s+at \S+/notebook_core",
    # A tab that has claimed no workspace throws this when another tab announces its own.
    r'Window name candidate "null" already exists',
)


@pytest.fixture(scope="session")
def browser():
    if shutil.which("chromium") is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the browser tests need `chromium` on PATH: on Debian, `apt-get install chromium`")
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    with jupyter_server(tmp_path_factory.mktemp("jupyter")) as running:
        yield running


@pytest.fixture(scope="session")
def complaints():
    """Uncaught errors, console errors from our code, and requests that leave the machine."""
    return []


@pytest.fixture(autouse=True)
def no_complaints(complaints):
    yield
    found = complaints[:]
    complaints.clear()
    assert found == []


@pytest.fixture(scope="session")
def new_page(browser, complaints):
    """Opens pages that are watched for complaints."""
    context = browser.new_context(viewport={"width": 1360, "height": 1000})
    context.set_default_timeout(PATIENCE_MS)
    context.grant_permissions(["clipboard-read", "clipboard-write"])

    def on_request(request):
        address = urlsplit(request.url)
        if address.scheme.startswith("http") and address.hostname != "127.0.0.1":
            complaints.append(f"request to {request.url}")

    def on_console(message):
        # Jupyter logs errors of its own, such as a 404 for a setting. Our bundle is a blob.
        text = f"{message.text} at {message.location['url']}"
        if message.type == "error" and ("blob:" in text or "irviz" in text or "file:" in text):
            complaints.append(text)

    def on_uncaught(event):
        text = event.error.stack or event.error.message
        if not any(re.search(known, text) for known in JUPYTERS_OWN_ERRORS):
            complaints.append(text)

    context.on("request", on_request)
    context.on("console", on_console)
    context.on("weberror", on_uncaught)
    yield context.new_page
    context.close()


@pytest.fixture(scope="module")
def open_notebook(new_page, server):
    """Opens notebooks, and shuts their kernels down after the module."""
    opened = []

    def open_one(**options):
        opened.append(Notebook(new_page(), server, **options))
        return opened[-1]

    yield open_one
    for notebook in opened:
        notebook.shut_down()
        notebook.page.close()


@pytest.fixture(scope="session")
def setup_code(server):
    """Code that gives a notebook the small CNN as `mod`, and an input for it as `feed`."""
    onnx.save(small_cnn(), server.root / "cnn.onnx")
    onnx.save(small_cnn(axis=0, last_name=HOSTILE_NAME), server.root / "other.onnx")
    np.save(server.root / "image.npy", image())
    return (
        "import irviz, numpy as np\n"
        "from irviz import relay\n"
        "mod, feed = irviz.load('cnn.onnx'), {'image': np.load('image.npy')}"
    )


@pytest.fixture(scope="session")
def emptied_notebook(new_page, server, setup_code):
    """Gives an app's one notebook, without cells. Its kernel has run `setup_code`."""

    @cache
    def opened(app):
        notebook = Notebook(new_page(), server, app=app)
        notebook.run(setup_code)
        return notebook

    def emptied(app):
        opened(app).page.bring_to_front()
        opened(app).clear()
        return opened(app)

    return emptied


@pytest.fixture
def notebook(emptied_notebook):
    return emptied_notebook("lab")


@pytest.fixture(params=["lab", "notebooks"])
def either_notebook(request, emptied_notebook):
    """The test runs in JupyterLab and in Notebook 7."""
    return emptied_notebook(request.param)
