"""Random ops. Each node draws the same numbers in every run, from its `seed` if it has one."""

from typing import Any

from irviz.dialects.onnx.dtypes import dtype_from_onnx
from irviz.dialects.onnx.ops.building import cast, like, onnx_call, scalar
from irviz.dialects.onnx.ops.declaration import decomposition, find_kernel, kernel
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.rules import Ints
from irviz.ir import Array, Expr, Fact, Family, Operand, TensorType
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.errors import RunError


def _declare(op_type: str, distribution: str) -> None:
    is_like = op_type.endswith("Like")

    def draw(x: Array, *, dtype: int | None, shape: Ints | None = None, **attrs: Any) -> Any:
        source = x.shape if is_like else x if shape is None else shape
        draws = find_kernel(f"random:{distribution}")(source, **attrs)
        return draws.astype(x.dtype if dtype is None else numpy_dtype(dtype_from_onnx(dtype)))

    kernel(op_type, draw, eager=True, is_random=True, shape_only=(0,) if is_like else ())


_declare("RandomNormal", "normal")
_declare("RandomNormalLike", "normal")
_declare("RandomUniform", "uniform")
_declare("RandomUniformLike", "uniform")
_declare("Bernoulli", "bernoulli")
_declare("Multinomial", "multinomial")


def _dropout_facts(x: Fact, *, opset: int) -> tuple[TensorType, TensorType]:
    return x.tensor, x.tensor.with_dtype("bool") if opset >= 10 else x.tensor


def _check_ratio(x: Array, ratio: Array | None, training: Array | None) -> None:
    if ratio is not None and training is not None and training.item() and not 0 <= ratio.item() < 1:
        raise RunError(f"the ratio must be at least 0 and less than 1, got {ratio.item()}")


@decomposition(
    "Dropout",
    rule=_dropout_facts,
    check=_check_ratio,
    static=(2,),
    widens=True,
    limits="training before opset 7",
    random_switch=2,
    family=Family.LAYOUT,
)
def dropout(
    x: Operand,
    ratio: Operand | None,
    training: Operand | None,
    *,
    is_test: int = 1,
    seed: int | None,
    opset: int,
) -> tuple[Expr, Expr]:
    if not is_test:
        raise NotImplementedError("is_test=0")
    if training is None or (training.value is not None and not training.value.item()):
        everything = ops.ones_like(x)
        return x, cast(everything, "bool") if opset >= 10 else everything
    if training.value is None:
        raise NotImplementedError("a training_mode that only a run can tell")
    rate = cast(scalar(ratio), x.type.dtype) if ratio else like(x, 0.5)
    draws = onnx_call("RandomUniformLike", x, seed=None if seed is None else float(seed))
    kept = ops.logical_or(draws > rate, ops.equal(rate, like(x, 0)))
    return ops.where(kept, x / (like(x, 1) - rate), like(x, 0)), kept
