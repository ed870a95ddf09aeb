"""The totals of a function's cost, per op and per scope, as a table."""

from __future__ import annotations

import html
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from irviz.analysis.cost import Cost, Costs
from irviz.analysis.inference import infer
from irviz.analysis.name_scopes import name_scope
from irviz.analysis.sizes import UNIT, checked_dims, dimension_names, sizes_in
from irviz.ir import Call, Expr, Function, GlobalVar, IRModule, Op, post_order
from irviz.ir.errors import InputError
from irviz.ir.module import as_module
from irviz.runtime.inputs import check_inputs
from irviz.runtime.real_types import real_types

_HEADINGS = ("nodes", "FLOPs", "parameters", "activations")


@dataclass(frozen=True)
class Totals:
    """Sums over some nodes. `unknown` of them lack a figure, which makes the sums lower bounds."""

    nodes: int
    flops: int
    parameter_bytes: int
    activation_bytes: int
    unknown: int


@dataclass(frozen=True, repr=False)
class Summary:
    """A function's cost in all, by op and by name scope, with its symbols at the sizes `dims`."""

    total: Totals
    ops: dict[str, Totals]
    scopes: dict[str, Totals]
    dims: dict[str, int]

    def __repr__(self) -> str:
        tables = self._tables()
        rows = [row for table in tables for row in table]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

        def line(row: list[str]) -> str:
            figures = (cell.rjust(width) for cell, width in zip(row[1:], widths[1:], strict=True))
            return "  ".join([row[0].ljust(widths[0]), *figures])

        return "\n\n".join([*("\n".join(map(line, table)) for table in tables), *self._notes()])

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            name, *figures = map(html.escape, cells)
            rest = "".join(f"<{tag}>{figure}</{tag}>" for figure in figures)
            return f'<tr><{tag} style="text-align:left">{name}</{tag}>{rest}</tr>'

        tables = "".join(
            f'<table style="margin:0"><thead>{row(head, "th")}</thead>'
            f"<tbody>{''.join(row(cells, 'td') for cells in body)}</tbody></table>"
            for head, *body in self._tables()
        )
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self._notes())
        layout = "display:flex;flex-wrap:wrap;gap:1em 3em;align-items:start;margin-bottom:1em"
        return f'<div style="{layout}">{tables}</div>{notes}'

    def _tables(self) -> list[list[list[str]]]:
        parts = {"op": [*self.ops.items(), ("total", self.total)], "scope": [*self.scopes.items()]}
        return [
            [[title, *_HEADINGS], *([name, *_cells(totals)] for name, totals in rows)]
            for title, rows in parts.items()
            if rows
        ]

    def _notes(self) -> list[str]:
        notes = []
        if self.dims:
            notes.append(f"At {', '.join(f'{name}={n}' for name, n in self.dims.items())}.")
        if self.total.unknown:
            notes.append(f"* leaves out nodes of unknown shape or cost: {self.total.unknown}.")
        return notes


def summary(
    mod: IRModule | Expr,
    *,
    dims: Mapping[str, int] | None = None,
    inputs: Mapping[str, Any] | None = None,
    depth: int = 2,
    function: str = "main",
) -> Summary:
    """FLOPs, parameter bytes and activation bytes, in all, per op and per name scope.

    `dims` gives sizes to the inputs' symbolic dimensions; any left out counts as 1. With `inputs`
    the model is run, so that shapes which depend on data count too. Scopes are
    told apart to `depth` levels. A multiply and its add are two FLOPs.
    """
    module = as_module(mod)
    root, inference = module[function], infer(module)
    names = dimension_names(map(inference.type, root.params))
    sizes, real = dict.fromkeys(names, UNIT) | checked_dims(dims, names), {}
    if inputs is not None:
        if dims:
            raise InputError("the inputs give the sizes, so dims cannot go with them")
        real = real_types(module, function, check_inputs(module, inputs, function=function))
        for param in filter(real.__contains__, root.params):
            sizes |= sizes_in(inference.type(param), real[param])

    costs = Costs(inference, sizes, real).of_function(root)
    calls = [node for node in post_order(root) if isinstance(node, Call)]
    ops: defaultdict[str, list[Cost]] = defaultdict(list)
    scopes: defaultdict[str, list[Cost]] = defaultdict(list)
    for call in calls:
        ops[_callee(call.op)].append(costs[call])
        scopes["/" + "/".join(name_scope(call)[:depth])].append(costs[call])
    by_op = {name: _totals(group) for name, group in ops.items()}
    return Summary(
        total=_totals(costs[call] for call in calls),
        ops=dict(sorted(by_op.items(), key=lambda item: (-item[1].flops, -item[1].nodes))),
        scopes={} if set(scopes) == {"/"} else {name: _totals(c) for name, c in scopes.items()},
        dims=sizes,
    )


def _callee(op: Op | Expr) -> str:
    if isinstance(op, Op):
        return op.name
    if isinstance(op, GlobalVar):
        return f"@{op.name_hint}"
    return "fn" if isinstance(op, Function) else "call"


def _totals(costs: Iterable[Cost]) -> Totals:
    listed = list(costs)
    return Totals(
        nodes=len(listed),
        flops=sum(cost.flops or 0 for cost in listed),
        parameter_bytes=sum(cost.parameter_bytes or 0 for cost in listed),
        activation_bytes=sum(cost.activation_bytes or 0 for cost in listed),
        unknown=sum(None in cost for cost in listed),
    )


def _cells(totals: Totals) -> list[str]:
    return [
        f"{totals.nodes:,}{'*' if totals.unknown else ''}",
        _quantity(totals.flops, ""),
        _quantity(totals.parameter_bytes, "B"),
        _quantity(totals.activation_bytes, "B"),
    ]


def _quantity(value: float, unit: str) -> str:
    prefixes = ["", "k", "M", "G", "T", "P"]
    while value >= 999.5 and len(prefixes) > 1:
        value /= 1000
        prefixes.pop(0)
    return f"{value:.3g} {prefixes[0]}{unit}".strip()
