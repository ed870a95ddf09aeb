"""Tiny models that ask for a terabyte or never end. The cap would turn a missing guard into a
MemoryError, so each test looks for the guard's own words."""

import numpy as np
import pytest
from onnx import helper, numpy_helper

from tests.support.onnx_models import parse_model

TOO_LARGE, FULL = "the limit for one tensor is 8 GiB", "out of memory: "
MILLIONS = "int64[2] k = {1000000, 1000000}"
VECTOR = "Tensor[(25000000), float32]"


def model(nodes, constants):
    text = f"g (float x) => (y) <{constants}> {{ {nodes} }}"
    return parse_model(text, imports=', "com.microsoft" : 1')


def loop(operands, carried, nodes):
    return f"y = Loop({operands}) <body = b (int64 i, bool c{carried}) => (d, r) {{ {nodes} }}>"


def sparse_weights(count, size):
    names = [f"s{n}" for n in range(count)]
    made = model(f"y = Concat <axis = 0> ({', '.join(names)})", "float unused = {0}")
    for name in names:
        parts = (
            numpy_helper.from_array(np.float32([1]), name),
            numpy_helper.from_array(np.int64([4])),
        )
        made.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [size]))
    return made


def repeated(text, count=10_000):
    return ", ".join(text.format(n) for n in range(count))


PROGRAMS = {
    "one constant": (model("c = ConstantOfShape(k) y = ReduceSum(c)", MILLIONS), TOO_LARGE),
    "one input": ("fn (%x: Tensor[(1000000, 1000000), float32]) { abs(%x) }", TOO_LARGE),
    "a shape from a value": (
        model("z = Sub(x, x) i = Cast <to = 7> (z) s = Add(i, k) y = Expand(x, s)", MILLIONS),
        TOO_LARGE,
    ),
    "a length from a value": (
        model("end = Add(x, k) y = Range(x, end, one)", "float k = {1e12}, float one = {1}"),
        TOO_LARGE,
    ),
    "a reduction of nothing": (
        model("y = ReduceSum(a, k)", "float[0, 1000000000000] a = {}, int64[1] k = {0}"),
        TOO_LARGE,
    ),
    "many results": (
        f"fn (%x: float32) {{ ({repeated('broadcast_to(%x, shape=[250000000])', 1000)}) }}",
        FULL,
    ),
    "many inputs": (f"fn ({repeated('%x{}: Tensor[(250000000), float32]', 1000)}) {{ %x0 }}", FULL),
    "many sparse weights": (sparse_weights(1000, 250_000_000), FULL),
    "a result that only ONNX Runtime can size": (
        model("y = com.microsoft.Range(x, k, one)", "float k = {2e9}, float one = {1}"),
        FULL,
    ),
    "strings that ONNX Runtime copies": (
        model(
            "t = Tile(s, k) y = com.microsoft.ExpandDims(t, axis)",
            "int32 axis = {0}, " + f'string[1] s = {{"{"a" * 10**6}"}}, int64[1] k = {{1000000}}',
        ),
        FULL,
    ),
    "indices of many axes": (
        model(
            "c = ConstantOfShape <value = bool[1] {1}> (k) y = NonZero(c)",
            f"int64[32] k = {{{'1, ' * 31} 20000000}}",
        ),
        FULL,
    ),
    "indices of many axes, in Relay": (
        f"""def @main(%x: bool) {{
            argwhere(broadcast_to(equal(%x, %x), shape=[{"1, " * 31} 20000000])) }}""",
        FULL,
    ),
    "a loop that doubles": (
        model(
            loop('k, "", v', ", float[n] w", "d = Identity(c) r = Concat <axis = 0> (w, w, w, w)"),
            "int64 k = {60}, float[1] v = {1}",
        ),
        FULL,
    ),
    "a loop that collects": (
        model(
            loop('k, ""', "", "d = Identity(c) r = Expand(x, s)"),
            "int64 k = {10000}, int64[1] s = {25000000}",
        ),
        FULL,
    ),
    "recursion that keeps its operands": (
        f"""def @f(%x: {VECTOR}) -> {VECTOR} {{ add(@f(negative(%x)), %x) }}
        def @main(%x: float32) {{ @f(broadcast_to(%x, shape=[25000000])) }}""",
        FULL,
    ),
    "a loop without an end": (
        model(loop('"", "", x', ", float v", "d = Identity(c) r = Neg(v)"), MILLIONS),
        "more than 100,000 times",
    ),
}
SLOW_PROGRAMS = {
    "a loop that only running shows to be endless": (
        model(loop('"", "", x', ", float v", "d = Equal(i, i) r = Neg(v)"), MILLIONS),
        "more than 100,000 times",
    ),
    "recursion without an end": (
        "def @main(%x: float32) -> float32 { @main(%x) }",
        "more than 100,000 deep",
    ),
}


@pytest.mark.parametrize(
    "name", [*PROGRAMS, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_PROGRAMS)]
)
def test_it_opens_but_is_not_computed(name, refusal):
    source, words = (PROGRAMS | SLOW_PROGRAMS)[name]
    for use in ("type", "show", "fold"):
        assert refusal(use, source) == "", use
    for use in ("run", "preview"):
        assert words in refusal(use, source), use


def test_weights_that_would_not_fit_the_file_are_not_made_dense(refusal):
    assert "past the limit of 4 GiB" in refusal("save as relay", sparse_weights(9, 2**28))


def test_what_fits_is_still_computed_after_a_refusal(refusal):
    assert FULL in refusal("run", PROGRAMS["a result that only ONNX Runtime can size"][0])
    fitting = model("y = com.microsoft.Range(x, k, one)", "float k = {2e6}, float one = {1}")
    assert refusal("run", fitting) == ""


@pytest.mark.parametrize("op", ["divide", "floor_divide", "mod", "onnx.Div"])
def test_constants_divided_by_zero_do_not_crash_the_compiler(op, refusal):
    assert "divided by zero" in refusal(
        "run", f"{op}(expand_dims(4, axis=0), expand_dims(0, axis=0))"
    )


@pytest.mark.parametrize("dtype", ["float6_e2m3fn", "float6_e3m2fn"])
def test_six_bit_floats_do_not_crash_the_compiler(dtype, refusal):
    source = f"fn (%x: Tensor[(2, 3), {dtype}]) {{ add(%x, %x) }}"
    assert f"cannot compute add on {dtype}" in refusal("run", source)
