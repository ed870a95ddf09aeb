"""Seeded sample inputs, valid where the graph or a name says what valid is."""

import math
import re
import zlib
from collections.abc import Mapping

import numpy as np

from irviz.analysis.inference import Inference, infer
from irviz.ir import (
    Call,
    Dim,
    Expr,
    IRModule,
    Op,
    OptionalType,
    SequenceType,
    TensorType,
    TupleType,
    Type,
    post_order,
)
from irviz.ir.dims import substitute, symbols_in
from irviz.ir.dtypes import STRING, is_float, numpy_dtype
from irviz.ir.errors import InputError
from irviz.ir.module import as_module
from irviz.ir.types import tensor_types_in
from irviz.runtime.inputs import input_names, parameter_types
from irviz.runtime.limits import checked_bytes, claim_memory
from irviz.runtime.value import Value

_BATCH, _LENGTH, _IMAGE_SIDE = 1, 16, 224
_MASK = re.compile("mask", re.IGNORECASE)
_LENGTHS = re.compile("len(gth)?s?$", re.IGNORECASE)
_WEIGHT = re.compile("weight|kernel", re.IGNORECASE)
_POSITIVE = re.compile("(^|[_.])(var|variance|std|scales?|speed|gamma)$", re.IGNORECASE)


def sample_dims(mod: IRModule | Expr, *, function: str = "main") -> dict[str, int]:
    """The size that the samples give each symbol in the inputs' shapes."""
    sizes: dict[str, int] = {}
    for param in as_module(mod)[function].params:
        for tensor in tensor_types_in(param.type_annotation) if param.type_annotation else ():
            for axis, dim in enumerate(tensor.known_shape or ()):
                for name in sorted(symbols_in(dim)):
                    sizes.setdefault(name, _usual_size(axis, tensor.rank))
    return sizes


def unnamed_dims(module: IRModule, *, function: str = "main") -> dict[str, tuple[str, int]]:
    """The input and the axis of each dimension that has no name, under one such as `image[0]`."""
    return {
        f"{name}[{axis}]": (name, axis)
        for name, type_ in _input_types(module, function).items()
        if isinstance(type_, TensorType)
        for axis, dim in enumerate(type_.known_shape or ())
        if not isinstance(dim, int) and not symbols_in(dim)
    }


def sample_sizes(module: IRModule, *, function: str = "main") -> dict[str, int]:
    """The size that the samples give each dimension that `dims=` can set, named or not."""
    types, sizes = _input_types(module, function), sample_dims(module, function=function)
    for key, (name, axis) in unnamed_dims(module, function=function).items():
        (tensor,) = tensor_types_in(types[name])
        sizes.setdefault(key, _usual_size(axis, tensor.rank))
    return sizes


def sample_inputs(
    mod: IRModule | Expr,
    *,
    dims: Mapping[str, int] | None = None,
    seed: int = 0,
    function: str = "main",
) -> dict[str, Value]:
    """Random inputs that `mod` can run on. `dims` gives sizes to the symbols in their shapes.

    A dimension without a name goes by its input and axis, as in `{"image[0]": 4}`. Indices stay
    within the table that they index, masks are all ones, and weights are scaled to their fan-in.
    The same seed gives the same values.
    """
    module = as_module(mod)
    sizes = sample_sizes(module, function=function)
    for name, size in (dims or {}).items():
        if name not in sizes:
            known = ", ".join(sizes) or "none"
            raise InputError(f"no input has a dimension called {name!r}: the names are {known}")
        if not isinstance(size, int | np.integer) or size < 0:
            raise InputError(f"the size of {name} must be a whole number, got {size!r}")
        sizes[name] = int(size)
    inference = infer(module)
    bounds = _index_bounds(module[function], inference)
    params = module[function].params
    samples: dict[str, Value] = {}
    length = 1
    for name, param in zip(input_names(params), params, strict=True):
        random = np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace"))])
        bound = _size(bounds[param], sizes, 1) if param in bounds else None
        samples[name] = value = _sample(name, inference.type(param), sizes, random, bound, length)
        if isinstance(value, np.ndarray) and value.ndim > 1:
            length = value.shape[1]
    return samples


def _input_types(module: IRModule, function: str) -> dict[str, Type]:
    types = parameter_types(module, function)
    return dict(zip(input_names(types), types.values(), strict=True))


def _usual_size(axis: int, rank: int) -> int:
    if axis == 0 and rank > 0:
        return _BATCH
    return _IMAGE_SIDE if rank == 4 and axis > 1 else _LENGTH


def _size(dim: Dim, sizes: Mapping[str, int], default: int) -> int:
    size = substitute(dim, sizes)
    return size if isinstance(size, int) else default


def _sample(
    name: str,
    type_: Type,
    sizes: Mapping[str, int],
    random: np.random.Generator,
    bound: int | None,
    length: int,
) -> Value:
    if isinstance(type_, TupleType):
        return tuple(_sample(name, part, sizes, random, None, length) for part in type_.fields)
    if isinstance(type_, SequenceType | OptionalType):
        item = _sample(name, type_.element, sizes, random, None, length)
        return [item] if isinstance(type_, SequenceType) else item
    if not isinstance(type_, TensorType) or not type_.has_rank:
        raise InputError(f"cannot make a sample of {name!r}, whose type is {type_}: give inputs")
    shape = [
        _size(dim, sizes, sizes.get(f"{name}[{axis}]", _usual_size(axis, type_.rank)))
        for axis, dim in enumerate(type_.shape)
    ]
    # The numbers are drawn in 64 bits, and then cast.
    claim_memory(checked_bytes(type_.with_shape(shape)) + 8 * math.prod(shape))
    dtype = numpy_dtype(type_.dtype)
    if type_.dtype == STRING:
        return np.full(shape, "sample", dtype)
    if bound is not None:
        largest = np.iinfo(dtype).max if dtype.kind in "iu" else bound
        return np.asarray(random.integers(0, max(min(bound, largest), 1), shape)).astype(dtype)
    if _MASK.search(name):
        return np.ones(shape, dtype)
    if is_float(type_.dtype):
        if _POSITIVE.search(name):
            return np.asarray(random.uniform(0.5, 1.0, shape)).astype(dtype)
        scale = 1 / math.sqrt(math.prod(shape[1:]) or 1) if _WEIGHT.search(name) else 1
        return np.asarray(random.standard_normal(shape, np.float32) * scale).astype(dtype)
    if _LENGTHS.search(name):
        return np.full(shape, length).astype(dtype)
    if type_.dtype in ("bool", "uint8"):
        return np.asarray(random.integers(0, 2 if type_.dtype == "bool" else 256, shape), dtype)
    # One is a valid size, count, step and divisor, where a random integer may be none of them.
    return np.ones(shape, dtype)


def _index_bounds(root: Expr, inference: Inference) -> dict[Expr, Dim]:
    """For each node that ends up as indices, the rows of the smallest table that it indexes."""
    bounds: dict[Expr, Dim] = {}

    def limit(expr: Expr, rows: Dim) -> None:
        earlier = bounds.get(expr)
        if not isinstance(earlier, int) or (isinstance(rows, int) and rows < earlier):
            bounds[expr] = rows

    for node in reversed(post_order(root)):
        if not (isinstance(node, Call) and isinstance(node.op, Op) and node.args):
            continue
        types = [inference.type(arg) for arg in node.args]
        is_typed = node not in inference.errors and all(
            t.has_rank for t in types if isinstance(t, TensorType)
        )
        if (
            node.op.index_bound is not None
            and is_typed
            and isinstance(inference.type(node), TensorType)
        ):
            for operand, rows in node.op.index_bound(*types, **node.attrs).items():
                limit(node.args[operand], rows)
        if node in bounds and node.op.name in _REARRANGING:
            limit(node.args[0], bounds[node])
    return bounds


_REARRANGING = frozenset(
    ["broadcast_to", "cast", "copy", "dyn.reshape", "expand_dims", "reshape", "squeeze"]
    + ["strided_slice", "tile", "transpose"]
    + [f"onnx.{name}" for name in ("Cast", "Expand", "Flatten", "Gather", "Identity", "Reshape")]
    + [f"onnx.{name}" for name in ("Slice", "Squeeze", "Tile", "Transpose", "Unsqueeze")]
)
