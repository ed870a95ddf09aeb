"""A fresh browser for each timing, and the time that Netron takes in it."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import netron
from playwright.sync_api import Page, sync_playwright

PATIENCE_MS = 600_000
# Polled once a frame: an observer would slow Netron down with a record for each element it makes.
# The time goes into an attribute, since Netron disables the `eval` that Playwright would need.
_WATCH_NETRON = """
requestAnimationFrame(function poll() {
  if (!document.body?.classList.contains('default')) requestAnimationFrame(poll);
  else setTimeout(() => { document.body.dataset.painted = performance.now(); });
});
"""


@contextmanager
def new_page(script: str) -> Iterator[Page]:
    """A blank page, which runs `script` first wherever it goes."""
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.add_init_script(script)
        page.wait_for_timeout(1500)  # The browser's own start is not counted.
        yield page
        browser.close()


def netron_seconds(model: Path) -> float:
    """The time from navigation to Netron's painted graph."""
    # As bytes, since it does not follow the links of Hugging Face's cache.
    host, port = netron.serve(model.name, bytearray(model.read_bytes()), ("127.0.0.1", 0))
    try:
        with new_page(_WATCH_NETRON) as page:
            # Netron reports to other hosts, and without this cookie waits for a click.
            page.route(re.compile(rf"^https?://(?!{re.escape(host)}:)"), lambda call: call.abort())
            url = f"http://{host}:{port}"
            page.context.add_cookies([{"name": "consent", "value": "1", "url": url}])
            page.goto(url, wait_until="commit")
            page.wait_for_selector("body[data-painted], body.alert", timeout=PATIENCE_MS)
            painted = page.get_attribute("body", "data-painted")
            if painted is None or not page.locator("#canvas .node").count():
                raise RuntimeError(f"Netron drew no {model}: {page.inner_text('#message-text')}")
            return float(painted) / 1000
    finally:
        netron.stop((host, port))
