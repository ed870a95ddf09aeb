"""Requests about the piece between the `outputs` and the `inputs` that the user has picked."""

from __future__ import annotations

import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from irviz import formats
from irviz.analysis.extraction import Piece, cut
from irviz.formats import piece_inputs
from irviz.formats.files import atomic_write, saved_together
from irviz.ir import Call, post_order
from irviz.ir.defaults import defaults_in
from irviz.ir.errors import IRVizError, RunError, SaveError
from irviz.runtime import CancelledError
from irviz.runtime.value import Value
from irviz.view.evaluation import Evaluation
from irviz.view.messages import RefusedError, Reply, integers, string
from irviz.view.payload import encode_scene
from irviz.view.requests.request import Request
from irviz.view.scene import Scene
from irviz.view.subject import Subject


def extract_piece(request: Request) -> Reply:
    """Hand the piece to the host, and tell the page its size."""
    module = _piece(request).module
    request.handler.on_extracted(module)
    nodes = sum(isinstance(node, Call) for node in post_order(module["main"]))
    return Reply({"nodes": nodes, "inputs": len(module["main"].params)})


def open_piece(request: Request) -> Reply:
    """Serve the piece as a scene of its own, on the inputs that it has within the whole."""
    piece = _piece(request)
    outputs = ", ".join(f"%{id_}" for id_ in integers(request.message, "outputs"))
    subject = Subject(piece.module, "main", code=string(request.message, "code"))
    scene = Scene(f"Piece of {request.handler.scene.title} up to {outputs}", [subject])

    def within(whole: Evaluation, cancelled: threading.Event) -> Evaluation:
        try:
            asked = replace(request, evaluation=whole, cancelled=cancelled)
            captured = _captured_inputs(asked, piece)
        except CancelledError:
            raise
        except RunError:
            captured = {}  # A piece below a node that fails can still be seen, and run on samples.
        return Evaluation(
            [subject], captured, frozenset(captured if whole.sampled else ()), whole.seed
        )

    evaluation = within(request.evaluation, request.cancelled)
    payload = encode_scene(scene, evaluation)
    request.check_cancelled()
    return Reply({"piece": request.handler.open_piece(scene, evaluation, within)}, [payload])


def save_piece(request: Request) -> Reply:
    """Write the piece to `path`, and the inputs that it has within the whole beside it."""
    path = Path(string(request.message, "path")).expanduser()
    if path.is_dir() or not path.name:
        raise SaveError(f"cannot write {path}: it is a folder")
    for model in request.handler.files:
        if path.exists() and model.exists() and path.samefile(model):
            raise SaveError(f"{path} is the model that is open: give the piece another name")
    piece = _piece(request)
    captured = _captured_inputs(request, piece)
    inputs, content = piece_inputs.inputs_path(path), piece_inputs.packed(captured)
    is_saved = bool(captured) and _holds(inputs, content)
    owned = [] if is_saved else formats.captured_inputs(path) or _unmarked_inputs(path)
    request.check_cancelled()
    with saved_together(path, owned) as save:
        # Even if there are no inputs to write: others' would be taken for this piece's.
        save.check([] if is_saved else [inputs])
        existing = [str(file) for file in (path, *owned) if file.exists()]
        if existing and request.message.get("overwrite") is not True:
            verb = "exist" if existing[1:] else "exists"
            raise RefusedError(f"{' and '.join(existing)} already {verb}.", code="exists")
        formats.save(piece.module, path)
        if captured and not is_saved:
            with atomic_write(inputs) as file:
                file.write(content)
    return Reply({"files": [str(path), str(inputs)] if captured else [str(path)]})


def _holds(path: Path, content: bytes) -> bool:
    with suppress(OSError):
        return path.stat().st_size == len(content) and path.read_bytes() == content
    return False


def _unmarked_inputs(piece: Path) -> list[Path]:
    """Version 0.1.0 did not mark a piece's inputs. They are known by fitting it."""
    inputs = piece_inputs.inputs_path(piece)
    with suppress(IRVizError):
        if inputs.exists() and not formats.shares_its_stem(piece):
            return [inputs] if piece_inputs.feeds(inputs, formats.load(piece)["main"]) else []
    return []


def _piece(request: Request) -> Piece:
    subject, message = request.subject, request.message
    outputs, inputs = integers(message, "outputs"), integers(message, "inputs")
    return cut(subject.module, outputs, inputs=inputs, function=subject.function)


def _captured_inputs(request: Request, piece: Piece) -> dict[str, Value]:
    """The values that enter the piece, or none while the whole has no inputs."""
    if not request.evaluation.inputs:
        return {}
    fed = request.evaluation.inputs
    defaults = [default.input_name for default in defaults_in(piece.module["main"])]
    computed = {name: request.compute(id_) for name, id_ in piece.sources.items()}
    return computed | {name: fed[name] for name in defaults if name in fed}
