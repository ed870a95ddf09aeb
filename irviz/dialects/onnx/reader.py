"""Opens ONNX files and messages as modules."""

import os
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from onnx import GraphProto, ModelProto, NodeProto

from irviz.dialects.onnx.external import ExternalFiles
from irviz.dialects.onnx.graph_reader import GraphReader, ReadContext
from irviz.dialects.onnx.local_functions import check_expansion, function_key
from irviz.dialects.onnx.model_file import has_defaults, parse_model_file
from irviz.dialects.onnx.names import checked_name, opset_versions
from irviz.dialects.onnx.records import NodeRecord
from irviz.ir import IRModule
from irviz.ir.collector import collector_paused
from irviz.ir.errors import LoadError
from irviz.runtime.limits import OutOfMemoryError


def read(source: str | os.PathLike[str] | ModelProto | GraphProto | NodeProto) -> IRModule:
    """The module for a file or a message. A message is copied, and so left as it is.

    A bare graph or node takes as parameters the tensors that it uses and does not define.
    """
    if isinstance(source, str | os.PathLike):
        return _read_file(Path(source))
    if not isinstance(source, ModelProto | GraphProto | NodeProto):
        raise LoadError(
            f"expected a path, ModelProto, GraphProto or NodeProto, not {type(source).__name__}"
        )
    if isinstance(source, ModelProto):
        model = ModelProto()
        model.CopyFrom(source)
        return read_model(model)
    graph = GraphProto()
    if isinstance(source, GraphProto):
        graph.CopyFrom(source)
    else:
        graph.node.append(source)
        for name in filter(None, source.output):
            graph.output.add(name=checked_name(name))
    return IRModule({"main": GraphReader(ReadContext(ExternalFiles()), {}).read(graph)[0]})


def _read_file(path: Path) -> IRModule:
    files = ExternalFiles(path)
    try:
        module = read_model(*parse_model_file(path), files)
    except (LoadError, OutOfMemoryError) as error:
        raise LoadError(f"cannot open {path}: {error}") from None
    if files.unavailable:
        others = len(files.unavailable) - 1
        warnings.warn(
            f"{path} opens as a graph that cannot run: {files.unavailable[0]}"
            + (f" (and {others} more lack theirs)" if others else ""),
            stacklevel=4,
        )
    return module


def read_model(
    model: ModelProto,
    weights: Mapping[int, memoryview] | None = None,
    files: ExternalFiles | None = None,
) -> IRModule:
    """The module for `model`, which it takes over and strips. `weights` is `parse_model_file`'s."""
    if not model.HasField("graph"):
        raise LoadError("it is not an ONNX model, or is cut short: it holds no graph")
    if model.ir_version >= 3 and not model.opset_import:
        # The opsets come after the graph, so this is also how a file cut just there looks.
        raise LoadError("it imports no opset, so its ops have no meaning: it may be cut short")
    definitions = {function_key(function): function for function in model.functions}
    for key, count in Counter(map(function_key, model.functions)).items():
        if count > 1:
            raise LoadError(f"two local functions are named {key[1]!r}")
    check_expansion(model.graph, definitions)
    context = ReadContext(files or ExternalFiles(), definitions)
    context.has_defaults = has_defaults(model)
    context.function_names.claim("main")
    reader = GraphReader(context, opset_versions(model.opset_import) or {"": 1})
    with collector_paused():
        main, record = reader.read(model.graph, weights)
    for name in reader.captured:
        raise LoadError(f"the tensor {name!r} is used, but no node, input or initializer gives it")
    record.model = model
    outline = record.outline()
    for member in record.members:
        if isinstance(member, NodeRecord):
            member.outline = outline
    context.module["main"] = main
    return context.module
