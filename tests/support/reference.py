"""Finds the reference material that is not part of this repository."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

DATA = Path(__file__).parents[1] / "data"


def reference_path(*parts):
    """A file under IRVIZ_REFERENCE_DIR. Skips the test if that is not set."""
    folder = os.environ.get("IRVIZ_REFERENCE_DIR")
    if not folder:
        pytest.skip("set IRVIZ_REFERENCE_DIR to the folder of example documents and networks")
    return Path(folder, *parts)


def cases(kind):
    """The recorded Relay cases of one kind, as pytest parameters."""
    lines = (DATA / "relay" / "cases" / f"{kind}.jsonl").read_text(encoding="utf-8").splitlines()
    return [pytest.param(case, id=case["id"]) for case in map(json.loads, lines)]


def tensor(record):
    """The array that a case writes as `{dtype, shape, data}`."""
    data = [float(item) if isinstance(item, str) else item for item in record["data"]]
    return np.array(data, record["dtype"]).reshape(record["shape"])
