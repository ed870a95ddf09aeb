"""Pairs the outputs of two models as a caller would, and finds what would break that caller."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from irviz.debug.measures import is_inexact, is_text, tensors_in
from irviz.debug.nodes import outputs_of, tensor_name
from irviz.ir import Array, Expr, IRModule
from irviz.ir.wording import listed
from irviz.runtime.value import Value, type_of


@dataclass(frozen=True)
class Output:
    """An output of the reference, `theirs`, and our node for it, or None if that is lost."""

    name: str
    theirs: Expr
    ours: Expr | None


@dataclass
class Interface:
    """The paired `outputs`, the `breaks` with the output that shows each, and mere `notes`."""

    outputs: list[Output] = field(default_factory=list)
    breaks: list[tuple[Output, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def pairs(self) -> list[tuple[Expr, Expr]]:
        """Our node and the reference's, for each output that both have."""
        return [(each.ours, each.theirs) for each in self.outputs if each.ours is not None]


def interface_between(reference: IRModule, module: IRModule) -> Interface:
    """Outputs pair by name, and those that have lost their names by position."""
    theirs, ours = outputs_of(reference), outputs_of(module)
    old, new = ([tensor_name(node) for node in side] for side in (theirs, ours))
    positions = list(_positions(old, new))
    found = Interface()
    for index, (node, position) in enumerate(zip(theirs, positions, strict=True)):
        name = old[index] or f"output {index}"
        found.outputs.append(
            output := Output(name, node, None if position is None else ours[position])
        )
        if position is None:
            found.breaks.append((output, f"the reference's output {name!r} is gone"))
        elif old[index] and new[position] and old[index] != new[position]:
            found.notes.append(f"The output {name!r} is now called {new[position]!r}.")
    for index, (output, position) in enumerate(zip(found.outputs, positions, strict=True)):
        if position not in (None, index) and None not in positions:
            moved = f"the output {output.name!r} has moved from position {index} to {position}"
            found.breaks.append((output, moved))
    if added := [repr(new[n] or f"output {n}") for n in range(len(ours)) if n not in positions]:
        found.notes.append(
            f"The reference has nothing to hold these outputs against: {listed(added)}."
        )
    return found


def change_of_type(theirs: Value, ours: Value) -> tuple[str, bool] | None:
    """How the dtype of an output changed, if it did, and whether to another kind."""
    pairs = list(zip(tensors_in(theirs), tensors_in(ours), strict=False))
    if all(a.dtype == b.dtype or (is_text(a) and is_text(b)) for a, b in pairs):
        return None
    is_break = any(_kind(a) != _kind(b) for a, b in pairs)
    return f"is {type_of(ours)}, against {type_of(theirs)}", is_break


def _kind(tensor: Array) -> str:
    if is_inexact(tensor):
        return "complex" if tensor.dtype.kind == "c" else "float"
    return "text" if is_text(tensor) else "bool" if tensor.dtype == bool else "integer"


def _positions(old: list[str], new: list[str]) -> Iterator[int | None]:
    """Where each of the `old` outputs is among the `new`."""
    by_name = {name: position for position, name in reversed(list(enumerate(new))) if name}
    for index, name in enumerate(old):
        here = new[index] if index < len(new) else None
        # One node may be two outputs, and then has the name of only one.
        is_unique = old.count(name) == 1
        if name in by_name and here != name and is_unique:
            yield by_name[name]
        elif here is not None and (here == name or not here or here not in old):
            yield index
        else:
            yield index if here is not None and (new.count(here) > 1 or not is_unique) else None
