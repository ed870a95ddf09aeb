import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from irviz import IRVizError
from irviz.ir import ANY, dims, symbol

batch, length = symbol("batch"), symbol("length")
ON_INTEGERS = {
    operator.add: operator.add,
    operator.sub: operator.sub,
    operator.mul: operator.mul,
    operator.floordiv: operator.floordiv,
    operator.mod: operator.mod,
    dims.minimum: min,
    dims.maximum: max,
}
formulas = st.recursive(
    st.sampled_from(["a", "b"]) | st.integers(-4, 9),
    lambda inner: st.tuples(st.sampled_from(list(ON_INTEGERS)), inner, inner),
    max_leaves=6,
)
sizes = st.fixed_dictionaries({"a": st.integers(0, 12), "b": st.integers(0, 12)})


def symbolic(formula):
    if isinstance(formula, tuple):
        return formula[0](symbolic(formula[1]), symbolic(formula[2]))
    return dims.as_dim(formula)


def numeric(formula, sizes):
    if isinstance(formula, tuple):
        return ON_INTEGERS[formula[0]](numeric(formula[1], sizes), numeric(formula[2], sizes))
    return sizes.get(formula, formula)


@given(st.lists(st.tuples(formulas, formulas, sizes), min_size=8, max_size=8))
def test_arithmetic_and_comparisons_agree_with_python(examples):
    for left, right, sizes in examples:
        try:
            a, b = numeric(left, sizes), numeric(right, sizes)
        except ZeroDivisionError:
            continue
        assert dims.substitute(symbolic(left), sizes) in (a, ANY)
        assert a <= b or not dims.is_at_most(symbolic(left), symbolic(right))
        assert a != b or dims.may_equal(symbolic(left), symbolic(right))


@pytest.mark.parametrize(
    ("dim", "text"),
    [
        (batch * length * 384 // (length * 12), "32*batch"),
        (length + 1 - length, "1"),
        ((length + 1) // 2, "(length + 1) // 2"),
        (dims.minimum(length, 2**63 - 1), "length"),
        (dims.maximum(0, dims.minimum(512, length)), "min(length, 512)"),
        (dims.broadcast(dims.minimum(length, 512), length), "length"),
        (dims.broadcast(batch, length), "?"),
        (dims.broadcast(ANY, 3), "3"),
        (2 - batch * ANY, "?"),
    ],
)
def test_simplifies(dim, text):
    assert str(dim) == text


def test_a_formula_that_keeps_growing_becomes_unknown():
    dim = length
    for _ in range(200):
        dim = dim // 3 + dim // 5
    assert dim == ANY


def test_only_a_known_dimension_is_an_integer():
    with pytest.raises(IRVizError, match="batch is symbolic"):
        int(batch)
