"""The primitives that NumPy computes exactly, so that they need no compiling.

They move elements, work on integers, or round once as IEEE 754 prescribes.
"""

import math
from collections.abc import Callable, Container, Sequence
from contextvars import Context
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any, TypeAlias, TypeVar, cast

import jax
import numpy as np

from irviz_kernels.unstable import Equation, Tensor, numpy_forms, use_counts

_Compute: TypeAlias = Callable[..., Any]
_Function = TypeVar("_Function", bound=_Compute)
# XLA copies an argument that is not aligned like this, which matters only for a large one.
_ALIGNMENT, _ALIGNED_FROM_BYTES = 64, 2**15
_INTEGERS = {np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)}
_DISCRETE = {*_INTEGERS, np.dtype(bool)}
_FLOATS = {np.dtype(np.float32), np.dtype(np.float64)}
_NUMBERS, _PLAIN = _INTEGERS | _FLOATS, _DISCRETE | _FLOATS
_UFUNCS = {
    name: (ufunc, dtypes)
    for dtypes, ufuncs in (
        (_NUMBERS, {"add": np.add, "sub": np.subtract, "mul": np.multiply, "square": np.square}),
        (_NUMBERS, {"neg": np.negative, "abs": np.abs}),
        (_FLOATS, {"div": np.divide, "sqrt": np.sqrt, "floor": np.floor, "ceil": np.ceil}),
        (_FLOATS, {"is_finite": np.isfinite}),
        (_PLAIN, {"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal}),
        (_PLAIN, {"gt": np.greater, "ge": np.greater_equal}),
        (_DISCRETE, {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}),
        (_DISCRETE, {"not": np.invert, "max": np.maximum, "min": np.minimum}),
    )
    for name, ufunc in ufuncs.items()
}

# NumPy keeps its settings in context variables, so the user's own neither count nor change.
_QUIET = Context()
_QUIET.run(np.seterr, all="ignore")
# To add a number to each row, it fills a buffer with them. Long rows take half the time without.
_LONG_ROW = 512
_UNBUFFERED = _QUIET.copy()
_UNBUFFERED.run(np.setbufsize, _LONG_ROW)


@dataclass(frozen=True)
class HostStep:
    """Computes an equation's one result, in about the time of so many `passes` over it."""

    compute: _Compute
    passes: int


def host_steps(equations: Sequence[Equation], results: Sequence[Tensor]) -> list[HostStep] | None:
    """How NumPy computes each equation, if it can do all exactly."""
    uses = use_counts(equations, results)
    # These have memory of their own, which their one user may write over.
    spent = {e.results[0] for e in equations if e.primitive.name in _UFUNCS}
    spent = {tensor for tensor in spent if uses[tensor] == 1}
    steps = [step for equation in equations if (step := _step(equation, spent))]
    return steps if len(steps) == len(equations) else None


def _step(equation: Equation, spent: Container[Tensor]) -> HostStep | None:
    tensors = [*equation.operands, *equation.results]
    if len(equation.results) != 1 or not all(isinstance(t.dtype, np.dtype) for t in tensors):
        return None
    name, (result,) = equation.primitive.name, equation.results
    if name in _UFUNCS:
        ufunc, dtypes = _UFUNCS[name]
        if any(operand.dtype not in dtypes for operand in equation.operands):
            return None
        if equation.params.get("out_dtype") is not None:
            return None
        first = equation.operands[0]
        in_place = first in spent and (first.shape, first.dtype) == (result.shape, result.dtype)
        return _elementwise(ufunc, result, equation.operands, in_place=in_place)
    return _RULES[name](result, *equation.operands, **equation.params) if name in _RULES else None


def _elementwise(
    function: _Compute, result: Tensor, operands: Sequence[Tensor], *, in_place: bool = False
) -> HostStep:
    has_long_rows = any(
        _row_length(each, result) >= _LONG_ROW for each in operands if each.size > 1
    )
    # A context is for one thread at a time, and a copy of it costs next to nothing.
    settings = (_UNBUFFERED if has_long_rows else _QUIET).copy
    if in_place:
        return HostStep(lambda *arrays: settings().run(function, *arrays, out=arrays[0]), 1)
    new = allocator(result)
    return HostStep(lambda *arrays: settings().run(function, *arrays, out=new()), 1)


def _row_length(operand: Tensor, result: Tensor) -> int:
    """How many elements of `result` in a row meet the same one of `operand`."""
    sizes = zip(reversed(operand.shape), reversed(result.shape), strict=False)
    return math.prod(size for _, size in takewhile(lambda pair: pair[0] == 1, sizes))


def with_numpy_form(form: _Compute) -> Callable[[_Function], _Function]:
    """Marks a function of arrays whose float results `form(*arrays, out)` gives in one pass."""

    def mark(function: _Function) -> _Function:
        function.__name__ = f"irviz_{function.__name__}"
        numpy_forms[function.__name__] = form
        return cast(_Function, jax.jit(function))

    return mark


def _flush(array: Any, *, out: Any) -> Any:
    return np.multiply(array, ~(abs(array) < np.finfo(array.dtype).tiny), out=out)


@with_numpy_form(_flush)
def _flushed(array: Any) -> Any:
    return array


def as_xla_takes(name: str, arrays: Sequence[Any]) -> list[Any]:
    """Operands or results of a primitive, with 0 for a subnormal, which NumPy would keep."""
    is_arithmetic = name in {*_UFUNCS, "convert_element_type"} - {"abs", "neg"}
    return [_flushed(a) if is_arithmetic and a.dtype in _FLOATS else a for a in arrays]


def allocator(tensor: Tensor) -> Callable[[], Any]:
    """Makes empty arrays for `tensor` that compiled code reads in place."""
    if tensor.nbytes < _ALIGNED_FROM_BYTES:
        return partial(np.empty, tensor.shape, tensor.dtype)

    def aligned() -> Any:
        memory = np.empty(size + _ALIGNMENT, np.uint8)
        return np.ndarray(tensor.shape, tensor.dtype, memory, -memory.ctypes.data % _ALIGNMENT)

    size = tensor.nbytes
    return aligned


def copier(tensor: Tensor) -> _Compute:
    """Copies an array into a new one for `tensor`."""
    new = allocator(tensor)

    def copy(array: Any) -> Any:
        _QUIET.copy().run(np.copyto, result := new(), array, "unsafe")
        return result

    return copy


def _reshape(result: Tensor, data: Tensor, **_: Any) -> HostStep:
    return HostStep(lambda array: array.reshape(result.shape), 0)


def _transpose(result: Tensor, data: Tensor, *, permutation: Sequence[int]) -> HostStep:
    return HostStep(lambda array: array.transpose(permutation), 0)


def _reshape_in_order(result: Tensor, data: Tensor, *, dimensions: Any, **_: Any) -> HostStep:
    if dimensions is None:
        return _reshape(result, data)
    return HostStep(lambda array: array.transpose(dimensions).reshape(result.shape), 1)


def _broadcast(
    result: Tensor, data: Tensor, *, broadcast_dimensions: Sequence[int], **_: Any
) -> HostStep | None:
    if list(broadcast_dimensions) != sorted(broadcast_dimensions):
        return None
    sizes = dict(zip(broadcast_dimensions, data.shape, strict=True))
    shape = tuple(sizes.get(axis, 1) for axis in range(len(result.shape)))
    if shape == result.shape:
        return _reshape(result, data)
    return HostStep(lambda array: np.broadcast_to(array.reshape(shape), result.shape), 0)


def _reverse(result: Tensor, data: Tensor, *, dimensions: Sequence[int]) -> HostStep:
    return HostStep(lambda array: np.asarray(np.flip(array, tuple(dimensions))), 0)


def _slice(
    result: Tensor, data: Tensor, *, start_indices: Any, limit_indices: Any, strides: Any
) -> HostStep:
    # A copy, since a view would keep all of its operand in memory.
    index = *map(slice, start_indices, limit_indices, strides or [1] * len(data.shape)), ...
    copy = copier(result)
    return HostStep(lambda array: copy(array[index]), 1)


def _concatenate(result: Tensor, *parts: Tensor, dimension: int) -> HostStep:
    new = allocator(result)
    return HostStep(lambda *arrays: np.concatenate(arrays, dimension, out=new()), 1)


def _stack(result: Tensor, *parts: Tensor, axis: int) -> HostStep:
    new = allocator(result)
    return HostStep(lambda *arrays: np.stack(arrays, axis, out=new()), 1)


def _pad(result: Tensor, data: Tensor, fill: Tensor, *, padding_config: Any) -> HostStep | None:
    if any(min(widths) < 0 for widths in padding_config):
        return None
    sizes = zip(padding_config, result.shape, strict=True)
    index = tuple(slice(low, size - high, between + 1) for (low, high, between), size in sizes)
    copy = copier(result)

    def pad(array: Any, value: Any) -> Any:
        padded = copy(value)
        padded[index] = array
        return padded

    return HostStep(pad, 1)


def _convert(result: Tensor, data: Tensor, **_: Any) -> HostStep | None:
    if data.dtype == result.dtype:
        return _reshape(result, data)
    # NumPy leaves a float that no integer can hold to the processor.
    sources = _DISCRETE if result.dtype in _INTEGERS else _PLAIN
    return HostStep(copier(result), 1) if data.dtype in sources and result.dtype in _PLAIN else None


def _select(result: Tensor, which: Tensor, *cases: Tensor) -> HostStep | None:
    if which.dtype != bool or len(cases) != 2 or result.dtype.itemsize > 8:
        return None
    new, bits = allocator(result), np.dtype(f"u{result.dtype.itemsize}")

    def select(mask: Any, no: Any, yes: Any) -> Any:
        # `np.where` branches on each element, which takes several times as long.
        chosen, no = new(), no.view(bits)
        changed = np.bitwise_xor(no, yes.view(bits), out=chosen.view(bits))
        np.bitwise_xor(np.multiply(changed, mask, out=changed), no, out=changed)
        return chosen

    return HostStep(select, 4)


def _iota(result: Tensor, *, dimension: int, **_: Any) -> HostStep | None:
    if result.dtype not in _INTEGERS:
        return None
    size, *after = result.shape[dimension:]
    copy = copier(result)
    return HostStep(lambda: copy(np.arange(size).reshape(size, *[1] * len(after))), 1)


def _take(
    result: Tensor, data: Tensor, indices: Tensor, *, dimension_numbers: Any, **params: Any
) -> HostStep | None:
    """The gather that takes whole slices along one axis, and clips its indices."""
    numbers, rank = dimension_numbers, len(indices.shape) - 1
    if len(numbers.start_index_map) != 1 or numbers.operand_batching_dims:
        return None
    (axis,) = numbers.start_index_map
    if not (
        params["mode"].name == "CLIP"
        and indices.dtype.kind == "i"
        and data.size
        and tuple(numbers.collapsed_slice_dims) == (axis,)
        and tuple(params["slice_sizes"]) == (*data.shape[:axis], 1, *data.shape[axis + 1 :])
        and tuple(numbers.offset_dims) == (*range(axis), *range(axis + rank, len(result.shape)))
    ):
        return None
    new, raw = allocator(result), np.dtype((np.void, data.dtype.itemsize))

    def take(array: Any, at: Any) -> Any:
        # As raw bytes, or NumPy would first copy a whole table that is not aligned.
        array.view(raw).take(at[..., 0], axis, (taken := new()).view(raw), "clip")
        return taken

    return HostStep(take, 1)


def _remainder(result: Tensor, lhs: Tensor, rhs: Tensor) -> HostStep | None:
    if result.dtype not in _INTEGERS:
        return None
    return HostStep(lambda a, b: np.where(b == 0, a, _QUIET.copy().run(np.fmod, a, b)), 64)


def _square(result: Tensor, base: Tensor, exponent: Tensor) -> HostStep | None:
    """Of the powers, only this one is a single operation."""
    if result.dtype not in _FLOATS or exponent.shape or exponent.constant != 2:
        return None
    return _elementwise(lambda array, _, out: np.square(array, out=out), result, [base, exponent])


def _numpy_form(result: Tensor, *operands: Tensor, name: str, **_: Any) -> HostStep | None:
    if any(tensor.dtype not in _FLOATS for tensor in (result, *operands)):
        return None
    return _elementwise(numpy_forms[name], result, operands)


_RULES: dict[str, Callable[..., HostStep | None]] = {
    "broadcast_in_dim": _broadcast,
    "concatenate": _concatenate,
    "convert_element_type": _convert,
    "copy": _reshape,
    "gather": _take,
    "iota": _iota,
    "jit": _numpy_form,
    "pad": _pad,
    "pow": _square,
    "rem": _remainder,
    "reshape": _reshape_in_order,
    "rev": _reverse,
    "select_n": _select,
    "slice": _slice,
    "squeeze": _reshape,
    "stack": _stack,
    "transpose": _transpose,
}
