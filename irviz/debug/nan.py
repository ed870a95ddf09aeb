"""Finds the node that first makes a NaN or an Inf."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from irviz import runtime, text
from irviz.debug.findings import Finding
from irviz.debug.nodes import name_of, outputs_of, tensor_name
from irviz.debug.reproducer import CapturedInputs, Reproducer, cut
from irviz.debug.sides import open_module
from irviz.ir import Call, Constant, Expr, IRModule, Op, Var
from irviz.ir.dtypes import dtype_name, is_float
from irviz.ir.errors import RunError
from irviz.ir.traits import Trait
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Value, is_tensor

_NAN, _PLUS_INF, _MINUS_INF = "NaN", "Inf", "-Inf"


def find_nan(mod: Any, inputs: Mapping[str, Any] | None = None) -> Finding | None:
    """The first node that makes a NaN or Inf from finite inputs, or None.

    A mask's -inf is no finding: one that the model spells out, or that only ever reaches a softmax
    or the like. A NaN that comes of it is, such as a softmax over a row that is all masked.
    """
    module = open_module(mod)
    values, stepper = runtime.values(module, inputs), Stepper(module)
    ids = values.numbering.ids
    held: dict[Expr, set[str]] = {}
    made: dict[Expr, str] = {}
    # Those of `made` that may be masks, and count only if they get past what takes a mask.
    masks: set[Expr] = set()
    failure = None
    for node in stepper.order:
        try:
            held[node] = _specials(values[ids[node]])
        except RunError as error:
            held[node], failure = set(), failure or error
        operands = stepper.operands(node)
        if isinstance(node, Var | Constant):
            if isinstance(node, Var) and not operands and _NAN in held[node]:
                warnings.warn(f"the input {node.name_hint!r} already holds NaN", stacklevel=2)
            continue
        computed = set().union(*(held[o] for o in operands if not isinstance(o, Constant)))
        given = computed.union(*(held[o] for o in operands), _spelled_out(node))
        if _NAN in held[node] - computed and not _is_packaging(node):
            made[node] = _NAN
            break
        if held[node] and not given:
            made[node] = min(held[node], key=(_NAN, _PLUS_INF, _MINUS_INF).index)
            if made[node] == _PLUS_INF:
                break
            masks.add(node)
        elif _PLUS_INF in held[node] and not computed and not _is_packaging(node):
            made[node] = _PLUS_INF  # Such as from a weight that overflowed in a conversion.
            masks.add(node)
    escaping = _escaping(module, stepper, held)
    for node, special in made.items():
        if node not in masks or node in escaping:
            reason = _reason(special, [(o, held[o]) for o in stepper.operands(node)], ids)
            reproduce = partial(_reproducer, values, node)
            return Finding(
                ids[node], name_of(node, ids[node]), reason, text.locate(node, module), reproduce
            )
    if failure is not None:
        raise failure
    return None


def _specials(value: Value) -> set[str]:
    if isinstance(value, tuple | list):
        return set().union(*map(_specials, value))
    if not is_tensor(value) or not is_float(dtype_name(value.dtype)) or np.isfinite(value).all():
        return set()
    tests = {_NAN: value != value, _PLUS_INF: value == np.inf, _MINUS_INF: value == -np.inf}
    return {special for special, found in tests.items() if found.any()}


def _spelled_out(node: Expr) -> set[str]:
    """The special values among the attributes, as when a tensor is filled with one."""
    attrs = node.attrs.values() if isinstance(node, Call) else ()
    numbers = [
        a.array if isinstance(a, Constant) else np.array(a)
        for a in attrs
        if isinstance(a, Constant | float)
    ]
    return _specials(numbers)


def _is_packaging(node: Expr) -> bool:
    return not isinstance(node, Call) and all(isinstance(c, Constant) for c in node.children)


def _escaping(module: IRModule, stepper: Stepper, held: Mapping[Expr, set[str]]) -> set[Expr]:
    """The nodes whose infinities reach an output, or an op that takes no mask."""
    escaping = set(outputs_of(module))
    for node in reversed(stepper.order):
        op = node.op if isinstance(node, Call) else None
        if node not in held:
            continue
        carries = held[node] and _NAN not in held[node]
        is_harmless = isinstance(op, Op) and (
            op.shape_operands or Trait.IGNORES_MINUS_INF in op.traits
        )
        if node in escaping if carries else not is_harmless:
            escaping.update(stepper.operands(node))
    return escaping


def _reason(special: str, operands: list[tuple[Expr, set[str]]], ids: Mapping[Expr, int]) -> str:
    for operand, specials in operands:
        if specials:
            source = name_of(operand, ids[operand])
            held = " and ".join(sorted(specials))
            return f"it makes {special}, and its operand {source} holds {held}"
    return f"it makes {special} from finite inputs"


def _reproducer(values: runtime.Values, node: Expr) -> Reproducer:
    inputs = CapturedInputs()

    def feed(expr: Expr) -> Var | None:
        return inputs.capture(expr, tensor_name(expr), values[values.numbering.ids[expr]])

    model = cut(values.module, node, feed)
    return Reproducer({"model": model}, inputs.arrays, {"check": "finite"})
