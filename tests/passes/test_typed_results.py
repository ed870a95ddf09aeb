import onnx
import pytest

import irviz
from irviz import relay
from irviz.formats.onnx import to_model
from irviz.ir.errors import TypeInferenceError
from irviz.relay import transform
from irviz.relay.testing import run_opt_pass
from tests.passes.helpers import module, op_names


@transform.function_pass(opt_level=0)
def add_an_integer(func, mod, ctx):
    return relay.Function(func.params, func.body + relay.const(1))


def test_a_function_pass_gives_what_infer_type_would():
    expected = transform.InferType()(module("%0 = exp(%x); add(%0, %0)"))
    merged = transform.EliminateCommonSubexpr()(module("add(exp(%x), exp(%x))"))
    irviz.ir.assert_structural_equal(merged, expected)

    total = transform.function_pass(lambda f, *_: relay.Function(f.params, relay.sum(f.body, 0)))
    result = run_opt_pass(relay.var("x", shape=(2, 3)), total, import_prelude=True)
    assert result.checked_type == relay.TensorType((3,), "float32")


def test_a_pass_is_blamed_for_the_type_error_that_it_brings_in():
    with pytest.raises(TypeInferenceError, match=r"pass add_an_integer, type error at %1 = add"):
        add_an_integer(module("exp(%x)"))


@pytest.mark.parametrize("wrap", [list, lambda steps: [transform.Sequential(steps)]])
def test_a_trace_keeps_the_ill_typed_result(wrap):
    steps = wrap([transform.FoldConstant(), add_an_integer, transform.FoldConstant()])
    first, failed = irviz.trace(module("exp(%x)"), steps).steps
    assert first.error is None
    assert isinstance(failed.error, TypeInferenceError)
    assert (failed.name, op_names(failed.module)) == ("add_an_integer", ["exp", "add"])


def test_an_error_that_was_there_before_is_not_the_passs():
    folded = transform.FoldConstant()(module("add(%x, add(1, 2))"))
    assert op_names(folded) == ["add"]


@pytest.mark.parametrize(
    "body",
    [
        "y = custom.Mystery(x)",
        """y = If(c) <
            then_branch = a () => (float[2, 3] t) { t = Relu(x) },
            else_branch = b () => (float[2, 3] e) { e = MatMul(x, x) }
        >""",
    ],
)
def test_onnx_that_cannot_be_typed_whole_goes_through(body):
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["": 18, "custom": 1]>
        g (float[2, 3] x, bool c) => (float[2, 3] z) {{
            {body} u = Neg(y) v = Neg(y) z = Add(u, v)
        }}
    """)
    merged = transform.EliminateCommonSubexpr()(irviz.load(model))
    written = to_model(merged)
    assert [node.op_type for node in written.graph.node][1:] == ["Neg", "Add"]
    assert written.graph.output == model.graph.output
