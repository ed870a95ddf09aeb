"""Sizes for the inputs' open dimensions that suit each other."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from irviz.analysis.sizes import BATCH, IMAGE_SIDE, LENGTH, checked_dims, usual_sizes
from irviz.ir import ANY, Dim, SymbolicDim, TensorType
from irviz.ir.dims import substitute, symbol, symbols_in
from irviz.runtime.samples.decoders import OF_ENCODER
from irviz.runtime.samples.roles import Role, Signature


@dataclass(frozen=True)
class Sizing:
    """The size wanted for each kind of dimension. A decoder's `new` tokens are else a `length`.

    `preferred` has sizes by name, which give way only to `dims` and to the graph.
    """

    batch: int = BATCH
    length: int = LENGTH
    side: int = IMAGE_SIDE
    past: int = LENGTH
    new: int | None = None
    are_distinct: bool = False
    preferred: Mapping[str, int] = field(default_factory=dict)


def choose_sizes(
    signature: Signature, sizing: Sizing, dims: Mapping[str, int] | None
) -> dict[str, int]:
    """A size for each open dimension: from `dims`, as the graph demands, or as `sizing` wants."""
    usual = usual_sizes(signature.types.values())
    given = checked_dims(dims, usual)
    # A short total leaves no room for the usual number of new tokens.
    for attempt in (sizing, replace(sizing, new=1, preferred={})):
        sizes = _solved(signature, _wanted(signature, usual, attempt), usual, given)
        if min(sizes.values(), default=0) >= 0:
            return sizes
    return _wanted(signature, usual, sizing) | given


def _wanted(signature: Signature, usual: Mapping[str, int], sizing: Sizing) -> dict[str, int]:
    decoder, kinds = signature.decoder, dict(usual)
    if decoder:
        masks = [name for name, role in signature.roles.items() if role is Role.MASK]
        lengths = usual_sizes(signature.types[name] for name in (*decoder.caches, *masks))
        kinds |= {name: LENGTH for name in lengths if usual[name] == IMAGE_SIDE}
    first = {BATCH: sizing.batch, LENGTH: sizing.length, IMAGE_SIDE: sizing.side}
    step = {BATCH: 1, LENGTH: 2, IMAGE_SIDE: 32}
    counts: Counter[int] = Counter()
    places: dict[tuple[int, str], int] = {}
    for name, kind in kinds.items():
        # Nothing tells unnamed dimensions on the same axis apart, so they get one size.
        place = kind, name.rpartition("[")[2]
        if place not in places:
            places[place] = first[kind] + step[kind] * (counts[kind] % 4) * sizing.are_distinct
            counts[kind] += 1
    wanted = {name: places[kind, name.rpartition("[")[2]] for name, kind in kinds.items()}
    if decoder:
        new = sizing.length if sizing.new is None else sizing.new
        wanted |= dict.fromkeys(symbols_in(decoder.new), new)
        wanted |= {name: sizing.past for past in decoder.pasts for name in symbols_in(past)}
    return {name: sizing.preferred.get(name, size) for name, size in wanted.items()}


def _solved(
    signature: Signature,
    wanted: Mapping[str, int],
    usual: Mapping[str, int],
    given: Mapping[str, int],
) -> dict[str, int]:
    decoder = signature.decoder
    pasts = {name for past in decoder.pasts for name in symbols_in(past)} if decoder else set()
    lengths = pasts | symbols_in(decoder.new) if decoder else set()
    # The last gives way to the others: the new tokens decide, then the cache, then the order.
    order = sorted(wanted, key=lambda name: (name not in lengths, name in pasts))
    solver = _Solver({name: wanted[name] for name in order}, given, may_be_empty=pasts)
    doubtful = []
    for left, right, may_stretch in signature.equalities:
        if not symbols_in(left) | symbols_in(right) <= wanted.keys():
            continue
        is_stretched = (substitute(left, usual) == 1) != (substitute(right, usual) == 1)
        if _is_polynomial(left) and _is_polynomial(right) and not (may_stretch and is_stretched):
            solver.equate(left, right)
        else:
            doubtful.append((left, right, may_stretch))
    for left, right in _customs(signature, solver):
        solver.equate(left, right)
    for left, right, may_stretch in doubtful:
        sizes = solver.size(left), solver.size(right)
        if sizes[0] != sizes[1] and not (may_stretch and 1 in sizes):
            solver.equate(left, right)
    return {name: solver.size(symbol(name)) for name in wanted}


def _customs(signature: Signature, solver: "_Solver") -> Iterator[tuple[Dim, Dim]]:
    """What a decoder expects even where its graph does not check, as when it slices its mask."""
    if (decoder := signature.decoder) is None:
        return
    past = decoder.pasts[0]
    yield from ((past, other) for other in decoder.pasts if symbols_in(past) and symbols_in(other))
    shapes = {
        name: type_.shape
        for name, type_ in signature.types.items()
        if isinstance(type_, TensorType) and type_.known_shape
    }
    encoded = [
        shape[-1] if signature.roles[name] is Role.MASK else shape[-2]
        for name, shape in shapes.items()
        if OF_ENCODER.search(name) and len(shape) > 1
    ]
    yield from ((encoded[0], length) for length in encoded)
    others = [shape for name, shape in shapes.items() if signature.roles[name] is not Role.MASK]
    taken = {solver.formula(dim) for shape in others for dim in shape if symbols_in(dim)}
    for name, shape in shapes.items():
        role, length = signature.roles[name], solver.formula(shape[-1])
        if role is Role.POSITIONS:
            yield length, decoder.new
        elif role is Role.MASK and length not in taken | {1} and not OF_ENCODER.search(name):
            yield length, past + decoder.new


def _is_polynomial(dim: Dim) -> bool:
    terms = dim.terms if isinstance(dim, SymbolicDim) else ()
    return all(isinstance(factor, str) for factors, _ in terms for factor in factors)


class _Solver:
    """Meets equalities one by one, each by writing one free symbol in terms of the others."""

    def __init__(
        self, wanted: Mapping[str, int], given: Mapping[str, int], may_be_empty: set[str]
    ) -> None:
        self._wanted, self._may_be_empty = wanted, may_be_empty
        self._ranks = {name: rank for rank, name in enumerate(wanted)}
        self._formulas: dict[str, Dim] = dict(given)

    def formula(self, dim: Dim) -> Dim:
        return substitute(dim, self._formulas)

    def size(self, dim: Dim) -> int:
        size = substitute(self.formula(dim), self._wanted)
        return size if isinstance(size, int) else -1

    def equate(self, left: Dim, right: Dim) -> None:
        left, right = self.formula(left), self.formula(right)
        names = symbols_in(left) | symbols_in(right) if left != right else set()
        for name in sorted(names, key=self._ranks.__getitem__, reverse=True):
            free = symbol(name)
            for value in (right, left, free - left + right, free + left - right):
                solution = {name: value}
                if (
                    name not in symbols_in(value)
                    and (value != 0 or name in self._may_be_empty)
                    and substitute(left, solution) == substitute(right, solution) != ANY
                ):
                    known = self._formulas.items()
                    self._formulas = {n: substitute(dim, solution) for n, dim in known} | solution
                    return
