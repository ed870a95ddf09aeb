"""Chooses the node to blame on each side of a parting, and says why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from irviz.debug.by_value.parting import Parting
from irviz.debug.by_value.twins import Twins
from irviz.debug.by_value.whole_runs import WholeRun, computes
from irviz.debug.codes import is_quantised
from irviz.debug.measures import is_inexact, measure, widened
from irviz.debug.nodes import family_of, tensor_name
from irviz.debug.rounding import float_dtypes, usual_error
from irviz.ir import Array, Constant, Expr, Family, post_order
from irviz.runtime.value import Failure, Value


@dataclass(frozen=True)
class Suspects:
    """The nodes of each side that may be at fault, the likeliest first, and `why` or ""."""

    theirs: list[Expr]
    ours: list[Expr]
    why: str


def suspects_in(twins: Twins, parting: Parting) -> Suspects:
    """By the capture's own account, or a weight that differs, or else the first that computes."""
    theirs, ours = _workers(twins.theirs, parting.theirs), _workers(twins.ours, parting.ours)
    sides = [(twins.theirs, parting.theirs), (twins.ours, parting.ours)]
    (run, own), (other_run, other) = sides if twins.theirs.capture else sides[::-1]
    assert run.capture is not None
    node, why = run.capture.explain(own, other)
    named = [node] if node else []
    is_folded = _has(own, Family.NORMALIZATION) and not _has(other, Family.NORMALIZATION)
    if is_folded and not named and _is_rescaled(run, own, other_run.values[other[-1]]):
        named = [each for each in own if family_of(each) is Family.NORMALIZATION]
    elif not named and (stale := next(_stale(run, own, other_run, other, is_folded), None)):
        *named, name = stale
        why = f"the weight {name!r} has other values on the other side, so one of them is stale"
    failed = [n for n in parting.ours if isinstance(twins.ours.values[n], Failure)][:1]
    theirs = [each for each in named if each in twins.theirs.values] + theirs
    # The user wants the first line that may be wrong, and the export's node that surely is.
    ours = ours if twins.ours.capture else ours[::-1]
    ours = [each for each in named if each in twins.ours.values] + failed + ours
    return Suspects([*dict.fromkeys(theirs)], [*dict.fromkeys(ours)], why)


def _workers(run: WholeRun, nodes: Sequence[Expr]) -> list[Expr]:
    """Masks and indices are made in many ways, so theirs being alone says little."""
    calls = [node for node in nodes if computes(node)]
    return [node for node in calls if node in run.data] or calls or [nodes[-1]]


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
    run: WholeRun, own: Sequence[Expr], other_run: WholeRun, other: Sequence[Expr], is_folded: bool
) -> Iterator[tuple[Expr, Expr, str]]:
    """Each side's user of a weight that has its like in size there, but not in values."""
    if any(map(is_quantised, (*own, *other))):
        return
    weights, others = _weights(run, own), _weights(other_run, other)

    def is_same(weight: Expr, candidate: Expr) -> bool:
        a, b = run.values[weight], other_run.values[candidate]
        within = usual_error(float_dtypes(a, b))
        if is_folded and a.shape == b.shape:
            rows = [widened(t).reshape(len(t), -1) for t in (a, b)]
            return _is_proportional(rows[0], rows[1], within)
        if a.size != b.size or (a.shape == b.shape and np.array_equal(a, b)):
            return bool(a.size == b.size)
        return (
            measure(*(np.sort(t.astype(np.float32), None) for t in (a, b))).relative <= within / 8
        )

    pairs = [(w, c) for w in weights for c in others if is_same(w, c)]
    for weight in [w for w in weights if tensor_name(w) and all(w is not p for p, _ in pairs)]:
        for candidate in [c for c in others if all(c is not p for _, p in pairs)]:
            if run.values[weight].size == other_run.values[candidate].size:
                yield weights[weight], others[candidate], tensor_name(weight)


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
