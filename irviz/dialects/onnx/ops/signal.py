"""Fourier transforms and what goes with them."""

from irviz.dialects.onnx.dtypes import dtype_from_onnx
from irviz.dialects.onnx.ops.declaration import find_kernel, function_body, kernel
from irviz.dialects.relay.ops.rules import window_count
from irviz.ir import ANY, Array, Dim, Fact, TensorType, Trait, dims
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.errors import TypeRuleError

for _op_type in ("BlackmanWindow", "HammingWindow", "HannWindow"):
    function_body(_op_type, static=(0,))


def _stft_type(
    signal: Fact, step: Fact, window: Fact | None, length: Fact | None, *, onesided: int
) -> TensorType:
    def number(fact: Fact) -> Dim:
        return fact.dims[0] if fact.dims else ANY

    size = number(length) if length else (window or signal).tensor.dim(0 if window else 1)
    if dims.is_at_most(number(step), 0):
        raise TypeRuleError(f"frame_step must be positive, got {number(step)}")
    frames = window_count(signal.tensor.dim(1), size, number(step))
    bins = size // 2 + 1 if onesided else size
    return signal.tensor.with_shape((signal.tensor.dim(0), frames, bins, 2))


def _mel_weight_matrix(*numbers: Array, output_datatype: int) -> Array:
    weights: Array = find_kernel("signal:mel_weight_matrix")(*(n.item() for n in numbers))
    return weights.astype(numpy_dtype(dtype_from_onnx(output_datatype)))


kernel("DFT", "signal:dft", static=(1, 2), widens=True, traits=Trait.SPREADS_ROUNDING)
kernel(
    "STFT",
    "signal:stft",
    rule=_stft_type,
    static=(1, 3),
    widens=True,
    traits=Trait.SPREADS_ROUNDING,
)
kernel("MelWeightMatrix", _mel_weight_matrix, eager=True)
