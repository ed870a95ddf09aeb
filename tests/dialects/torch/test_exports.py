"""A capture against its exports, with no name to go by, and against other captures."""

import copy
import subprocess
import sys
import warnings

import numpy as np
import onnx
import pytest
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import nn

import irviz
from irviz.ir.errors import InputError, RunError
from irviz.view.subject import Subject
from irviz.view.verdict import verdict
from tests.dialects.torch.nets import Lambda, exported, net

X = torch.randn(4, 6, generator=torch.Generator().manual_seed(0))


@pytest.fixture(scope="module", params=["script", "dynamo"])
def export(request):
    return exported(*net(), dynamo=request.param == "dynamo")


def test_a_right_export_agrees(export):
    mod = irviz.capture(*net())
    for comparison in (irviz.compare(mod, export), irviz.compare(export, mod)):
        assert (comparison.first, comparison.unchecked) == (None, [])
        assert comparison.checked.paired > 20
        assert all(pair.total.agrees for pair in comparison.pairs.values())


def nudge(tensor, by=0.01):
    tensor.data.view(-1)[1] += by


FAULTS = [
    (lambda m: setattr(m.layers[1], "axis", 1), "layers.1", "scores.softmax", "attributes"),
    (lambda m: setattr(m.layers[0].norm, "eps", 1e-3), "layers.0.norm", "self.norm(", "attributes"),
    (lambda m: nudge(m.layers[0].key.weight), "layers.0.key", "scores =", "'layers.0.key.weight'"),
    (lambda m: nudge(m.layers[1].value.bias), "layers.1.value", "mixed =", "stale"),
    (lambda m: nudge(m.conv.weight), "conv", "self.conv(", "'conv.weight'"),
    (lambda m: nudge(m.norm.running_var, 0.1), "norm", "self.norm(features)", ""),
    (lambda m: setattr(m.conv, "padding_mode", "reflect"), "conv", "self.conv(", ""),
    (lambda m: m.train(), "norm", "self.norm(features)", "training mode"),
    (lambda m: m.layers.train(), "layers.0.dropout", "mixed =", "training mode"),
]


@pytest.mark.parametrize(("change", "scope", "text", "reason"), FAULTS)
def test_a_fault_leads_to_its_line(export, change, scope, text, reason):
    model, image = net()
    change(model)
    mod = irviz.capture(model, image)
    for first in (irviz.compare(mod, export).first, irviz.compare(export, mod).first):
        assert (first.kind, first.source.scope) == ("logic", scope)
        assert text in first.source.text and reason in first.reason


@pytest.mark.parametrize(
    ("op", "change", "text"),
    [
        ("Relu", lambda node: setattr(node, "op_type", "Identity"), "relu_"),
        ("Softmax", lambda node: setattr(node, "op_type", "LogSoftmax"), "softmax"),
    ],
)
def test_a_wrong_op_is_the_node_that_is_blamed(export, op, change, text):
    wrong = copy.deepcopy(export)
    change(node := next(node for node in wrong.graph.node if node.op_type == op))
    comparison = irviz.compare(irviz.capture(*net()), wrong)
    assert text in comparison.first.source.text
    assert op == "Relu" or comparison.first.name == node.output[0]
    shown = verdict(comparison, Subject(comparison.module, "main", code="c"), graph=0)
    assert text in shown["first"]["source"][1]


def test_a_transpose_that_keeps_the_shape_is_blamed_itself():
    def function(x, axes=(1, 0, 2)):
        turned = x.exp().permute(axes)
        return turned.cumsum(0)

    cube = torch.rand(3, 3, 3)
    wrong = exported(Lambda(lambda x: function(x, (2, 1, 0))), cube)
    assert (
        "permute" in irviz.compare(irviz.capture(Lambda(function), cube), wrong).first.source.text
    )


def branch(x):
    y = x.tanh()
    if y.sum() > 0:
        return y.exp() + 1
    return y.sin() + 1


def item(x):
    top = x.max().item()
    y = x.tanh()
    return y / top


def size(x):
    y = x.tanh()
    return y.sum(0) / len(y)


def reshape(x):
    y = x.tanh()
    rows = y.reshape(len(y), 2, 3)
    return rows.exp()


@pytest.mark.parametrize(
    ("function", "other", "text", "reason"),
    [
        (branch, -X.abs(), "return y.sin() + 1", "if y.sum() > 0"),
        (item, X, "return y / top", "top = x.max().item()"),
        (size, X[:3], "return y.sum(0) / len(y)", "a size of 'x'"),
        (reshape, X[:3], "rows = y.reshape(len(y), 2, 3)", "bakes in a size"),
    ],
)
def test_what_tracing_baked_in_shows_on_other_inputs(function, other, text, reason):
    model, seen = Lambda(function), X.abs() * 2
    export = exported(model, seen, input_names=["x"], dynamic_axes={"x": [0]})
    mod = irviz.capture(model, seen)
    same = irviz.compare(mod, export)
    assert same.first is None
    assert ("other inputs may take a path" in str(same)) == (function in (branch, item))
    again = irviz.compare(mod, export, [{"x": seen}, {"x": other}])
    assert again.feed_index == 1
    for first in (again.first, irviz.compare(irviz.capture(model, other), export).first):
        assert first.source.text == text and reason in first.reason


def test_an_input_of_fixed_size_breaks_the_interface():
    model = Lambda(torch.tanh)
    first = irviz.compare(irviz.capture(model, X[:3]), exported(model, X)).first
    assert first.kind == "interface" and "baked in a size" in first.reason


def test_an_export_left_in_training_mode():
    model, image = net()
    model.layers.train()
    export = exported(model, image, training=torch.onnx.TrainingMode.PRESERVE)
    first = irviz.compare(irviz.capture(model.eval(), image), export).first
    assert first.source.scope == "layers.0.dropout" and "left in training mode" in first.reason


def test_outputs_may_be_left_out_but_not_traded_or_added():
    mod = irviz.capture(Lambda(lambda x: (x.exp(), x.sin())), X)
    fewer = irviz.compare(mod, exported(Lambda(torch.sin), X))
    assert fewer.first is None and "leaves out 'output.0'" in fewer.notes[0]
    for function in (torch.cos, lambda x: (x.sin(), x.exp()), lambda x: (x.exp(), x.sin(), -x)):
        assert irviz.compare(mod, exported(Lambda(function), X)).exit_code == 1


def test_one_small_wrong_element_among_large_ones():
    scale = torch.tensor([1e3, 1, 1, 1, 1, 1])
    x, shift = X.repeat(50, 1), torch.zeros(200, 6)
    shift[7, 3] = 0.01
    mod = irviz.capture(Lambda(lambda x: x * scale), x)
    wrong = exported(Lambda(lambda x: x * scale + shift), x)
    assert irviz.compare(mod, wrong).first.kind == "logic"
    assert irviz.compare(mod, wrong, atol=0.1).first is None


def test_an_argmax_does_not_hide_a_fault_in_silence():
    mod = irviz.capture(right := Lambda(lambda x: (x * 2).argmax(1)), X)
    assert irviz.compare(mod, exported(right, X)).unchecked == []
    wrong = exported(Lambda(lambda x: (x * 3).argmax(1)), X)
    assert "may hide a fault" in irviz.compare(mod, wrong).unchecked[0]


def test_an_input_that_was_not_captured_is_asked_for():
    class Two(nn.Module):
        def forward(self, x, mask=None):
            return x.exp() if mask is None else x.exp() * mask

    with pytest.raises(InputError, match="capture the model with that too"):
        irviz.compare(irviz.capture(Two(), X), exported(Two(), X, X + 1))


def test_a_weight_that_changed_behind_the_capture_is_refused():
    model, image = net()
    before = irviz.capture(model, image)
    nudge(model.head.weight)
    with pytest.raises(RunError, match="no longer gives"):
        irviz.compare(before, irviz.capture(model, image))


def test_the_reproducer_runs_without_the_model(export, tmp_path):
    model, image = net()
    model.layers[1].axis = 1
    script = irviz.compare(irviz.capture(model, image), export).first.save(tmp_path)
    cut = onnx.load(tmp_path / "model.onnx")
    assert [node.op_type for node in cut.graph.node] == ["Softmax"]
    cut.graph.node[0].attribute[0].i = 1
    onnx.save(cut, tmp_path / "model.onnx")
    assert subprocess.run([sys.executable, script]).returncode == 0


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


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_two_captures_in_two_widths(dtype):
    model, image = net()
    wide, narrow = irviz.capture(model, image), copy.deepcopy(model).to(dtype)
    assert irviz.compare(wide, irviz.capture(narrow, image.to(dtype))).first is None
    narrow.layers[1].value.weight.data.neg_()
    first = irviz.compare(wide, irviz.capture(narrow, image.to(dtype))).first
    assert (first.kind, first.source.scope) == ("logic", "layers.1.value")


def test_an_overflow_is_precision():
    def function(x):
        big = (x * 9).exp()
        return big / big.sum()

    sides = (irviz.capture(Lambda(function), x) for x in (X, X.half()))
    first = irviz.compare(*sides).first
    assert first.kind == "precision" and first.source.text == "big = (x * 9).exp()"


def test_two_captures_of_a_refactoring_are_run_on_the_same_inputs():
    before = irviz.capture(Lambda(lambda x: x * x.sigmoid()), X)
    assert irviz.compare(before, irviz.capture(Lambda(nn.functional.silu), X + 1)).first is None
    assert irviz.compare(before, irviz.capture(Lambda(nn.functional.gelu), X)).first.kind == "logic"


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


def test_outputs_that_are_all_nan_are_not_checked():
    sides = (irviz.capture(Lambda(f), -torch.ones(3)) for f in (torch.sqrt, torch.log))
    comparison = irviz.compare(*sides)
    assert (comparison.first.kind, comparison.exit_code) == ("unchecked", 2)


def test_what_any_feed_left_unchecked_is_said():
    def function(x, factor):
        return (x.relu() * factor).argmax(1)

    mod = irviz.capture(Lambda(lambda x: function(x, 2)), -X.abs())
    wrong = exported(Lambda(lambda x: function(x, 3)), X)
    assert irviz.compare(mod, wrong).unchecked == []
    both = irviz.compare(mod, wrong, [{}, {"x": X}])
    assert both.feed_index == 0 and "may hide a fault" in both.unchecked[0]
