"""A small CNN, correct passes for it and for MiniLM, and faults to plant in them."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from irviz.ir import Call, Constant, get_op
from irviz.ir.rewriting import transform


def small_cnn():
    """Residual blocks with batch norm, then a channel shuffle and a classifier."""
    random, nodes, weights = np.random.default_rng(0), [], []

    def weight(array):
        weights.append(numpy_helper.from_array(np.asarray(array), f"w{len(weights)}"))
        return weights[-1].name

    def normal(*shape, scale=1.0):
        return weight((random.standard_normal(shape) * scale).astype("float32"))

    def positive(*shape):
        return weight(random.uniform(0.5, 1.5, shape).astype("float32"))

    def node(op, *inputs, **attrs):
        name = f"{op}_{len(nodes)}"
        nodes.append(helper.make_node(op, inputs, [f"{name}_out"], name, **attrs))
        return f"{name}_out"

    def conv(x, inputs):
        y = node("Conv", x, normal(8, inputs, 3, 3, scale=(9 * inputs) ** -0.5), pads=[1] * 4)
        return node("BatchNormalization", y, positive(8), normal(8), normal(8), positive(8))

    x = node("Div", node("Sub", "image", normal(3, 1, 1)), positive(3, 1, 1))
    x = node("Relu", conv(x, 3))
    for _ in range(3):
        y = conv(node("Relu", conv(x, 8)), 8)
        x = node("Relu", node("Add", x, node("Div", y, weight(np.float32(3)))))
        x = node("Transpose", x, perm=[0, 2, 1, 3])
        x = node("Mul", x, node("Softmax", x, axis=1))
    x = node("Flatten", node("MaxPool", x, kernel_shape=[4, 4], strides=[4, 4]))
    output = node("Gemm", x, normal(32, 10), normal(10))
    info = helper.make_tensor_value_info
    graph = helper.make_graph(
        nodes,
        "cnn",
        [info("image", TensorProto.FLOAT, [1, 3, 8, 8])],
        [info(output, TensorProto.FLOAT, [1, 10])],
        weights,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    return model, {"image": random.standard_normal((1, 3, 8, 8)).astype("float32")}


def op_type(expr):
    return expr.op.name.removeprefix("onnx.") if isinstance(expr, Call) else None


def rewriting(visit):
    """The pass that replaces each node by `visit(node)`."""

    def run(mod):
        mod["main"] = transform(mod["main"], lambda _, node: visit(node))
        return mod

    run.__name__ = visit.__name__
    return run


@rewriting
def division_to_product(node):
    if op_type(node) == "Div" and isinstance(node.args[1], Constant):
        return get_op("onnx.Mul")(node.args[0], Constant(1 / node.args[1].array), **node.attrs)
    return node


@rewriting
def fold_batch_norm(node):
    if op_type(node) != "BatchNormalization" or op_type(conv := node.args[0]) != "Conv":
        return node
    scale, shift, mean, variance = (arg.array for arg in node.args[1:])
    factor = scale / np.sqrt(variance + np.float32(1e-5))
    kernel = Constant(conv.args[1].array * factor[:, None, None, None])
    return conv.op(conv.args[0], kernel, Constant(shift - mean * factor), **conv.attrs)


@rewriting
def square_to_product(node):
    if op_type(node) == "Pow" and isinstance(node.args[1], Constant) and node.args[1].array == 2:
        return get_op("onnx.Mul")(node.args[0], node.args[0], **node.attrs)
    return node


def change_constant(node):
    for index, arg in enumerate(node.args):
        if isinstance(arg, Constant) and arg.tensor.type.dtype == "float32":
            changed = arg.array.copy()
            changed.flat[: changed.size // 8 + 1] += 0.25
            return node.with_children(
                [*node.args[:index], Constant(changed), *node.args[index + 1 :]]
            )


def swap_operands(node):
    if op_type(node) in ("Sub", "Div", "MatMul"):
        return node.with_children(node.args[::-1])


def wrong_axis(node):
    if op_type(node) == "Softmax":
        return node.op(*node.args, **{**node.attrs, "axis": 2})
    if op_type(node) == "ReduceMean":
        return node.op(*node.args, **{**node.attrs, "axes": [1]})
    if op_type(node) == "Transpose":
        return node.op(*node.args, **{**node.attrs, "perm": [0, 1, 3, 2]})


def drop_operand_node(node):
    """The fault shows at `node`, which loses the node that fed it."""
    for index, arg in enumerate(node.args):
        if op_type(arg) in ("Relu", "Erf", "Sqrt", "Softmax"):
            return node.with_children([*node.args[:index], arg.args[0], *node.args[index + 1 :]])


FAULTS = [change_constant, swap_operands, wrong_axis, drop_operand_node]


def scramble(model, seed):
    """Rename every inner tensor and node. Returns the new name of each old one."""
    graph = model.graph
    kept = {value.name for value in (*graph.input, *graph.output)}
    names = [name for node in graph.node for name in node.output]
    names += [weight.name for weight in graph.initializer]
    inner = [name for name in names if name not in kept]
    # The old names are dealt out again, so every one now means another tensor.
    renamed = dict(zip(inner, np.random.default_rng(seed).permutation(inner).tolist(), strict=True))
    for index, node in enumerate(graph.node):
        node.name = f"n{index}"
        node.input[:] = [renamed.get(name, name) for name in node.input]
        node.output[:] = [renamed.get(name, name) for name in node.output]
    for weight in graph.initializer:
        weight.name = renamed.get(weight.name, weight.name)
    del graph.value_info[:]
    return renamed


def ort_output(model: onnx.ModelProto, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)[0]
