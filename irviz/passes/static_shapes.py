"""`make_static`: fix the sizes of a model's inputs, and carry them through the whole graph."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from irviz import text
from irviz.ir import UNKNOWN, Call, Expr, Function, GlobalVar, IRModule, Type, Var, post_order
from irviz.ir.collector import collector_paused
from irviz.ir.defaults import defaults_in, frozen, with_defaults
from irviz.ir.errors import TypeInferenceError
from irviz.ir.module import as_module
from irviz.ir.traversal import outside_bodies
from irviz.ir.types import merge_types, substitute_dims
from irviz.passes.context import PassContext, PassInfo
from irviz.passes.dynamic_report import StillDynamicWarning, describe_dynamic
from irviz.passes.dynamic_to_static import StaticSweep
from irviz.passes.editing import is_static
from irviz.passes.input_sizes import names_to_freeze, resolve_sizes
from irviz.passes.manager import ModulePass
from irviz.passes.remove_unused_functions import reachable_functions
from irviz.passes.snapshot import Snapshot

# Functions that call each other twice can describe a graph of any size in a few lines.
MAX_INLINED_NODES = 1_000_000
_MAX_INLINING_DEPTH = 50


def make_static(
    mod: IRModule | Expr,
    dims: Mapping[str, int] | None = None,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    *,
    freeze: bool | Iterable[str] = False,
    warn: bool = True,
) -> IRModule:
    """A copy of `mod` with its inputs' sizes fixed, and without the shape arithmetic they settle.

    `dims` fixes dimensions by name: `{"batch_size": 1}`. `shapes` fixes whole inputs, with None
    for an axis to leave: `{"input_ids": (1, 128)}`. `freeze` names inputs with a default that are
    to become constants; True means all. What stays dynamic is told, with its cause, in a
    `StillDynamicWarning`, unless `warn` is false.
    """

    @collector_paused()
    def fix(module: IRModule, context: PassContext) -> IRModule:
        sizes, types = resolve_sizes(module["main"], dims or {}, shapes or {})
        module["main"] = main = frozen(module["main"], names_to_freeze(module["main"], freeze))
        sweep = _FixingSweep(module, sizes, types)
        fixed, done = sweep.rewrite(main), sweep.done
        _check_sizes_fit(module, fixed, sweep)
        defaults = [done[default] for default in defaults_in(main) if default in done]
        static = _with_main(module, with_defaults(defaults, fixed))
        if warn and (report := describe_dynamic(static, sweep.inference)):
            reports.append(report)
        return static

    reports: list[str] = []
    result = ModulePass(fix, PassInfo(0, "make_static"))(as_module(mod))
    for report in reports:
        warnings.warn(report, StillDynamicWarning, stacklevel=2)
    return result


class _FixingSweep(StaticSweep):
    """DynamicToStatic, under new parameter types, bringing the declared types up to date."""

    def __init__(
        self, module: IRModule, sizes: Mapping[str, int], param_types: Mapping[Expr, Type]
    ) -> None:
        super().__init__(module)
        self._sizes = sizes
        self._param_types = param_types
        self._inlining = 0
        self._inlined_nodes = 0
        self._inlinable: dict[str, int | None] = {}

    def rebuild(self, old: Expr, children: Sequence[Expr]) -> Expr:
        new = super().rebuild(old, children)
        if new in children:
            return new
        declared = old.span.declared if old.span else None
        if isinstance(old, Var):
            annotation = self._param_types.get(old) or self._sized(old.type_annotation)
            new = old.with_type(annotation)
            declared = declared and (annotation or declared)
        elif declared is not None:
            declared = self._param_types.get(old, declared)
        if old.span is not None and declared is not None:
            return new.with_span(replace(old.span, declared=self._sized(declared)))
        return new

    def visit(self, old: Expr, new: Expr) -> Expr:
        if isinstance(new, Call) and (callee := self._callee_to_inline(new)) is not None:
            self._inlining += 1
            result = self.inline(callee, new.args)
            self._inlining -= 1
            return result
        result = super().visit(old, new)
        if isinstance(result, Function) and result.ret_type is not None:
            declared = self._sized(result.ret_type)
            return result.replace(ret_type=self._updated(result.body, declared))
        return result

    def _sized(self, type_: Type | None) -> Type | None:
        return type_ and substitute_dims(type_, self._sizes)

    def _updated(self, node: Expr, declared: Type | None) -> Type | None:
        """All that is known of the type of `node`. Inference wins over a stale declaration."""
        inferred = self.fact(node).type
        if declared is None or not inferred.is_compatible(declared):
            return inferred
        return merge_types(inferred, declared)

    def _callee_to_inline(self, call: Call) -> Function | None:
        """A function that takes any size can be static only where it is called."""
        if not (isinstance(call.op, GlobalVar) and call.op in self.module):
            return None
        name, callee = call.op.name_hint, self.module[call.op]
        takes_one_size = all(is_static(p.type_annotation or UNKNOWN) for p in callee.params)
        if takes_one_size or len(callee.params) != len(call.args):
            return None
        if name not in self._inlinable:
            nodes = post_order(callee)
            called = [node.name_hint for node in nodes if isinstance(node, GlobalVar)]
            is_recursive = name in reachable_functions(self.module, called)
            self._inlinable[name] = None if is_recursive else len(nodes)
        size = self._inlinable[name]
        if size is None or self._inlining >= _MAX_INLINING_DEPTH:
            return None
        self._inlined_nodes += size
        return callee if self._inlined_nodes <= MAX_INLINED_NODES else None


def _check_sizes_fit(module: IRModule, main: Function, sweep: StaticSweep) -> None:
    """Refuse a result that is ill-typed where it is certain to run, naming the user's own node."""
    sweep.fact(main.body)
    if not (errors := sweep.inference.errors):
        return
    originals = {new: old for old, new in reversed(sweep.done.items())}
    for node in post_order(main.body, children=outside_bodies):
        if node in errors:
            original = originals.get(node)
            place = text.locate(node, main) if original is None else text.locate(original, module)
            raise TypeInferenceError(f"with these sizes, type error at {place}: {errors[node]}")


def _with_main(module: IRModule, main: Function) -> IRModule:
    """`module` with a new main, less the functions that were inlined wherever it called them."""
    static = module.copy()
    static["main"] = main
    were_called = reachable_functions(module, ["main"])
    entries = ["main", *(name for name, _ in module.items() if name not in were_called)]
    needed = reachable_functions(static, entries)
    module = Snapshot.of(module)
    for name, function in module.items():
        if name not in needed:
            del static[name]
        elif name != "main":
            static[name] = StaticSweep(module).rewrite(function)
    return static
