"""Running with every intermediate kept, beside ONNX Runtime."""

import operator
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import onnx
import onnxruntime

import irviz
from benchmarks.harness import Row, medians, seconds
from benchmarks.profiling import profile
from tests.support.whole_models import whole_model

PEER = "ONNX Runtime"


def session(model: onnx.ModelProto, names: list[str]) -> Any:
    """A session that returns the tensors called `names`."""
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def tensor_names(model: onnx.ModelProto) -> list[str]:
    computed = (node for node in model.graph.node if node.op_type != "Constant")
    used = {name for node in model.graph.node for name in node.input}
    used |= {output.name for output in model.graph.output}
    return [name for node in computed for name in node.output if name and name in used]


def alternating(*jobs: Callable[[], object]) -> list[float]:
    """The median time of each job. Taking turns evens out the machine's drift."""

    def timed(job: Callable[[], object]) -> float:
        time.sleep(0.2)  # ONNX Runtime's threads spin for a while after a run.
        job()
        return seconds(job, repeats=3)

    return medians(lambda: list(map(timed, jobs)), 15)


def products_alone(model: onnx.ModelProto, tensors: Mapping[Any, Any]) -> Callable[[], object]:
    """A run of only the matrix products and convolutions, on `tensors`, in one plain `jax.jit`."""
    import jax

    def convolve(node: onnx.NodeProto, data: Any, weight: Any) -> Any:
        given = {attribute.name: list(attribute.ints) for attribute in node.attribute}
        pads = np.reshape(given.get("pads", [0] * 4), (2, 2)).T.tolist()
        strides, layouts = given.get("strides", [1, 1]), ("NCHW", "HWIO", "NCHW")
        return jax.lax.conv_general_dilated(data, weight, strides, pads, dimension_numbers=layouts)

    steps, operands = [], []
    for node in (node for node in model.graph.node if node.op_type in ("MatMul", "Conv")):
        data, weight = (jax.numpy.asarray(tensors[name]) for name in node.input[:2])
        is_product = node.op_type == "MatMul"
        steps.append(operator.matmul if is_product else partial(convolve, node))
        operands.append((data, weight if is_product else weight.transpose(2, 3, 1, 0)))
    run = jax.jit(lambda pairs: [step(*pair) for step, pair in zip(steps, pairs, strict=True)])
    return lambda: jax.block_until_ready(run(operands))  # type: ignore[no-untyped-call]


def warm(label: str, name: str, goal: float, products: str = "") -> list[Row]:
    """Prints a profile. If its `products` are named, it also times those alone."""
    whole = whole_model(name)
    model, feed = whole.proto, whole.feed
    mod, names = irviz.load(model), tensor_names(model)
    peer = session(onnx.ModelProto.FromString(model.SerializeToString()), names)

    def ours() -> object:
        values = irviz.values(mod, feed)
        values[names[-1]]  # One run to the end, as the peer makes.
        return [values[name] for name in names]

    alone = [products_alone(model, irviz.values(mod, feed))] if products else []
    theirs, mine, *least = alternating(lambda: peer.run(None, feed), ours, *alone)
    print(f"{label}: {profile(ours)}")
    return [
        Row(f"{label}, warm, all {len(names):,} tensors", mine, PEER, theirs, goal),
        *(Row(f"Only its {products}, in plain JAX", t, "all of that", theirs, None) for t in least),
    ]


def measure() -> list[Row]:
    return [
        *warm("MiniLM at 1x128", "minilm", 1.1, "matrix products"),
        *warm("ResNet-50 at 224x224", "light_resnet50", 1.5, "convolutions"),
        *warm("Piper on 12 phonemes", "piper", 2),
    ]
