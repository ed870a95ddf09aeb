"""Sampling from images, and detection."""

from irviz.dialects.onnx.ops.declaration import function_body, kernel
from irviz.ir import Array, Trait
from irviz.ir.errors import RunError


def _check_batch_indices(x: Array, rois: Array, indices: Array) -> None:
    for index in indices.tolist():
        if not 0 <= index < len(x):
            raise RunError(f"the batch index {index} is out of range for {len(x)} images")


function_body("AffineGrid", static=(1,), widens=True)
kernel("GridSample", "sampling:grid_sample", widens=True)
kernel(
    "NonMaxSuppression", "detection:non_max_suppression", eager=True, traits=Trait.IGNORES_MINUS_INF
)
kernel(
    "RoiAlign",
    "detection:roi_align",
    eager=True,
    check=_check_batch_indices,
    index_bound=lambda x: {2: x.dim(0)},
    widens=True,
)
