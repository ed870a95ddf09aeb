"""Small models, and their exports."""

import copy
import io
import warnings
from types import SimpleNamespace

import onnx
import torch
from onnxruntime.quantization import QuantFormat, quantize_static
from torch import nn

torch.set_num_threads(1)


class Lambda(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(16, 16) for _ in range(3))
        self.dropout, self.norm, self.axis = nn.Dropout(0.3), nn.LayerNorm(16), -1

    def forward(self, x):
        scores = self.query(x) @ self.key(x).transpose(1, 2)
        weights = scores.softmax(self.axis)
        mixed = self.dropout(weights @ self.value(x))
        return self.norm(x + mixed)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16)
        self.layers, self.head = nn.Sequential(Attention(), Attention()), nn.Linear(16, 5)
        self.norm.running_mean.normal_()
        self.norm.running_var.uniform_(0.5, 2)

    def forward(self, image):
        features = self.conv(image)
        features = self.norm(features).relu_()
        tokens = self.layers(features.flatten(2).transpose(1, 2))
        return {"logits": self.head(tokens), "pooled": tokens.mean(1)}


def net():
    torch.manual_seed(0)
    return Net().eval(), torch.randn(2, 3, 4, 4)


def exported(model, *args, dynamo=False, strip=True, **options):
    """With `strip`, no name or note tells anything."""
    with warnings.catch_warnings(action="ignore"):
        if dynamo:
            proto = torch.onnx.export(model, args, verbose=False, **options).model_proto
        else:
            torch.onnx.export(model, args, file := io.BytesIO(), dynamo=False, **options)
            proto = onnx.load_from_string(file.getvalue())
    graph, names = proto.graph, {"": ""}

    def renamed(name):
        return names.setdefault(name, f"t{len(names)}")

    for value in (*graph.input, *graph.initializer, *graph.output, *graph.value_info) * strip:
        value.name = renamed(value.name)
    for node in graph.node if strip else ():
        node.input[:], node.output[:] = map(renamed, node.input), map(renamed, node.output)
        for field in ("name", "doc_string", "metadata_props"):
            node.ClearField(field)
    return proto


def statically_quantised(proto, path, *args, form="QDQ", **options):
    """Calibrated on `args`. `form` is "QDQ" or "QOperator"."""
    feeds = iter([{v.name: t.numpy() for v, t in zip(proto.graph.input, args, strict=True)}])
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    quantize_static(copy.deepcopy(proto), path, reader, QuantFormat[form], **options)
    return path
