"""Structural equality: the same graph, sharing included, whatever its variables are called."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from irviz.ir.attrs import Attrs
from irviz.ir.expr import Call, Constant, Expr, Function, GlobalVar, Let, TupleGetItem, Var
from irviz.ir.module import IRModule
from irviz.ir.operator import Op
from irviz.ir.traversal import post_order

# Below this, rounding to float32 moves a number by less than TVM's tolerance of 1e-9.
_SMALL_FLOAT = 2**-6


@dataclass(frozen=True)
class Mismatch:
    """Where two programs first differ, and how. `function` is set when they are modules."""

    left: Any
    right: Any
    reason: str
    function: str | None = None


def own_fields(node: Expr) -> dict[str, Hashable]:
    """What tells `node` from another with the same children, by the name a message gives it."""
    fields: dict[str, Hashable] = {"kind": type(node).__name__, "operand count": len(node.children)}
    match node:
        case Call():
            fields["op"] = node.op if isinstance(node.op, Op) else None
            fields["attributes"] = _rounded(node.attrs)
        case Constant():
            fields |= {"type": node.tensor.type, "value": node.tensor.digest}
            fields["input"] = node.input_name and f"{node.input_name}: {node.value_type}"
        case Var():
            fields["type"] = node.type_annotation
        case GlobalVar():
            fields["name"] = node.name_hint
        case TupleGetItem():
            fields["index"] = node.index
        case Function():
            fields["parameter count"] = len(node.params)
            fields |= {"result type": node.ret_type, "attributes": node.attrs}
    return fields


def _rounded(attrs: Attrs) -> Attrs:
    """An epsilon read from a float32 constant is the same attribute as one typed by hand."""
    small = {
        name: float(np.float32(value))
        for name, value in attrs.items()
        if isinstance(value, float) and 0 < abs(value) < _SMALL_FLOAT
    }
    return Attrs({**attrs, **small}) if small else attrs


def structural_equal(lhs: Any, rhs: Any, map_free_vars: bool = False) -> bool:
    """Whether two expressions, modules, types or lists of them are the same in structure.

    A free variable equals only itself and the copies that passes make of it, unless
    `map_free_vars` pairs them by their order of use.
    """
    return first_mismatch(lhs, rhs, map_free_vars) is None


def first_mismatch(lhs: Any, rhs: Any, map_free_vars: bool = False) -> Mismatch | None:
    """The first difference that `structural_equal` meets, from the result down."""
    if isinstance(lhs, IRModule) and isinstance(rhs, IRModule):
        if unpaired := dict(lhs.items()).keys() ^ dict(rhs.items()).keys():
            return Mismatch(lhs, rhs, f"only one has the function @{min(unpaired)}")
        for name, function in lhs.items():
            if found := _first_expr_mismatch(function, rhs[name], map_free_vars):
                return Mismatch(found.left, found.right, found.reason, name)
        return None
    if isinstance(lhs, Expr) and isinstance(rhs, Expr):
        return _first_expr_mismatch(lhs, rhs, map_free_vars)
    pairs: Iterable[tuple[Any, Any]]
    if isinstance(lhs, list | tuple) and isinstance(rhs, list | tuple) and len(lhs) == len(rhs):
        pairs = zip(lhs, rhs, strict=True)
    elif isinstance(lhs, Mapping) and isinstance(rhs, Mapping) and lhs.keys() == rhs.keys():
        pairs = ((lhs[key], rhs[key]) for key in lhs)
    else:
        return None if lhs == rhs else Mismatch(lhs, rhs, "they are not equal")
    return next(filter(None, (first_mismatch(*pair, map_free_vars) for pair in pairs)), None)


def structural_hash(node: Any, map_free_vars: bool = False) -> int:
    """A hash on which structurally equal things agree, within one process.

    Free variables count by type alone, so it holds with or without `map_free_vars`.
    """
    if isinstance(node, IRModule | Mapping):
        return hash(frozenset((name, structural_hash(item)) for name, item in node.items()))
    if isinstance(node, list | tuple):
        return hash(tuple(map(structural_hash, node)))
    if not isinstance(node, Expr):
        return hash(node)
    hashes: dict[Expr, int] = {}
    variables = 0
    for expr in post_order(node):
        variables += isinstance(expr, Var)
        position = variables if isinstance(expr, Var) else None
        children = [hashes[child] for child in expr.children]
        hashes[expr] = hash((position, *own_fields(expr).values(), *children))
    return hashes[node]


def _is_same_variable(left: Any, right: Any) -> bool:
    return (left.lineage, left.name_hint) == (right.lineage, right.name_hint)


def _first_expr_mismatch(lhs: Expr, rhs: Expr, map_free_vars: bool) -> Mismatch | None:
    partner: dict[Expr, Expr] = {}
    taken: set[Expr] = set()
    bound: set[tuple[Expr, Expr]] = set()
    pending = [(lhs, rhs)]
    while pending:
        left, right = pending.pop()
        if partner.get(left) is right:
            continue
        left_fields, right_fields = own_fields(left), own_fields(right)
        for name, value in left_fields.items():
            if value != right_fields[name]:
                shown = "" if name == "value" else f": {value} against {right_fields[name]}"
                return Mismatch(left, right, f"they differ in {name}{shown}")
        if isinstance(left, Constant | GlobalVar):
            continue
        is_free = isinstance(left, Var) and (left, right) not in bound
        if left in partner or right in taken:
            reason = "they are different variables" if is_free else "only one is shared"
            return Mismatch(left, right, reason)
        if is_free and not (map_free_vars or _is_same_variable(left, right)):
            return Mismatch(left, right, "they are different variables")
        partner[left] = right
        taken.add(right)
        if isinstance(left, Function) and isinstance(right, Function):
            bound.update(zip(left.params, right.params, strict=True))
        pending.extend(reversed(list(zip(left.children, right.children, strict=True))))
        if isinstance(left, Let) and isinstance(right, Let):
            bound.add((left.var, right.var))
            pending.append((left.var, right.var))
    return None
