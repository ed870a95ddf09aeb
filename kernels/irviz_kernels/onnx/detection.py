"""Ops on boxes, on the host: how much work each takes depends on the data."""

import math

import numpy as np

from irviz_kernels.onnx.arrays import HostArray

_MAX_SAMPLES_PER_AXIS = 2**13


def non_max_suppression(
    boxes: HostArray,
    scores: HostArray,
    most: HostArray | None,
    iou_threshold: HostArray | None,
    score_threshold: HostArray | None,
    *,
    center_point_box: int,
) -> HostArray:
    """Rows of batch, class and box: the best boxes that no better one overlaps too much."""
    if scores.ndim != 3 or boxes.shape != (len(scores), scores.shape[2], 4):
        raise ValueError(f"the boxes {boxes.shape} do not fit the scores {scores.shape}")
    first, second = boxes[..., :2], boxes[..., 2:]
    if center_point_box:
        first, second = first - second / 2, first + second / 2
    low, high = np.minimum(first, second), np.maximum(first, second)
    areas = (high - low).prod(-1)
    limit = 0 if most is None else most.item()
    allowed = np.float32(0 if iou_threshold is None else iou_threshold.item())
    kept = []
    for batch, label in np.ndindex(scores.shape[:2]):
        rest = np.argsort(-scores[batch, label], kind="stable")
        if score_threshold is not None:
            rest = rest[scores[batch, label, rest] > score_threshold.item()]
        for _ in range(min(limit, len(rest))):
            if not len(rest):
                break
            best, rest = rest[0], rest[1:]
            kept.append((batch, label, best))
            starts = np.maximum(low[batch, rest], low[batch, best])
            shared = (
                (np.minimum(high[batch, rest], high[batch, best]) - starts).clip(min=0).prod(-1)
            )
            with np.errstate(invalid="ignore"):
                overlap = shared / (areas[batch, rest] + areas[batch, best] - shared)
            rest = rest[~(overlap > allowed)]
    return np.array(kept, np.int64).reshape(-1, 3)


def roi_align(
    x: HostArray,
    rois: HostArray,
    batch_indices: HostArray,
    *,
    coordinate_transformation_mode: str = "output_half_pixel",
    mode: str,
    output_height: int,
    output_width: int,
    sampling_ratio: int,
    spatial_scale: float,
) -> HostArray:
    """Each region as a grid of cells, each the mean or the maximum of points sampled in it."""
    is_centred = coordinate_transformation_mode == "half_pixel"

    def taps(start: float, end: float, cells: int, size: int) -> tuple[HostArray, HostArray]:
        """The two pixels around each point and their weights, by cell, point and side."""
        length = end - start if is_centred else max(end - start, 1)
        count = sampling_ratio or max(math.ceil(length / cells), 0)
        if cells * count > _MAX_SAMPLES_PER_AXIS:
            raise ValueError(f"a region needs more than {_MAX_SAMPLES_PER_AXIS} samples a side")
        # In the corners' own precision, so that a point on the border falls as elsewhere.
        cell, place = np.indices((cells, count)).astype(corners.dtype)
        points = start + cell * (length / cells) + (place + 0.5) * (length / cells) / max(count, 1)
        inside = points.clip(0, size - 1)
        below, share = np.divmod(inside, 1)
        weights = np.stack([1 - share, share], -1) * ((points >= -1) & (points <= size))[..., None]
        return np.stack([below, below + 1], -1).clip(max=size - 1).astype(int), weights

    result = np.zeros((len(rois), x.shape[1], output_height, output_width), x.dtype)
    corners = rois * spatial_scale - 0.5 * is_centred
    if not np.isfinite(corners).all():
        raise ValueError("a region has a corner that is not finite")
    for n, (left, top, right, bottom) in enumerate(corners):
        rows, row_weights = taps(top, bottom, output_height, x.shape[2])
        columns, column_weights = taps(left, right, output_width, x.shape[3])
        if not (rows.size and columns.size):
            continue
        pixels = x[batch_indices[n]][:, rows][..., columns]
        weighted = pixels * np.multiply.outer(row_weights, column_weights)
        if mode == "max":
            # Over the weighted pixels and not their sums: that is what onnx's tests expect.
            result[n] = weighted.max((2, 3, 5, 6))
        else:
            result[n] = weighted.sum((3, 6)).mean((2, 4))
    return result
