"""From an ONNX file to a static model, beside onnxsim and onnxslim."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxsim
import onnxslim

import irviz
from benchmarks.harness import Row, seconds
from benchmarks.synthetic import SHAPES, synthetic_model
from tests.support.models import model_path


def measure() -> list[Row]:
    """MiniLM, and a transformer of 10,000 nodes."""
    minilm = str(model_path("minilm"))
    shapes = dict.fromkeys(("input_ids", "attention_mask", "token_type_ids"), (1, 128))
    rows = [_beside_the_faster_peer("MiniLM", minilm, shapes, repeats=3, goal=1 / 3)]
    with TemporaryDirectory() as folder:
        big = str(synthetic_model(10_000, Path(folder)))
        rows.append(_beside_the_faster_peer("10,000 nodes", big, SHAPES, repeats=1, goal=1 / 10))
    return rows


def _beside_the_faster_peer(
    name: str, path: str, shapes: Mapping[str, tuple[int, ...]], repeats: int, goal: float
) -> Row:
    as_lists = {key: list(shape) for key, shape in shapes.items()}
    as_text = [f"{key}:{','.join(map(str, shape))}" for key, shape in shapes.items()]
    peers = {
        "onnxsim": lambda: onnxsim.simplify(onnx.load(path), overwrite_input_shapes=as_lists),
        "onnxslim": lambda: onnxslim.slim(onnx.load(path), input_shapes=as_text),
    }
    theirs, peer = min((seconds(job, repeats=repeats), peer) for peer, job in peers.items())
    ours = seconds(lambda: irviz.make_static(irviz.load(path), shapes=shapes), repeats=3)
    return Row(f"File to static module, {name}", ours, peer, theirs, goal)
