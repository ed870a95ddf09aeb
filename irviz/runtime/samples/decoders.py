"""Recognises a decoder: a model that is given the keys and values of the tokens before."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from irviz.ir import Dim, SymbolicDim, TensorType, Type
from irviz.ir.dims import symbols_in

OF_ENCODER = re.compile("encoder|cross", re.IGNORECASE)


@dataclass(frozen=True)
class Decoder:
    """`caches` are inputs. `pasts` are the lengths of those that grow, by `new` tokens a run."""

    caches: tuple[str, ...]
    pasts: tuple[Dim, ...]
    new: Dim


def find_decoder(
    inputs: Mapping[str, Type], results: Sequence[TensorType], called_caches: Sequence[str]
) -> Decoder | None:
    """A cache comes back as a result, longer on one axis. Failing that, its name gives it away."""
    shapes = {n: t.shape for n, t in inputs.items() if isinstance(t, TensorType) and t.known_shape}
    named = [name for name in called_caches if len(shapes.get(name, ())) > 2]
    grown = {
        name: (past, longer - past)
        for name in named or shapes
        for result in dict.fromkeys(results)
        if 2 < len(shapes[name]) == len(result.known_shape or ())
        for past, longer in zip(shapes[name][1:], result.shape[1:], strict=True)
        if _has_grown(past, longer)
    }
    # Of two inputs that are only joined, neither is the other's cache.
    pasts = {past for past, _ in grown.values()}
    grown = {name: (past, new) for name, (past, new) in grown.items() if new not in pasts}
    if grown and len(grown) < len(shapes):
        (_, new), *_ = grown.values()
        return Decoder((*grown, *named), tuple(past for past, _ in grown.values()), new)
    own = [name for name in named if not OF_ENCODER.search(name)]
    tokens = [
        shape[-2 if len(shape) > 2 else 1]
        for name, shape in shapes.items()
        if len(shape) > 1 and name not in named
        if "mask" not in name.lower() and not OF_ENCODER.search(name)
    ]
    if not (own and tokens):
        return None
    return Decoder(tuple(named), tuple(_length(shapes[name]) for name in own), tokens[0])


def _has_grown(past: Dim, longer: Dim) -> bool:
    if not (isinstance(past, SymbolicDim) and past.name and isinstance(longer, SymbolicDim)):
        return False
    new = longer - past
    return new == 1 or (isinstance(new, SymbolicDim) and new.name not in (None, past.name))


def _length(shape: Sequence[Dim]) -> Dim:
    """The axis before the features, unless another is the only open one after the batch."""
    open_dims = [dim for dim in shape[1:] if symbols_in(dim)]
    return open_dims[0] if len(open_dims) == 1 else shape[-2]
