"""The two sides of the error that a node makes."""

import numpy as np
import torch

import irviz
from irviz import relay
from tests.support.onnx_models import parse_model

X = np.array([[0.5, -1, 2]], "float32")


def test_a_second_fault_is_seen_without_the_first():
    text = "g (float[1, 3] x) => (y) {{ a = {}(x) b = Neg(a) y = {}(b) }}"
    old, new = (parse_model(text.format(*ops)) for ops in (("Sin", "Exp"), ("Cos", "Tanh")))
    comparison = irviz.compare(old, new, {"x": X})
    made, total = (comparison.tensors("y", made_here=each) for each in (True, False))
    np.testing.assert_allclose(made, [np.exp(-np.sin(X)), np.tanh(-np.sin(X))], rtol=1e-5)
    np.testing.assert_allclose(total, [np.exp(-np.sin(X)), np.tanh(-np.cos(X))], rtol=1e-5)


def test_a_reference_of_another_shape_is_not_put_in():
    x = relay.var("x", shape=X.shape)
    old, new = (relay.abs(relay.sum(x, axis=axis)) for axis in (0, 1))
    _, ours = irviz.compare(old, new, {"x": X}).tensors(1, made_here=True)
    np.testing.assert_allclose(ours, np.abs(X.sum(1)))


def test_against_a_capture_the_tensors_have_the_error_that_is_listed():
    class Model(torch.nn.Module):
        def forward(self, x):
            return x.sin().exp()

    export = parse_model("g (float[1, 3] x) => (y) { a = Cos(x) y = Exp(a) }")
    comparison = irviz.compare(irviz.capture(Model(), torch.tensor(X)), export)
    theirs, ours = comparison.tensors("y", made_here=True)
    np.testing.assert_allclose(theirs, np.exp(np.sin(X)), rtol=1e-5)
    assert np.abs(ours - theirs).max() == np.float32(comparison.pairs[1].made.absolute)
