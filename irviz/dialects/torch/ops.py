"""What irviz knows of PyTorch's ops. A call's type is the one that was recorded, in its span."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from irviz.dialects.torch import replay
from irviz.ir import UNKNOWN, Family, Op, TensorType, Trait
from irviz.ir.errors import UnsupportedError

GUARD, ASSUMING = "torch.capture.guard", "torch.capture.assuming"
OUTPUT, WRITTEN = "torch.capture.output", "torch.capture.written"
# The name of the operand from which an op draws its numbers.
RANDOM_STATE = "random state"

# By an op's name, what computes it. Only a capture adds to it, so a file can call nothing new.
kernels: dict[str, Callable[..., Any]] = {
    GUARD: replay.guard,
    ASSUMING: replay.first,
    OUTPUT: replay.first,
    WRITTEN: replay.written,
}

_REARRANGING = """alias assuming clone contiguous detach flatten movedim numpy_T output permute
    reshape reshape_as squeeze swapaxes t transpose unflatten unsafe_view unsqueeze view view_as"""
_SPREADING = "chunk expand expand_as flip repeat roll split split_with_sizes tile unbind"
_PICKING = "embedding gather index index_select masked_select narrow select slice"
_CASTING = "to to_copy type_as"
_SOFTMAXES = "log_softmax safe_softmax softmax"
_FAMILIES = {
    Family.LINEAR: """addmm baddbmm bilinear bmm conv1d conv2d conv3d conv_transpose1d
        conv_transpose2d conv_transpose3d convolution einsum gru linear linear_dynamic lstm matmul
        mm scaled_dot_product_attention""",
    Family.NORMALIZATION: "batch_norm group_norm instance_norm layer_norm rms_norm",
    Family.ACTIVATION: f"""elu gelu glu hardsigmoid hardswish hardtanh leaky_relu log_sigmoid mish
        prelu relu relu6 selu sigmoid silu softplus tanh {_SOFTMAXES}""",
    Family.REDUCTION: """adaptive_avg_pool1d adaptive_avg_pool2d all amax amin any argmax argmin
        avg_pool1d avg_pool2d cumsum linalg_vector_norm logsumexp max max_pool1d max_pool2d mean
        min norm prod std sum topk var""",
    Family.ELEMENTWISE: f"""abs add and bitwise_and bitwise_not bitwise_or ceil clamp clamp_max
        clamp_min cos div dropout eq erf exp floor full_like ge gt isfinite isinf isnan le log log1p
        logical_and logical_not logical_or lt masked_fill maximum minimum mul ne neg or pow
        reciprocal round rsqrt rsub sign sin sqrt square sub where {_CASTING}""",
    Family.QUANTIZATION: """dequantize fake_quantize_per_channel_affine
        fake_quantize_per_tensor_affine quantize_per_tensor""",
    Family.INDEXING: f"copy index_put scatter written {_PICKING}",
    Family.LAYOUT: f"cat concat pad stack {_REARRANGING} {_SPREADING}",
    Family.CONTROL: "guard",
}
_TRAITS = {
    Trait.REARRANGES: _REARRANGING,
    Trait.MOVES_ELEMENTS: f"{_SPREADING} {_PICKING}",
    Trait.CASTS: _CASTING,
    Trait.QUANTISES: _FAMILIES[Family.QUANTIZATION],
    Trait.NO_ARITHMETIC: "arange empty full ones zeros zeros_like ones_like",
    Trait.IGNORES_MINUS_INF: f"""amax amin argmax argmin clamp clamp_min exp logsumexp max
        max_pool1d max_pool2d maximum min minimum scaled_dot_product_attention topk {_SOFTMAXES}""",
}


def op_named(name: str) -> Op:
    """The op for a name such as `torch.linear`, `torch.add_` or `torch.quantized.conv2d`."""
    stem = stem_of(name)
    traits = Trait.ON_QUANTISED if name.startswith("torch.quantized") else Trait.NONE
    for trait, stems in _TRAITS.items():
        traits |= trait if stem in stems.split() else Trait.NONE
    return Op(
        name,
        rule=lambda *operands, **attrs: UNKNOWN,
        kernel=partial(_compute, name),
        eager=True,
        widens=False,
        shape_operands=(1,) if name == ASSUMING else (),
        family=next((f for f, stems in _FAMILIES.items() if stem in stems.split()), Family.OTHER),
        traits=traits,
        flops=_FLOPS.get(stem),
    )


def stem_of(name: str) -> str:
    """An op's name without its namespace, and without the mark of one that works in place."""
    return name.rpartition(".")[2].strip("_")


def _compute(name: str, /, *operands: Any, **attrs: Any) -> Any:
    if name not in kernels:
        raise UnsupportedError(f"{name} runs only in the process that captured it")
    return kernels[name](*operands, **attrs)


def _product(left: TensorType, /, *_: Any, result: TensorType, **__: Any) -> int:
    return 2 * int(result.size) * int(left.shape[-1])


def _added_product(_: TensorType, left: TensorType, /, *__: Any, **attrs: Any) -> int:
    return _product(left, **attrs)


def _convolution(_: TensorType, weight: TensorType, /, *__: Any, **attrs: Any) -> int:
    return 2 * int(attrs["result"].size) * math.prod(map(int, weight.shape[1:]))


def _attention(query: TensorType, key: TensorType, /, *_: Any, **attrs: Any) -> int:
    return 2 * (int(query.size) + int(attrs["result"].size)) * int(key.shape[-2])


_FLOPS: dict[str, Callable[..., int]] = {
    **dict.fromkeys(("bmm", "linear", "matmul", "mm"), _product),
    **dict.fromkeys(("addmm", "baddbmm"), _added_product),
    **dict.fromkeys(("conv1d", "conv2d", "conv3d"), _convolution),
    "scaled_dot_product_attention": _attention,
}
