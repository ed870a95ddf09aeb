"""A model of one node, with its inputs fed, stored or of symbolic size."""

import onnx
from onnx import helper, numpy_helper

import irviz
from irviz.analysis.inference import infer
from irviz.ir import TupleType
from irviz.ir.types import substitute_dims
from tests.support.onnx_values import assert_has_type


class OneNode:
    """A node and its inputs, of which None is omitted. Input n is called "xn"."""

    def __init__(self, op_type, opset, /, *inputs, outputs=1, deciding=(), **attributes):
        names = ["" if value is None else f"x{n}" for n, value in enumerate(inputs)]
        results = [f"y{n}" for n in range(outputs)]
        domain, _, op_type = op_type.rpartition(".")
        self.node = helper.make_node(op_type, names, results, domain=domain, **attributes)
        self.feed = {name: value for name, value in zip(names, inputs, strict=True) if name}
        self.opset, self.deciding = opset, deciding

    def fed(self):
        """The model and its feed, with every input given at run time."""
        return self._model(())

    def stored(self):
        """With every input a constant, so that rules for known elements take over from kernels."""
        return self._model(self.feed)

    def symbolic(self):
        """With the deciding inputs constant, and a size 3 of the first input called "n3"."""
        return self._model(self.deciding, symbolic=True)

    def _model(self, constants, *, symbolic=False):
        graph = onnx.GraphProto(name="node", node=[self.node])
        for name, value in self.feed.items():
            if name in constants:
                graph.initializer.append(numpy_helper.from_array(value, name))
                continue
            shape = [f"n{n}" if symbolic and name == "x0" else n for n in value.shape]
            element = helper.np_dtype_to_tensor_dtype(value.dtype)
            graph.input.append(helper.make_tensor_value_info(name, element, shape))
        for name in self.node.output:
            graph.output.add(name=name)
        opsets = [helper.make_opsetid("", self.opset)]
        opsets += [helper.make_opsetid(self.node.domain, 1)] if self.node.domain else []
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        return model, {name: value for name, value in self.feed.items() if name not in constants}

    def __str__(self):
        return f"{self.node.op_type}-{self.opset}"

    def __repr__(self):
        return f"opset {self.opset}: {onnx.printer.to_text(self.node).strip()} on {self.feed}"


def run_and_check_types(model, feed):
    """irviz's own outputs, which must be of the types that it infers."""
    module = irviz.load(model)
    outputs = irviz.run(module, feed, fallback=False)
    sizes = {f"n{size}": size for value in feed.values() for size in value.shape}
    result = substitute_dims(infer(module).type(module["main"].body), sizes)
    types = result.fields if isinstance(result, TupleType) else [result]
    for value, type_ in zip(outputs, types, strict=True):
        assert_has_type(value, type_)
    return outputs
