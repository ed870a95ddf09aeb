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
from irviz.view.handler import RequestHandler
from irviz.view.messages import Message
from irviz.view.payload import encode_scene
from irviz.view.requests.comparisons import TENSORS, comparison_for
from irviz.view.requests.request import Request
from irviz.view.scene import Scene, make_scene

_SCRIPT = Path(__file__).parent / "static" / "page.js"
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
    function: str = "main",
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
        recording = {
            "scene": _base64(encode_scene(scene, handler.evaluation)),
            "replies": [_record(handler, request) for request in _preview_requests(scene, ids)]
            + list(_debug_replies(handler, ids)),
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


def _debug_replies(handler: RequestHandler, ids: list[int]) -> Iterator[dict[str, Any]]:
    """The check of a trace, and the pairs of tensors at the first divergence and at `ids`."""
    scene = handler.scene
    if scene.comparison is None:
        can_run = handler.evaluation.inputs or not scene.subjects[0].root.params
        if scene.timeline is None or not scene.timeline.ends or not can_run:
            return
        yield (check := _record(handler, {"type": "check"}))
        if "error" in check:
            return
        # The IDs are those of the last version, and a check may stop at an earlier one.
        ids = ids if check["content"]["graph"] == len(scene.subjects) - 1 else []
    comparison = comparison_for(Request({}, handler, handler.evaluation))
    for id_ in dict.fromkeys([comparison.first.id, *ids] if comparison.first else ids):
        for tensor in TENSORS if id_ in comparison.pairs else ():
            yield _record(handler, {"type": "pair", "row": id_, "tensor": tensor})


def _record(handler: RequestHandler, request: Message) -> dict[str, Any]:
    try:
        reply = handler.answer(request)
    except IRVizError as error:
        if handler.scene.timeline is None and handler.scene.comparison is None:
            raise
        # A node that cannot be computed may be the very fault that the page is to show.
        return {"request": request, "error": handler.scene.subjects[-1].without_folders(str(error))}
    return {"request": request, "content": reply.content, "buffers": [*map(_base64, reply.buffers)]}


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
