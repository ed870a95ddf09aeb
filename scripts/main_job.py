"""The main job, from a file to a piece that runs, with nothing but an installed irviz.

`check_installs.py` runs this on each install. It writes to the current folder.
"""

import platform
import queue
import sys
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import onnx

import irviz

MODEL = """
<ir_version: 9, opset_import: ["": 18]>
attend (float[batch, length, 4] x) => (float[batch, width] y) {
    keys = Transpose<perm=[0, 2, 1]>(x)
    scores = MatMul(x, keys)
    weights = Softmax(scores)
    batch = Shape<end=1>(x)
    rest = Constant<value_ints=[-1]>()
    target = Concat<axis=0>(batch, rest)
    y = Reshape(weights, target)
}
"""


def ask(widget: Any, kind: str, **fields: Any) -> Any:
    """Send the widget a request as its page would, and wait for the result."""
    replies = queue.Queue[dict[str, Any]]()
    widget.send = lambda message, buffers: replies.put(message)
    widget._handle_custom_msg({"id": kind, "type": kind, **fields}, [])
    while (reply := replies.get(timeout=300))["type"] == "progress":
        pass
    assert reply["type"] == "reply", reply
    return reply["content"]


def main() -> None:
    assert Path(irviz.__file__).is_relative_to(sys.prefix), irviz.__file__
    assert (files("irviz") / "py.typed").is_file()
    onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")
    x = np.random.default_rng(0).standard_normal((2, 3, 4), "float32")
    scores = x @ x.transpose(0, 2, 1)
    weights = np.exp(scores) / np.exp(scores).sum(-1, keepdims=True)

    mod = irviz.load("model.onnx")
    static = irviz.make_static(mod, dims={"batch": 2, "length": 3})
    assert irviz.types(static)["y"].shape == (2, 9)
    assert irviz.diff(mod, static).removed
    irviz.save(static, "static.onnx")
    irviz.save(irviz.diff(mod, static), "diff.html")

    widget = irviz.show(static, inputs={"x": x})
    widget.selection = ["weights"]
    preview = ask(widget, "preview", row=widget.selection[0])
    np.testing.assert_allclose(float(preview["statistics"]["mean"]), 1 / 3, rtol=1e-4)
    ask(widget, "extract", outputs=widget.selection)
    (result,) = irviz.run(widget.extracted, {"x": x})
    np.testing.assert_allclose(result, weights, rtol=1e-4)
    widget.close()

    libraries = ", ".join(f"{name} {version(name)}" for name in ("jax", "onnx", "jupyterlab"))
    print(f"Python {platform.python_version()}, {libraries}")


if __name__ == "__main__":
    main()
