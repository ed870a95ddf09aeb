"""Takes the pictures in docs/images/ from real JupyterLab: `make screenshots`."""

import io
import tempfile
from pathlib import Path

from PIL import Image, ImageOps
from playwright.sync_api import expect, sync_playwright

from tests.browser.jupyter import Explorer, Notebook, jupyter_server, launch_chromium
from tests.support.models import model_path
from tests.test_docs import ROOT, code_of

IMAGES = ROOT / "docs" / "images"
PATIENCE_MS = 120_000
# "the cat sat on the mat because it was warm and the dog was asleep."
TOKENS = [101, 1996, 4937, 2938, 2006, 1996, 13523, 2138, 2009, 2001, 4010, 1998, 1996, 3899]
TOKENS += [2001, 6680, 1012, 102]
ATTENTION = "/encoder/layer.0/attention/self"


def photograph(explorer: Explorer, name: str) -> None:
    """Save the explorer in JupyterLab's light and dark themes."""
    page = explorer.page
    explorer.search.press("Escape")
    explorer.inspector.click(position={"x": 4, "y": 4})
    page.mouse.move(0, 0)
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme="dark" if theme == "dark" else "light")
        expect(page.locator("body")).to_have_attribute(
            "data-jp-theme-name", f"JupyterLab {theme.title()}"
        )
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        page.wait_for_timeout(1000)  # For the camera's glide and the theme's fade.
        explorer.root.screenshot(path=IMAGES / f"{name}-{theme}.png")


def take_all(notebook: Notebook) -> None:
    """Show MiniLM with an attention map, then its diff to a static model."""
    explorer = notebook.show(
        "import irviz, numpy as np\n"
        f"minilm, ids = irviz.load({str(model_path('minilm'))!r}), np.array([{TOKENS}])\n"
        "feed = dict(input_ids=ids, attention_mask=np.ones_like(ids), token_type_ids=0 * ids)\n"
        "irviz.show(minilm, inputs=feed, height=690)"
    )
    explorer.go_to(f"{ATTENTION}/Softmax")
    expect(explorer.picture).to_be_visible()
    photograph(explorer, "explorer")

    notebook.clear()
    explorer = notebook.show(
        "static = irviz.make_static(minilm, dims={'batch_size': 1, 'sequence_length': 128})\n"
        "irviz.show(irviz.diff(minilm, static), height=736)"
    )
    explorer.go_to(f"{ATTENTION}/Reshape_2")
    explorer.button("Use samples").click()
    expect(explorer.picture).to_be_visible()
    photograph(explorer, "diff")


def film_the_readme(notebook: Notebook) -> None:
    """Run the README's cells as a reader would, and save what they see as an animation."""
    for name, model in (("model.onnx", "minilm"), ("quantised.onnx", "minilm_quantized")):
        (notebook.server.root / name).symlink_to(model_path(model))
    look, make_static, compare = (
        next(cell for cell in code_of(ROOT / "README.md") if call in cell)
        for call in ("irviz.show(mod", "irviz.make_static(mod", "irviz.compare(mod")
    )
    page, frames = notebook.page, []

    def show(code: str) -> Explorer:
        notebook.clear()
        return notebook.show(code.strip())

    def hold() -> None:
        notebook.cells.first.evaluate("cell => cell.scrollIntoView()")
        page.wait_for_timeout(1000)  # For the camera's glide.
        picture = notebook.cells.first.screenshot(scale="css")
        frames.append(Image.open(io.BytesIO(picture)).convert("RGB"))

    explorer = show(look)
    hold()
    explorer.go_to(f"{ATTENTION}/Softmax")
    expect(explorer.picture).to_be_visible()
    hold()
    explorer.button("Tiles").click()
    explorer.button("Extract").click()
    expect(explorer.inspector).to_contain_text("are in w.extracted")
    hold()
    show(make_static).go_to(f"{ATTENTION}/Reshape_2")
    hold()
    explorer = show(compare)
    explorer.button("Go to it").click()
    expect(explorer.picture).to_be_visible()
    hold()
    size = frames[0].size
    first, *rest = (ImageOps.pad(frame, size, color="white", centering=(0, 1)) for frame in frames)
    first.save(IMAGES / "tour.gif", append_images=rest, duration=3000, loop=0)


def main() -> None:
    """Start a server and a browser, and take every picture."""
    expect.set_options(timeout=PATIENCE_MS)
    with (
        tempfile.TemporaryDirectory() as folder,
        jupyter_server(Path(folder)) as server,
        sync_playwright() as playwright,
    ):
        browser = launch_chromium(playwright)
        page = browser.new_page(viewport={"width": 1360, "height": 1000}, device_scale_factor=2)
        page.set_default_timeout(PATIENCE_MS)
        notebook = Notebook(page, server)
        take_all(notebook)
        film_the_readme(notebook)


if __name__ == "__main__":
    main()
