"""ONNX's sparse tensors, which the IR sees as dense ones."""

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from onnx import SparseTensorProto

from irviz.dialects.onnx.external import ExternalFiles
from irviz.dialects.onnx.tensors import StoredTensor, stored_type, tensor_from_onnx
from irviz.ir import Array, TensorData
from irviz.ir.errors import LoadError, RunError
from irviz.runtime.limits import claim_memory

MAX_DENSE_BYTES = 1 << 32


class SparseTensor(TensorData):
    """A tensor stored as its non-zero `values` and their `indices`. Its array is dense."""

    def __init__(self, proto: SparseTensorProto, files: ExternalFiles) -> None:
        self.values = values = tensor_from_onnx(proto.values, files)
        self.indices = indices = tensor_from_onnx(proto.indices, files)
        self.dims = tuple(proto.dims)
        type_ = stored_type(self.dims, proto.values.data_type)
        missing = values.missing or indices.missing
        if missing is None:
            _check_indices(values, indices.array, self.dims)
        super().__init__(type_, None if missing else self._dense, missing=missing)

    @cached_property
    def digest(self) -> bytes:
        """That of the dense tensor, unless that is too large to be made."""
        try:
            return super().digest
        except RunError:
            parts = str(self.type).encode(), self.values.digest, self.indices.digest
            return hashlib.sha256(b"".join(parts)).digest()

    def _dense(self) -> Array:
        values, indices = self.values.array, self.indices.array
        if (size := math.prod(self.dims) * values.itemsize) > MAX_DENSE_BYTES:
            raise RunError(
                f"a sparse {self.type} would take over {MAX_DENSE_BYTES >> 30} GiB when dense"
            )
        claim_memory(size)
        # Zeros that nothing writes to take no memory.
        dense = (
            np.full(self.dims, "", object)
            if values.dtype == object
            else np.zeros(self.dims, values.dtype)
        )
        strides = np.array(dense.strides, np.int64) // dense.itemsize
        dense.reshape(-1)[indices if indices.ndim == 1 else indices @ strides] = values
        return dense


def _check_indices(values: StoredTensor, indices: Array, dims: Sequence[int]) -> None:
    """Indices count either through the flattened tensor, or along each axis."""
    counts = tuple(values.proto.dims)
    ends = math.prod(dims) if indices.ndim == 1 else np.array(dims)
    fits = len(counts) == 1 and indices.shape in (counts, (*counts, len(dims)))
    if not (fits and indices.dtype.kind == "i" and ((indices >= 0) & (indices < ends)).all()):
        raise LoadError(
            f"the indices of the sparse tensor {values.proto.name!r} do not fit "
            f"its {math.prod(counts)} values and its shape {list(dims)}"
        )
