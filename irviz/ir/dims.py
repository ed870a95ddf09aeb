"""Dimensions: integers, named symbols, arithmetic on symbols, or unknown.

A symbolic dimension is a polynomial in a canonical form, so equal sizes compare equal. A result
with no symbol left is a plain `int`. Symbols stand for sizes and are never negative.
"""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import SupportsIndex, TypeAlias

from irviz.ir.errors import IRVizError, TypeRuleError

# Exporters write this, or more, for "to the end".
_ENDLESS = 2**31 - 1
# A longer formula helps no reader, and could double in size at every node of a chain.
_MAX_FORMULA_SIZE = 48


@dataclass(frozen=True, repr=False)
class Any:
    """A dimension about which nothing is known. Prints as `?`."""

    def _absorb(self, other: object = None) -> Any:
        return self

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _absorb
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __neg__ = _absorb

    def __repr__(self) -> str:
        return "?"

    def __int__(self) -> int:
        raise IRVizError("this dimension is unknown, so it is no integer")


ANY = Any()


@dataclass(frozen=True)
class _Applied:
    """A floor division, minimum or maximum that does not simplify."""

    function: str
    left: Dim
    right: Dim

    def __str__(self) -> str:
        if self.function != "//":
            return f"{self.function}({self.left}, {self.right})"
        return f"({_bracketed(self.left)} // {_bracketed(self.right)})"


_Factor: TypeAlias = str | _Applied
_Product: TypeAlias = tuple[_Factor, ...]
_Terms: TypeAlias = dict[_Product, int]


@dataclass(frozen=True, repr=False)
class SymbolicDim:
    """A dimension in terms of named symbols. Make one with `symbol` and arithmetic."""

    terms: tuple[tuple[_Product, int], ...]

    @property
    def name(self) -> str | None:
        """The symbol's name, if this is a lone symbol."""
        factor = _lone_factor(self)
        return factor if isinstance(factor, str) else None

    @cached_property
    def _size(self) -> int:
        return sum(
            1 if isinstance(factor, str) else 1 + _size(factor.left) + _size(factor.right)
            for product, _ in self.terms
            for factor in product
        )

    def __add__(self, other: Dim) -> Dim:
        if isinstance(other, Any):
            return ANY
        terms = dict(self.terms)
        for product, count in _terms(other).items():
            terms[product] = terms.get(product, 0) + count
        return _from_terms(terms)

    def __mul__(self, other: Dim) -> Dim:
        if isinstance(other, Any):
            return ANY
        terms: _Terms = {}
        for left, left_count in self.terms:
            for right, right_count in _terms(other).items():
                product = tuple(sorted(left + right, key=str))
                terms[product] = terms.get(product, 0) + left_count * right_count
        return _from_terms(terms)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return _floor_divide(self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return _floor_divide(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - self // other * other

    def __rmod__(self, other: Dim) -> Dim:
        return other - other // self * self

    def __int__(self) -> int:
        raise IRVizError(f"the dimension {self} is symbolic, so it is no integer")

    def __repr__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        if (factor := _lone_factor(self)) is not None:
            is_division = isinstance(factor, _Applied) and factor.function == "//"
            return str(factor)[1:-1] if is_division else str(factor)
        text = ""
        for product, count in self.terms:
            scale = [] if abs(count) == 1 and product else [abs(count)]
            text += (" - " if count < 0 else " + ") + "*".join(map(str, [*scale, *product]))
        return text[3:] if text.startswith(" + ") else "-" + text[3:]


Dim: TypeAlias = int | SymbolicDim | Any
Shape: TypeAlias = tuple[Dim, ...]


def symbol(name: str) -> SymbolicDim:
    """The dimension called `name`."""
    return SymbolicDim((((name,), 1),))


def as_dim(size: Dim | SupportsIndex | str | None) -> Dim:
    """A dimension from an integer, a symbol's name, or None for unknown."""
    if isinstance(size, SymbolicDim | Any):
        return size
    if isinstance(size, str):
        return symbol(size)
    return ANY if size is None else operator.index(size)


def product(dims: Iterable[Dim]) -> Dim:
    """The number of elements in a tensor of these dimensions."""
    dims = tuple(dims)
    return 0 if 0 in dims else reduce(operator.mul, dims, 1)


def ceil_divide(left: Dim, right: Dim) -> Dim:
    """`left / right` rounded up, for a positive `right`."""
    return (left + right - 1) // right


def minimum(left: Dim, right: Dim) -> Dim:
    """The smaller of two dimensions."""
    if is_at_most(left, right):
        return left
    return right if is_at_most(right, left) else _extreme("min", left, right)


def maximum(left: Dim, right: Dim) -> Dim:
    """The larger of two dimensions."""
    if is_at_most(left, right):
        return right
    return left if is_at_most(right, left) else _extreme("max", left, right)


def is_at_most(left: Dim, right: Dim) -> bool:
    """Whether `left <= right` is certain, whatever the symbols stand for."""
    if isinstance(left, Any) or isinstance(right, Any):
        return False
    if isinstance(left, int) and isinstance(right, int):
        return left <= right
    if isinstance(right, int) and right >= _ENDLESS:
        return True
    if isinstance(left, int) and left <= -_ENDLESS:
        return True
    if _bounds(right - left)[0] >= 0:
        return True
    return any(is_at_most(part, right) for part in _arguments("min", left)) or any(
        is_at_most(left, part) for part in _arguments("max", right)
    )


# Pairs of sizes, each with whether a 1 on one side would be stretched to the other.
Equalities: TypeAlias = dict[tuple[Dim, Dim, bool], None]
_equalities: ContextVar[Equalities | None] = ContextVar("equalities", default=None)


@contextmanager
def noting_equalities() -> Iterator[Equalities]:
    """Collects the sizes that type rules need equal. Within it, a broadcast takes them to be."""
    noted: Equalities = {}
    token = _equalities.set(noted)
    try:
        yield noted
    finally:
        _equalities.reset(token)


def _note(left: Dim, right: Dim, *, may_stretch: bool) -> bool:
    # A rule that asks about 0, 1 or -1 is choosing between cases, not making a demand.
    if (noted := _equalities.get()) is None or {left, right} & {ANY, -1, 0, 1}:
        return False
    noted[left, right, may_stretch] = None
    return True


def may_equal(left: Dim, right: Dim) -> bool:
    """False only if the two certainly differ."""
    if isinstance(left, int) and isinstance(right, int):
        return left == right
    _note(left, right, may_stretch=False)
    low, high = _bounds(left - right)
    return low <= 0 <= high


def merge(left: Dim, right: Dim) -> Dim:
    """The better known of two dimensions that must be equal."""
    if not may_equal(left, right):
        raise TypeRuleError(f"dimensions {left} and {right} differ")
    return right if isinstance(left, Any) or isinstance(right, int) else left


def broadcast(left: Dim, right: Dim) -> Dim:
    """The dimension that broadcasting the two gives, if the program runs at all."""
    if left == right or right == 1:
        return left
    if left == 1:
        return right
    if isinstance(left, int) and isinstance(right, int):
        raise TypeRuleError(f"dimensions {left} and {right} do not broadcast")
    is_noted = _note(left, right, may_stretch=True)
    if isinstance(left, int) or isinstance(right, int):
        return left if isinstance(left, int) else right
    for whole, capped in ((left, right), (right, left)):
        # min(n, cap) is 1 only where n is, so it cannot be the one that decides.
        if whole in _arguments("min", capped) and _bounds(capped)[1] < math.inf:
            return whole if _bounds(capped)[1] >= 1 else ANY
    return left if is_noted else ANY


def symbols_in(dim: Dim) -> set[str]:
    """The names that `dim` is written in."""
    names: set[str] = set()
    for factors, _ in dim.terms if isinstance(dim, SymbolicDim) else ():
        for factor in factors:
            if isinstance(factor, str):
                names.add(factor)
            else:
                names |= symbols_in(factor.left) | symbols_in(factor.right)
    return names


def substitute(dim: Dim, sizes: Mapping[str, Dim]) -> Dim:
    """`dim` with the named symbols replaced."""
    if not isinstance(dim, SymbolicDim):
        return dim

    def replace(factor: _Factor) -> Dim:
        if isinstance(factor, str):
            return sizes.get(factor, symbol(factor))
        function = _FUNCTIONS[factor.function]
        return function(substitute(factor.left, sizes), substitute(factor.right, sizes))

    total: Dim = 0
    for factors, count in dim.terms:
        total = total + count * product(map(replace, factors))
    return total


def _terms(dim: int | SymbolicDim) -> _Terms:
    return dict(dim.terms) if isinstance(dim, SymbolicDim) else {(): int(dim)}


def _from_terms(terms: _Terms) -> Dim:
    kept = [(factors, count) for factors, count in terms.items() if count]
    if not any(factors for factors, _ in kept):
        return terms.get((), 0)
    kept.sort(key=lambda term: (-len(term[0]), tuple(map(str, term[0]))))
    dim = SymbolicDim(tuple(kept))
    return dim if dim._size <= _MAX_FORMULA_SIZE else ANY


def _size(dim: Dim) -> int:
    return dim._size if isinstance(dim, SymbolicDim) else 0


def _lone_factor(dim: Dim) -> _Factor | None:
    if isinstance(dim, SymbolicDim) and len(dim.terms) == 1:
        factors, count = dim.terms[0]
        if count == 1 and len(factors) == 1:
            return factors[0]
    return None


def _arguments(function: str, dim: Dim) -> tuple[Dim, ...]:
    factor = _lone_factor(dim)
    if isinstance(factor, _Applied) and factor.function == function:
        return factor.left, factor.right
    return ()


def _bracketed(dim: Dim) -> str:
    is_plain = isinstance(dim, int) or (isinstance(dim, SymbolicDim) and dim.name)
    return str(dim) if is_plain else f"({dim})"


def _extreme(function: str, left: Dim, right: Dim) -> Dim:
    if isinstance(left, Any) or isinstance(right, Any):
        return ANY
    first, second = sorted((left, right), key=lambda dim: (isinstance(dim, int), str(dim)))
    return _from_terms({(_Applied(function, first, second),): 1})


def _floor_divide(left: Dim, right: Dim) -> Dim:
    if isinstance(left, Any) or isinstance(right, Any):
        return ANY
    if right == 0:
        raise TypeRuleError(f"the dimension {left} is divided by zero")
    if isinstance(left, int) and isinstance(right, int):
        return left // right
    if left == right:
        return 1
    if len(_terms(right)) > 1:
        return _from_terms({(_Applied("//", left, right),): 1}) if left else 0
    ((divisor, scale),) = _terms(right).items()
    whole: _Terms = {}
    rest: _Terms = {}
    for factors, count in _terms(left).items():
        if count % scale == 0 and Counter(divisor) <= Counter(factors):
            whole[tuple((Counter(factors) - Counter(divisor)).elements())] = count // scale
        else:
            rest[factors] = count
    remainder = _from_terms(rest)
    if remainder == 0 or (isinstance(remainder, int) and isinstance(right, int)):
        return _from_terms(whole) + (remainder and remainder // right)
    return _from_terms(whole) + _from_terms({(_Applied("//", remainder, right),): 1})


def _bounds(dim: Dim) -> tuple[float, float]:
    """The least and the most that `dim` can be."""
    if isinstance(dim, Any):
        return -math.inf, math.inf
    low: float = 0
    high: float = 0
    for factors, count in _terms(dim).items():
        ends: list[float] = [count]
        for factor in factors:
            products = [a and b and a * b for a in ends for b in _factor_bounds(factor)]
            ends = [min(products), max(products)]
        low, high = low + min(ends), high + max(ends)
    return low, high


def _factor_bounds(factor: _Factor) -> tuple[float, float]:
    if isinstance(factor, str):
        return 0, math.inf
    left, right = _bounds(factor.left), _bounds(factor.right)
    if factor.function == "//":
        return (min(left[0], 0), max(left[1], 0)) if right[0] >= 0 else (-math.inf, math.inf)
    pick = min if factor.function == "min" else max
    return pick(left[0], right[0]), pick(left[1], right[1])


_FUNCTIONS: dict[str, Callable[[Dim, Dim], Dim]] = {
    "//": _floor_divide,
    "min": minimum,
    "max": maximum,
}
