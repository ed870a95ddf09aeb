"""Draws the elements of sample inputs, each as its role asks."""

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from irviz.ir import Array, Dim, OptionalType, SequenceType, TensorType, TupleType, Type
from irviz.ir.dims import substitute
from irviz.ir.dtypes import STRING, is_float, numpy_dtype
from irviz.ir.errors import InputError
from irviz.runtime.limits import checked_bytes, claim_memory
from irviz.runtime.samples.roles import Role, Signature
from irviz.runtime.value import Value

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32)]


@dataclass(frozen=True)
class Flavour:
    """How the free elements are drawn.

    flags: the flags' values in turn, or none for random ones.
    integers: the least and the most. One is a valid size, count, step and divisor, and zero is
        never drawn.
    scale, is_positive: of the floats that may be anything.
    """

    flags: tuple[bool, ...] = ()
    is_padded: bool = False
    integers: tuple[int, int] = (1, 1)
    scale: float = 1
    is_positive: bool = False


def draw_inputs(
    signature: Signature, sizes: Mapping[str, int], flavour: Flavour, seed: int
) -> dict[str, Value]:
    """A value for each input. Its elements depend on its name, not on its place."""
    drawing = _Drawing(signature, sizes, flavour)
    return {
        name: drawing.value(
            name, type_, np.random.default_rng([seed, zlib.crc32(name.encode(errors="replace"))])
        )
        for name, type_ in signature.types.items()
    }


class _Drawing:
    def __init__(self, signature: Signature, sizes: Mapping[str, int], flavour: Flavour) -> None:
        self._signature, self._sizes, self._flavour = signature, sizes, flavour
        decoder = signature.decoder
        self._past = self._size(decoder.pasts[0]) if decoder else 0
        self._total = self._past + self._size(decoder.new) if decoder else 0
        self._flags = [
            name for name, role in signature.roles.items() if role in (Role.FLAG, Role.SWITCH)
        ]
        # Lengths are those of the latest input that has a second axis.
        self._length = 1

    def value(self, name: str, type_: Type, random: np.random.Generator) -> Value:
        if isinstance(type_, TupleType):
            return tuple(self.value(name, part, random) for part in type_.fields)
        if isinstance(type_, SequenceType | OptionalType):
            item = self.value(name, type_.element, random)
            return [item] if isinstance(type_, SequenceType) else item
        if not isinstance(type_, TensorType) or not type_.has_rank:
            raise InputError(
                f"cannot make a sample of {name!r}, whose type is {type_}: give inputs"
            )
        shape = tuple(map(self._size, type_.shape))
        # The numbers are drawn in 64 bits, and then cast.
        claim_memory(checked_bytes(type_.with_shape(shape)) + 8 * math.prod(shape))
        if type_.dtype == STRING:
            return np.full(shape, "sample", numpy_dtype(STRING))
        elements = self._elements(name, shape, type_.dtype, random)
        self._length = shape[1] if len(shape) > 1 else self._length
        return np.broadcast_to(elements, shape).astype(numpy_dtype(type_.dtype), order="C")

    def _size(self, dim: Dim) -> int:
        size = substitute(dim, self._sizes)
        return size if isinstance(size, int) else 1

    def _elements(
        self, name: str, shape: tuple[int, ...], dtype: str, random: np.random.Generator
    ) -> Array | float:
        flavour, role = self._flavour, self._signature.roles[name]
        rows = min(map(self._size, self._signature.bounds.get(name, ())), default=2**62)
        rows = max(min(rows, np.iinfo(dtype).max) if dtype in _INTEGERS else rows, 1)
        match role:
            case Role.INDEX:
                return random.integers(0, rows, shape)
            case Role.POSITIONS:
                return (self._past + np.arange(shape[-1] if shape else 1)).squeeze() % rows
            case Role.MASK:
                return self._mask(shape)
            case Role.LENGTHS:
                # Models take the longest of the lengths for the axis, so the first row stays full.
                return _unpadded(self._length, shape, flavour.is_padded and math.prod(shape) > 1)
            case Role.PAST_LENGTH:
                return self._past
            case Role.TOTAL_LENGTH:
                return self._total
            case Role.LAST_POSITION:
                return self._total - 1
            case Role.CACHE_FLAG:
                return self._past > 0
            case Role.FLAG | Role.SWITCH if flavour.flags:
                is_set = flavour.flags[self._flags.index(name) % len(flavour.flags)]
                return is_set * (flavour.integers[1] if role is Role.SWITCH else 1)
            case Role.POSITIVE:
                return random.uniform(0.5, 1.0, shape)
        if is_float(dtype):
            normal = np.asarray(random.standard_normal(shape, np.float32))
            if role is Role.WEIGHT:
                return normal * (1 / math.sqrt(math.prod(shape[1:]) or 1))
            return (abs(normal) if flavour.is_positive else normal) * flavour.scale
        least, most = flavour.integers
        if dtype in ("bool", "uint8"):
            return random.integers(0, 2 if dtype == "bool" else 256, shape)
        numbers = random.integers(least if dtype.startswith("int") else 1, most + 1, shape)
        return np.where(numbers == 0, most, numbers)

    def _mask(self, shape: tuple[int, ...]) -> Array | float:
        axes = [axis for axis, size in enumerate(shape) if size > 1 and (axis or len(shape) == 1)]
        if not axes:
            return 1
        axis = axes[-1]
        along = np.arange(shape[axis]).reshape(-1, *[1] * (len(shape) - 1 - axis))
        rows = (shape[0] if axis else 1, *[1] * (len(shape) - 1))
        return along < _unpadded(shape[axis], rows, self._flavour.is_padded)


def _unpadded(length: int, shape: tuple[int, ...], is_padded: bool) -> Array:
    """How much of each row is not padding: the first is full, and the last about half."""
    count = math.prod(shape)
    fractions = np.linspace(0, 0.5, count) if count > 1 else np.full(count, 0.5)
    return np.reshape(length - (fractions * is_padded * length).astype(int), shape)
