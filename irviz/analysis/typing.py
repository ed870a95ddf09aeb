"""Inferred types for the user: by ID and name, or written onto a copy of the program."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, cast

from irviz import text
from irviz.analysis.inference import Inference, infer
from irviz.ir import (
    UNKNOWN,
    Expr,
    Function,
    FuncType,
    GlobalVar,
    IRModule,
    Type,
    Var,
    post_order,
)
from irviz.ir.collector import collector_paused
from irviz.ir.errors import TypeInferenceError
from irviz.ir.module import as_module
from irviz.ir.scopes import free_vars_in

_Node = TypeVar("_Node", bound=Expr)


class Types(Mapping[int | str, Type]):
    """The type of every expression of a function, by ID or by name. Iterates over the IDs."""

    def __init__(self, module: IRModule, function: str) -> None:
        self._inference = infer(module)
        self._inference.check()
        self._numbering = text.number(module, function=function)

    def __getitem__(self, key: int | str) -> Type:
        return self._inference.type(self._numbering.resolve(key))

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self._numbering.exprs)

    def __repr__(self) -> str:
        return f"<types of {len(self)} expressions, by ID or name>"


def types(mod: IRModule | Expr, *, function: str = "main") -> Types:
    """The type of every expression, by ID or tensor name: `types(mod)["logits"].shape`."""
    return Types(as_module(mod), function)


@collector_paused()
def typed_module(module: IRModule) -> IRModule:
    """A copy of `module` in which every expression has its `checked_type`."""
    orders = {name: post_order(function) for name, function in module.items()}
    for name, order in orders.items():
        for variable in free_vars_in(order):
            raise TypeInferenceError(
                f"@{name} uses %{variable.name_hint}, which is neither a parameter nor bound by let"
            )
    inference = infer(module)
    inference.check()
    # One variable per function, so that `call.op == mod.get_global_var(name)`.
    variables = {old.name_hint: with_types(old, inference) for old in module.get_global_vars()}
    return type(module)(
        {variables[name]: _typed(order, inference, variables) for name, order in orders.items()}
    )


def with_types(root: _Node, inference: Inference) -> _Node:
    """A copy of `root` that carries the types in `inference`, and the lineage of the original."""
    return cast(_Node, _typed(post_order(root), inference, {}))


def _typed(order: list[Expr], inference: Inference, global_vars: Mapping[str, GlobalVar]) -> Any:
    """The typed copy of the root of `order`. `global_vars` replace those with their names."""
    copies: dict[Expr, Expr] = {}
    for node in order:
        if global_vars and isinstance(node, GlobalVar):
            copies[node] = global_vars[node.name_hint]
            continue
        copy = copies[node] = node.rebuilt([copies[child] for child in node.children])
        copy.inferred_type = type_ = inference.fact(node).type
        if isinstance(copy, Var):
            copy.type_annotation = type_
        elif isinstance(copy, Function) and isinstance(type_, FuncType):
            copy.ret_type = None if type_.ret_type == UNKNOWN else type_.ret_type
    return copies[order[-1]]
