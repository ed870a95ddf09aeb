"""Quantisation is told from a fault."""

import warnings

import numpy as np
import onnx
import pytest
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import nn

import irviz
from tests.dialects.torch.nets import Lambda, exported, net, statically_quantised

X = torch.randn(4, 6, generator=torch.Generator().manual_seed(0))


def test_quantisation_is_precision_and_a_fault_comes_before_it(tmp_path):
    model, image = net()
    quantize_dynamic(exported(model, image), path := tmp_path / "int8.onnx", ["MatMul"])
    first = irviz.compare(irviz.capture(model, image), path).first
    assert (first.kind, first.source.scope) == ("precision", "layers.0.query")
    model.layers[1].value.weight.data.neg_()
    first = irviz.compare(irviz.capture(model, image), path).first
    assert first.source.scope == "layers.1.value"


def test_a_fault_is_found_though_a_later_tensor_passes_for_quantised(tmp_path):
    class Residual(nn.Module):
        def __init__(self):
            super().__init__()
            self.up, self.down, self.head = nn.Linear(6, 9), nn.Linear(9, 6), nn.Linear(6, 6)

        def forward(self, x):
            return self.head(x + self.down(self.up(x).tanh()) / 4)

    torch.manual_seed(0)
    quantize_dynamic(exported(model := Residual(), X), path := tmp_path / "int8.onnx")
    model.up.weight.data.neg_()
    first = irviz.compare(irviz.capture(model, X), path).first
    assert (first.kind, first.source.scope) == ("logic", "up")


@pytest.mark.parametrize("is_static", [False, True])
def test_eager_against_quantised(is_static):
    ao = torch.ao.quantization
    torch.manual_seed(0)
    layers = nn.Linear(6, 16), nn.ReLU(inplace=True), nn.Linear(16, 8)
    model = nn.Sequential(ao.QuantStub(), *layers, ao.DeQuantStub()).eval()
    with warnings.catch_warnings(action="ignore"):
        model.qconfig = ao.get_default_qconfig() if is_static else None
        small = (
            ao.quantize(model, nn.Module.__call__, [X]) if is_static else ao.quantize_dynamic(model)
        )
        mod = irviz.capture(small, X)
        np.testing.assert_array_equal(irviz.run(mod)[0], small(X))
        first = irviz.compare(irviz.capture(model, X), mod).first
    assert (first.kind, first.source.scope) == ("precision", "0" if is_static else "1")


@pytest.fixture(scope="module", params=["QDQ", "QOperator", "dynamic"])
def quantised(request, tmp_path_factory):
    (model, image), path = net(), tmp_path_factory.mktemp("quantised") / "model.onnx"
    export, form = exported(model, image), request.param
    if form == "dynamic":
        quantize_dynamic(export, path, weight_type=QuantType.QUInt8)
    else:
        options = {"activation_type": QuantType.QUInt8, "per_channel": form == "QDQ"}
        statically_quantised(export, path, image, form=form, **options)
    return irviz.load(path)


@pytest.mark.parametrize("gain", [1, 5])
def test_rounding_and_saturation_are_no_fault(quantised, gain):
    model, image = net()
    comparison = irviz.compare(irviz.capture(model, image * gain), quantised)
    assert comparison.first.kind == "precision" and comparison.first.source.line
    (sentence,) = comparison.unchecked
    assert "by under 0.0" in sentence
    assert len(comparison.pairs) > 20


@pytest.mark.parametrize("scope", ["conv", "layers.1.value", "head"])
def test_a_fault_of_a_tenth_is_found(quantised, scope):
    model, image = net()
    weight = model.get_submodule(scope).weight.data
    weight *= 1 + torch.randn_like(weight) / 8 if scope == "conv" else 1.1
    first = irviz.compare(irviz.capture(model, image), quantised).first
    assert (first.kind, first.source.scope) == ("logic", scope)


def test_a_weight_that_is_a_little_stale_is_named(quantised):
    model, image = net()
    model.layers[0].key.weight.data[3, 3] += 0.02
    assert "'layers.0.key.weight'" in str(irviz.compare(irviz.capture(model, image), quantised))


def test_a_relu6_that_is_folded_into_a_range(tmp_path):
    torch.manual_seed(0)
    model, x = nn.Sequential(nn.Linear(6, 16), nn.ReLU6(), nn.Linear(16, 8)), X * 9
    path = statically_quantised(exported(model, x), tmp_path / "model.onnx", x)
    assert "Clip" not in [node.op_type for node in onnx.load(path).graph.node]
    assert irviz.compare(irviz.capture(model, x), path).first.kind == "precision"


def test_the_reproducer_of_a_quantised_fault_can_be_made(quantised, tmp_path):
    model, image = net()
    model.layers[1].axis = 1
    irviz.compare(irviz.capture(model, image), quantised).first.save(tmp_path)
    ops = [node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node]
    assert len(ops) < 6 and any("Softmax" in op for op in ops)


def test_eight_bit_floats_are_no_fault():
    export = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
        g (float[4, 6] x) => (float[4, 6] y) <float s = {0.5}, float z = {0}> {
            zero = Cast<to = 17>(z)
            q = QuantizeLinear(x, s, zero)
            d = DequantizeLinear(q, s, zero)
            y = Sin(d)
        }""")
    comparison = irviz.compare(irviz.capture(Lambda(torch.sin), X), export)
    assert comparison.first is None and "Rounding alone may move" in comparison.unchecked[0]
