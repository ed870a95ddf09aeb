"""The one numbering: the ID of every expression of a function, and finding one by ID or name."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import SupportsIndex

import numpy as np

from irviz.ir import Constant, Expr, Function, GlobalVar, IRModule, Tuple, TupleGetItem, Var
from irviz.ir.errors import IRVizError, NotFoundError
from irviz.ir.names import NameScope
from irviz.ir.wording import listed
from irviz.text.layout import ATOMS, TextLayout
from irviz.text.names import stem_of

_PRINTED_ID = re.compile(r"%([0-9]{1,18})")
_MOST_SUGGESTED = 3


class Numbering:
    """The IDs of one function or expression.

    `exprs` lists the expressions by ID and `ids` is its inverse. The first `printed` have their
    `%N` in the text. Then come the final expression, the other unnumbered ones, the parameters,
    the other variables, the constants and the global variables. A function is not in its own list.
    """

    def __init__(self, root: Expr) -> None:
        self.root = root
        self.layout = TextLayout(root)
        self.printed = len(self.layout.numbers)
        order = dict.fromkeys(self.layout.numbers)
        order[root.body if isinstance(root, Function) else root] = None
        rest = [node for node in self.layout.visited if node not in order and node is not root]
        order.update((node, None) for node in rest if not isinstance(node, ATOMS))
        for kind in (Var, Constant, GlobalVar):
            order.update((node, None) for node in rest if isinstance(node, kind))
        self.exprs: list[Expr] = list(order)
        self.ids: dict[Expr, int] = {expr: id_ for id_, expr in enumerate(self.exprs)}

    def resolve(self, key: SupportsIndex | str | Expr) -> Expr:
        """The expression with this ID, `"%12"`, tensor name, parameter name or node name."""
        if isinstance(key, str):
            printed = _PRINTED_ID.fullmatch(key)
            return self._by_id(int(printed[1])) if printed else self._by_name(key)
        if isinstance(key, Expr):
            if key not in self.ids:
                raise NotFoundError("this expression is not part of the function")
            return key
        if isinstance(key, bool) or not isinstance(key, int | np.integer):
            raise NotFoundError(f"an expression goes by an ID or a name, not by {key!r}")
        return self._by_id(int(key))

    def _by_id(self, id_: int) -> Expr:
        if not 0 <= id_ < len(self.exprs):
            last = len(self.exprs) - 1
            raise NotFoundError(f"there is no expression %{id_}: the IDs run from 0 to {last}")
        return self.exprs[id_]

    def _by_name(self, name: str) -> Expr:
        for kind, table in self._tables.items():
            if found := table.get(name):
                return self._only(found, kind, name)
        names = [known for table in self._tables.values() for known in table if known[:1] != "%"]
        advice = f"the IDs run from 0 to {len(self.exprs) - 1}"
        if outputs := [repr(e.span.tensor) for e in self.outputs if e.span and e.span.tensor]:
            advice += f", and the outputs are {listed(outputs)}"
        if close := _closest(name, list(dict.fromkeys(names))):
            advice = f"did you mean {' or '.join(map(repr, close))}?"
        raise NotFoundError(f"no tensor, parameter or node is called {name!r}: {advice}")

    def _only(self, found: list[Expr], kind: str, name: str) -> Expr:
        if kind == "node":
            # The outputs of a node with several carry its name too.
            wholes = set(found)
            found = [e for e in found if not (type(e) is TupleGetItem and e.tuple_value in wholes)]
        elif len(found) > 1:
            # A subgraph's parameter repeats the name of the outer tensor that it stands for.
            found = [e for e in found if not isinstance(e, Var) or e in self._parameters] or found
        if len(found) == 1:
            return found[0]
        ids = listed(f"%{self.ids[expr]}" for expr in found)
        raise NotFoundError(f"the {kind} name {name!r} is ambiguous: use an ID ({ids})")

    @property
    def outputs(self) -> Sequence[Expr]:
        """The result, or its fields if it is a tuple."""
        result = self.root.body if isinstance(self.root, Function) else self.root
        return result.fields if isinstance(result, Tuple) else (result,)

    @cached_property
    def _parameters(self) -> set[Expr]:
        return set(self.root.params) if isinstance(self.root, Function) else set()

    @cached_property
    def _tables(self) -> dict[str, dict[str, list[Expr]]]:
        tensors: dict[str, list[Expr]] = defaultdict(list)
        variables: dict[str, list[Expr]] = defaultdict(list)
        nodes: dict[str, list[Expr]] = defaultdict(list)
        for expr in self.exprs:
            if expr.span and expr.span.tensor:
                tensors[expr.span.tensor].append(expr)
            if expr.span and expr.span.name:
                nodes[expr.span.name].append(expr)
        printed = NameScope(separator="")
        for expr in self.layout.visited:
            if isinstance(expr, Var):
                variables[expr.name_hint].append(expr)
                variables[f"%{printed.claim(stem_of(expr.name_hint))}"].append(expr)
        return {"tensor": tensors, "parameter": variables, "node": nodes}


def _closest(name: str, names: list[str]) -> list[str]:
    """Names that `name` is a slip for, or else a part of, as of a long path."""
    containing = [each for each in names if name and name.casefold() in each.casefold()]
    return difflib.get_close_matches(name, names, _MOST_SUGGESTED) or containing[:_MOST_SUGGESTED]


def number(program: IRModule | Expr, function: str = "main") -> Numbering:
    """The IDs of a function of a module, of a function, or of a bare expression."""
    if not isinstance(program, IRModule | Expr):
        raise IRVizError(f"expected a module or an expression, got {type(program).__name__}")
    return Numbering(program[function] if isinstance(program, IRModule) else program)
