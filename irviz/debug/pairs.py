"""The two errors of each paired tensor: the one that it has, and the one that it makes."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

from irviz.debug.agreement import Agreement, Link
from irviz.debug.engine import Run, among, stream
from irviz.debug.guided import guided_value
from irviz.debug.measures import TensorError, measure, same_bits
from irviz.ir import Expr, Source
from irviz.runtime.value import Failure, Value, is_tensor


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
    known: Agreement, links: Mapping[Expr, Link], repeats: Container[Expr]
) -> Iterator[tuple[Expr, TensorError, TensorError]]:
    """Each linked node, with its total error and the one that it made, in one pass.

    The `repeats` do just what their counterparts do.
    """
    stepper, reference = known.stepper, known.reference
    if isinstance(reference, Run):
        reference = Run(reference.stepper, reference.given)
    found = []

    def compute(node: Expr, operands: Sequence[Value]) -> Value:
        """Values go in twos: that of the run on its own, and that which the reference guides."""
        own, guided = ([operand[side] for operand in operands] for side in (0, 1))
        link, is_alone = links.get(node), all(a is b for a, b in zip(own, guided, strict=True))
        if node in known.given:
            alone = led = known.given[node]
        else:
            if link is not None and node in repeats:
                led = reference.value(link.counterpart)
            else:
                led = stepper.compute(node, guided)
            alone = led if is_alone else stepper.compute(node, own)
        if link is None:
            return alone, led
        theirs = reference.value(link.counterpart)
        total, made = (measure(*_side_by_side(link, theirs, value)) for value in (alone, led))
        found.append((node, total, made))
        if total.agrees and (not is_tensor(alone) or same_bits(link.as_ours(theirs), alone)):
            return alone, alone
        return alone, guided_value(led, link.as_ours(theirs))

    for _ in stream(stepper, [stepper.result], among({}), compute):
        yield from found
        found.clear()


def _side_by_side(link: Link, theirs: Value, ours: Value) -> tuple[Value, Value]:
    return (theirs, ours) if isinstance(ours, Failure) else link.side_by_side(theirs, ours)
