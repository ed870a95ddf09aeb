"""Inputs that have a default. Each is a Constant, so that a run needs no value for it."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace

from irviz.ir.expr import Constant, Expr, Function
from irviz.ir.rewriting import substitute
from irviz.ir.traversal import post_order


def defaults_in(roots: Expr | Iterable[Expr]) -> list[Constant]:
    """The inputs with a default under `roots`."""
    return [node for node in post_order(roots) if type(node) is Constant and node.input_name]


def frozen(function: Function, names: Set[str]) -> Function:
    """`function` with a plain constant for each input of these names that has a default."""
    constants: dict[Expr, Expr] = {}
    for default in defaults_in(function):
        if default.input_name in names and default.span is not None:
            span = replace(default.span, declared=None, record=None)
            constant = Constant(default.tensor.marked(is_default=False))
            constants[default] = constant.with_origin(default.origin._replace(span=span))
    result = substitute(function, constants) if constants else function
    if names and (source := result.span):
        return result.replace(span=replace(source, frozen_inputs=source.frozen_inputs.union(names)))
    return result


def with_defaults(defaults: Sequence[Expr], function: Function) -> Function:
    """`function`, taking these inputs even if nothing uses them, as it would a parameter."""
    kept = {default.input_name for default in defaults_in(function)} if defaults else ()
    lost = [default for default in defaults_in(defaults) if default.input_name not in kept]
    return function.replace(unused=[*function.unused, *lost]) if lost else function
