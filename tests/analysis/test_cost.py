import pytest
from onnx import parser

import irviz


@pytest.mark.parametrize("node", ["AveragePool()", "Einsum(x)", "Conv(x)"])
def test_a_malformed_node_with_a_declared_type_has_an_unknown_cost(node):
    header = '<ir_version: 10, opset_import: ["" : 20]>'
    model = parser.parse_model(f"{header} g (float[2] x) => (float[2] y) {{ y = {node} }}")
    assert irviz.summary(irviz.load(model)).total.unknown == 1
