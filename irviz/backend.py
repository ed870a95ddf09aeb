"""irviz as an `onnx.backend` back end. Every value is computed by irviz, never by ONNX Runtime."""

from collections.abc import Mapping, Sequence
from typing import Any

import onnx
from onnx.backend.base import Backend, BackendRep, namedtupledict

from irviz import runtime
from irviz.dialects.onnx.reader import read
from irviz.dialects.onnx.types import type_to_onnx
from irviz.ir.errors import InputError, UnsupportedError
from irviz.runtime.value import type_of

__all__ = ["IRVizBackend", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]


class PreparedModel(BackendRep):
    """A model that is ready to run. `module` is its IRModule."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.module = read(model)
        weights = {tensor.name for tensor in model.graph.initializer}
        self._inputs = [value.name for value in model.graph.input if value.name not in weights]
        self._outputs = namedtupledict("Outputs", [value.name for value in model.graph.output])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The outputs, by position or name. `inputs` is a list, a mapping by name, or one array."""
        feed = inputs if isinstance(inputs, Mapping) else _by_name(self._inputs, inputs)
        return self._outputs(*runtime.run(self.module, feed, fallback=False))


class IRVizBackend(Backend):
    """Runs models on the CPU. What it cannot compute raises an error that names the op."""

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """`model`, ready to be run many times."""
        if not cls.supports_device(device):
            raise UnsupportedError(f"irviz runs on the CPU only, not on {device}")
        return PreparedModel(model)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """The outputs of one node, in its newest version unless `opset_version` is given."""
        names = [name for name in node.input if name]
        feed = inputs if isinstance(inputs, Mapping) else _by_name(names, inputs)
        graph = onnx.GraphProto(name="node", node=[node])
        for name, value in feed.items():
            graph.input.add(name=name, type=type_to_onnx(type_of(value)))
        for name in filter(None, node.output):
            graph.output.add(name=name)
        version = kwargs.get("opset_version", onnx.defs.onnx_opset_version())
        opsets = [onnx.helper.make_opsetid(node.domain, version)]
        return cls.prepare(onnx.helper.make_model(graph, opset_imports=opsets), device).run(feed)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """True for "CPU"."""
        return device.partition(":")[0] == "CPU"


def _by_name(names: Sequence[str], inputs: Any) -> dict[str, Any]:
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) != len(names):
        raise InputError(f"{len(values)} inputs are given for {len(names)}: {', '.join(names)}")
    return dict(zip(names, values, strict=True))


is_compatible = IRVizBackend.is_compatible
prepare = IRVizBackend.prepare
run_model = IRVizBackend.run_model
run_node = IRVizBackend.run_node
supports_device = IRVizBackend.supports_device
