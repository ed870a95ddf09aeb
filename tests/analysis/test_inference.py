import numpy as np
import pytest

import irviz
from irviz import relay, text
from irviz.ir import symbol
from irviz.relay import transform
from irviz.relay.testing import run_infer_type

INT = relay.scalar_type("int32")
PAIR = relay.TensorType((2,))


def test_a_call_gives_its_result_in_the_callers_dimensions():
    mod = relay.parse("""
        def @twice(%a: Tensor[(n), float32]) { concatenate((%a, %a)) }
        def @main(%x: Tensor[(n), float32], %y: Tensor[(3), float32], %z: Tensor[(?), float32]) {
          (@twice(%x), @twice(%y), @twice(%z))
        }""")
    shapes = [field.shape for field in mod["main"].ret_type.fields]
    assert shapes == [(2 * symbol("n"),), (6,), (relay.Any(),)]


def test_a_recursive_result_is_not_taken_for_its_base_case():
    mod = text.parse("""
        def @grow(%i: int32, %x: Tensor[(?), float32]) {
          if (%i == 0) { zeros(shape=[1], dtype="float32") }
          else { concatenate((@grow(%i - 1, %x), %x)) }
        }
        def @main(%x: Tensor[(?), float32]) { shape_of(@grow(2, %x)) }""")
    (shape,) = irviz.run(transform.FoldConstant()(mod), {"x": np.ones(2, "float32")})
    assert shape.tolist() == [1 + 2 + 2]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("fn (%x) -> int32 { %x }", [INT]),
        ("fn (%x, %y) -> (int32, Tensor[(2), float32]) { (%x, %y) }", [INT, PAIR]),
        (
            "fn (%c, %x: int32, %y) { if (%c) { %x } else { %y } }",
            [relay.scalar_type("bool"), INT, INT],
        ),
        ("fn (%x) { let %y: int32 = %x; %y + 1 }", [INT]),
        ("fn (%x: int32, %f) -> int32 { %f(%x) }", [INT, relay.FuncType([INT], INT)]),
        ("fn (%f: fn (int32) -> int32, %x) { %f(%x) }", [relay.FuncType([INT], INT), INT]),
    ],
)
def test_a_parameter_is_typed_by_where_it_stands(source, expected):
    assert list(run_infer_type(relay.parse_expr(source)).checked_type.arg_types) == expected


def test_a_function_is_typed_by_the_parameter_that_takes_it():
    mod = relay.parse("""
        def @apply(%f: fn (int32) -> int32, %x: int32) { %f(%x) }
        def @main() { @apply(fn (%y) { %y + 1 }, 2) }""")
    assert irviz.run(mod) == [3]


def test_a_variable_bound_by_two_lets_is_refused():
    v = relay.var("v")
    total = relay.Let(v, relay.const(1), v) + relay.Let(v, relay.const(2), v)
    with pytest.raises(irviz.IRVizError, match=r"%v.*two lets bind %v"):
        irviz.run(total)


def test_a_typed_call_refers_to_the_modules_own_variable():
    mod = relay.parse("def @same(%a: int32) { %a } def @main() { @same(1) }")
    assert mod["main"].body.op == mod.get_global_var("same")
    assert mod.get_global_var("same").checked_type == relay.FuncType([INT], INT)


def test_a_free_variable_equals_its_typed_copies_only():
    x = relay.var("x", PAIR)
    simplified = relay.testing.run_opt_pass(x + relay.const(0.0), transform.SimplifyExpr())
    assert irviz.ir.structural_equal(simplified, run_infer_type(x))
    assert not irviz.ir.structural_equal(simplified, run_infer_type(relay.var("x", PAIR)))
