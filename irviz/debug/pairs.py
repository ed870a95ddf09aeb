"""The two errors of each paired tensor: the one that it has, and the one that it makes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from irviz.debug.agreement import Agreement, Link
from irviz.debug.engine import Run, among, stream
from irviz.debug.measures import TensorError, measure, same_shapes
from irviz.ir import Expr, Source
from irviz.runtime.value import Failure, Value


@dataclass(frozen=True)
class TensorPair:
    """A tensor of `Comparison.module` and its counterpart.

    `total` is their difference when each side runs on its own. `made` is the part that arises
    here: the difference when this node is given the reference's inputs. The rest is inherited.
    """

    id: int
    name: str
    reference_id: int
    total: TensorError
    made: TensorError
    reference_name: str = ""
    reference_source: Source | None = None


def errors_of(
    known: Agreement, links: Mapping[Expr, Link]
) -> Iterator[tuple[Expr, TensorError, TensorError]]:
    """Each linked node, with its total error and the one that it made, in one pass."""
    stepper, reference = known.stepper, known.reference
    if isinstance(reference, Run):
        reference = Run(reference.stepper, reference.given)
    found = []

    def compute(node: Expr, operands: Sequence[Value]) -> Value:
        """Values go in twos: that of the run on its own, and that which the reference guides."""
        own, guided = ([operand[side] for operand in operands] for side in (0, 1))
        if node in known.given:
            alone = led = known.given[node]
        else:
            alone = led = stepper.compute(node, own)
            if any(a is not b for a, b in zip(own, guided, strict=True)):
                led = stepper.compute(node, guided)
        if (link := links.get(node)) is None:
            return alone, led
        theirs = reference.value(link.counterpart)
        total, made = (measure(*_side_by_side(link, theirs, value)) for value in (alone, led))
        found.append((node, total, made))
        if total.agrees:
            return alone, alone
        ours = link.as_ours(theirs)
        return alone, ours if isinstance(led, Failure) or same_shapes(ours, led) else led

    for _ in stream(stepper, [stepper.result], among({}), compute):
        yield from found
        found.clear()


def _side_by_side(link: Link, theirs: Value, ours: Value) -> tuple[Value, Value]:
    return (theirs, ours) if isinstance(ours, Failure) else link.side_by_side(theirs, ours)
