"""Finds a fault that the walk passed over, since its tensor agrees: but with another, or turned.

A wrong transpose gives the right elements in another layout, and an identity in place of an op
gives that op's operand. Such a stray shows only at a later node, which is innocent.
"""

from __future__ import annotations

from dataclasses import replace

from irviz.analysis.diffing.content import kind
from irviz.debug.agreement import Agreement, Link
from irviz.debug.judge import cause_of
from irviz.debug.measures import measure
from irviz.debug.nodes import call_of
from irviz.ir import Call, Expr, Trait
from irviz.ir.expr import traits_of
from irviz.runtime.value import Failure


def stray_before(known: Agreement, node: Expr) -> Expr | None:
    """The node that makes `node` differ by handing it another tensor than it did, if one does."""
    call, other = call_of(node), call_of(known.differences[node].link.counterpart)
    is_innocent = True
    if known.counterparts.does_the_same(call, other):
        operands = _stray_operands(known, call, other)
    elif traits_of(call) & Trait.CASTS and _strays(known, known.stepper.operands(call)[0], other):
        operands = [known.stepper.operands(call)[0]]
    else:
        ends = (end for end, _ in known.shared_ends(known.our_region(node)))
        operands, is_innocent = [end for end in ends if _agrees_unturned(known, node, end)], False
    starts = filter(None, (_first_to_stray(known, operand) for operand in operands))
    return next((s for s in starts if _is_at_fault(known, s, node, is_innocent=is_innocent)), None)


def _stray_operands(known: Agreement, node: Expr, original: Expr) -> list[Expr]:
    """Those that stand for other than they should, unless they only changed places."""
    pairs = known.counterparts.operand_pairs(node, original)
    held = [known.agreed[new].counterpart for new, _ in pairs if new in known.agreed]
    expected = {old for _, old in pairs}

    def has_changed_places(new: Expr, old: Expr) -> bool:
        own = known.agreed[new].counterpart
        return own is not old and own in expected and held.count(own) == 1

    return [
        new for new, old in pairs if _strays(known, new, old) and not has_changed_places(new, old)
    ]


def _strays(known: Agreement, node: Expr, expected: Expr) -> bool:
    link = known.agreed.get(node)
    return link is not None and not link.is_plainly(expected)


def _agrees_unturned(known: Agreement, node: Expr, end: Expr) -> bool:
    """Whether `node` would agree if `end` were laid out as its counterpart is."""
    turned, link = known.agreed[end], known.differences[node].link
    if turned.layout is None:
        return False
    mended = replace(known, agreed={**known.agreed, end: replace(turned, layout=None)})
    if isinstance(value := mended.our_region(node).value(), Failure):
        return False
    plain = Link(link.counterpart, link.dtype)
    error = measure(known.reference.value(link.counterpart), value)
    return cause_of(mended, node, plain, value, error) is None


def _first_to_stray(known: Agreement, node: Expr) -> Expr | None:
    """Back along the unchanged nodes that stand for other than they did, to the one that began it.

    None if `node` is as it was, and only its user was wired to it anew.
    """
    counterparts, start = known.counterparts, None
    while (original := counterparts.original(node)) is not None:
        if not _strays(known, node, original):
            return start
        if not counterparts.does_the_same(node, original):
            return node
        start, strays = node, _stray_operands(known, node, original)
        if not strays:
            return start
        node = strays[0]
    return node


def _is_at_fault(known: Agreement, start: Expr, shown_at: Expr, *, is_innocent: bool) -> bool:
    """If `shown_at` `is_innocent`, it does to its operand just what it should."""
    original = known.counterparts.original(start)
    if traits_of(start) & Trait.ONLY_LAYOUT and known.agreed[start].layout is not None:
        return original is not None or not _is_undone(known, shown_at)
    if original is not None:
        return True
    # A new node that repeats a tensor which is there already, as against one that replaces it.
    counterpart = known.agreed[start].counterpart
    is_repeat = sum(link.counterpart is counterpart for link in known.agreed.values()) > 1
    is_new = is_innocent and isinstance(start, Call)
    return (is_repeat or is_new) and not traits_of(start) & Trait.CASTS


def _is_undone(known: Agreement, node: Expr) -> bool:
    """Whether a new node after `node` lays the tensor out again, as a change of layout does."""
    for each in known.stepper.downstream(node) - {node}:
        original = known.counterparts.original(each)
        is_new = original is None or kind(original) != kind(each)
        if is_new and traits_of(each) & Trait.ONLY_LAYOUT:
            return True
    return False
