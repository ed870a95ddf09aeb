"""Two captures, and a capture beside its port. The line at fault is marked with a comment."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import onnx.parser
import pytest
import torch
from jax import lax

import irviz

RANDOM = np.random.default_rng(1)
X, W1, W2 = (RANDOM.normal(size=(8, 8)).astype("float32") / 2 for _ in range(3))
PARAMS = {"first": W1, "second": W2}


def mlp(params, x):
    hidden = jax.nn.gelu(x @ params["first"], approximate=False)
    return jax.nn.softmax(hidden @ params["second"])


def refactored(layers, x):
    hidden = jax.jit(lambda h: h * jax.scipy.stats.norm.cdf(h))(jnp.einsum("bi,oi", x, layers[0]))
    logits = hidden @ layers[1]
    return jnp.exp(logits - jax.nn.logsumexp(logits, -1, keepdims=True))


def approximated(params, x):
    hidden = x @ params["first"]
    hidden = jax.nn.gelu(hidden)  # here
    return jax.nn.softmax(hidden @ params["second"])


class Port(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = (torch.nn.Linear(8, 8, bias=False) for _ in range(2))
        self.first.weight.data, self.second.weight.data = torch.tensor(W1.T), torch.tensor(W2.T)

    def forward(self, features):
        return self.second(torch.nn.functional.gelu(self.first(features))).softmax(-1)


def assert_blames_its_line(comparison, kind="logic"):
    assert comparison.first.kind == kind and comparison.first.source.text.endswith("# here")


def test_a_refactoring_agrees_on_any_feed():
    a, b = irviz.capture(mlp, PARAMS, X), irviz.capture(refactored, [W1.T, W2], X)
    assert irviz.compare(a, b, [{}, {"x": X[:3] * 2}, {"layers.0": W2}]).first is None


@pytest.mark.slow
def test_a_slip_in_a_refactoring_has_its_line_and_a_reproducer(tmp_path):
    a, b = irviz.capture(mlp, PARAMS, X), irviz.capture(approximated, PARAMS, X)
    assert_blames_its_line(comparison := irviz.compare(a, b))
    assert (comparison.first.save(tmp_path).parent / "model.relay").exists()


def test_a_wrong_custom_gradient():
    @jax.custom_vjp
    def cubed(x):
        return x**3

    def backward(x, g):
        return (g * 2 * x**2,)

    cubed.defvjp(lambda x: (x**3, x), backward)
    a = irviz.capture(jax.grad(lambda x: jnp.sin(jnp.tanh(x) ** 3).sum()), X)

    def loss(x):
        y = cubed(jnp.tanh(x))  # here
        return jnp.sin(y).sum()

    assert_blames_its_line(comparison := irviz.compare(a, irviz.capture(jax.grad(loss), X)))
    assert comparison.first.source.phase == "gradient"


def scanned(x, limit=9.0, reverse=False):
    def step(h, row):
        total = h @ W1 + row
        total = jnp.minimum(total, limit)  # here
        return jnp.tanh(total), h * 2

    return jnp.sin(lax.scan(step, x[0], x, reverse=reverse)[1]).sum(0)


def unrolled(x):
    h, total = x[0], 0
    for row in x:
        h, total = jnp.tanh(h @ W1 + row), total + jnp.sin(h * 2)
    return total


# Only one element, in the fourth row, passes a limit of 3.
SPIKED = np.where((np.arange(64) == 25).reshape(8, 8), 5, X / 4)


def test_a_scan_agrees_with_its_python_loop():
    assert irviz.compare(irviz.capture(scanned, X), irviz.capture(unrolled, X)).first is None


@pytest.mark.parametrize(
    ("right", "reverse"),
    [(scanned, False), (unrolled, False), (partial(scanned, reverse=True), True)],
)
def test_a_fault_in_a_scan_has_its_line_and_trip(right, reverse):
    wrong = irviz.capture(partial(scanned, limit=3.0, reverse=reverse), SPIKED)
    assert_blames_its_line(comparison := irviz.compare(irviz.capture(right, SPIKED), wrong))
    assert comparison.first.trips == (3,)
    counterpart = comparison.first.reference_place
    assert counterpart is None or counterpart.node.op.name == "jax.min"
    assert irviz.text.number(wrong).exprs[comparison.first.id].op.name == "jax.min"


def test_a_fault_in_a_branch_in_two_scans():
    def captured(scale):
        def scaled(x):
            return x * scale  # here

        def step(total, x):
            return total / 2 + lax.cond(x > 4, scaled, jnp.sin, x), None

        return irviz.capture(lambda x: lax.scan(partial(lax.scan, step), 0.0, x)[0], SPIKED[:4])

    assert_blames_its_line(comparison := irviz.compare(captured(2.5), captured(3.5)))
    assert comparison.first.trips == (3, 1)


def test_a_scan_that_runs_the_wrong_way_is_itself_at_fault():
    a, b = (irviz.capture(partial(scanned, reverse=each), X) for each in (False, True))
    first = irviz.compare(a, b).first
    assert (first.name, first.trips) == ("scan", ())


def test_a_long_sum_in_bfloat16_is_a_matter_of_precision():
    def total(xs):
        return lax.scan(lambda h, x: (h + x, None), xs[0], xs)[0]

    xs = np.concatenate([150 + 10 * X[:1], 0.8 + np.tile(X, (8, 1)) / 20])
    a, b = irviz.capture(total, xs), irviz.capture(total, xs.astype(jnp.bfloat16))
    assert irviz.compare(a, b).first.kind == irviz.compare(b, a).first.kind == "precision"


def test_a_capture_stays_the_function_that_it_was():
    def model(x, key):
        return activation(x) + jax.random.normal(key)

    activation = jnp.tanh
    before = irviz.capture(model, X, jax.random.key(0))
    activation = jnp.sin
    after = irviz.capture(model, X, jax.random.key(0))
    assert irviz.compare(before, after, {"x": X * 2}).first.name == "sin"
    with pytest.raises(irviz.IRVizError, match="has changed since its capture"):
        irviz.compare(before, after, {"x": X[:2]})


def test_captures_with_other_weights_get_no_verdict():
    a, b = irviz.capture(mlp, PARAMS, X), irviz.capture(mlp, PARAMS | {"second": W2[::-1]}, X)
    first = irviz.compare(a, b).first
    assert first.kind == "unchecked" and "other values of 'params.second'" in first.reason
    assert irviz.compare(a, b, {"params.second": W2}).first is None


def test_captures_of_types_need_a_feed():
    a, b = (irviz.capture(f, jax.ShapeDtypeStruct(X.shape, X.dtype)) for f in (jnp.sin, jnp.cos))
    assert irviz.compare(a, b, {"x": X}).first.kind == "logic"
    with pytest.raises(irviz.IRVizError, match="missing input: 'x'"):
        irviz.compare(a, b)


def test_bfloat16_is_no_fault_until_it_loses_the_result():
    def variance(x):
        shifted = x + 300
        return shifted - shifted.mean(0)

    def narrow(value):
        return jax.tree.map(lambda each: each.astype(jnp.bfloat16), value)

    comparison = irviz.compare(
        irviz.capture(mlp, PARAMS, X), irviz.capture(mlp, *narrow((PARAMS, X)))
    )
    assert comparison.first is None and 0 < comparison.outputs[0].error.relative < 0.02
    comparison = irviz.compare(irviz.capture(variance, X), irviz.capture(variance, narrow(X)))
    assert comparison.first.kind == "precision"


@pytest.fixture(scope="module")
def ports(tmp_path_factory):
    path, model = tmp_path_factory.mktemp("port") / "port.onnx", Port().eval()
    torch.onnx.export(model, (torch.tensor(X),), path, dynamo=False)
    return {"torch": irviz.capture(model, torch.tensor(X)), "onnx": irviz.load(path)}


@pytest.mark.parametrize("kind", ["torch", "onnx"])
def test_beside_a_port(ports, kind):
    right, wrong = (irviz.capture(each, PARAMS, X) for each in (mlp, approximated))
    assert irviz.compare(right, ports[kind]).first is None
    assert irviz.compare(ports[kind], right).first is None
    assert_blames_its_line(irviz.compare(ports[kind], wrong))


ONNX_LOOP = """<ir_version: 9, opset_import: ["": 18]>
g (float[8, 8] x) => (float[8, 8] last, float[3, 8, 8] all) <int64 n = {3}, int64[1] s = {5}> {
  last, all = Loop(n, "", x) <body = b (int64 i, bool c, float[8, 8] h) => (bool d, float[8, 8] new,
      float[8, 8] row) { d = Identity(c)  sum = Add(h, x)  new = STEP  row = Identity(new) }>
}"""


def test_beside_an_onnx_loop():
    def function(x):
        def step(h, _):
            return (jnp.tanh(h + x),) * 2  # here

        return lax.scan(step, x, length=3)

    def first(step):
        model = onnx.parser.parse_model(ONNX_LOOP.replace("STEP", step))
        return irviz.compare(irviz.capture(function, X), model).first

    assert first("Tanh(sum)") is None
    wrong = first("Sin(sum)")
    assert (wrong.name, wrong.trips) == ("new", (0,)) and wrong.source.text.endswith("# here")
    assert "cannot be computed" in first("Reshape(sum, s)").reason


def test_a_port_with_its_channels_last():
    model, image = torch.nn.Conv2d(2, 3, 3, bias=False), RANDOM.random((1, 2, 5, 5), "float32")
    kernel = model.weight.detach().numpy().transpose(2, 3, 1, 0)

    def ported(kernel, x):
        y = lax.conv_general_dilated(
            x, kernel, (1, 1), "VALID", None, None, ("NHWC", "HWIO", "NCHW")
        )
        return y

    a = irviz.capture(model, torch.tensor(image))
    b = irviz.capture(ported, kernel, image.transpose(0, 2, 3, 1))
    assert irviz.compare(a, b, [{}, {"input": image * 3 - 1}]).first is None
    assert irviz.compare(a, b, {"kernel": kernel.swapaxes(0, 1)}).first.kind == "logic"


def test_diff_tells_the_changed_attribute():
    def function(axis):
        return irviz.capture(lambda x: jnp.tanh(x).sum(axis) * 2, X)

    changes = irviz.diff(function(0), function(1))
    assert (len(changes.changed), len(changes.added), len(changes.removed)) == (1, 0, 0)
    assert not irviz.diff(function(0), function(0)).changed
