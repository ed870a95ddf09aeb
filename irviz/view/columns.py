"""A subject as columns with one value per row. `model/scene.ts` describes them for the page."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from irviz.analysis.cost import FREE, Cost, Costs, weight_parameters
from irviz.ir import (
    Call,
    Constant,
    Expr,
    Function,
    GlobalVar,
    If,
    Let,
    Op,
    TensorType,
    Trait,
    Tuple,
    Type,
    Var,
    scopes,
)
from irviz.ir.dtypes import is_float
from irviz.ir.expr import traits_of
from irviz.ir.facts import can_know_elements
from irviz.ir.traversal import post_order
from irviz.ir.types import tensor_types_in
from irviz.view import labels
from irviz.view.groups import TOP, bodies
from irviz.view.subject import Subject

_COLUMNS = ("kind", "op", "family", "name", "tensor", "detail", "attributes")


def graph_columns(subject: Subject, dims: Mapping[str, int]) -> dict[str, Any]:
    """All that the page needs to draw, search and inspect `subject`. It holds no weights."""
    exprs, inference = subject.exprs, subject.inference
    weights = weight_parameters(subject.root)
    let_values = scopes.let_values(exprs)
    described = [_describe(subject, expr, expr in weights, expr in let_values) for expr in exprs]
    types = [inference.type(expr) for expr in exprs]
    arithmetic, groups = _shape_arithmetic(subject), subject.groups
    columns: dict[str, Sequence[Any]] = dict(
        zip(_COLUMNS, zip(*described, strict=True), strict=True)
    )
    columns |= {
        "type": [labels.type_label(type_) for type_ in types],
        "dynamic": [int(_is_dynamic(type_)) for type_ in types],
        "shapeArithmetic": [int(expr in arithmetic) for expr in exprs],
        "error": [subject.without_folders(inference.errors.get(expr, "")) for expr in exprs],
        "source": [labels.source_label(expr.span.source if expr.span else None) for expr in exprs],
        "group": [groups.of.get(expr, TOP) for expr in exprs],
    }
    starts, operands = [0], list[int]()
    for expr in exprs:
        operands += [subject.rows.get(each, -1) for each in _operands(subject, expr, let_values)]
        starts.append(len(operands))
    outputs = subject.numbering.outputs
    return {
        "function": subject.function,
        "code": subject.code,
        "ownRows": subject.own_rows,
        "columns": {"id": subject.ids} | {name: _packed(each) for name, each in columns.items()},
        "operandStart": starts,
        "operands": operands,
        "outputs": [subject.rows[output] for output in outputs],
        "outputNames": [output.span.tensor if output.span else "" for output in outputs],
        "random": [
            row for row, expr in enumerate(exprs) if isinstance(expr, Call) and expr.is_random
        ],
        "bindings": _bindings(subject),
        "groups": groups.listed,
        "text": {
            "lines": [line.text for line in subject.lines],
            "rows": [-1 if line.id is None else line.id for line in subject.lines],
        },
        "cost": cost_columns(subject, dims),
    }


def cost_columns(
    subject: Subject, dims: Mapping[str, int], real: Mapping[Expr, Type] | None = None
) -> dict[str, Any]:
    """Each row's cost, with the symbolic dimensions at the sizes `dims`, or by its `real` type."""
    model = Costs(subject.inference, dims, real)
    costs: dict[Expr, Cost] = {}
    for name in subject.functions:
        costs.update(model.of_function(subject.module[name]))
    figures = zip(*(costs.get(expr, FREE) for expr in subject.exprs), strict=True)
    names = ("flops", "parameterBytes", "activationBytes")
    needs_run = real is None and any(map(model.lacks_shape, subject.exprs))
    return {"dims": dict(dims), "needsRun": needs_run} | dict(
        zip(names, map(list, figures), strict=True)
    )


def _describe(subject: Subject, expr: Expr, is_weight: bool, is_bound: bool) -> tuple[Any, ...]:
    """One row of the columns in `_COLUMNS`."""
    op = labels.op_label(expr)
    name, tensor = (expr.span.name, expr.span.tensor) if expr.span else ("", "")
    kind, kin, detail = "op", "other", ""
    attributes: tuple[tuple[str, str], ...] = ()
    if isinstance(expr, Call | Function):
        attributes = labels.attribute_labels(op, expr.attrs)
        detail = labels.headline(attributes)
    if isinstance(expr, Call) and isinstance(expr.op, Op):
        kin = expr.op.family.value
    elif isinstance(expr, Call | Function | If | Let):
        kin = "control"
    elif isinstance(expr, Var):
        name = expr.name_hint
        if is_bound:
            op, kin, detail = "variable", "control", name
        else:
            kind = "constant" if is_weight else "input"
    elif isinstance(expr, Constant):
        kind, name, detail = "constant", tensor or name, labels.constant_label(expr)
    elif isinstance(expr, Tuple) and not expr.fields:
        kind, detail = "constant", "empty"
    elif isinstance(expr, GlobalVar):
        kin = "control"
        if expr.name_hint not in subject.functions[1:]:
            kind, name = "constant", op
    return kind, op, kin, name or tensor, "" if name in ("", tensor) else tensor, detail, attributes


def _operands(subject: Subject, expr: Expr, let_values: Mapping[Expr, Expr]) -> Sequence[Expr]:
    """The expressions that get an edge to `expr`."""
    match expr:
        case Function():
            return (expr.body,)
        case Let():
            return expr.var, expr.body
        case Var() if expr in let_values:
            return (let_values[expr],)
        case GlobalVar() if expr.name_hint in subject.functions[1:]:
            return (subject.module[expr].body,)
    return expr.children


def _bindings(subject: Subject) -> list[dict[str, int]]:
    """For each function that only one call uses, the parameter that each argument goes to."""
    uses: defaultdict[Function, list[tuple[Call, Sequence[Expr]]]] = defaultdict(list)
    for call in subject.exprs:
        if not isinstance(call, Call):
            continue
        callee = call.op
        if isinstance(callee, GlobalVar) and callee.name_hint in subject.functions[1:]:
            callee = subject.module[callee]
        if isinstance(callee, Function):
            uses[callee].append((call, call.args))
        for _, body, captured in bodies(call):
            uses[body].append((call, captured))
    rows = subject.rows
    return [
        {"call": rows[call], "argument": rows[argument], "parameter": rows[parameter]}
        for function, ((call, arguments), *others) in uses.items()
        if not others
        # Captured values go to the last parameters.
        for argument, parameter in zip(arguments[::-1], function.params[::-1], strict=False)
    ]


def _shape_arithmetic(subject: Subject) -> set[Expr]:
    """The calls that read a shape, and the small ones that use only those and constants."""
    found: set[Expr] = set()
    for node in post_order(subject.module[name] for name in subject.functions):
        if Trait.READS_SHAPE in traits_of(node):
            found.add(node)
        elif node.children and all(c in found or type(c) is Constant for c in node.children):
            type_ = subject.inference.type(node)
            if isinstance(type_, TensorType):
                from_shape = not found.isdisjoint(node.children)
                if can_know_elements(type_) and (from_shape or not is_float(type_.dtype)):
                    found.add(node)
            elif isinstance(node, Tuple) and not found.isdisjoint(node.children):
                found.add(node)
    return found


@lru_cache(maxsize=4096)
def _is_dynamic(type_: Type) -> bool:
    return not all(tensor.is_static for tensor in tensor_types_in(type_))


def _packed(column: Sequence[Any]) -> Any:
    """A column whose values repeat, as the distinct ones and an index into them."""
    positions: dict[Any, int] = {}
    index = [positions.setdefault(value, len(positions)) for value in column]
    return (
        {"values": list(positions), "index": index} if 2 * len(positions) < len(index) else column
    )
