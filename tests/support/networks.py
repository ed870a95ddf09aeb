"""ResNet-18 and SmolLM2 as ONNX graphs, written around their published weights."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import safetensors
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper

FLOAT, INT32, INT64 = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64
_STORED_AS = {"F32": np.float32, "BF16": ml_dtypes.bfloat16}


class Graph:
    """Collects nodes. An operand is a tensor's name, or an array that becomes an initializer."""

    def __init__(self):
        self.proto = onnx.GraphProto(name="main")

    def input(self, name, dtype, shape):
        self.proto.input.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def output(self, name, dtype, shape):
        self.proto.output.append(helper.make_tensor_value_info(name, dtype, shape))

    def weight(self, name, array):
        self.proto.initializer.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def node(self, op, name, *operands, more=(), **attributes):
        """Adds a node whose first output is `name`, and whose others are `more`."""
        domain, _, op_type = op.rpartition(".")
        inputs = [
            item if isinstance(item, str) else self.weight(f"{name}.{position}", item)
            for position, item in enumerate(operands)
        ]
        node = helper.make_node(op_type, inputs, [name, *more], f"/{name}", **attributes)
        node.domain = domain
        self.proto.node.append(node)
        return name

    def model(self, opset):
        domains = sorted({node.domain for node in self.proto.node})
        opsets = [helper.make_opsetid(domain, 1 if domain else opset) for domain in domains]
        return helper.make_model(self.proto, opset_imports=opsets, ir_version=10)


def published_weights(repository):
    data = Path(hf_hub_download(repository, "model.safetensors")).read_bytes()
    return {
        name: np.frombuffer(entry["data"], _STORED_AS[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in safetensors.deserialize(data)
        if entry["dtype"] in _STORED_AS
    }


def resnet18():
    """With each batch normalisation folded into its convolution, as exporters write it."""
    weights, graph = published_weights("timm/resnet18.a1_in1k"), Graph()

    def conv(x, name, norm, stride):
        gamma, beta, mean, variance = (
            weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gamma / np.sqrt(variance + np.float32(1e-5))
        filters = weights[f"{name}.weight"] * gain[:, None, None, None]
        size = filters.shape[-1]
        window = {"kernel_shape": [size] * 2, "pads": [size // 2] * 4, "strides": [stride] * 2}
        return graph.node("Conv", name, x, filters, beta - mean * gain, **window)

    x = graph.input("image", FLOAT, ["batch", 3, 224, 224])
    x = graph.node("Relu", "act1", conv(x, "conv1", "bn1", 2))
    x = graph.node("MaxPool", "maxpool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    for block in (f"layer{stage}.{number}" for stage in (1, 2, 3, 4) for number in (0, 1)):
        shrinks = f"{block}.downsample.0.weight" in weights
        y = conv(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1)
        y = conv(graph.node("Relu", f"{block}.act1", y), f"{block}.conv2", f"{block}.bn2", 1)
        if shrinks:
            x = conv(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = graph.node("Relu", f"{block}.act2", graph.node("Add", f"{block}.sum", y, x))
    x = graph.node("Flatten", "flatten", graph.node("GlobalAveragePool", "global_pool", x))
    graph.node("Gemm", "logits", x, weights["fc.weight"], weights["fc.bias"], transB=1)
    graph.output("logits", FLOAT, ["batch", 1000])
    return graph.model(opset=17)


def smollm2(layers=None, vocabulary=None):
    """In the form of published decoders: GroupQueryAttention rotates, and keeps the cache.

    `layers` and `vocabulary` keep only so many of the first layers and tokens.
    """
    repository = "HuggingFaceTB/SmolLM2-135M-Instruct"
    config = json.loads(Path(hf_hub_download(repository, "config.json")).read_text())
    weights, graph = published_weights(repository), Graph()
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    head_size, epsilon = config["hidden_size"] // heads, config["rms_norm_eps"]

    def weight(name):
        return weights[f"model.{name}.weight"].astype(np.float32)

    def dense(x, name):
        return graph.node("MatMul", name, x, weight(name).T)

    def add_and_normalise(x, skip, name, gives_sum=True):
        more = ["", "", f"{name}.sum"] if gives_sum else []
        op = "com.microsoft.SkipSimplifiedLayerNormalization"
        return graph.node(
            op, name, x, skip, weight(name), more=more, epsilon=epsilon
        ), f"{name}.sum"

    ids = graph.input("input_ids", INT64, ["batch_size", "sequence_length"])
    mask = graph.input("attention_mask", INT64, ["batch_size", "total_sequence_length"])
    lengths = graph.node("ReduceSum", "lengths", mask, np.int64([1]), keepdims=0)
    last = graph.node(
        "Cast", "seqlens_k", graph.node("Sub", "last", lengths, np.int64(1)), to=INT32
    )
    total = graph.node("Gather", "total", graph.node("Shape", "mask_shape", mask), np.int64(1))
    total = graph.node("Cast", "total_length", total, to=INT32)
    speeds = float(config["rope_theta"]) ** (-np.arange(0, head_size, 2) / head_size)
    angles = np.outer(np.arange(config["max_position_embeddings"]), speeds)
    cos = graph.weight("cos_cache", np.cos(angles).astype(np.float32))
    sin = graph.weight("sin_cache", np.sin(angles).astype(np.float32))

    table = weight("embed_tokens")[:vocabulary]
    graph.output("logits", FLOAT, ["batch_size", "sequence_length", len(table)])
    stream = x = graph.node("Gather", "embed_tokens", table, ids)
    for number in range(layers or config["num_hidden_layers"]):
        layer, norm = f"layers.{number}", f"layers.{number}.input_layernorm"
        if number:
            x, stream = add_and_normalise(stream, x, norm)
        else:
            x = graph.node("SimplifiedLayerNormalization", norm, x, weight(norm), epsilon=epsilon)
        past = [f"past_key_values.{number}.{part}" for part in ("key", "value")]
        present = [f"present.{number}.{part}" for part in ("key", "value")]
        for old, new in zip(past, present, strict=True):
            graph.input(old, FLOAT, ["batch_size", kv_heads, "past_sequence_length", head_size])
            graph.output(new, FLOAT, ["batch_size", kv_heads, "total_sequence_length", head_size])
        projected = [dense(x, f"{layer}.self_attn.{part}_proj") for part in "qkv"]
        x = graph.node(
            "com.microsoft.GroupQueryAttention",
            f"{layer}.self_attn",
            *(*projected, *past, last, total, cos, sin),
            more=present,
            num_heads=heads,
            kv_num_heads=kv_heads,
            do_rotary=1,
        )
        x = dense(x, f"{layer}.self_attn.o_proj")
        x, stream = add_and_normalise(stream, x, f"{layer}.post_attention_layernorm")
        gate = dense(x, f"{layer}.mlp.gate_proj")
        sigmoid = graph.node("Sigmoid", f"{layer}.mlp.sigmoid", gate)
        gate = graph.node("Mul", f"{layer}.mlp.act", gate, sigmoid)
        x = graph.node("Mul", f"{layer}.mlp.gated", gate, dense(x, f"{layer}.mlp.up_proj"))
        x = dense(x, f"{layer}.mlp.down_proj")
    x, _ = add_and_normalise(stream, x, "norm", gives_sum=False)
    graph.node("MatMul", "logits", x, table.T)
    return graph.model(opset=21)
