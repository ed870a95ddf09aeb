"""The module: named functions, of which `main` is the entry."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from irviz.ir import upward
from irviz.ir.attrs import as_attrs
from irviz.ir.errors import IRVizError, NotFoundError
from irviz.ir.expr import Expr, Function, GlobalVar, as_expression
from irviz.ir.out_of_scope import why_left_out
from irviz.ir.scopes import free_vars
from irviz.ir.traversal import post_order


class IRModule:
    """Functions by name. It is mutable, so passes, traces and widgets work on a `copy`."""

    # Or `for` would ask for the functions 0, 1, 2 and so on.
    __iter__ = None

    def __init__(
        self,
        functions: Mapping[Any, Function] | None = None,
        type_definitions: object = None,
        attrs: Mapping[str, Any] | None = None,
    ) -> None:
        if type_definitions:
            raise IRVizError(f"a module holds only functions: {why_left_out('TypeData')}")
        self.attrs = as_attrs(attrs)
        self._functions: dict[str, Function] = {}
        self._global_vars: dict[str, GlobalVar] = {}
        for name, function in (functions or {}).items():
            self[name] = function

    @classmethod
    def from_expr(cls, expr: Expr, functions: Mapping[Any, Function] | None = None) -> Self:
        """A module whose `main` is `expr`, or a function of its free variables that gives it."""
        module = cls(functions)
        expr = as_expression(expr, "what a module is made from")
        module["main"] = expr if isinstance(expr, Function) else Function(free_vars(expr), expr)
        return module

    def __getitem__(self, name: str | GlobalVar) -> Function:
        if name not in self:
            known = ", ".join(f"@{known}" for known in self._functions) or "none"
            raise NotFoundError(f"the module has no function @{_name(name)}: it has {known}")
        return self._functions[_name(name)]

    def __setitem__(self, name: str | GlobalVar, function: Function) -> None:
        if not isinstance(function, Function):
            raise IRVizError(f"@{_name(name)} must be a Function, not {type(function).__name__}")
        self._functions[_name(name)] = function
        self._global_vars.setdefault(
            _name(name), name if isinstance(name, GlobalVar) else GlobalVar(name)
        )

    def __delitem__(self, name: str | GlobalVar) -> None:
        del self._global_vars[self.get_global_var(_name(name)).name_hint]
        del self._functions[_name(name)]

    def __contains__(self, name: str | GlobalVar) -> bool:
        return _name(name) in self._functions

    @property
    def functions(self) -> dict[GlobalVar, Function]:
        """Each function, under the variable that refers to it."""
        return {self._global_vars[name]: function for name, function in self._functions.items()}

    def items(self) -> list[tuple[str, Function]]:
        """Each function with its name, in the order added."""
        return list(self._functions.items())

    def functions_items(self) -> list[tuple[GlobalVar, Function]]:
        """Each function with the variable that refers to it, by name."""
        return sorted(self.functions.items(), key=lambda item: item[0].name_hint)

    def get_global_var(self, name: str) -> GlobalVar:
        """The variable that refers to the function `name`."""
        self[name]
        return self._global_vars[name]

    def get_global_vars(self) -> list[GlobalVar]:
        """The variables that refer to the functions."""
        return list(self._global_vars.values())

    def update(self, other: IRModule | Mapping[Any, Function]) -> None:
        """Add the functions of `other`, in place of those with the same names."""
        for name, function in (other.functions if isinstance(other, IRModule) else other).items():
            self[name] = function

    def update_func(self, name: str | GlobalVar, function: Function) -> None:
        """Set the function `name`."""
        self[name] = function

    def copy(self) -> Self:
        """A snapshot. It shares the expressions, which never change."""
        return type(self)(self.functions, attrs=self.attrs)

    __copy__ = copy

    def with_attr(self, attr_key: str, attr_value: Any) -> Self:
        """A copy with one more attribute. Passes keep attributes; files do not hold them."""
        return self.with_attrs({attr_key: attr_value})

    def with_attrs(self, attr_map: Mapping[str, Any]) -> Self:
        """A copy with these attributes too."""
        return type(self)(self.functions, attrs={**self.attrs, **attr_map})

    def without_attr(self, attr_key: str) -> Self:
        """A copy without that attribute."""
        kept = {name: value for name, value in self.attrs.items() if name != attr_key}
        return type(self)(self.functions, attrs=kept)

    def get_attr(self, attr_key: str) -> Any:
        """The attribute of this name, or None."""
        return self.attrs.get(attr_key)

    def same_as(self, other: object) -> bool:
        """Whether `other` is this very module."""
        return self is other

    def astext(self, *args: Any, **options: Any) -> str:
        """The text format, with its header. The options are those of `irviz.text.astext`."""
        return upward.astext(self, *args, **options)

    def __repr__(self) -> str:
        return upward.to_text(self)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return upward.mimebundle(self, **options)


def with_callees(module: IRModule, roots: Expr | Iterable[Expr]) -> list[Expr]:
    """The post-order of `roots`, and of the functions of `module` that they need at any remove."""

    def parts(node: Expr) -> Sequence[Expr]:
        return (module[node],) if type(node) is GlobalVar and node in module else node.children

    return post_order(roots, children=parts)


def as_module(program: IRModule | Expr) -> IRModule:
    """A snapshot of a module, or the module made from an expression."""
    if isinstance(program, IRModule):
        return program.copy()
    if isinstance(program, Expr):
        return IRModule.from_expr(program)
    raise IRVizError(
        f"expected a module or an expression, got {type(program).__name__}: "
        "irviz.load opens files and ONNX messages"
    )


def _name(name: str | GlobalVar) -> str:
    return name.name_hint if isinstance(name, GlobalVar) else name
