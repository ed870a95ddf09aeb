"""What a dialect gives the search: a model whose parts can each be precise or lowered."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from irviz.ir import IRModule
from irviz.runtime.value import Value

Kept = frozenset[str]


class Lowering(ABC):
    """`parts` are in the order of evaluation. Each has the names of its nodes in `original`.

    `notes` say what stays precise whatever is chosen. The `new_names` are those that the user's
    model lacks. `aliases` has the name by which the quantiser knows a node, if that is another.
    """

    original: IRModule
    parts: Mapping[str, Sequence[str]]
    notes: Sequence[str] = ()
    new_names: frozenset[str] = frozenset()
    aliases: Mapping[str, str] = MappingProxyType({})

    @abstractmethod
    def mixed(self, kept: Kept) -> IRModule:
        """The model in which only the parts `kept` are precise. All share their weights' data."""

    def undone(self, kept: Kept) -> Mapping[str, Sequence[Kept]]:
        """Those of `kept` that a runtime would lower again, each with the ways to prevent that.

        A way is a set of further parts to keep.
        """
        return {}

    def range_used(self, feeds: Sequence[Mapping[str, Value]]) -> Mapping[str, float]:
        """For the parts that could overflow, the share of the type's range that they need."""
        return {}
