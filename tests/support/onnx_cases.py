"""The test models of the installed onnx package."""

import pickle
import warnings
from functools import cache
from pathlib import Path

import onnx
from onnx.backend.test.loader import load_model_tests

from irviz.formats.files import atomic_write

LIGHT_MODELS = sorted((Path(onnx.__file__).parent / "backend/test/data/light").glob("*.onnx"))
_CACHE = Path(__file__).parents[2] / ".onnx_cache" / f"onnx-{onnx.__version__}-node-cases.pickle"


@cache
def node_cases():
    """onnx's node tests: each has a name, a model, data_sets of (inputs, outputs), rtol and atol.

    The package computes them on import, which is slow, so they are kept on disk.
    """
    if not _CACHE.exists():
        with warnings.catch_warnings(action="ignore"):
            cases = load_model_tests(kind="node")
        _CACHE.parent.mkdir(exist_ok=True)
        with atomic_write(_CACHE) as file:
            pickle.dump(cases, file)
    return pickle.loads(_CACHE.read_bytes())
