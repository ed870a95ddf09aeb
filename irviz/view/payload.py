"""A scene as the bytes that travel to the page."""

import gzip
import json

from irviz.ir.collector import collector_paused
from irviz.view.columns import graph_columns
from irviz.view.evaluation import Evaluation
from irviz.view.scene import Scene
from irviz.view.verdict import sighted, verdict

#: Raise it with any change that an older page would misread. `model/scene.ts` has the same number.
SCENE_VERSION = 1


@collector_paused()
def encode_scene(scene: Scene, evaluation: Evaluation | None = None) -> bytes:
    """Gzipped JSON. Costs are at the sizes of `evaluation`'s inputs, or else of the samples."""
    evaluation = evaluation or Evaluation(scene.subjects)
    content = {
        "version": SCENE_VERSION,
        "title": scene.title,
        "graphs": [graph_columns(each, evaluation.dims(each)) for each in scene.subjects],
        "opensFolded": scene.opens_folded,
        "pairs": scene.pairs,
        "finding": scene.finding and sighted(scene.finding, scene.subjects[0]),
        "notes": scene.notes,
        "highlight": scene.highlight,
        "overlays": scene.overlays,
        "trace": scene.timeline and {"steps": scene.timeline.content(), "open": scene.opening_step},
        "verdict": scene.comparison and verdict(scene.comparison, scene.subjects[0], graph=0),
    }
    encoded = json.dumps(content, separators=(",", ":"), allow_nan=False).encode()
    return gzip.compress(encoded, compresslevel=3, mtime=0)
