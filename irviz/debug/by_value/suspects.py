"""Chooses the node to blame on each side of a parting, and says why."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irviz.debug.by_value.matches import ValueMatches
from irviz.debug.by_value.parting import Parting
from irviz.debug.by_value.whole_runs import WholeRun, computes
from irviz.debug.codes import is_quantised
from irviz.debug.measures import is_inexact, measure, widened
from irviz.debug.nodes import family_of, tensor_name
from irviz.debug.rounding import float_dtypes, usual_error
from irviz.ir import Array, Constant, Expr, Family, Trait, post_order
from irviz.ir.expr import traits_of
from irviz.runtime.value import Failure, Value


@dataclass(frozen=True)
class Suspects:
    """The nodes of each side that may be at fault, the likeliest first, and `why` or ""."""

    theirs: list[Expr]
    ours: list[Expr]
    why: str


def suspects_in(matches: ValueMatches, parting: Parting) -> Suspects:
    """By the capture's own account, or a weight that differs, or else the first that computes."""
    theirs, ours = _workers(matches.theirs, parting.theirs), _workers(matches.ours, parting.ours)
    sides = [(matches.theirs, parting.theirs), (matches.ours, parting.ours)]
    sides = sides if matches.theirs.capture else sides[::-1]
    (run, own), (other_run, other) = sides
    assert run.capture is not None
    node, why = run.capture.explain(own, other)
    named = [node] if node else []
    is_folded = _has(own, Family.NORMALIZATION) and not _has(other, Family.NORMALIZATION)
    if is_folded and not named and _is_rescaled(run, own, other_run.values[other[-1]]):
        named = [each for each in own if family_of(each) is Family.NORMALIZATION]
    elif parting.is_confirmed and not named and (stale := _stale(sides, is_folded)):
        *named, name = stale
        why = f"the weight {name!r} has other values on the other side, so one of them is stale"
    failed = [n for n in parting.ours if isinstance(matches.ours.values[n], Failure)][:1]
    # The user wants the first line that may be wrong, and the export's node that surely is. An op
    # that only picks or spreads elements is seldom either.
    theirs.sort(key=_only_moves)
    ours = sorted(ours if matches.ours.capture else ours[::-1], key=_only_moves)
    theirs = [each for each in named if each in matches.theirs.values] + theirs
    ours = [each for each in named if each in matches.ours.values] + failed + ours
    return Suspects([*dict.fromkeys(theirs)], [*dict.fromkeys(ours)], why)


def _workers(run: WholeRun, nodes: Sequence[Expr]) -> list[Expr]:
    """Masks and indices are made in many ways, so theirs being alone says little."""
    calls = [node for node in nodes if computes(node)]
    return [node for node in calls if node in run.data] or calls or [nodes[-1]]


def _only_moves(node: Expr) -> bool:
    return Trait.MOVES_ELEMENTS in traits_of(node)


def _has(nodes: Sequence[Expr], family: Family) -> bool:
    return family in map(family_of, nodes)


def _is_rescaled(run: WholeRun, nodes: Sequence[Expr], theirs: Array) -> bool:
    """Whether a product with a norm folded in is right, but for each channel's scale and shift."""
    product: Value = next((run.values[n] for n in nodes if family_of(n) is Family.LINEAR), None)
    if not all(map(is_inexact, (product, theirs))) or product.shape != theirs.shape:
        return False
    if theirs.ndim < 2 or theirs.size < 3 * theirs.shape[1]:
        return False
    rows = [widened(t).swapaxes(0, 1).reshape(t.shape[1], -1) for t in (product, theirs)]
    centred = [each - each.mean(1, keepdims=True) for each in rows]
    return _is_proportional(centred[0], centred[1], 8 * usual_error(float_dtypes(product, theirs)))


def _is_proportional(rows: Array, others: Array, within: float) -> bool:
    scales = (rows * others).sum(1) / np.maximum((rows * rows).sum(1), 1e-300)
    return measure(others, rows * scales[:, None]).relative <= within


def _stale(
    sides: Sequence[tuple[WholeRun, list[Expr]]], is_folded: bool
) -> tuple[Expr, Expr, str] | None:
    """Each side's user of a weight that has room on the other side, but not its values."""
    (run, own), (other_run, other) = sides
    if any(map(is_quantised, (*own, *other))):
        return None
    weights, others = _weights(run, own), _weights(other_run, other)
    room = {each: other_run.values[each].size for each in others}
    lost = []
    for weight in weights:
        value = run.values[weight]
        holders = (c for c in others if _holds(other_run.values[c], value, is_folded))
        if (holder := next(holders, None)) is not None:
            room[holder] -= value.size
        elif tensor_name(weight):
            lost.append(weight)
    places = ((w, c) for w in lost for c in others if room[c] == run.values[w].size)
    return next(((weights[w], others[c], tensor_name(w)) for w, c in places), None)


def _holds(stored: Array, weight: Array, is_folded: bool) -> bool:
    """Whether `stored` is `weight` in any layout, joined to others, or scaled by a folded norm."""
    within = usual_error(float_dtypes(stored, weight))
    if stored.size % weight.size:
        return False
    if is_folded and stored.shape == weight.shape:
        rows = [widened(each).reshape(len(each), -1) for each in (weight, stored)]
        return _is_proportional(rows[0], rows[1], within)
    if stored.shape == weight.shape and np.array_equal(stored, weight):
        return True
    narrowest = min(stored.dtype, weight.dtype, key=lambda dtype: dtype.itemsize)
    have, wanted = (np.sort(t.astype(narrowest).astype(np.float32), None) for t in (stored, weight))
    nearest = have[np.searchsorted(have, wanted).clip(max=have.size - 1)]
    # A converter keeps a tiny weight from becoming 0.
    return bool(np.allclose(nearest, wanted, 0, 1e-6 * (narrowest.itemsize < 4)))


def _weights(run: WholeRun, nodes: Sequence[Expr]) -> dict[Expr, Expr]:
    """The weights that `nodes` compute on, as they are or rearranged, each with its first user."""

    def sources(node: Expr) -> Sequence[Expr]:
        return () if computes(node) else run.read(node)

    users: dict[Expr, Expr] = {}
    for node in filter(computes, nodes):
        for leaf in post_order(run.read(node), children=sources):
            if isinstance(leaf, Constant) and leaf in run.data:
                users.setdefault(leaf, node)
    return users
