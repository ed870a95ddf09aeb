"""Runs models in ONNX Runtime in a child process, where a crash cannot take the notebook along.

For an op that irviz cannot type, nothing says beforehand how much memory it will ask for.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from irviz.ir.errors import RunError, UnsupportedError
from irviz.runtime.limits import MAX_TENSOR_BYTES, OutOfMemoryError, claim_memory, spare_memory
from irviz.runtime.value import map_arrays, size_in_bytes

_SCRIPT = Path(__file__).with_name("onnxruntime_child.py")

# By the ID of its parent, since a forked process must not share the pipes.
_children: dict[int, subprocess.Popen[bytes]] = {}
_lock = threading.Lock()


class ModelRefusedError(UnsupportedError):
    """ONNX Runtime would not open a model."""


def run_model(model: bytes, feed: Mapping[str, Any]) -> list[Any]:
    """The outputs of a serialised model, whose nodes run as they are written."""
    if find_spec("onnxruntime") is None:
        raise UnsupportedError(
            "ONNX Runtime, which might, is not installed: pip install onnxruntime"
        )
    claim_memory(len(model))
    return _ask(model, feed, MAX_TENSOR_BYTES, {}, "refuses it too")


def run_file(path: Path, feed: Mapping[str, Any], *, optimise: bool) -> list[Any]:
    """The outputs of a model's file. What the model does not take of `feed` is left out."""
    return _ask(str(path), feed, sys.maxsize, {"optimise": optimise}, "refuses the model")


def save_optimised(path: Path) -> Path:
    """Write what the optimiser makes of a model beside it, and return that file."""
    target = path.with_stem("optimised")
    _ask(str(path), None, 0, {"optimise": True, "save_as": str(target)}, "cannot save its graph")
    return target


def _ask(
    model: bytes | str,
    feed: Mapping[str, Any] | None,
    most_bytes: int,
    options: Mapping[str, Any],
    refusal: str,
) -> list[Any]:
    """One process serves all calls, until one ends badly. Without a `feed`, nothing runs."""
    if feed is not None:
        claim_memory(size_in_bytes(list(feed.values())))
        # As plain lists and arrays, which the child can read without irviz.
        feed = {name: map_arrays(value, lambda array: array) for name, value in feed.items()}
    with _lock:
        # For a moment, the results are in both processes.
        spare = min(spare_memory() // 2, most_bytes)
        outcome, content = _exchange((model, feed, spare, options))
    if outcome == "results":
        return list(content)
    if outcome == "full":
        raise OutOfMemoryError(
            f"out of memory: ONNX Runtime needs more than the {spare >> 20:,} MiB that it may use"
        )
    if isinstance(model, str):
        content = content.replace(os.path.dirname(model) + os.sep, "")
    if outcome == "refused":
        raise ModelRefusedError(f"ONNX Runtime {refusal}: {content}")
    raise RunError(f"ONNX Runtime failed on it: {content}")


def _exchange(request: object) -> Any:
    child = _child()
    assert child.stdin is not None and child.stdout is not None
    try:
        pickle.dump(request, child.stdin, pickle.HIGHEST_PROTOCOL)
        child.stdin.flush()
        return pickle.load(child.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        _stop()
        cause = f" ({signal.strsignal(-child.returncode)})" if child.returncode < 0 else ""
        message = f"ONNX Runtime crashed on it, with status {child.returncode}{cause}"
        raise RunError(message) from None
    except BaseException:
        _stop()  # After an interrupt, its answer would pass for that of the next request.
        raise


def _child() -> subprocess.Popen[bytes]:
    if (child := _children.get(os.getpid())) is None or child.poll() is not None:
        _stop()
        folders = [entry for entry in sys.path if entry and isinstance(entry, str)]
        child = _children[os.getpid()] = subprocess.Popen(
            # Without -P, the script's neighbours would hide modules such as `types`.
            [sys.executable, "-P", _SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)},
            # Jupyter interrupts the whole group, though the child may be working for a widget.
            start_new_session=True,
        )
    return child


@atexit.register
def _stop() -> None:
    if child := _children.pop(os.getpid(), None):
        with suppress(OSError), child:
            child.kill()
