"""Multiplies by a large matrix of narrow floats without a wide copy of all of it.

On a few tokens, making that copy takes several times as long as the product itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import lax

from irviz_kernels.dtypes import in_float64
from irviz_kernels.geometry import LARGE_MATRIX
from irviz_kernels.unstable import Equation, Tensor, use_counts

_FLOATS = {"bfloat16", "float16", "float32", "float64"}
# A block of this many rows stays in the processor's cache.
_BLOCK = 128
# Each block adds to all of the result, which for more rows than this costs what the copy did.
_MOST_ROWS = 256


@dataclass(frozen=True)
class _ProductInBlocks:
    """Stands for a primitive: `data @ matrix`, or `data @ matrix.T` if it `is_transposed`."""

    name: ClassVar = "product_in_blocks"
    multiple_results: ClassVar = False

    is_transposed: bool

    def bind(self, data: Any, matrix: Any) -> Any:
        # XLA would widen all of a bfloat16 matrix to slice it.
        stored = matrix.view(jnp.uint16) if matrix.dtype == jnp.bfloat16 else matrix

        def with_block(result: Any, start: Any, size: int) -> Any:
            block = lax.dynamic_slice_in_dim(stored, start, size).view(matrix.dtype)
            block = in_float64(block) if data.dtype == jnp.float64 else block.astype(data.dtype)
            if self.is_transposed:
                return lax.dynamic_update_slice_in_dim(result, data @ block.T, start, -1)
            return result + lax.dynamic_slice_in_dim(data, start, size, -1) @ block

        width = matrix.shape[0 if self.is_transposed else 1]
        count, rest = divmod(len(matrix), _BLOCK)
        result = jnp.zeros((*data.shape[:-1], width), data.dtype)
        result = lax.fori_loop(0, count, lambda n, r: with_block(r, n * _BLOCK, _BLOCK), result)
        return with_block(result, count * _BLOCK, rest) if rest else result


def with_products_in_blocks(
    equations: Sequence[Equation], results: Sequence[Tensor]
) -> list[Equation]:
    """The equations, where such products read the narrow matrix. Its conversion is then unused."""
    uses = use_counts(equations, results)
    sources = {e.results[0]: e for e in equations if e.results and uses[e.results[0]] == 1}
    return [_in_blocks(equation, sources) or equation for equation in equations]


def _in_blocks(equation: Equation, sources: dict[Tensor, Equation]) -> Equation | None:
    if equation.primitive.name != "dot_general":
        return None
    (data, matrix), (result,) = equation.operands, equation.results
    (summed, summed_of_matrix), (batch, _) = equation.params["dimension_numbers"]
    if not (
        len(matrix.shape) == 2
        and matrix.size >= LARGE_MATRIX
        and not batch
        and tuple(summed) == (len(data.shape) - 1,)
        and data.size <= _MOST_ROWS * data.shape[-1]
        and data.dtype == matrix.dtype == result.dtype
    ):
        return None
    is_transposed, source = summed_of_matrix[0] == 1, sources.get(matrix)
    if source and source.permutation == (1, 0):
        is_transposed, source = not is_transposed, sources.get(source.operands[0])
    if source is None or not _converts(source):
        return None
    (narrow,) = source.operands
    is_widened = {narrow.dtype.name, matrix.dtype.name} <= _FLOATS and narrow.nbytes < matrix.nbytes
    if not is_widened or narrow.shape[0] < _BLOCK:
        return None
    return Equation(_ProductInBlocks(is_transposed), {}, [data, narrow], [result])


def _converts(equation: Equation) -> bool:
    is_ours = equation.params.get("name") == in_float64.__name__
    return is_ours or equation.primitive.name == "convert_element_type"
