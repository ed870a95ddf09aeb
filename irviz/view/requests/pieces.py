"""Requests about the piece between the `outputs` and the `inputs` that the user has picked."""

from __future__ import annotations

import zipfile
from pathlib import Path

import numpy as np

from irviz import formats
from irviz.analysis.extraction import Piece, cut
from irviz.formats.files import atomic_write, saved_together
from irviz.ir import Call, post_order
from irviz.ir.errors import RunError, SaveError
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
    try:
        captured = _captured_inputs(request, piece)
    except CancelledError:
        raise
    except RunError:
        captured = {}  # A piece below a node that fails can still be seen, and run on samples.
    sampled = frozenset(captured if request.evaluation.sampled else ())
    evaluation = Evaluation([subject], captured, sampled, request.evaluation.seed)
    payload = encode_scene(scene, evaluation)
    request.check_cancelled()
    return Reply({"piece": request.handler.open_piece(scene, evaluation)}, [payload])


def save_piece(request: Request) -> Reply:
    """Write the piece to `path`, and the inputs that it has within the whole beside it."""
    path = Path(string(request.message, "path")).expanduser()
    inputs_path = path.parent / f"{path.stem}.inputs.npz"
    piece = _piece(request)
    captured = _captured_inputs(request, piece)
    files = [path, inputs_path] if captured else [path]
    for file in files:
        if file.exists() and request.message.get("overwrite") is not True:
            raise RefusedError(f"{file} already exists.", code="exists")
    arrays = {name: _storable(name, value) for name, value in captured.items()}
    request.check_cancelled()
    with saved_together():
        formats.save(piece.module, path)
        if arrays:
            _write_npz(arrays, inputs_path)
    return Reply({"files": [str(file) for file in files]})


def _piece(request: Request) -> Piece:
    subject, message = request.subject, request.message
    outputs, inputs = integers(message, "outputs"), integers(message, "inputs")
    return cut(subject.module, outputs, inputs=inputs, function=subject.function)


def _captured_inputs(request: Request, piece: Piece) -> dict[str, Value]:
    """The values that enter the piece, or none while the whole has no inputs."""
    if not request.evaluation.inputs:
        return {}
    return {name: request.compute(id_) for name, id_ in piece.sources.items()}


def _write_npz(arrays: dict[str, np.ndarray], path: Path) -> None:
    # Not `np.savez`, whose own keywords an input could be named after.
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def _storable(name: str, value: Value) -> np.ndarray:
    """`value` in a dtype that NumPy reads back without pickle, and that casts back exactly."""
    if not isinstance(value, np.ndarray):
        raise SaveError(f"cannot save the input {name!r}: an .npz file holds only tensors")
    if value.dtype == object:
        return np.array(value.tolist(), str).reshape(value.shape)
    return value if value.dtype.isbuiltin != 2 else value.astype(np.float32)
