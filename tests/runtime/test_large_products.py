"""Products with a large matrix of narrow floats, which is never widened whole."""

import tracemalloc

import jax
import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import irviz
from irviz_kernels.device import on_cpu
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


def embedding_and_projection(*, scale):
    """In float16: a row of one large matrix times another, scaled before or else after."""
    random = np.random.default_rng(0)
    weights = {
        "table": random.standard_normal((WIDTH, DEPTH), np.float32),
        "matrix": random.standard_normal((WIDTH, DEPTH), np.float32) / 40,
        "scale": np.array(scale or 3),
    }
    steps = [("Gather", ["table", "ids"]), ("Gemm", ["t0", "matrix"]), ("Mul", ["t1", "scale"])]
    if scale:
        steps[1:] = [("Mul", ["t0", "scale"]), ("Gemm", ["t1", "matrix"])]
    prefix = "early_" if scale else "late_"

    def name(tensor):
        return {"t0": prefix + "0", "t1": prefix + "1", "t2": "y"}.get(tensor, tensor)

    nodes = [
        helper.make_node(op, list(map(name, operands)), [name(f"t{n}")])
        for n, (op, operands) in enumerate(steps)
    ]
    next(node for node in nodes if node.op_type == "Gemm").attribute.append(
        helper.make_attribute("transB", 1)
    )
    graph = helper.make_graph(
        nodes,
        "projection",
        [helper.make_tensor_value_info("ids", TensorProto.INT64, [2])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT16, [2, WIDTH])],
        [numpy_helper.from_array(array.astype(np.float16), key) for key, array in weights.items()],
    )
    return irviz.load(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]))


@pytest.mark.parametrize(("scale", "is_right"), [(3, True), (3.02, False)])
def test_rounding_is_told_from_a_fault_without_a_wide_copy_of_the_weights(scale, is_right):
    sides = embedding_and_projection(scale=None), embedding_and_projection(scale=scale)
    feed = {"ids": np.array([7, -1])}
    assert not np.array_equal(*(irviz.run(side, feed)[0] for side in sides))
    irviz.compare(*sides, feed)  # So that imports and compiling are not counted.
    tracemalloc.start()
    try:
        verdict = repr(irviz.compare(*sides, feed))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert ("No divergence" if is_right else "logic") in verdict
    assert peak < 8 * DEPTH * WIDTH / 2
