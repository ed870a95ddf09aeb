"""Attention. All but FlexAttention, which has subgraphs, run by their function bodies."""

from typing import Any

from irviz.dialects.onnx.dtypes import dtype_from_onnx
from irviz.dialects.onnx.ops.declaration import find_kernel, function_body, kernel
from irviz.dialects.onnx.ops.node import Body
from irviz.ir import Array, Fact, Family, TensorType, Trait
from irviz.ir.dtypes import dtype_name, numpy_dtype


def _score_dtype(dtype: str, softmax_precision: int | None) -> str:
    if softmax_precision:
        return dtype_from_onnx(softmax_precision)
    return dtype if dtype == "float64" else "float32"


def _attended_type(
    query: Fact,
    key: Fact,
    value: Fact,
    *,
    prob_mod: Body | None,
    score_mod: Body | None,
    softmax_precision: int | None,
) -> TensorType:
    rows = query.tensor.shape[:3]
    dtype = _score_dtype(query.tensor.dtype, softmax_precision)
    for body in filter(None, (score_mod, prob_mod)):
        body(Fact(TensorType((*rows, key.tensor.dim(2)), dtype)))
    return query.tensor.with_shape((*rows, value.tensor.dim(3)))


def _attend(
    query: Array,
    key: Array,
    value: Array,
    *,
    prob_mod: Body | None,
    scale: float | None,
    score_mod: Body | None,
    softmax_precision: int | None,
) -> Any:
    dtype = numpy_dtype(_score_dtype(dtype_name(query.dtype), softmax_precision))
    scores = find_kernel("attention:scores")(query, key, scale, dtype)
    weights = find_kernel("attention:weights")(score_mod(scores)[0] if score_mod else scores)
    return find_kernel("attention:mixture")(prob_mod(weights)[0] if prob_mod else weights, value)


kernel(
    "ai.onnx.preview.FlexAttention",
    _attend,
    rule=_attended_type,
    eager=True,
    family=Family.LINEAR,
    traits=Trait.IGNORES_MINUS_INF,
    widens=False,
)
function_body("Attention", family=Family.LINEAR, traits=Trait.IGNORES_MINUS_INF)
function_body("LinearAttention", family=Family.LINEAR)
function_body("RotaryEmbedding", family=Family.ELEMENTWISE)
