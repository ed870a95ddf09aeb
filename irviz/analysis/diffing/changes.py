"""From the pairing of two functions to what was added, removed, changed and retyped."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from irviz import text
from irviz.analysis.diffing.content import (
    changes_meaning,
    is_literal,
    operands,
    same_content,
    why_unchecked,
)
from irviz.analysis.diffing.interface import interface_changes
from irviz.analysis.diffing.listing import Side, listing
from irviz.analysis.diffing.pairing import Pair, Partners, pair_by_lineage, pair_parameters
from irviz.analysis.diffing.structure import pair_by_structure
from irviz.analysis.inference import Inference, infer
from irviz.ir import Expr, Function, IRModule, upward
from irviz.ir.collector import collector_paused
from irviz.ir.module import as_module

IdPair = tuple[int, int]


@dataclass(frozen=True, eq=False, repr=False)
class Diff:
    """How `function` differs between `before` and `after`. It is true if anything does, or may.

    `removed` has IDs in `before`, and `added` IDs in `after`. The rest are (old, new) pairs:
    `changed` in op, attributes, value or wiring; `retyped` in nothing but type; or the `same`. A
    constant that only one side shares is in several pairs. `other_functions` names the module's
    other functions that differ: look into one with `diff(a, b, function=name)`. `interface` says
    in words which inputs and outputs came, went, or traded names or places. `unchecked` says why
    each weight that is absent could not be compared.
    """

    before: IRModule
    after: IRModule
    function: str
    added: list[int]
    removed: list[int]
    changed: list[IdPair]
    retyped: list[IdPair]
    same: list[IdPair]
    other_functions: list[str]
    interface: list[str]
    unchecked: list[str]

    def __bool__(self) -> bool:
        return self.is_certain or bool(self.unchecked)

    @property
    def is_certain(self) -> bool:
        """Whether a difference was seen, and not only weights that could not be compared."""
        nodes = self.added, self.removed, self.changed, self.retyped
        return any((*nodes, self.other_functions, self.interface))

    @property
    def notes(self) -> list[str]:
        """What no node shows: the changes of interface, and what was not compared."""
        if not self.unchecked:
            return self.interface
        count, first = len(self.unchecked), self.unchecked[0]
        return [*self.interface, f"{count} weight{'s' * (count > 1)} not compared: {first}"]

    @property
    def summary(self) -> str:
        """The counts, in one line."""
        names = ("added", "removed", "changed", "retyped")
        parts = [f"{len(getattr(self, name))} {name}" for name in names if getattr(self, name)]
        parts += [f"@{name} differs" for name in self.other_functions]
        parts += ["interface changed"] * bool(self.interface)
        parts += [f"{len(self.unchecked)} unchecked"] * bool(self.unchecked)
        return ", ".join(parts) or "no differences"

    def __repr__(self) -> str:
        if not self:
            return self.summary
        sides = Side(self.before, self.function), Side(self.after, self.function)
        lines = listing(*sides, changed=self.changed, retyped=self.retyped, same=self.same)
        return "\n".join([self.summary, *(f"! {note}" for note in self.notes), *lines])

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return upward.mimebundle(self, **options)


@collector_paused()
def diff(a: IRModule | Expr, b: IRModule | Expr, *, function: str = "main") -> Diff:
    """What changed from `a` to `b`, whatever the numbering.

    Nodes are paired by the rewrites that passes recorded, and otherwise by structure and weights.
    """
    before, after = as_module(a), as_module(b)
    old_types, new_types = infer(before), infer(after)
    comparison = _Comparison(before[function], after[function], new_types)
    others = {
        name: _Comparison(before[name], new, new_types)
        for name, new in after.items()
        if name != function and name in before and before[name] is not new
    }
    differing = dict(before.items()).keys() ^ dict(after.items()).keys()
    differing |= {name for name, other in others.items() if other.differs}
    old_ids, new_ids = (text.number(side, function).ids for side in (before, after))
    states: dict[str, list[IdPair]] = {"changed": [], "retyped": [], "same": []}
    for (old, new), is_changed in comparison.pairs.items():
        is_retyped = old_types.type(old) != new_types.type(new)
        state = "changed" if is_changed else "retyped" if is_retyped else "same"
        states[state].append((old_ids[old], new_ids[new]))
    return Diff(
        before,
        after,
        function,
        added=sorted(new_ids[node] for node in comparison.added),
        removed=sorted(old_ids[node] for node in comparison.removed),
        other_functions=sorted(differing),
        interface=list(interface_changes(before[function], after[function], comparison.partners)),
        unchecked=[why for each in (comparison, *others.values()) for why in each.unchecked],
        **{state: sorted(pairs) for state, pairs in states.items()},
    )


class _Comparison:
    """Two functions, node by node. `pairs` says of each pair whether it changed."""

    def __init__(self, old: Function, new: Function, new_types: Inference) -> None:
        self.partners = pairing = Partners(old, new)
        pair_by_lineage(pairing)
        pair_parameters(pairing, old, new)
        pair_by_structure(pairing)
        self.pairs: dict[Pair, bool] = {}
        for pair in pairing.pairs[1:]:
            moved = [(a, b) for a, b in _operand_pairs(*pair) if pairing.new_of.get(a) is not b]
            rewirings = [self._is_rewired(*parts) for parts in moved]
            self.pairs[pair] = (
                any(rewirings) or not same_content(*pair) or changes_meaning(*pair, new_types.type)
            )
        is_new_result = self._is_rewired(old.body, new.body) or old.attrs != new.attrs
        if is_new_result and new.body in pairing.old_of:
            # The function has no ID of its own, so its result stands for it.
            self.pairs[pairing.old_of[new.body], new.body] = True
        doubts = (why_unchecked(*pair) for pair, is_changed in self.pairs.items() if not is_changed)
        self.unchecked = [why for why in doubts if why is not None]
        paired_old, paired_new = ({pair[side] for pair in self.pairs} for side in (0, 1))
        olds, news = pairing.unpaired()
        self.removed = [node for node in olds if node not in paired_old]
        self.added = [node for node in news if node not in paired_new]

    @property
    def differs(self) -> bool:
        return bool(self.added or self.removed or any(self.pairs.values()))

    def _is_rewired(self, old: Expr, new: Expr) -> bool:
        """Whether a user's move from `old` to `new` is more than that operand's replacement."""
        new_of, old_of = self.partners.new_of, self.partners.old_of
        if new_of.get(old) is new:
            return False
        both_have_partners = old in new_of and new in old_of
        if not (is_literal(old) and is_literal(new)):
            return both_have_partners
        if not same_content(old, new):
            return True
        if not both_have_partners:
            self.pairs[old, new] = False
        return False


def _operand_pairs(old: Expr, new: Expr) -> Iterator[Pair]:
    if isinstance(old, Function) and isinstance(new, Function):
        count = 1 + min(len(old.params), len(new.params))  # The order of `unused` means nothing.
        return zip(operands(old)[:count], operands(new)[:count], strict=True)
    return zip(old.children, new.children, strict=False)
