import pytest

from irviz import relay
from irviz.ir import get_op
from irviz.patterns import has_attr


@pytest.mark.parametrize(
    ("written", "axis"), [({"opset": 11}, 1), ({"opset": 13}, -1), ({"opset": 13, "axis": 0}, 0)]
)
def test_has_attr_sees_the_default_of_the_opset(written, axis):
    softmax = get_op("onnx.Softmax")(relay.var("x"), **written)
    assert [n for n in (-1, 0, 1) if has_attr({"axis": n}).match(softmax)] == [axis]


def test_an_unknown_op_has_no_defaults():
    assert not has_attr({"axis": 1}).match(get_op("onnx.my.domain.Op")(relay.var("x")))
