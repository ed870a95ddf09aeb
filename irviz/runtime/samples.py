"""Seeded sample inputs, valid where the graph or a name says what valid is."""

import math
import re
import zlib
from collections.abc import Mapping

import numpy as np

from irviz.analysis.inference import Inference, infer
from irviz.analysis.sizes import checked_dims, usual_sizes, with_named_dims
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
from irviz.ir.dims import substitute
from irviz.ir.dtypes import STRING, is_float, numpy_dtype
from irviz.ir.errors import InputError
from irviz.ir.module import as_module
from irviz.ir.traits import Trait
from irviz.runtime.inputs import input_names, parameter_types
from irviz.runtime.limits import checked_bytes, claim_memory
from irviz.runtime.value import Value

_KEEPS_ELEMENTS = Trait.MOVES_ELEMENTS | Trait.ONLY_LAYOUT | Trait.CASTS
_MASK = re.compile("mask", re.IGNORECASE)
_LENGTHS = re.compile("len(gth)?s?$", re.IGNORECASE)
_WEIGHT = re.compile("weight|kernel", re.IGNORECASE)
_POSITIVE = re.compile("(^|[_.])(var|variance|std|scales?|speed|gamma)$", re.IGNORECASE)


def sample_sizes(module: IRModule, *, function: str = "main") -> dict[str, int]:
    """The size that the samples give each dimension that `dims=` can set, named or not."""
    return usual_sizes(_input_types(module, function).values())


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
    sizes |= checked_dims(dims, sizes)
    types = _input_types(module, function)
    inference = infer(module)
    bounds = _index_bounds(module[function], inference)
    params = module[function].params
    samples: dict[str, Value] = {}
    length = 1
    for name, param in zip(input_names(params), params, strict=True):
        random = np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace"))])
        bound = _size(bounds[param], sizes, 1) if param in bounds else None
        samples[name] = value = _sample(name, types[name], sizes, random, bound, length)
        if isinstance(value, np.ndarray) and value.ndim > 1:
            length = value.shape[1]
    return samples


def _input_types(module: IRModule, function: str) -> dict[str, Type]:
    types = parameter_types(module, function)
    named = zip(input_names(types), types.values(), strict=True)
    return {name: with_named_dims(name, type_) for name, type_ in named}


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
    shape = [_size(dim, sizes, 1) for dim in type_.shape]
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
        if node in bounds and node.op.traits & _KEEPS_ELEMENTS:
            limit(node.args[0], bounds[node])
    return bounds
