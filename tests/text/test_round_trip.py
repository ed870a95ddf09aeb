import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irviz import text
from irviz.analysis.typing import typed_module
from irviz.ir import (
    ANY,
    UNKNOWN,
    BodyRef,
    Call,
    Constant,
    Function,
    FuncType,
    GlobalVar,
    If,
    IRModule,
    Let,
    Op,
    OptionalType,
    SequenceType,
    Span,
    TensorType,
    Tuple,
    TupleGetItem,
    TupleType,
    Var,
    dims,
    get_op,
    symbol,
)
from irviz.ir.equality import first_mismatch
from tests.support.programs import programs

names = st.text('ab1._/:-* "\\\n=%é\ud7ff', max_size=6) | st.sampled_from(
    ["min", "let", "x:int8", "*/", "inff", "Tensor", "0", "a ty=b", "x.0", "x"]
)
dimensions = st.recursive(
    st.integers(1, 9) | names.map(symbol),
    lambda inner: st.builds(
        lambda combine, left, right: combine(left, right),
        st.sampled_from(
            [dims.minimum, dims.maximum, lambda a, b: a + b, lambda a, b: a - b]
            + [lambda a, b: a * b, lambda a, b: a // (b or 1)] * 2
        ),
        inner,
        inner,
    ),
    max_leaves=5,
)
types = st.recursive(
    st.just(UNKNOWN)
    | st.builds(
        TensorType,
        st.none() | st.lists(dimensions | st.just(ANY), max_size=3),
        st.sampled_from(["float32", "string", "float8_e4m3fn", "int4", "type 99"]),
    ),
    lambda inner: (
        st.lists(inner, max_size=2).map(TupleType)
        | inner.map(SequenceType)
        | inner.map(OptionalType)
        | st.builds(FuncType, st.lists(inner, max_size=2), inner)
    ),
    max_leaves=3,
)


def reread(program, write=text.astext):
    module = program if isinstance(program, IRModule) else IRModule.from_expr(program)
    again = text.parse(write(module), lenient=True)
    assert first_mismatch(again, module) is None
    return again


@settings(max_examples=150)
@given(programs())
def test_print_then_parse_gives_an_equal_module(program):
    assert str(reread(program.module)) == str(program.module)
    typed = typed_module(program.module)
    assert str(typed_module(reread(typed))) == str(typed)
    reread(typed, text.exact_text)


@settings(max_examples=150)
@given(types)
def test_every_type_reads_back(type_):
    assert reread(Var("x", type_))["main"].params[0].type_annotation == type_


@settings(max_examples=150)
@given(st.lists(names, min_size=7, max_size=7), types)
def test_exact_text_keeps_any_name(names, declared):
    first, second, op, attr, node, tensor, function = names
    span = Span(node, 1, 2, tensor, declared if declared != UNKNOWN else None)
    x, y = Var(first, span=span), Var(second)
    call = Call(Op(f"onnx.?{op}"), [TupleGetItem(x, 0, span), y], {attr: node}, span=span)
    module = IRModule({function: Function([x, y], GlobalVar(function)(call), span=span)})
    reread(module)
    again = reread(module, text.exact_text)[function]
    assert [param.name_hint for param in again.params] == [first, second]
    (call,) = again.body.args
    assert again.span == again.params[0].span == call.span == call.args[0].span == span


@given(st.sampled_from(["float16", "float32", "float64"]), st.binary(min_size=8), st.floats())
def test_exact_text_keeps_every_bit(dtype, bits, number):
    scalar = np.frombuffer(bits[:8], dtype)[0]
    call = reread(Op("f")(Constant(scalar), alpha=number), text.exact_text)["main"].body
    assert call.args[0].array.tobytes() == scalar.tobytes()
    assert repr(call.attrs.alpha) == repr(number)


@pytest.mark.parametrize(
    "array",
    [
        np.array(["é", b"\xff"], object),
        np.array("word"),
        np.array([[1.5, -2]], ml_dtypes.bfloat16),
        np.array([1, -3, 7], ml_dtypes.int4),
        np.array(0.5, ml_dtypes.float8_e4m3fnuz),
        np.array([1j], "complex64"),
        np.zeros((0, 3), "uint64"),
        np.array(-(2**63)),
    ],
    ids=lambda array: str(array.dtype),
)
def test_constants_of_every_dtype_read_back(array):
    assert reread(Constant(array))["main"].body.array.tolist() == array.tolist()


def test_onnx_calls_read_back_with_all_kinds_of_attributes():
    x, p = Var("x"), Var("p")
    attrs = {
        "body": BodyRef(1, 1),
        "graphs": (BodyRef(1, 1),),
        "epsilon": float(np.float32(1e-12)),
        "raw": b'\x00"\xff',
        "value": Constant(np.float32(2)),
        "words": ("a", ""),
        "type": SequenceType(TensorType(None)),
        "sizes": (symbol("a b") // 2, ANY),
    }
    call = Op("onnx.my.Loop")(Tuple([]), Function([p], p, unused=[Constant([1])]), x, **attrs)
    assert "epsilon=1e-12f32" in str(call)
    reread(call)


def test_a_number_that_is_written_after_its_first_use_reads_back():
    x, flag, exp = Var("x"), Var("flag"), get_op("exp")
    shared = exp(x)
    expr = If(flag, exp(shared), x) + exp(exp(shared))
    assert str(expr).index("exp(%0)") < str(expr).index("%0 = ")
    assert first_mismatch(text.parse_expr(str(expr)), expr, map_free_vars=True) is None
    reread(expr)


def test_a_shared_recursive_function_reads_back():
    f, n = Var("f"), Var("n")
    function = Function([n], f(n))
    reread(Let(f, function, Tuple([function, f])))


def test_exact_text_keeps_a_shared_scalar_shared():
    two = Constant(np.float32(2))
    again = reread(two + two, text.exact_text)["main"].body
    assert again.args[0] is again.args[1]


def chain_of_calls(length):
    expr = Var("x")
    for _ in range(length):
        expr = -expr
    return expr


def chain_of_lets(length):
    variables = [Var("v") for _ in range(length + 1)]
    expr = variables[-1]
    for index in reversed(range(length)):
        expr = Let(variables[index + 1], -variables[index], expr)
    return expr


def nest_of_ifs(length):
    expr = x = Var("x")
    for _ in range(length):
        expr = If(x, x, expr)
    return expr


@pytest.mark.parametrize("length", [3_000, pytest.param(100_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("build", [chain_of_calls, chain_of_lets, nest_of_ifs])
def test_depth_needs_no_recursion(build, length):
    reread(build(length))


def test_calls_may_be_written_inside_each_other_to_any_depth():
    nested = text.parse("free_var %x;" + "negative(" * 3_000 + "%x" + ")" * 3_000)
    assert first_mismatch(nested, IRModule.from_expr(chain_of_calls(3_000))) is None
