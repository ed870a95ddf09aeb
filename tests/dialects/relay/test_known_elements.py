"""What inference says of small tensors must hold for every size, and agree with the kernels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irviz import relay
from irviz.analysis.inference import fact_of
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.slicing import slice_length
from irviz.ir import ANY, Fact, Operand, TensorType, Tuple, dims, get_op, symbol

N, M = symbol("n"), symbol("m")
FORMULAS = [N, M, N + 1, 2 * N, N * M, N - 3, -N, dims.minimum(N, 4), N // 2]
sizes = st.fixed_dictionaries({"n": st.integers(0, 6), "m": st.integers(0, 6)})
elements = st.one_of(st.integers(-4, 4), st.sampled_from(FORMULAS))


@st.composite
def operands(draw, shape, values, dtype="int64"):
    """A fact in which some elements are hidden, and the array that it is about."""
    count = int(np.prod(shape))
    source = st.booleans() if dtype == "bool" else elements
    items = draw(st.lists(source, min_size=count, max_size=count))
    hidden = draw(st.sets(st.integers(0, count - 1), max_size=1))
    known = np.array([ANY if i in hidden else item for i, item in enumerate(items)], object)
    array = np.array([dims.substitute(item, values) for item in items], dtype).reshape(shape)
    return Fact.of(TensorType(shape, dtype), known), array


def assert_holds(fact, actual, values):
    assert fact.type == TensorType(actual.shape, actual.dtype)
    for claim, truth in zip(fact.dims, actual.ravel().tolist(), strict=True):
        assert claim == ANY or dims.substitute(claim, values) == truth


DIVISIONS = ["divide", "trunc_divide", "floor_divide", "mod", "trunc_mod", "floor_mod"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
MATRIX, ROW, MASK = ((2, 3),), ((3,),), ((2, 3), "bool")
CALLS = [
    *[
        (name, [MATRIX, ROW], {})
        for name in ["add", "subtract", "multiply", "maximum", "minimum", *DIVISIONS, *COMPARISONS]
    ],
    *[(f"logical_{name}", [MASK, MASK], {}) for name in ("and", "or", "xor")],
    ("logical_not", [MASK], {}),
    ("where", [MASK, MATRIX, ROW], {}),
    *[(name, [MATRIX], {}) for name in ("abs", "negative", "sign", "floor", "ceil", "copy")],
    *[("cast", [MATRIX], {"dtype": dtype}) for dtype in ("int32", "bool", "uint8")],
    ("cast", [MASK], {"dtype": "int64"}),
    ("cast_like", [MATRIX, ((1,), "int32")], {}),
    *[(name, [MATRIX], {"axis": (1,)}) for name in ("sum", "prod", "max", "min")],
    ("sum", [MATRIX], {"axis": (1,), "exclude": True, "keepdims": True}),
    *[(name, [MASK], {"axis": (0,)}) for name in ("any", "all")],
    ("reshape", [MATRIX], {"newshape": (-1, 2)}),
    ("expand_dims", [MATRIX], {"axis": 1}),
    ("squeeze", [((1, 1),)], {}),
    ("transpose", [MATRIX], {"axes": None}),
    ("reverse", [MATRIX], {"axis": 1}),
    ("tile", [ROW], {"reps": (2, 2)}),
    ("broadcast_to", [((),)], {"shape": (2,)}),
    ("slice_like", [MATRIX, ((1, 2),)], {"axes": None}),
    ("strided_slice", [ROW], {"begin": (-1,), "end": (-9,), "strides": (-2,), "axes": None}),
    ("take", [ROW, ((),)], {"axis": 0}),
    ("take", [MATRIX, ROW], {"axis": 1, "mode": "wrap"}),
    ("gather", [((9,),), ROW], {"axis": 0}),
    ("gather_nd", [((9, 2),), ((1,),)], {}),
    ("full", [((),)], {"shape": (2,), "dtype": "int32"}),
    ("full_like", [MATRIX, ((),)], {}),
    ("ones_like", [MATRIX], {}),
    ("shape_of", [MATRIX], {"dtype": "int64"}),
    ("ndarray_size", [MATRIX], {"dtype": "int64"}),
]


@pytest.mark.parametrize(("name", "kinds", "attrs"), CALLS, ids=[call[0] for call in CALLS])
def test_known_elements_agree_with_the_kernel(name, kinds, attrs, compiled_kernel):
    kernel = compiled_kernel(name, **attrs)
    learnt = []

    @settings(max_examples=25)
    @given(st.data(), sizes)
    def check(data, values):
        facts, arrays = zip(
            *[data.draw(operands(k[0], values, *k[1:])) for k in kinds], strict=True
        )
        actual = kernel(*arrays)
        whole = [Fact.of(fact.type, array) for fact, array in zip(facts, arrays, strict=True)]
        is_defined = name not in DIVISIONS or arrays[1].all()
        for given_facts in (facts, whole) if is_defined else ():
            fact = fact_of(get_op(name)(*map(Operand, given_facts), **attrs))
            assert_holds(fact, actual, values)
            learnt.append(fact.elements is not None)

    check()
    assert any(learnt)


@given(st.data(), sizes, st.sampled_from(["concatenate", "stack"]))
def test_joined_elements_agree_with_numpy(data, values, name):
    facts, arrays = zip(*[data.draw(operands((2,), values)) for _ in range(3)], strict=True)
    fact = fact_of(get_op(name)(Tuple(map(Operand, facts)), axis=-1))
    assert_holds(fact, getattr(np, name)(arrays, -1), values)


bounds = st.one_of(st.none(), st.integers(-8, 8), st.sampled_from([2**63 - 1, -(2**63)]))


@settings(max_examples=300)
@given(st.integers(0, 9), bounds, bounds, st.sampled_from([-3, -1, 1, 2]))
def test_symbolic_slice_length_is_pythons(size, begin, end, step):
    length = slice_length(N, slice(begin, end, step))
    assert dims.substitute(length, {"n": size}) == len(range(size)[begin:end:step])


def shape_vector(*shape):
    return relay.shape_of(relay.var("x", shape=shape), "int64")


def number(value):
    return relay.const(value, "int64")


def test_shape_arithmetic_stays_symbolic():
    shape = shape_vector("n", "m", 384)
    heads = relay.take(shape, number([2]), axis=0) / number(32)
    leading, _ = relay.split(shape, [2])
    assert fact_of(relay.concatenate([leading, heads, number([32])], 0)).dims == (N, M, 12, 32)
    assert fact_of(relay.prod(shape) / number(6)).dims == (64 * N * M,)


def test_comparison_is_answered_only_where_certain():
    shape = shape_vector("n", "n", None, 3)
    assert fact_of(relay.equal(shape, number([-1, 2, -1, 3]))).dims == (False, ANY, ANY, True)
    assert fact_of(relay.equal(shape, shape)).dims == (True, True, ANY, True)


def test_arange_has_a_symbolic_length():
    length = relay.take(shape_vector("n"), number(0))
    assert fact_of(relay.arange(length, dtype="int64")).type.shape == (N,)
    assert fact_of(relay.arange(length, length + number(2), dtype="int64")).dims == (N, N + 1)


def test_dyn_rules_do_not_read_known_elements():
    call = relay.reshape(relay.var("data", shape=(6,)), shape_vector(2, 3))
    assert fact_of(call).type.shape == (ANY, ANY)


@pytest.mark.parametrize(("shape", "newshape"), [((2, 3), (2, 3)), (("n", 3), None)])
def test_the_static_form_needs_the_deciding_operands(shape, newshape):
    call = relay.reshape(relay.var("data", shape=(6,)), shape_vector(*shape))
    result = relay.transform.DynamicToStatic()(call)["main"].body
    assert result.op == (ops.reshape if newshape else call.op)
    assert newshape is None or result.attrs.newshape == newshape
