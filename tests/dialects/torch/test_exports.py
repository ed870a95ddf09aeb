"""A capture against its exports, with no name to go by, and against other captures."""

import copy

import onnxsim
import pytest
import torch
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


@pytest.mark.parametrize(("part", "scope"), [("layers", "layers.0.dropout"), ("norm", "norm")])
def test_an_export_left_in_training_mode(part, scope):
    model, image = net()
    model.get_submodule(part).train()
    export = exported(model, image, training=torch.onnx.TrainingMode.PRESERVE)
    first = irviz.compare(irviz.capture(net()[0], image), export).first
    assert first.source.scope == scope and "left in training mode" in first.reason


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


def test_a_simplified_export():
    model, image = net()
    simple, _ = onnxsim.simplify(exported(model, image))
    assert irviz.compare(irviz.capture(model, image), simple).first is None
    model.layers[1].axis = 1
    assert "softmax" in irviz.compare(irviz.capture(model, image), simple).first.source.text


def test_a_fault_beside_a_far_larger_fill_value():
    def filled(factor):
        return Lambda(lambda x: torch.where(torch.arange(6) < 5, 1e9, x * factor))

    assert irviz.compare(irviz.capture(filled(2), X), exported(filled(2.02), X)).exit_code == 1


def test_a_write_through_a_view_that_the_exporter_loses():
    def function(x):
        y = x.exp()
        top, _ = y.chunk(2)
        top.mul_(3)
        return y.sin()

    first = irviz.compare(irviz.capture(Lambda(function), X), exported(Lambda(function), X)).first
    assert first.source.text == "top.mul_(3)" and "through a view" in first.reason


def test_numbers_that_the_exporter_turns_into_inputs():
    class Tempered(nn.Module):
        def forward(self, x, temperature=1.0, shift=0.25):
            return (x / temperature + shift).exp()

    export = exported(Tempered(), X, 0.7)
    assert len(export.graph.input) == 3
    assert irviz.compare(irviz.capture(Tempered(), X, 0.7), export).first is None


def test_a_capture_stands_for_the_model_as_it_was_on_other_inputs_too():
    model, image = net()
    before = irviz.capture(model, image)
    model.layers[1].axis = 1
    old, model.head = model.head, copy.deepcopy(model.head)
    old.train()
    first = irviz.compare(before, irviz.capture(model, image), {"image": image * 2}).first
    assert "softmax" in first.source.text and model.layers[1].axis == 1 and old.training
    axes = [0]
    before = irviz.capture(model := Lambda(lambda x: x.softmax(axes[0])), X)
    axes[0] = 1
    with pytest.raises(RunError, match="no longer gives"):
        irviz.compare(before, irviz.capture(model, X), {"x": X * 2})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (lambda x: (x + 1, x.sum().item()), lambda x: (x + 1, x.mean().item())),
        (lambda x: (x + 1, x.sum(0)), lambda x: (x.sum(0), x + 1)),
    ],
)
def test_two_captures_differ_in_a_python_number_or_in_order(before, after):
    assert irviz.compare(*(irviz.capture(Lambda(f), X) for f in (before, after))).exit_code == 1


class Streaming(nn.Module):
    def __init__(self):
        super().__init__()
        self.total, self.calls = nn.Buffer(torch.zeros(6)), 0

    def forward(self, x):
        self.calls += 1
        return x * self.calls + self.total.add_(x[0])


def test_state_that_a_run_changes_is_kept_as_it_was_and_is_not_vouched_for():
    mod = irviz.capture(model := Streaming(), X)
    model(X)
    comparison = irviz.compare(mod, irviz.capture(Streaming(), X))
    assert comparison.first is None and "changes 'total', 'calls'" in comparison.unchecked[0]


class Masked(nn.Module):
    def forward(self, x, mask):
        return x.exp() * mask


class Padded(nn.TransformerEncoder):
    def __init__(self):
        super().__init__(nn.TransformerEncoderLayer(6, 2, 8, batch_first=True), 1)

    def forward(self, x, padding):
        return super().forward(x, src_key_padding_mask=padding)


@pytest.mark.parametrize(
    ("model", "args", "other", "sentence"),
    [
        (Masked, [X, torch.ones(4, 6)], torch.exp, "reads 'mask' and the other side does not"),
        (
            lambda: Lambda(lambda x: (x.sin() - 5).relu()),
            [X],
            lambda x: (x.cos() - 5).relu(),
            "hide",
        ),
        (lambda: Lambda(torch.log), [X], None, "elements of 't2' are NaN"),
        (Padded, [X[None], torch.arange(4)[None] > 2], None, "zeroes the padded"),
    ],
)
def test_outputs_that_agree_do_not_vouch_for_everything(model, args, other, sentence):
    mod = irviz.capture(model := model().eval(), *args)
    export = exported(Lambda(other), X) if other else exported(model, *args)
    comparison = irviz.compare(mod, export)
    assert comparison.first is None and sentence in comparison.unchecked[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("function", [torch.fft.fft, lambda x: x.masked_fill(x > 0, -torch.inf)])
def test_outputs_that_are_complex_or_infinite(function):
    comparison = irviz.compare(*(irviz.capture(Lambda(function), X) for _ in range(2)))
    assert (comparison.first, comparison.unchecked) == (None, [])
