"""Ops on tensors whose channels lie in blocks as wide as the processor's vectors.

Such a tensor has the shape (N, C, H, W), and its elements in the order (N, C / block, H, W, block).
No file says what the block is: ONNX Runtime takes that of the processor which it runs on.
"""

import os
from functools import cache, partial
from typing import Any

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

from irviz.dialects.onnx.ops.building import constant, like, onnx_call, sliced, type_of
from irviz.dialects.onnx.ops.contrib.activations import OTHER_ACTIVATIONS
from irviz.dialects.onnx.ops.contrib.products import fused_conv
from irviz.dialects.onnx.ops.contrib.quantization import pool_flops
from irviz.dialects.onnx.ops.contrib.signatures import NCHWC
from irviz.dialects.onnx.ops.convolution import conv_flops
from irviz.dialects.onnx.ops.declaration import decomposition
from irviz.dialects.relay import ops
from irviz.dialects.relay.ops.rules import require_rank
from irviz.ir import Expr, Family, Operand, Trait
from irviz.ir.errors import TypeRuleError

_SETTING = "IRVIZ_NCHWC_BLOCK"
_reordering = partial(decomposition, family=Family.LAYOUT, traits=Trait.REARRANGES)


@cache
def block_size() -> int:
    """The number of channels in a block: the user's setting, or else this processor's."""
    if setting := os.environ.get(_SETTING):
        if setting not in ("8", "16"):
            raise TypeRuleError(f"{_SETTING} must be 8 or 16, not {setting!r}")
        return int(setting)
    if not __cpu_features__.get("SSE2"):
        raise NotImplementedError(f"no {_SETTING}, on a processor other than x86")
    return 16 if __cpu_features__.get("AVX512F") else 8


def _misfit(what: str) -> TypeRuleError:
    return TypeRuleError(
        f"{what} do not fit blocks of {block_size()}. If another kind of processor wrote the "
        f"model, set {_SETTING} to its block size, 8 or 16"
    )


def _channels(x: Expr, axis: int = 1) -> int:
    require_rank("an NCHWc op's operand", type_of(x), 4)
    if not isinstance(count := type_of(x).dim(axis), int):
        raise NotImplementedError("a number of channels that only a run can tell")
    return count


def _blocks(x: Expr, axis: int = 1) -> int:
    if (count := _channels(x, axis)) % block_size():
        raise _misfit(f"{count} channels")
    return count // block_size()


def _reordered(x: Expr, shape: tuple[int, ...], axes: tuple[int, ...]) -> Expr:
    return ops.reshape_like(ops.transpose(ops.reshape(x, newshape=shape), axes=axes), x)


def _blocked(x: Expr) -> Expr:
    return _reordered(x, (0, _blocks(x), block_size(), -1), (0, 1, 3, 2))


def _plain(x: Expr) -> Expr:
    return _reordered(x, (0, _blocks(x), -1, block_size()), (0, 1, 3, 2))


@_reordering(f"{NCHWC}ReorderInput")
def reorder_input(x: Operand, *, channels_last: int) -> Expr:
    data = ops.transpose(x, axes=(0, 3, 1, 2)) if channels_last else x
    if lacking := -_channels(data) % block_size():
        data = ops.pad(data, like(x, 0), pad_width=[(0, 0), (0, lacking), (0, 0), (0, 0)])
    return _blocked(data)


@_reordering(f"{NCHWC}ReorderOutput")
def reorder_output(x: Operand, *, channels: int, channels_last: int) -> Expr:
    if not 0 <= _channels(x) - channels < block_size():
        raise _misfit(f"{channels} channels in {_channels(x)}")
    data = sliced(_plain(x), (1,), (0,), (channels,))
    return ops.transpose(data, axes=(0, 2, 3, 1)) if channels_last else data


@decomposition(f"{NCHWC}Conv", family=Family.LINEAR, flops=conv_flops, limits=OTHER_ACTIVATIONS)
def conv(
    x: Operand, weight: Operand, bias: Operand | None, addend: Operand | None, **attrs: Any
) -> Expr:
    block, depth = block_size(), _channels(weight)
    if depth >= block:
        shape = _blocks(weight, 0), _blocks(weight), -1, block, block
        filters = _reordered(weight, shape, (0, 4, 1, 3, 2))
    else:
        filters = _reordered(weight, (_blocks(weight, 0), -1, block), (0, 2, 1))
    is_depthwise = depth == 1 and attrs["group"] == _channels(weight, 0)
    if depth < block and attrs["group"] > 1 and not is_depthwise:
        raise _misfit(f"groups of {depth} channels")
    # Fewer channels than a block, as in an image, are read as they lie.
    data = _plain(x) if depth >= block or is_depthwise else x
    return _blocked(fused_conv(data, filters, bias, addend and _plain(addend), **attrs))


def _pool(op_type: str, x: Operand, **windows: Any) -> Expr:
    return _blocked(onnx_call(op_type, _plain(x), **windows))


for _name in ("AveragePool", "MaxPool", "GlobalAveragePool", "GlobalMaxPool"):
    decomposition(
        NCHWC + _name,
        family=Family.REDUCTION,
        traits=Trait.IGNORES_MINUS_INF if "Max" in _name else Trait.NONE,
        flops=None if "Global" in _name else pool_flops,
    )(partial(_pool, _name))


@decomposition(f"{NCHWC}Upsample", family=Family.LAYOUT)
def upsample(x: Operand, *, scales: tuple[int, ...], **modes: Any) -> Expr:
    factors = constant(scales, "float32")
    return _blocked(onnx_call("Resize", _plain(x), None, factors, nearest_mode="floor", **modes))
