"""The types that a Relay file implies but does not declare."""

from irviz.analysis.inference import infer
from irviz.analysis.typing import typed_module
from irviz.ir import UNKNOWN, Constant, Expr, Function, IRModule, TensorData, Var, post_order
from irviz.ir.errors import TypeInferenceError
from irviz.ir.rewriting import substitute


def with_placeholder_types(module: IRModule) -> IRModule:
    """An untyped dump gives no type for a missing constant, but its user may: a weight's, say."""
    functions = [function for _, function in module.items()]
    stand_ins = {
        node: Var("constant")
        for node in post_order(functions)
        if isinstance(node, Constant) and node.tensor.type == UNKNOWN
    }
    if not stand_ins:
        return module
    inference = infer(_substituted(module, dict(stand_ins.items())))
    typed: dict[Expr, Expr] = {
        node: Constant(TensorData(inference.type(var), missing=node.tensor.missing), node.span)
        for node, var in stand_ins.items()
    }
    return _substituted(module, typed)


def _substituted(module: IRModule, replacements: dict[Expr, Expr]) -> IRModule:
    return IRModule({name: substitute(f, replacements) for name, f in module.functions.items()})


def typed_as_written(module: IRModule) -> IRModule:
    """`module` with its types, if it is well typed and they add nothing to its declarations."""
    try:
        typed = typed_module(module)
    except TypeInferenceError:
        return module
    return typed if _declarations(typed) == _declarations(module) else module


def _declarations(module: IRModule) -> list[object]:
    return [
        node.type_annotation if isinstance(node, Var) else node.ret_type
        for _, function in module.items()
        for node in post_order(function)
        if isinstance(node, Var | Function)
    ]
