"""Fourier transforms and what goes with them."""

from irviz.formats.onnx.ops.declaration import function_body, kernel
from irviz.ir import ANY, Dim, Fact, TensorType

for _op_type in ("BlackmanWindow", "HammingWindow", "HannWindow"):
    function_body(_op_type, static=(0,))


def _stft_type(
    signal: Fact, step: Fact, window: Fact | None, length: Fact | None, *, onesided: int
) -> TensorType:
    def number(fact: Fact) -> Dim:
        return fact.dims[0] if fact.dims else ANY

    size = number(length) if length else (window or signal).tensor.dim(0 if window else 1)
    frames = (signal.tensor.dim(1) - size) // number(step) + 1
    bins = size // 2 + 1 if onesided else size
    return signal.tensor.with_shape((signal.tensor.dim(0), frames, bins, 2))


kernel("DFT", "signal:dft", static=(1, 2))
kernel("STFT", "signal:stft", rule=_stft_type, static=(1, 3))
kernel("MelWeightMatrix", "signal:mel_weight_matrix", eager=True)
