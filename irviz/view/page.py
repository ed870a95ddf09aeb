"""The explorer as one HTML file, which holds Python's replies in place of a kernel."""

from __future__ import annotations

import base64
import hashlib
import html
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from irviz.formats.files import atomic_write
from irviz.ir import Constant
from irviz.ir.errors import IRVizError, SaveError
from irviz.view.columns import cost_columns
from irviz.view.handler import RequestHandler
from irviz.view.messages import Message
from irviz.view.payload import encode_scene
from irviz.view.requests.comparisons import TENSORS, comparison_for
from irviz.view.requests.request import Request
from irviz.view.scene import Scene, make_scene
from irviz.view.verdict import sighted

_SCRIPT = Path(__file__).parent / "static" / "page.js"
#: A node in a loop is saved on this many trips, around that of the fault or up to the last.
_MOST_RUNS = 16
# The policy lets the browser run this one script, and fetch nothing.
_PAGE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; \
script-src 'sha256-{digest}'; style-src 'unsafe-inline'; worker-src blob:; img-src data: blob:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title} · irviz</title>
</head>
<body>
<noscript>This page draws its graph with JavaScript. In JupyterLab, press "Trust HTML".</noscript>
<script id="recording" type="application/json">{recording}</script>
<script>{script}</script>
</body>
</html>
"""


def write(
    item: Any,
    path: Path,
    *,
    inputs: Mapping[str, Any] | None = None,
    previews: Iterable[int | str] | None = None,
    highlight: Any = None,
    overlay: Mapping[Any, Any] | None = None,
    function: str | None = None,
) -> None:
    """Save what `irviz.show` would show, with the values of the IDs or names in `previews`.

    With `inputs` alone, those are the outputs. With `previews` alone, the inputs are samples.
    """
    scene = make_scene(
        item, function=function, highlight=highlight, overlay=overlay, names_folder=False
    )
    with closing(RequestHandler(scene, lambda message, buffers: None, inputs=inputs)) as handler:
        ids = _previewed(scene, previews, has_inputs=bool(handler.evaluation.inputs))
        exprs = scene.subjects[-1].exprs
        is_fed = handler.evaluation.inputs or scene.comparison
        if not is_fed and not all(isinstance(exprs[i], Constant) for i in ids):
            handler.use(handler.evaluation.with_samples(None, seed=0))
        requests = [*_debug_requests(handler, ids), *_preview_requests(scene, ids)]
        subject, evaluation = scene.subjects[-1], handler.evaluation
        if evaluation.inputs and cost_columns(subject, evaluation.dims(subject))["needsRun"]:
            requests.append({"type": "cost", "graph": len(scene.subjects) - 1})
        recording = {
            "scene": _base64(encode_scene(scene, handler.evaluation)),
            "replies": [
                reply for request in requests for reply in _with_nearby_runs(handler, request)
            ],
        }
    script = _SCRIPT.read_text(encoding="utf-8")
    page = _PAGE.format(
        digest=_base64(hashlib.sha256(script.encode()).digest()),
        title=html.escape(scene.title),
        # Without a "<", no text from the model can end the element.
        recording=json.dumps(recording, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))


def _previewed(scene: Scene, keys: Iterable[int | str] | None, *, has_inputs: bool) -> list[int]:
    subject = scene.subjects[-1]
    if keys is None:
        keys = [subject.rows[output] for output in subject.numbering.outputs] if has_inputs else []
    if isinstance(keys, str) or not isinstance(keys, Iterable):
        raise SaveError(f"previews takes a list of IDs or names, such as [{keys!r}]")
    return list(dict.fromkeys(map(subject.id_of, keys)))


def _preview_requests(scene: Scene, ids: list[int]) -> Iterator[Message]:
    """What the page will ask. In a diff, a node's old version has a value too."""
    latest = len(scene.subjects) - 1
    old_rows = {new: old for old, new, _ in scene.pairs or ()}
    for id_ in ids:
        yield {"type": "preview", "graph": latest, "row": id_}
        if id_ in old_rows:
            yield {"type": "preview", "graph": latest - 1, "row": old_rows[id_]}


def _debug_requests(handler: RequestHandler, ids: list[int]) -> Iterator[Message]:
    """The check of a trace, the values at a fault, and the pairs of tensors at `ids`."""
    scene, graph = handler.scene, 0
    if scene.finding is not None:
        found = sighted(scene.finding, scene.subjects[0])
        yield {"type": "preview", "graph": graph, "row": found["row"], "at": found["at"]}
    if scene.comparison is None:
        can_run = handler.evaluation.inputs or not scene.subjects[0].root.params
        if scene.timeline is None or not scene.timeline.ends or not can_run:
            return
        yield {"type": "check"}
        if "error" in (check := _record(handler, {"type": "check"})):
            return
        # The IDs are those of the last version, and a check may stop at an earlier one.
        graph = check["content"]["graph"]
        ids = ids if graph == len(scene.subjects) - 1 else []
    comparison = comparison_for(Request({}, handler, handler.evaluation))
    wanted: list[Message] = [{"row": id_} for id_ in ids if id_ in comparison.pairs]
    if first := comparison.first:
        found = sighted(first, scene.subjects[graph])
        if first.calls and first.reference_place:
            wanted.append({"row": found["row"], "at": found["at"]})
        elif found["row"] not in comparison.pairs:
            yield {"type": "preview", "graph": graph, "row": found["row"], "at": found["at"]}
        elif found["row"] not in ids:
            wanted.append({"row": found["row"]})
    for place in wanted:
        yield from ({"type": "pair", "graph": graph, "tensor": each} | place for each in TENSORS)


def _with_nearby_runs(handler: RequestHandler, request: Message) -> Iterator[dict[str, Any]]:
    """The reply to `request`, and those for the runs around the one that it shows."""
    reply = _record(handler, request)
    asked = {field: value for field, value in request.items() if field != "at"}
    if not (run := reply.get("content", {}).get("run")):
        yield reply | {"request": asked}
        return
    yield reply | {"request": asked | {"run": None}}
    start = max(0, min(run["index"] - _MOST_RUNS // 2, run["count"] - _MOST_RUNS))
    for index in range(start, min(start + _MOST_RUNS, run["count"])):
        yield _record(handler, asked | {"run": index})


def _record(handler: RequestHandler, request: Message) -> dict[str, Any]:
    try:
        reply = handler.answer(request)
    except IRVizError as error:
        if not (handler.scene.timeline or handler.scene.comparison or handler.scene.finding):
            raise
        # A node that cannot be computed may be the very fault that the page is to show.
        return {"request": request, "error": handler.scene.subjects[-1].without_folders(str(error))}
    recorded: Message = {"content": reply.content, "buffers": [*map(_base64, reply.buffers)]}
    if "row" in request:
        subject, row = handler.scene.subjects[request["graph"]], request["row"]
        recorded["label"] = f"%{subject.ids[row]}" + " of a callee" * (row >= subject.own_rows)
    return {"request": request} | recorded


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
