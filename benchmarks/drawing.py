"""From a file to the painted graph beside Netron, then panning and previews.

Our time is that of `irviz.save(path, "page.html")`, which loads and infers, plus that from the
start of navigation to the painted page. Netron's is from the start of navigation.
"""

import json
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

import irviz
from benchmarks.browser import PATIENCE_MS, netron_seconds, new_page
from benchmarks.harness import Row, seconds
from benchmarks.synthetic import synthetic_model
from irviz import relay
from irviz.view.handler import RequestHandler
from irviz.view.scene import make_scene
from tests.support.models import model_path

FRAME = 1 / 60
#: Frame times come rounded, so a steady 60 a second can read a little over `FRAME`.
ROUNDING = 1.02
#: The keys to press for each zoom, from the one before. The last shows the whole graph.
ZOOMS = "", "---", "----", "0"

WATCH = """
const afterPaint = () => new Promise(done =>
  requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
const until = holds => new Promise(done => new MutationObserver((_, observer) => {
  if (!holds()) return;
  observer.disconnect();
  done();
}).observe(document, {subtree: true, childList: true, attributes: true}));

window.painted = until(() => document.querySelector('.irviz[data-ready]')).then(afterPaint);

addEventListener('pointerdown', () => {
  const times = [];
  const tick = time => { times.push(time); frame = requestAnimationFrame(tick); };
  let frame = requestAnimationFrame(tick);
  addEventListener('pointerup', () => {
    cancelAnimationFrame(frame);
    window.frameGaps = times.slice(1).map((time, at) => time - times[at]);
  }, {capture: true, once: true});
}, true);

addEventListener('click', () => {
  const start = performance.now(), picture = () => document.querySelector('.iv-picture canvas');
  const old = picture();
  window.previewed = until(() => picture() && picture() !== old)
    .then(afterPaint).then(end => end - start);
}, true);
"""


def measure() -> list[Row]:
    minilm, piper = model_path("minilm"), model_path("piper")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        page = folder / "page.html"
        tiny, large, huge = (synthetic_model(nodes, folder) for nodes in (100, 10_000, 100_000))
        irviz.save(tiny, page)  # The imports.
        rows = [
            beside_netron("MiniLM", minilm, page, goal=1),
            beside_netron("Piper", piper, page, goal=1 / 5),
            beside_netron("10,000 nodes", large, page, goal=1 / 15),
        ]
        task = "File to painted graph, 100,000 nodes"
        rows.append(Row(task, time_to_paint(huge, page), "irviz, 10,000", rows[-1].ours, goal=13))
        return [*rows, panning("Piper", piper, page), preview_delay(minilm, page), bytes_sent()]


def beside_netron(name: str, model: Path, page: Path, *, goal: float) -> Row:
    task, peer = f"File to painted graph, {name}", f"Netron {version('netron')}"
    return Row(task, time_to_paint(model, page), peer, netron_seconds(model), goal)


def time_to_paint(model: Path, path: Path) -> float:
    def once() -> float:
        saving = seconds(lambda: irviz.save(model, path), repeats=1)
        with opened(path) as page:
            return saving + float(page.evaluate("painted")) / 1000

    return statistics.median(once() for _ in range(3))


def panning(name: str, model: Path, path: Path) -> Row:
    irviz.save(model, path)
    gaps = []
    with opened(path) as page:
        for keys in ZOOMS:
            for key in keys:
                page.keyboard.press(key)
            page.wait_for_timeout(800)
            page.mouse.move(500, 750)
            page.mouse.down()
            page.mouse.move(560, 150, steps=60)
            page.mouse.up()
            gaps.append(statistics.median(page.evaluate("frameGaps")) / 1000)
    return Row(f"A frame, panning {name}", max(gaps), "60 Hz", FRAME, ROUNDING)


def preview_delay(model: Path, path: Path) -> Row:
    """Clicks by turns on an attention Softmax and its operand, whose replies the page holds."""
    module = irviz.load(model)
    numbering = make_scene(module).subjects[0].numbering
    softmax = numbering.resolve("/encoder/layer.0/attention/self/Softmax")
    ids = [numbering.ids[softmax.children[0]], numbering.ids[softmax]]
    feed = irviz.sample_inputs(module, dims={"batch_size": 1, "sequence_length": 128})
    irviz.save(module, path, inputs=feed, previews=ids)
    delays = []
    with opened(path) as page:
        page.get_by_role("searchbox").fill(f"%{ids[1]}")
        page.keyboard.press("Enter")
        for id_ in ids * 5:
            page.wait_for_timeout(500)
            page.locator(f'[data-expr-id="{id_}"]').click(position={"x": 24, "y": 10})
            delays.append(page.evaluate("previewed") / 1000)
    task = "Click to painted preview, cached, 128 by 128"
    return Row(task, statistics.median(delays), "one frame", FRAME, goal=3)


def bytes_sent(side: int = 2**14) -> Row:
    tensor = np.random.default_rng(0).standard_normal((side, side), np.float32)
    x = relay.var("x", shape=tensor.shape)
    scene = make_scene(relay.Function([x], x))
    handler = RequestHandler(scene, lambda message, buffers: None, inputs={"x": tensor})
    reply = handler.answer({"type": "preview", "row": scene.subjects[0].id_of("x")})
    sent = len(json.dumps(reply.content)) + sum(map(len, reply.buffers))
    task = f"Sent to preview a {tensor.nbytes / 2**30:.3g} GiB tensor"
    return Row(task, sent / 1e6, "the budget", 2, goal=1, unit="MB", listed=False)


@contextmanager
def opened(path: Path) -> Iterator[Page]:
    """The page at `path`, once it is painted."""
    with new_page(WATCH) as page:
        page.goto(path.as_uri(), wait_until="commit")
        page.wait_for_selector(".irviz[data-ready]", timeout=PATIENCE_MS)
        yield page
