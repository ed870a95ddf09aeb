"""Products with a large matrix of narrow floats, which is never widened whole."""

import tracemalloc

import jax
import ml_dtypes
import numpy as np
import onnx.parser
import pytest
from onnx import numpy_helper

import irviz
from irviz_kernels.device import on_cpu
from irviz_kernels.dtypes import in_float64
from irviz_kernels.program import KernelCall, abstract, program_for

# Neither is a whole number of blocks.
DEPTH, WIDTH = 1500, 1411


def small_numbers(shape, dtype, seed):
    """Sums of their products are exact in float32, in any order."""
    return np.random.default_rng(seed).integers(-8, 9, shape).astype(dtype)


@pytest.mark.parametrize(
    ("narrow", "wide", "rows", "is_transposed"),
    [
        (np.float16, np.float32, (2, 3), False),
        (np.float16, np.float64, (), True),
        (ml_dtypes.bfloat16, np.float32, (5,), True),
        (ml_dtypes.bfloat16, np.float64, (0,), False),
        (np.float32, np.float64, (1,), False),
    ],
)
def test_the_product_is_numpy_s_and_takes_little_memory(narrow, wide, rows, is_transposed):
    def kernel(data, matrix):
        return data @ (matrix.astype(wide).T if is_transposed else matrix.astype(wide))

    matrix = small_numbers((WIDTH, DEPTH) if is_transposed else (DEPTH, WIDTH), narrow, 0)
    matrix[3, 5], matrix[-1, -1] = np.nan, np.inf
    operands = [small_numbers((*rows, DEPTH), wide, 1), matrix]
    with on_cpu(), np.errstate(invalid="ignore"):
        shapes = tuple(abstract(each.shape, each.dtype) for each in operands)
        call = KernelCall(jax.make_jaxpr(kernel)(*shapes), (0, 1), (2,))
        program = program_for((call,), shapes, frozenset(), (2,))
        np.testing.assert_array_equal(program.run(operands, {})[0], kernel(*operands), strict=True)
    # Some releases of XLA copy a bfloat16 matrix as it is.
    copied = matrix.nbytes if narrow is ml_dtypes.bfloat16 else 0
    assert program.scratch_bytes() - copied < matrix.size * np.dtype(wide).itemsize / 4


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32])
def test_widening_keeps_every_value_as_numpy_does(dtype):
    bits = np.arange(2**16, dtype=np.uint16)
    floats = (bits * np.uint32(65537) if dtype is np.float32 else bits).view(dtype)
    with on_cpu(), np.errstate(invalid="ignore"):
        found, expected = np.asarray(in_float64(floats)), floats.astype(np.float64)
    np.testing.assert_array_equal(found, expected, strict=True)
    np.testing.assert_array_equal(np.signbit(found[found == 0]), np.signbit(expected[found == 0]))


def projection(body, dtype, **weights):
    """A model from `ids` to `y`. It has a large `table`, whose rows they pick as `x`."""
    table = np.random.default_rng(1).standard_normal((WIDTH, DEPTH), np.float32)
    name = {"float16": "float16", "float32": "float"}[dtype]
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 18]> g (int64[2] ids) => ({name}[2, {WIDTH}] y) '
        f"{{ x = Gather(table, ids) {body} }}"
    )
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(array, dtype), key)
        for key, array in {"table": table, **weights}.items()
    )
    return irviz.load(model)


def verdict_and_peak(*sides):
    """The peak is in bytes for each element of a large weight."""
    assert not np.array_equal(*(irviz.run(side, FEED)[0] for side in sides))
    irviz.compare(*sides, FEED)  # So that imports and compiling are not counted.
    tracemalloc.start()
    try:
        verdict = repr(irviz.compare(*sides, FEED))
        return verdict, tracemalloc.get_traced_memory()[1] / (DEPTH * WIDTH)
    finally:
        tracemalloc.stop()


MATRIX = np.random.default_rng(0).standard_normal((WIDTH, DEPTH), np.float32) / 40
FEED = {"ids": np.array([7, -1])}
SCALED_LATE = "late = Gemm<transB = 1>(x, w) y = Mul(late, scale)"
SCALED_EARLY = "early = Mul(x, scale) y = Gemm<transB = 1>(early, w)"
TIED = "t = Transpose(w) product = MatMul(x, t) y = Mul(product, scale)"


@pytest.mark.parametrize(("scale", "phrase"), [(3, "No divergence"), (3.02, "logic")])
def test_rounding_is_told_from_a_fault_without_a_wide_copy_of_the_weights(scale, phrase):
    reference = projection(SCALED_LATE, "float16", w=MATRIX, scale=3)
    verdict, peak = verdict_and_peak(
        reference, projection(SCALED_EARLY, "float16", w=MATRIX, scale=scale)
    )
    assert phrase in verdict
    assert peak < 4


@pytest.mark.parametrize(("scale", "phrase"), [(3, "No divergence"), (3.1, "logic")])
def test_a_scale_folded_into_a_transposed_weight_takes_few_copies_of_it(scale, phrase):
    folded = projection("t = Transpose(w) y = MatMul(x, t)", "float16", w=MATRIX * scale)
    verdict, peak = verdict_and_peak(projection(TIED, "float16", w=MATRIX, scale=3), folded)
    assert phrase in verdict
    assert peak < 28


def test_a_subnormal_channel_counts_the_same_however_its_weight_is_widened():
    matrix = MATRIX.copy()
    matrix[7] *= np.float32(1e-37)
    as_first = "early = Mul(x, scale) columns = Gemm<transB = 1>(w, early) y = Transpose(columns)"
    sides = (projection(body, "float32", w=matrix, scale=3) for body in (SCALED_LATE, as_first))
    assert "No divergence" in repr(irviz.compare(*sides, FEED))


def test_a_run_claims_no_memory_for_the_wide_copy_that_it_does_not_make(monkeypatch):
    mod, claims = projection(SCALED_LATE, "float16", w=MATRIX, scale=3), []
    monkeypatch.setattr("irviz.runtime.segment.claim_memory", claims.append)
    (result,) = irviz.run(mod, FEED)
    assert result.nbytes <= sum(claims) < MATRIX.nbytes / 2
