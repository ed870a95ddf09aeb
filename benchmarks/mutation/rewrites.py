"""Rewrites that should leave a model's function as it is."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxsim
import onnxslim
from onnx import ModelProto, TensorProto, helper

import irviz
from benchmarks.mutation import algebra, protos
from benchmarks.mutation.outside import Level, session
from benchmarks.mutation.protos import Feed
from benchmarks.mutation.subjects import Subject
from irviz.formats.onnx import to_model
from irviz.passes import EliminateCommonSubexpr, FoldConstant

_IDENTITIES_EACH = 2


def rewrites_of(subject: Subject, model: ModelProto, feed: Feed) -> dict[str, ModelProto]:
    """What each tool and a few identities make of the model, unless they refuse or repeat."""
    tools: dict[str, Callable[[ModelProto], ModelProto]] = {
        "onnxsim": lambda copy: onnxsim.simplify(copy)[0],
        "onnxslim": onnxslim.slim,
        "onnxruntime_basic": partial(_optimised, Level.ORT_ENABLE_BASIC),
        "onnxruntime_extended": partial(_optimised, Level.ORT_ENABLE_EXTENDED),
        "onnxruntime_all": partial(_optimised, Level.ORT_ENABLE_ALL),
        "irviz": partial(_our_passes, feed),
    }
    if subject.dtype == "float32":
        tools["in_float64"] = partial(_widened, TensorProto.FLOAT, TensorProto.DOUBLE)
    else:
        tools["in_float32"] = partial(_widened, protos.FLOATS[subject.dtype], TensorProto.FLOAT)
    found, seen = {}, [_structure(model)]

    def keep_if_new(name: str, rewritten: ModelProto) -> bool:
        if is_new := (structure := _structure(rewritten)) not in seen:
            found[name] = rewritten
            seen.append(structure)
        return is_new

    for name, tool in tools.items():
        try:
            with _muted():
                rewritten = tool(protos.copy_of(model))
        except Exception:  # Most tools refuse bfloat16, each in its own way.
            continue
        keep_if_new(name, rewritten)
    ops, applied = {node.op_type for node in protos.nodes_in(model)}, 0
    for name in map(str, subject.random("identities").permutation(list(algebra.IDENTITIES))):
        # Beside large scores a mask's size matters, so another one is another function.
        holds = name != "other_mask" or subject.magnitude <= 1
        if holds and applied < _IDENTITIES_EACH and ops & set(algebra.IDENTITIES[name][0].split()):
            applied += keep_if_new(name, algebra.respelt(model, name, subject.dtype))
    return found


@contextmanager
def _muted() -> Iterator[None]:
    """From C++, onnxsim prints a traceback for each node that it cannot fold."""
    errors = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(errors, 2)
        os.close(errors)


def _structure(model: ModelProto) -> Counter[int]:
    """Equal for models that differ only in names, in order, or in how constants are stored."""
    keys = {value.name: hash(value.name) for value in model.graph.input}
    for name, tensor in protos.constants_in(model).items():
        keys[name] = hash((tuple(tensor.dims), onnx.numpy_helper.to_array(tensor).tobytes()))
    found: Counter[int] = Counter()
    for node in (n for graph in protos.graphs_in(model.graph)[::-1] for n in graph.node):
        if node.op_type != "Constant":
            key = hash((node.op_type, *(keys.get(name) for name in node.input)))
            keys |= {name: hash((key, index)) for index, name in enumerate(node.output) if name}
            found[key] += 1
    return found


def _optimised(level: object, model: ModelProto) -> ModelProto:
    with TemporaryDirectory() as folder:
        session(model, level, save_as=str(path := Path(folder, "optimised.onnx")))
        return onnx.load(path)


def _our_passes(feed: Feed, model: ModelProto) -> ModelProto:
    static = irviz.make_static(irviz.load(model), shapes={k: v.shape for k, v in feed.items()})
    return to_model(EliminateCommonSubexpr()(FoldConstant()(static)))


def _widened(narrow: int, width: int, model: ModelProto) -> ModelProto:
    """The same inputs and outputs, with everything between them in a wider float."""
    wide = protos.retyped(model, narrow, width)
    first, last, inner = [], [], {}
    for old, new in zip(model.graph.input, wide.graph.input, strict=True):
        if old != new:
            inner[old.name] = name = f"{old.name}_wide"
            first.append(helper.make_node("Cast", [old.name], [name], to=width))
            new.CopyFrom(old)
    for old, new in zip(model.graph.output, wide.graph.output, strict=True):
        if old != new:
            inner[old.name] = name = f"{old.name}_wide"
            last.append(helper.make_node("Cast", [name], [old.name], to=narrow))
            new.CopyFrom(old)
    for node in protos.nodes_in(wide):
        node.input[:] = [inner.get(name, name) for name in node.input]
        node.output[:] = [inner.get(name, name) for name in node.output]
    protos.set_nodes(wide.graph, [*first, *wide.graph.node, *last])
    return wide
