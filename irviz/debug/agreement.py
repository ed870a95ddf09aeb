"""What is known so far of two graphs: the tensors that agree, and those that differ."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import numpy as np

from irviz.debug.codes import Coding
from irviz.debug.engine import Engine, Run
from irviz.debug.layouts import Layout
from irviz.debug.measures import TensorError, is_text
from irviz.debug.pairing import Counterparts
from irviz.debug.regions import Region
from irviz.debug.tolerance import Tolerance
from irviz.ir import Array, Expr
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value, map_arrays


@dataclass(frozen=True)
class Link:
    """How one of our tensors, of `dtype`, stands for the reference's `counterpart`."""

    counterpart: Expr
    dtype: np.dtype[Any] | None = None
    layout: Layout | None = None
    coding: Coding | None = None

    def is_plainly(self, counterpart: Expr) -> bool:
        """Whether our tensor is `counterpart` as it stands, but for the width of its elements."""
        return self.counterpart is counterpart and self.layout is None and self.coding is None

    def side_by_side(self, theirs: Value, ours: Value) -> tuple[Value, Value]:
        """The reference's value in our layout, and ours as the floats that it stands for."""
        if self.coding is not None and not isinstance(ours, Failure):
            ours = self.coding.decoded(ours)
        return self._laid_out(theirs), ours

    def as_ours(self, theirs: Value, *, rounded: bool = True) -> Value:
        """The reference's value as our node would hold it. If not `rounded`, it keeps its width."""
        value = self._laid_out(theirs)
        if self.coding is not None:
            return self.coding.encoded(value)
        with np.errstate(over="ignore"):
            return map_arrays(value, self._cast) if rounded and self.dtype is not None else value

    def _laid_out(self, theirs: Value) -> Value:
        return theirs if self.layout is None else self.layout.applied(theirs)

    def _cast(self, tensor: Array) -> Array:
        return tensor if is_text(tensor) else tensor.astype(self.dtype, copy=False)


class Why(Enum):
    """Why two tensors differ."""

    LOGIC = auto()
    QUANTISATION = auto()
    # One side has a NaN, an Inf or a wrapped integer that it would not have in a wider type.
    OVERFLOW = auto()
    # More rounding than the user's tolerance, or than the outputs' budget.
    ROUNDING = auto()
    # An operand differs already.
    INHERITED = auto()


@dataclass(frozen=True)
class Difference:
    """One of our tensors against its counterpart, when it is given the operands that agreed."""

    link: Link
    error: TensorError
    cause: Why


@dataclass(eq=False)
class Agreement:
    """Our graph, `stepper`, held against the `reference` on the inputs `given`.

    The users of a node that `agreed` get the reference's value, so rounding never adds up. So do
    those of a quantised tensor, which is among the `differences` too. `dtypes` has the floats that
    each node's value has been through since the tensors before it that agreed.
    """

    reference: Engine
    stepper: Stepper
    given: Mapping[Expr, Value]
    counterparts: Counterparts
    tolerance: Tolerance
    agreed: dict[Expr, Link] = field(default_factory=dict)
    claimed: set[Expr] = field(default_factory=set)
    differences: dict[Expr, Difference] = field(default_factory=dict)
    dtypes: dict[Expr, frozenset[str]] = field(default_factory=dict)

    def all_dtypes(self) -> frozenset[str]:
        """The floats that any node's value has been through."""
        return frozenset().union(*self.dtypes.values())

    def agree(self, node: Expr, link: Link) -> None:
        """From now on `node` stands for its counterpart."""
        self.agreed[node] = link
        self.claimed.add(link.counterpart)

    def passed_on(self, node: Expr, *, rounded: bool = True) -> Value:
        """What the users of an input, or of a node that agreed, were given."""
        if (link := self.agreed.get(node)) is None:
            return self.given[node]
        return link.as_ours(self.reference.value(link.counterpart), rounded=rounded)

    def our_region(self, node: Expr, *, rounded: bool = True) -> Region:
        """The nodes from `node` back to those that agreed."""
        return Region(
            self.stepper,
            node,
            lambda each: each in self.given or (each in self.agreed and each is not node),
            lambda each: (
                self.given[each] if each is node else self.passed_on(each, rounded=rounded)
            ),
        )

    def their_region(self, ours: Region, counterpart: Expr) -> Region:
        """The reference's nodes from `counterpart` back to those that ours agreed with."""
        reference = self.reference
        assert isinstance(reference, Run)
        shared = {other for _, other in self.shared_ends(ours)}

        def is_end(each: Expr) -> bool:
            is_claimed = each in self.claimed and each is not counterpart
            return is_claimed or each in shared or each in reference.given

        return Region(reference.stepper, counterpart, is_end, reference.value)

    def shared_ends(self, ours: Region) -> list[tuple[Expr, Expr]]:
        """The ends of one of our regions that agreed, each with its counterpart."""
        ends = (node for node in ours.nodes if ours.is_end(node) and node in self.agreed)
        return [(node, self.agreed[node].counterpart) for node in ends]
