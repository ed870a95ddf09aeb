from importlib import import_module

import numpy as np
import pytest

import irviz as tvm
from irviz import relay, te
from irviz.relay.dataflow_pattern import DFPatternCallback, is_op, rewrite


@pytest.mark.parametrize(
    ("name", "feature"),
    [
        ("Match", "algebraic data types"),
        ("RefCreate", "references"),
        ("qnn", "qnn"),
        ("build", "compiling"),
    ],
)
def test_what_is_left_out_says_so(name, feature):
    left_out = getattr(relay, name)
    assert not isinstance(relay.const(1), left_out)
    with pytest.raises(tvm.IRVizError, match=f"relay.{name} .*{feature}.* out of scope"):
        left_out()


def test_a_misspelt_name_is_an_ordinary_error():
    with pytest.raises(AttributeError, match="no attribute 'conts'"):
        _ = relay.conts
    with pytest.raises(ModuleNotFoundError):
        import_module("irviz.relay.conts")


def test_a_constant_is_never_narrowed_into_another_number():
    with pytest.raises(tvm.IRVizError, match="int64"):
        relay.const(2**40)
    assert relay.const(tvm.nd.array(np.int64([2**40]))).data.numpy().tolist() == [2**40]


def test_a_shape_given_as_the_type_gets_advice():
    with pytest.raises(tvm.IRVizError, match="shape="):
        relay.var("x", (1, 2))


def test_te_names_a_dimension():
    x = relay.var("x", shape=(te.size_var("n"), 3))
    typed = relay.testing.run_infer_type(relay.concatenate([x, x], 0))
    assert str(typed.checked_type) == "Tensor[(2*n, 3), float32]"


def test_the_old_module_class_infers_types():
    mod = relay.Module.from_expr(relay.exp(relay.var("x", shape=(2,))))
    assert isinstance(mod, tvm.IRModule)
    assert mod["main"].body.checked_type == relay.TensorType((2,), "float32")


def test_bind_swaps_parameters_for_the_variables_that_come_in():
    x, y, z = (relay.var(name, shape=(2,)) for name in "xyz")
    bound = relay.bind(relay.Function([x, y], x - y), {x: relay.exp(z)})
    tvm.ir.assert_structural_equal(bound, relay.Function([y, z], relay.exp(z) - y))


def test_assert_structural_equal_says_where():
    def program(axis):
        x = relay.var("x", shape=(2, 3))
        return tvm.IRModule.from_expr(relay.abs(relay.nn.softmax(relay.exp(x), axis)))

    tvm.ir.assert_structural_equal(program(0), program(0))
    with pytest.raises(ValueError, match=r"(?s)attributes.*%1 = nn.softmax\(%0, axis=0\).*axis=1"):
        tvm.ir.assert_structural_equal(program(0), program(1))


def test_assert_allclose_does_not_broadcast():
    with pytest.raises(AssertionError, match="shapes differ"):
        tvm.testing.assert_allclose(np.ones((1, 2)), np.ones(2))
    with pytest.raises(AssertionError):
        tvm.testing.assert_allclose([1.0], [1.001])


def test_parse_infers_types_and_can_call_earlier_functions():
    library = relay.parse('#[version = "0.0.5"]\ndef @twice(%x: int32) { add(%x, %x) }')
    mod = relay.parse('#[version = "0.0.5"]\ndef @main() { @twice(2) }', init_module=library)
    assert mod["main"].body.checked_type == relay.scalar_type("int32")
    tvm.ir.assert_structural_equal(relay.parse_expr("add(1, 2)"), relay.const(1) + relay.const(2))


def test_a_scope_builder_refuses_an_if_without_an_else():
    builder = relay.ScopeBuilder()
    with builder.if_scope(relay.const(True)):
        builder.ret(relay.const(1))
    with pytest.raises(tvm.IRVizError, match="needs an else_scope"):
        builder.get()


@pytest.mark.parametrize(
    ("statement", "use"),
    [
        ("from irviz.relay.prelude import Prelude", "Prelude(None)"),
        ("from irviz.relay.qnn.op import conv2d", "conv2d()"),
        ("from irviz.relay.op import qnn", "qnn.op.add()"),
        ("from irviz.relay.testing import check_grad, vgg", "vgg.get_workload(1)"),
        ("from irviz.relay.transform import AlterOpLayout", "AlterOpLayout()"),
        ("from irviz.contrib import graph_executor", "graph_executor.GraphModule(None)"),
        ("from irviz.ir import GlobalTypeVar", "GlobalTypeVar('list')"),
        ("from irviz import autotvm", "autotvm.apply_history_best('log')"),
        ("import irviz.topi.testing", "irviz.topi.testing.conv2d_nchw_python()"),
    ],
)
def test_what_is_left_out_imports_and_fails_where_it_is_used(statement, use):
    scope = {}
    exec(statement, scope)
    with pytest.raises(tvm.IRVizError, match="out of scope"):
        eval(use, scope)


def test_errors_are_caught_under_tvms_names():
    with pytest.raises(tvm.error.DiagnosticError, match="type error"):
        relay.testing.run_infer_type(relay.const(1) + relay.const(1.0))
    with pytest.raises(tvm.error.TVMError, match="only attributes"):
        tvm.ir.make_node("IntImm", value=1)


def test_a_call_is_made_from_an_op_attributes_and_a_span():
    from irviz.ir import BaseFunc, RelayExpr, assert_structural_equal
    from irviz.relay.op.op import get

    x = relay.var("x", shape=(2, 3))
    attrs = tvm.ir.make_node("relay.attrs.SoftmaxAttrs", axis=tvm.tir.const(0, "int32"))
    call = relay.Call(
        get("nn.softmax"), [x], attrs, span=relay.Span(relay.SourceName("a"), 1, 2, 3, 4)
    )
    assert_structural_equal(call, relay.nn.softmax(x, axis=0))
    assert (call.span.source_name.name, call.span.line, call.span.column) == ("a", 1, 3)
    assert isinstance(call.span, relay.Span)
    assert isinstance(call, RelayExpr) and not isinstance(call, BaseFunc)


def test_a_local_type_is_the_expressions_own_from_then_on():
    total = relay.sum(relay.var("x", shape=(2, 3)), axis=0)
    relay.transform.InferTypeLocal(total)
    assert total.checked_type == relay.TensorType((3,), "float32")


def test_passes_and_instruments_import_from_under_ir():
    from irviz.ir.instrument import PassTimingInstrument
    from irviz.ir.transform import PassContext

    timing = PassTimingInstrument()
    with PassContext(instruments=[timing]):
        relay.transform.InferType()(tvm.IRModule.from_expr(relay.const(1)))
    assert timing.render().startswith("InferType: ")


def test_a_while_loop_gives_the_last_values():
    count, total = relay.var("count", "int32"), relay.var("total", "int32")
    loop = relay.loops.while_loop(
        lambda i, _: i < relay.const(5), [count, total], lambda i, t: [i + relay.const(1), t + i]
    )
    executor = relay.create_executor("vm", device=tvm.device("llvm"))
    assert executor.evaluate(loop(relay.const(0), relay.const(0))) == [5, sum(range(5))]


def test_tvms_helpers_for_types_and_attributes():
    x = relay.var("x", shape=(tvm.tir.Any(), tvm.tir.IntImm("int64", 3), 8, 8))
    weight = relay.var("weight", relay.IncompleteType())
    conv = relay.nn.conv2d(x, weight, strides=2, channels=4, kernel_size=2)
    assert conv.attrs.get_int_tuple("strides") == (2, 2)
    assert relay.transform.InferTypeLocal(conv).shape == (relay.Any(), 4, 4, 4)
    marked = relay.Function([x, weight], x).with_attr("Primitive", tvm.tir.IntImm("int32", 1))
    changed = relay.function.FunctionWithFields(marked, body=conv)
    assert (changed.params, changed.body, changed.attrs) == ((x, weight), conv, {"Primitive": 1})


def test_numbers_and_dimensions_are_instances_of_tirs_classes():
    shape = relay.TensorType((2, "n", relay.Any())).shape
    assert [isinstance(dim, tvm.tir.IntImm) for dim in shape] == [True, False, False]
    assert [isinstance(dim, tvm.tir.Var) for dim in shape] == [False, True, False]


def test_a_target_is_the_cpus():
    from irviz.target import Target

    with Target("llvm -mcpu=core-avx2") as target:
        assert relay.create_executor(target=target).evaluate(relay.const(2)) == 2
    with pytest.raises(tvm.IRVizError, match="CPU only"):
        Target("cuda")


def test_attributes_come_and_go_and_functions_are_listed_by_name():
    marked = relay.Function([], relay.const(1)).with_attrs({"a": 1, "b": 2}).without_attr("a")
    mod = tvm.IRModule({"main": marked, "first": marked}, {})
    listed = [(name.name_hint, function.attrs) for name, function in mod.functions_items()]
    assert listed == [("first", {"b": 2}), ("main", {"b": 2})]


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        (lambda mod, x: relay.transform.FoldConstant(mod), r"FoldConstant\(\)\(mod\)"),
        (lambda mod, x: relay.transform.Sequential(relay.transform.InferType()), "a list"),
        (lambda mod, x: relay.transform.RemoveUnusedFunctions("main"), r"\['main'\]"),
        (lambda mod, x: rewrite(DFPatternCallback, x), "an instance"),
        (lambda mod, x: is_op("relu"), "did you mean 'nn.relu'"),
        (lambda mod, x: is_op("qnn.conv2d"), "out of scope"),
        (lambda mod, x: relay.Function(x, x), "a list"),
        (lambda mod, x: relay.Function([x], x, (2, 3)), "must be a Type"),
        (lambda mod, x: relay.analysis.free_vars(mod), "one function"),
        (lambda mod, x: relay.analysis.post_order_visit(mod, print), "one function"),
        (lambda mod, x: tvm.IRModule.from_expr(relay.split(x, 2)), "astuple"),
    ],
)
def test_a_common_slip_gets_advice(slip, advice):
    x = relay.var("x", shape=(2,))
    with pytest.raises(tvm.IRVizError, match=advice):
        slip(tvm.IRModule.from_expr(x), x)


def test_a_result_type_may_be_a_dtype():
    x = relay.var("x", shape=())
    assert relay.Function([x], x, "float32").ret_type == relay.TensorType((), "float32")
