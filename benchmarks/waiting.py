"""Prints the time from a file to the first of some tensors, and then to each of the others.

python -P waiting.py MODEL FEED.npz NAME...

It needs only irviz's public names, so it also times an earlier release.
"""

import sys
import time

import numpy as np
import onnx.parser

import irviz

_TINY = '<ir_version: 8, opset_import: ["": 18]> g (float x) => (float y) { y = Exp(x) }'


def finish_imports() -> None:
    """Load and run a model of one node."""
    irviz.values(irviz.load(onnx.parser.parse_model(_TINY)), {"x": 1.0})[0]


def main(path: str, feed_path: str, *names: str) -> None:
    feed = dict(np.load(feed_path))
    finish_imports()
    start = time.perf_counter()
    values = irviz.values(irviz.load(path), feed)
    for name in names:
        values[name]
        print(time.perf_counter() - start)
        start = time.perf_counter()


if __name__ == "__main__":
    main(*sys.argv[1:])
