"""What can stand on either side of a comparison: a model, dumped tensors or ONNX Runtime."""

import os
import zipfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from irviz import formats, runtime, text
from irviz.analysis.extraction import extract
from irviz.analysis.inference import infer
from irviz.debug.reference import Reference
from irviz.debug.tolerance import Tolerance, measure
from irviz.ir import Array, Constant, Expr, IRModule, TensorType, Var
from irviz.ir.errors import InputError, IRVizError, LoadError, NotFoundError, RunError
from irviz.ir.interrupts import uninterrupted
from irviz.ir.module import as_module
from irviz.runtime.inputs import bind_inputs, host_array, input_names
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Value, is_tensor

ONNX_RUNTIME = "onnxruntime"


def open_module(source: Any) -> IRModule:
    """A snapshot of a module or an expression, or what `irviz.load` makes of anything else."""
    return as_module(source) if isinstance(source, IRModule | Expr) else formats.load(source)


def open_side(side: Any) -> IRModule | Mapping[Any, Any] | str:
    """A module, a mapping of dumped tensors, or `ONNX_RUNTIME`."""
    if isinstance(side, Mapping) or (isinstance(side, str) and side == ONNX_RUNTIME):
        return side
    if isinstance(side, str | os.PathLike) and Path(side).suffix.lower() == ".npz":
        return read_npz(side)
    return open_module(side)


def read_npz(path: str | os.PathLike[str]) -> dict[str, Array]:
    """The arrays of a .npz file, by name."""
    try:
        with np.lib.npyio.NpzFile(os.fspath(path), allow_pickle=False) as archive:  # type: ignore[arg-type]
            return {name: np.asarray(archive[name]) for name in archive.files}
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise LoadError(f"cannot read arrays from {path}: {error}") from None


def feed_for(module: IRModule, feed: Mapping[str, Any], *others: IRModule) -> dict[str, Value]:
    """The checked inputs of `module`. Those that only the `others` take are left out."""
    own = input_names(module["main"].params)
    theirs = [input_names(other["main"].params) for other in others]
    for names in theirs if isinstance(feed, Mapping) else ():
        if len(names) == len(own) and not set(own) & set(feed) and set(names) <= set(feed):
            feed = {name: feed[old] for name, old in zip(own, names, strict=True)}
        feed = {name: value for name, value in feed.items() if name in own or name not in names}
    return runtime.check_inputs(module, feed)


def run_reference(module: IRModule, feed: Mapping[str, Value]) -> Reference:
    """The values that irviz computes for `module`."""
    # The sweep comes back to tensors in no fixed order, so none may be dropped and recomputed.
    values = runtime.values(module, feed, cache_bytes=2**62)
    seen: dict[Expr, Value] = {}

    def fetch(node: Expr) -> Value:
        if node not in seen:
            try:
                seen[node] = values[values.numbering.ids[node]]
            except RunError:
                seen[node] = None
        return seen[node]

    return Reference(module, fetch, is_dump=False)


def dumped_inputs(module: IRModule, dump: Mapping[Any, Any] | str) -> dict[str, Any]:
    """The inputs of `module` that are among the dumped tensors."""
    names = input_names(module["main"].params)
    return {} if isinstance(dump, str) else {name: dump[name] for name in names if name in dump}


def dump_reference(
    module: IRModule, dump: Mapping[Any, Any] | str, feed: Mapping[str, Value], tolerance: Tolerance
) -> Reference:
    """Another runtime's tensors, on the nodes of `module` that have their names."""
    for name, dumped in dumped_inputs(module, dump).items():
        given = feed[name]
        if is_tensor(given) and not measure(_dumped(name, dumped), given, tolerance).agrees:
            raise InputError(f"the tensors were dumped for another value of the input {name!r}")
    if isinstance(dump, str):
        tensors = _onnx_runtime_tensors(module, feed)
    else:
        tensors = _named_tensors(module, dump)
    tensors |= bind_inputs(module["main"], feed)
    return Reference(module, tensors.get, is_dump=True, is_onnx_runtime=isinstance(dump, str))


def _dumped(name: object, value: Any) -> Array:
    return host_array(value, f"the dumped tensor {name!r}")


def _named_tensors(module: IRModule, dump: Mapping[Any, Any]) -> dict[Expr, Value]:
    numbering = text.number(module)
    tensors: dict[Expr, Value] = {}
    for name in dump:
        try:
            node = numbering.resolve(name)
        except NotFoundError:
            continue  # Runtimes add tensors of their own.
        tensors[node] = _dumped(name, dump[name])
    if all(isinstance(node, Var | Constant) for node in tensors):
        sample = ", ".join(map(repr, list(dump)[:3])) or "none"
        raise InputError(f"no dumped tensor has the name of one that the model computes: {sample}")
    return tensors


def _onnx_runtime_tensors(module: IRModule, feed: Mapping[str, Value]) -> dict[Expr, Value]:
    if find_spec("onnxruntime") is None:
        raise IRVizError("comparing with ONNX Runtime needs it: pip install onnxruntime")
    with uninterrupted():
        import onnxruntime

        from irviz.formats.onnx import to_model

    inference, ids = infer(module), text.number(module).ids
    nodes = [
        node
        for node in Stepper(module).order
        if isinstance(inference.type(node), TensorType) and not isinstance(node, Var | Constant)
    ]
    model = to_model(extract(module, [ids[node] for node in nodes]))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        results = session.run(None, {arg.name: feed[arg.name] for arg in session.get_inputs()})
    except Exception as error:
        raise RunError(f"ONNX Runtime cannot run the model: {error}") from None
    return dict(zip(nodes, results, strict=True))
