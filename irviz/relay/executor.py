"""TVM's executors. Every kind runs on the one runtime."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from irviz import nd, runtime
from irviz.analysis.inference import infer
from irviz.ir import (
    Constant,
    Expr,
    Function,
    GlobalVar,
    IRModule,
    NDArray,
    TensorType,
    TupleType,
    Type,
    Var,
    free_vars,
)
from irviz.ir.binding import bind
from irviz.ir.dtypes import STRING, dtype_name, numpy_dtype
from irviz.ir.errors import InputError, IRVizError
from irviz.runtime.inputs import host_array

_KINDS = ("graph", "vm", "debug")


class Executor:
    """Runs the functions of a module. `params` are default arguments, by name."""

    def __init__(self, mod: IRModule, params: Mapping[str, Any]) -> None:
        self.mod = mod
        self._params = params

    def evaluate(self, expr: Expr | None = None, binds: Mapping[Var, Expr] | None = None) -> Any:
        """A callable for `main` or for a function; the value of any other expression.

        `binds` gives expressions for the free variables.
        """
        if expr is None or isinstance(expr, GlobalVar):
            expr = self.mod[expr or "main"]
        expr = bind(expr, binds) if binds else expr
        for variable in free_vars(expr):
            raise InputError(f"%{variable.name_hint} has no value: make it a function's parameter")
        if isinstance(expr, Function):
            return self._callable(expr)
        return self._callable(Function([], expr))()

    def _callable(self, function: Function) -> Callable[..., Any]:
        module = self.mod.copy()
        inference = infer(module)
        inference.add(function)
        inference.check()
        params = [p for p in function.params if p.name_hint not in self._params]

        def run(*args: Any, **named: Any) -> Any:
            given = _arguments(params, args, named)
            arrays = [
                _cast(given[p] if p in given else self._params[p.name_hint], inference.type(p), p)
                for p in function.params
            ]
            return _wrapped(runtime.call_function(module, function, arrays))

        return run


def create_executor(
    kind: str = "debug",
    mod: IRModule | None = None,
    device: Any = None,
    target: Any = "llvm",
    params: Mapping[str, Any] | None = None,
) -> Executor:
    """An executor for `mod`: `create_executor("graph", mod).evaluate()(x).numpy()`.

    Arguments may be scalars or arrays, and are cast to their parameters' dtypes. The kinds
    "graph", "vm" and "debug" are the same here, and everything runs on the CPU.
    """
    if kind not in _KINDS:
        raise IRVizError(f"there is no executor of kind {kind!r}: use one of {', '.join(_KINDS)}")
    if target is not None:
        nd.device(target)
    if not isinstance(mod, IRModule | None):
        raise IRVizError(f"mod must be a module, not {type(mod).__name__}: use IRModule.from_expr")
    return Executor(mod or IRModule(), dict(params or {}))


def _arguments(
    params: list[Var], args: tuple[Any, ...], named: Mapping[str, Any]
) -> dict[Var, Any]:
    names = [param.name_hint for param in params]
    expected = f"the function takes {', '.join(names) or 'no arguments'}"
    if len(args) > len(params):
        raise InputError(f"got {len(args)} arguments, but {expected}")
    for name in named:
        if name not in names[len(args) :]:
            problem = "was given twice" if name in names else "is not a parameter"
            raise InputError(f"{name!r} {problem}: {expected}")
    for name in names[len(args) :]:
        if name not in named:
            raise InputError(f"the argument {name!r} is missing: {expected}")
    values = [*args, *(named[name] for name in names[len(args) :])]
    return dict(zip(params, values, strict=True))


def _cast(value: Any, type_: Type, param: Var) -> Any:
    def mismatch(got: object) -> InputError:
        return InputError(f"the argument {param.name_hint!r} must be {type_}, got {got}")

    if isinstance(type_, TupleType):
        if not isinstance(value, list | tuple) or len(value) != len(type_.fields):
            raise mismatch(type(value).__name__)
        return tuple(_cast(*pair, param) for pair in zip(value, type_.fields, strict=True))
    if not isinstance(type_, TensorType):
        return value
    given = value.array if isinstance(value, Constant) else value
    array = host_array(given, f"the argument {param.name_hint!r}")
    try:
        cast = array.astype(numpy_dtype(type_.dtype), copy=False)
    except (TypeError, ValueError):
        raise mismatch(type(value).__name__) from None
    if array.dtype == object and type_.dtype != STRING:
        raise mismatch(type(value).__name__)
    if not type_.is_compatible(TensorType(array.shape, type_.dtype)):
        raise mismatch(TensorType(array.shape, dtype_name(array.dtype)))
    return cast


def _wrapped(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_wrapped(field) for field in value]
    return np.asarray(value).view(NDArray) if isinstance(value, np.ndarray | np.generic) else value
