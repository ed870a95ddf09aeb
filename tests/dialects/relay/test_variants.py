import numpy as np
import onnxruntime
import pytest

import irviz
from irviz import relay
from irviz.formats.onnx import to_model
from irviz.relay.testing import run_opt_pass

DATA = np.arange(24, dtype="float32").reshape(2, 3, 4)


@pytest.mark.parametrize("first", [2, "n"])
@pytest.mark.parametrize(
    ("newshape", "shape"),
    [((0, -1), (3, 8)), ((-1, 0), (6, 4)), ((0, -3), (2, 12)), ((-1, 0, 2), (4, 3, 2))],
)
def test_they_run_and_are_saved(first, newshape, shape, tmp_path):
    x = relay.var("x", shape=(first, 3, 4))
    mod = irviz.IRModule.from_expr(relay.reverse_reshape(relay.annotation.stop_fusion(x), newshape))
    irviz.save(mod, tmp_path / "saved.relay")
    irviz.ir.assert_structural_equal(irviz.load(tmp_path / "saved.relay"), mod)
    session = onnxruntime.InferenceSession(to_model(mod).SerializeToString())
    for (found,) in (irviz.run(mod, {"x": DATA}), session.run(None, {"x": DATA})):
        np.testing.assert_array_equal(found, DATA.reshape(shape), strict=True)


def test_a_shape_that_does_not_fit_is_named_as_it_was_written():
    with pytest.raises(irviz.IRVizError, match=r"5, 0., read from the right, does not fit"):
        relay.testing.run_infer_type(relay.reverse_reshape(relay.const(DATA), (5, 0)))


def test_fusion_stops_at_the_mark():
    x, p, q = (relay.var(name, shape=(2,)) for name in "xpq")
    marked = relay.Function([x], relay.abs(relay.annotation.stop_fusion(relay.exp(-x))))
    first = relay.Function([p], relay.exp(-p)).with_attr("Primitive", 1)
    second = relay.Function([q], relay.abs(q)).with_attr("Primitive", 1)
    expected = relay.testing.run_infer_type(relay.Function([x], second(first(x))))
    irviz.ir.assert_structural_equal(run_opt_pass(marked, relay.transform.FuseOps()), expected)
