"""Recurrent layers."""

from irviz.dialects.onnx.ops.declaration import kernel
from irviz.ir import Array, Dim, Fact, Family, TensorType
from irviz.ir.errors import RunError


def _output_types(
    x: Fact, weight: Fact, recurrence: Fact, *, layout: int = 0
) -> tuple[TensorType, ...]:
    steps, batch = x.tensor.dim(layout), x.tensor.dim(1 - layout)
    directions, hidden = weight.tensor.dim(0), recurrence.tensor.dim(2)
    if layout:
        history, state = (batch, steps, directions, hidden), (batch, directions, hidden)
    else:
        history, state = (steps, directions, batch, hidden), (directions, batch, hidden)
    return tuple(x.tensor.with_shape(shape) for shape in (history, state, state))


def _check_lengths(*inputs: Array | None, layout: int = 0) -> None:
    x, lengths = inputs[0], inputs[4] if len(inputs) > 4 else None
    assert x is not None
    steps = x.shape[layout]
    if lengths is not None and lengths.size and not 0 <= lengths.min() <= lengths.max() <= steps:
        raise RunError(f"sequence_lens {lengths.tolist()} must be from 0 to {steps}")


def _length_bound(x: TensorType, *rest: TensorType | None, layout: int = 0) -> dict[int, Dim]:
    return {4: x.dim(layout) + 1} if len(rest) > 3 and rest[3] is not None else {}


for _op_type in ("RNN", "GRU", "LSTM"):
    kernel(
        _op_type,
        f"recurrent:{_op_type.lower()}",
        rule=_output_types,
        check=_check_lengths,
        index_bound=_length_bound,
        since=3 if _op_type == "GRU" else 1,
        family=Family.LINEAR,
        flops=lambda x, weight, recurrence: (
            2 * x.dim(0) * x.dim(1) * (weight.size + recurrence.size)
        ),
        ignored=("hidden_size",),
    )
