"""Cutting a part of a function out as a module of its own."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from irviz import text
from irviz.analysis.inference import Inference, infer
from irviz.ir import (
    Expr,
    Function,
    GlobalVar,
    IRModule,
    Let,
    Span,
    Tuple,
    TupleGetItem,
    Var,
    free_vars,
    post_order,
)
from irviz.ir.errors import IRVizError
from irviz.ir.module import as_module, with_callees
from irviz.ir.names import NameScope
from irviz.ir.provenance import Origin
from irviz.ir.rewriting import substitute
from irviz.ir.scopes import captures, definitions, let_values
from irviz.ir.wording import listed

Keys = int | str | Iterable[int | str]


class CutWarning(UserWarning):
    """The inputs asked of `extract` are not exactly those that the outputs need."""


@dataclass(frozen=True)
class Piece:
    """An extracted module, and how it sat in the whole.

    `sources` gives, for each parameter's name, the ID in the whole of what it stands for.
    `unlisted` names the parameters that were needed but not asked for, and `unneeded` has the IDs
    of the cut points that became no parameter.
    """

    module: IRModule
    sources: dict[str, int]
    unlisted: list[str]
    unneeded: list[int]


def extract(
    mod: IRModule | Expr, outputs: Keys, *, inputs: Keys = (), function: str = "main"
) -> IRModule:
    """The module that computes `outputs`, given as IDs or tensor names, and nothing else.

    Each of `inputs` becomes a typed parameter under its own name. If the outputs also need an input
    of the model that is not listed, it stays a parameter and a `CutWarning` names it.
    """
    cut_points = _as_list(inputs)
    piece = cut(mod, outputs, inputs=cut_points, function=function)
    if cut_points and piece.unlisted:
        message = (
            f"the outputs also need {listed(map(repr, piece.unlisted))}, which `inputs` leaves "
            "out: the piece takes that too. List it in `inputs`, or cut where it comes in"
        )
        warnings.warn(message, CutWarning, stacklevel=2)
    if piece.unneeded:
        message = (
            f"the piece does not take {listed(f'%{id_}' for id_ in piece.unneeded)}: the outputs "
            "do not depend on it, or only through another cut point or inside a function"
        )
        warnings.warn(message, CutWarning, stacklevel=2)
    return piece.module


def cut(mod: IRModule | Expr, outputs: Keys, *, inputs: Keys = (), function: str = "main") -> Piece:
    """What `extract` does, with the facts that it would warn of given as fields."""
    return _Cutter(as_module(mod), function).cut(_as_list(outputs), _as_list(inputs))


class _Cutter:
    """Makes one piece. Inner functions are kept whole, but for what they capture."""

    def __init__(self, module: IRModule, function: str) -> None:
        self._module = module
        self._whole = module[function]
        self._numbering = text.number(module, function=function)
        self._order = post_order(self._whole)
        self._definitions = definitions(self._order)
        self._let_vars = values = let_values(self._order)
        self._function_names = {f: var for var, f in values.items() if isinstance(f, Function)}
        self._cuts: dict[Expr, None] = {}
        self._captures: dict[Expr, list[Expr]] = {}

    def cut(self, outputs: list[int | str], inputs: list[int | str]) -> Piece:
        if not outputs:
            raise IRVizError("there is nothing to extract: give at least one output")
        results = [self._numbering.resolve(key) for key in outputs]
        results = [part for result in results for part in self._as_tensors(result, whole=True)]
        asked = [self._numbering.resolve(key) for key in inputs]
        self._cuts = dict.fromkeys(part for node in asked for part in self._as_tensors(node))

        needed = post_order(results, children=self._needs)
        params = self._parameters([node for node in needed if self._is_input(node)])
        body = self._rebuild(results, needed, params)
        source_of = {param: source for source, param in params.items()}
        given = [params[node] for node in self._cuts if node in params]
        unlisted = [v for v in free_vars(body) if v in source_of and source_of[v] not in self._cuts]
        main = Function([*given, *unlisted], body, span=self._whole.span)
        if isinstance(body, Function):
            main = main.replace(params=[*body.params, *main.params], body=body.body)
        ids = self._numbering.ids
        return Piece(
            _with_needed_globals(main, self._module),
            {param.name_hint: ids[source_of[param]] for param in (*given, *unlisted)},
            [param.name_hint for param in unlisted],
            [ids[node] for node in asked if params.keys().isdisjoint(self._as_tensors(node))],
        )

    @cached_property
    def _inference(self) -> Inference:
        return infer(self._module)

    @cached_property
    def _named_fields(self) -> dict[Expr, dict[int, Expr]]:
        fields: dict[Expr, dict[int, Expr]] = defaultdict(dict)
        for node in self._order:
            if isinstance(node, TupleGetItem) and node.span and node.span.tensor:
                fields[node.tuple_value][node.index] = node
        return fields

    def _as_tensors(self, node: Expr, *, whole: bool = False) -> list[Expr]:
        """The named outputs of a file's node that has several, since files have no tuples."""
        fields = self._named_fields.get(node)
        if not fields or (whole and len(fields) == 1):
            return [node]
        return [fields[index] for index in sorted(fields)]

    def _is_input(self, node: Expr) -> bool:
        return node in self._cuts or (isinstance(node, Var) and node not in self._definitions)

    def _needs(self, node: Expr) -> Sequence[Expr]:
        if node in self._cuts:
            return ()
        if node in self._definitions:
            return (self._definitions[node],)
        if isinstance(node, Let):
            return (node.body,)
        if isinstance(node, Function):
            self._captures[node] = captures(node, self._function_names.get(node))
            return self._captures[node]
        return node.children

    def _parameters(self, sources: list[Expr]) -> dict[Expr, Var]:
        originals = set(self._whole.params)
        names = NameScope({n.name_hint for n in sources if isinstance(n, Var) and n in originals})
        params: dict[Expr, Var] = {}
        for node in sources:
            if isinstance(node, Var) and node in originals:
                is_typed = node.type_annotation is not None
                params[node] = node if is_typed else node.with_type(self._inference.type(node))
                continue
            own_name = node.name_hint if isinstance(node, Var) else node.span and node.span.tensor
            name = names.claim(own_name or f"v{self._numbering.ids[node]}")
            span = Span(tensor=name) if node.span and node.span.tensor else None
            origin = Origin(node.lineage, None, span)
            params[node] = Var(name, self._inference.type(node)).with_origin(origin)
        return params

    def _rebuild(self, results: list[Expr], needed: list[Expr], params: dict[Expr, Var]) -> Expr:
        """The body for `results`. The `let`s around them are undone, but those of functions."""
        opened = self._variables_bound_around(results)
        done: dict[Expr, Expr] = dict(params)
        hoisted: set[Expr] = set()
        for node in needed:
            if node in done:
                continue
            if node in self._let_vars and node not in opened:
                done[node] = node
            elif node in self._let_vars and isinstance(self._definitions[node], Function):
                done[node] = node
                hoisted.add(node)
            elif node in self._definitions:
                done[node] = done[self._definitions[node]]
            elif isinstance(node, Let):
                is_kept = node.var in done and node.var not in opened and node.var not in params
                parts = [done[part] for part in (node.children if is_kept else [node.body])]
                done[node] = node.with_children(parts) if is_kept else parts[0]
            elif isinstance(node, Function):
                done[node] = substitute(node, {part: done[part] for part in self._captures[node]})
                own_name = self._function_names.get(node)
                if own_name in opened and own_name not in params:
                    hoisted.add(own_name)
            else:
                done[node] = node.with_children([done[child] for child in node.children])
        values = [done[result] for result in results]
        body = values[0] if len(values) == 1 else Tuple(values)
        if isinstance(body, Function) and not free_vars(body):
            return body
        for node in reversed(self._order):
            if node in hoisted and isinstance(node, Var):
                body = Let(node, done[self._definitions[node]], body)
        return body

    def _variables_bound_around(self, results: list[Expr]) -> set[Expr]:
        holders = set(results)
        variables: set[Expr] = set()
        for node in self._order if self._let_vars else ():
            if not holders.isdisjoint(node.children):
                holders.add(node)
                if isinstance(node, Let):
                    variables.add(node.var)
        return variables


def _with_needed_globals(main: Function, module: IRModule) -> IRModule:
    nodes = with_callees(module, main)
    references = [node for node in nodes if isinstance(node, GlobalVar) and node in module]
    names = {node.name_hint for node in references}
    # The piece takes the name `main`, so a call of the whole must go by another.
    whole = GlobalVar(NameScope(names).claim("main_whole"))
    renamed: dict[Expr, Expr] = {node: whole for node in references if node.name_hint == "main"}
    functions = {
        whole.name_hint if name == "main" else name: function
        for name, function in module.items()
        if name in names
    }
    return IRModule({n: substitute(f, renamed) for n, f in (functions | {"main": main}).items()})


def _as_list(keys: Keys) -> list[int | str]:
    return list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]
