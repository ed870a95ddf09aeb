"""Remarks on indices that are out of range, which JAX clamps or skips without a word."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from irviz.ir import Array
from irviz_kernels.unstable.parameters import from_plain


def _remark(starts: Array, largest: Sequence[int], outcome: str) -> str:
    """The last axis of `starts` has an item for each of `largest`."""
    is_out = (starts < 0) | (starts > np.array(largest, np.int64))
    if not is_out.any():
        return ""
    at = tuple(np.argwhere(is_out)[0])
    count, total = is_out.any(-1).sum(), is_out.size // len(largest)
    example = f"{starts[at]} is not within 0 to {largest[at[-1]]}"
    if total == 1:
        return f"the index {example}, and was {outcome}"
    verb = "is out of range, and was" if count == 1 else "are out of range, and were"
    return f"{count:,} of {total:,} indices {verb} {outcome}: {example}"


def _slice(data: Array, *starts: Array, slice_sizes: Sequence[int], **_: Any) -> str:
    return _remark(np.array(starts), np.subtract(data.shape, slice_sizes).tolist(), "clamped")


def _update(data: Array, update: Array, *starts: Array, **_: Any) -> str:
    return _slice(data, *starts, slice_sizes=update.shape)


def _gather(data: Array, indices: Array, **attrs: Any) -> str:
    axes = from_plain(attrs["dimension_numbers"]).start_index_map
    largest = [data.shape[axis] - attrs["slice_sizes"][axis] for axis in axes]
    fills = str(attrs["mode"]).endswith("FILL_OR_DROP")
    return _remark(indices, largest, f"read as {attrs['fill_value']}" if fills else "clamped")


def _scatter(data: Array, indices: Array, updates: Array, **attrs: Any) -> str:
    numbers = from_plain(attrs["dimension_numbers"])
    flat = *numbers.inserted_window_dims, *numbers.operand_batching_dims
    sizes = (updates.shape[axis] for axis in numbers.update_window_dims)
    window = [1 if axis in flat else next(sizes) for axis in range(data.ndim)]
    largest = [data.shape[axis] - window[axis] for axis in numbers.scatter_dims_to_operand_dims]
    return _remark(
        indices, largest, "clamped" if str(attrs["mode"]).endswith("CLIP") else "skipped"
    )


REMARKS: dict[str, Callable[..., str]] = {
    "dynamic_slice": _slice,
    "dynamic_update_slice": _update,
    "gather": _gather,
    **{f"scatter{kind}": _scatter for kind in ("", "_add", "_max", "_min", "_mul", "_sub")},
}
