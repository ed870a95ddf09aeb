"""Which elements of an op's result come of which NaN or Inf, found by running it without them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from irviz.ir import Array, Call, Constant, Op
from irviz.ir.dtypes import dtype_name, is_float
from irviz.ir.traits import Family, Trait
from irviz.runtime.probing import probing
from irviz.runtime.value import Value, is_tensor, map_arrays


class Taint(NamedTuple):
    """Elements that come of the fault numbered `fault`. Past a tanh or a cast, they are finite."""

    is_finite: bool
    fault: int


# Each taint with a boolean array of the tensor's shape.
Taints: TypeAlias = Mapping[Taint, Array]


def tensors_in(value: Value) -> Iterator[Array]:
    """The tensors of a value, in order."""
    if isinstance(value, tuple | list):
        for item in value:
            yield from tensors_in(item)
    elif is_tensor(value):
        yield value


def not_finite(tensor: Array) -> Array:
    """Where `tensor` holds NaN or an infinity."""
    if tensor.dtype.kind == "c" or is_float(dtype_name(tensor.dtype)):
        return np.asarray(~np.isfinite(tensor))
    return np.broadcast_to(False, tensor.shape)


def minus_inf(tensor: Array) -> Array:
    """Where `tensor` holds what a mask does."""
    special = not_finite(tensor)
    return np.asarray(special & (tensor == -np.inf)) if special.any() else special


@dataclass(frozen=True)
class Probe:
    """One call, which `run` computes again on other operands than those that gave `results`."""

    call: Call
    run: Callable[[Sequence[Value]], Value]
    operands: Sequence[Value]
    results: Sequence[Array]

    def without_specials(self) -> Sequence[Array] | None:
        """The results with an ordinary number for each NaN and Inf. None if they do not fit."""
        if not any(not_finite(tensor).any() for tensor in tensors_in(self.operands)):
            return self.results
        return self._results_with(_cleaned)

    def reached(
        self, taint: Taint, masks: Mapping[int, Array], plain: Sequence[Array] | None
    ) -> list[Array]:
        """Where each result depends on the `masks` of the operands, which go by `id`."""

        def altered(tensor: Array) -> Array:
            clean, mask = _cleaned(tensor), masks.get(id(tensor))
            if mask is None or tensor.dtype.kind in "OSUT":
                return clean
            return np.where(mask, _other_than(clean) if taint.is_finite else tensor, clean)

        probed = None if plain is None else self._results_with(altered)
        if plain is None or probed is None:
            return [np.full(result.shape, True) for result in self.results]
        changed = [(a != b) & ((a == a) | (b == b)) for a, b in zip(probed, plain, strict=True)]
        if self._selects:
            return changed
        # Arithmetic may give the same by chance, as a comparison or an argmax often does.
        if self._op.family is Family.ELEMENTWISE or Trait.CASTS in self._op.traits:
            for mask in masks.values():
                changed = [each | mask if each.shape == mask.shape else each for each in changed]
        return [each if each.any() else ~each for each in changed]

    @property
    def is_test(self) -> bool:
        """Whether it asks if elements are NaN or infinite, which has a sound answer for them."""
        if self._op.family is not Family.ELEMENTWISE or self.results[0].dtype != bool:
            return False
        spelled = (arg.array for arg in self.call.args if isinstance(arg, Constant))
        return len(set(self.call.args)) == 1 or any(not_finite(each).all() for each in spelled)

    @property
    def _op(self) -> Op:
        assert isinstance(self.call.op, Op)
        return self.call.op

    @property
    def _selects(self) -> bool:
        is_choice = self._op.family is Family.ELEMENTWISE and len(self.operands) == 3
        keeps_dtype = self.results[0].dtype in [each.dtype for each in tensors_in(self.operands)]
        return keeps_dtype and (is_choice or self._op.family in (Family.LAYOUT, Family.INDEXING))

    @probing()
    def _results_with(self, change: Callable[[Array], Array]) -> list[Array] | None:
        results = list(tensors_in(self.run(map_arrays(list(self.operands), change))))
        fits = [each.shape for each in results] == [each.shape for each in self.results]
        return results if fits else None


def _cleaned(tensor: Array) -> Array:
    special = not_finite(tensor)
    return np.where(special, np.ones((), tensor.dtype), tensor) if special.any() else tensor


def _other_than(tensor: Array) -> Array:
    """Zeros and ones, which are valid indices too."""
    return np.asarray(tensor != 1).astype(tensor.dtype)
