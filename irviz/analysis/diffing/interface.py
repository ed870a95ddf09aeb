"""The changes that a caller meets: inputs and outputs that came, went or traded names or places."""

from collections.abc import Iterator, Sequence

from irviz.analysis.diffing.pairing import Partners, inputs_by_name
from irviz.ir import Expr, Function, Tuple, Var


def interface_changes(old: Function, new: Function, partners: Partners) -> Iterator[str]:
    """Each change, in words. A name that is only replaced by a fresh one is none."""
    olds, news = inputs_by_name(old), inputs_by_name(new)
    sides = (olds, news, partners.new_of, "gone"), (news, olds, partners.old_of, "new")
    for own, other, partner_of, fate in sides:
        inputs = set(other.values())
        for name, node in own.items():
            if name not in other and partner_of.get(node) not in inputs:
                yield f"the input {name!r} is {fate}"

    before, after = _outputs(old), _outputs(new)
    old_names, new_names = ([_name(node) for node in side] for side in (before, after))
    old_places, new_places = _places(old_names), _places(new_names)
    for place, (name, node) in enumerate(zip(old_names, before, strict=True)):
        now = place if name and name in new_names[place : place + 1] else new_places.get(name)
        if now is None:
            if name and len(after) < len(before):
                yield f"the output {name!r} is gone"
        elif (heir := _name(partners.old_of.get(after[now], node))) != name and heir in old_places:
            yield f"the output {name!r} is now what {heir!r} was"
        elif now != place and len(before) == len(after):
            yield f"the output {name!r} moved from place {place} to {now}"
    if len(after) > len(before):
        yield from (f"the output {n!r} is new" for n in new_places if n not in old_places)


def _outputs(function: Function) -> Sequence[Expr]:
    return function.body.fields if isinstance(function.body, Tuple) else [function.body]


def _name(node: Expr) -> str:
    return node.name_hint if isinstance(node, Var) else node.span.tensor if node.span else ""


def _places(names: Sequence[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names) if name}
