"""What a pass is, how passes are chained, and how a function or a class becomes one."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from irviz.ir import Expr, Function, IRModule
from irviz.ir.errors import IRVizError, NotFoundError
from irviz.ir.module import as_module
from irviz.passes.context import PassContext, PassInfo
from irviz.passes.typed_results import typed_result

_Factory = TypeVar("_Factory", bound=Callable[..., "Pass"])
_built_in: dict[str, Callable[..., Pass]] = {}


class Pass:
    """A step from one module to another. Calling it leaves the module given as it was."""

    def __init__(self, info: PassInfo) -> None:
        self.info = info

    def __call__(self, mod: IRModule) -> IRModule:
        """Run the pass, whatever its level, under the current context's instruments."""
        module, context = as_module(mod), PassContext.current()
        instruments = context.instruments
        if self.info.name not in context.required_pass:
            votes = [watcher.should_run(module.copy(), self.info) for watcher in instruments]
            if not all(votes):
                return module
        for watcher in instruments:
            watcher.run_before_pass(module.copy(), self.info)
        try:
            result = self._run(module, context)
        except BaseException as error:
            for watcher in instruments:
                watcher.run_after_error(error, self.info)
            raise
        for watcher in instruments:
            watcher.run_after_pass(result.copy(), self.info)
        return result

    def __repr__(self) -> str:
        return f"<pass {self.info.name}, opt_level {self.info.opt_level}>"

    def _run(self, module: IRModule, context: PassContext) -> IRModule:
        return self._apply(module, context)

    def _apply(self, module: IRModule, context: PassContext) -> IRModule:
        raise NotImplementedError


class ModulePass(Pass):
    """A pass that sees the whole module."""

    def __init__(
        self, transform: Callable[[IRModule, PassContext], IRModule], info: PassInfo
    ) -> None:
        super().__init__(info)
        self._transform = transform

    def _apply(self, module: IRModule, context: PassContext) -> IRModule:
        result = self._transform(module, context)
        _check_result(result, IRModule, self.info)
        return result


class FunctionPass(Pass):
    """A pass that rewrites each function of the module on its own, then infers types.

    It skips those with the attribute `SkipOptimization`, `Extern` or `Compiler`.
    """

    def __init__(
        self, transform: Callable[[Function, IRModule, PassContext], Function], info: PassInfo
    ) -> None:
        super().__init__(info)
        self._transform = transform

    def _run(self, module: IRModule, context: PassContext) -> IRModule:
        return typed_result(module, self._apply(module.copy(), context), self.info.name)

    def _apply(self, module: IRModule, context: PassContext) -> IRModule:
        module.update(self._rewritten(module, context))
        return module

    def _rewritten(self, module: IRModule, context: PassContext) -> dict[str, Function]:
        rewritten = {}
        for name, function in module.items():
            if not any(map(function.attrs.get, ("SkipOptimization", "Extern", "Compiler"))):
                new = self._transform(function, module, context)
                _check_result(new, Function, self.info)
                # A function that is built anew still stands for the file's graph.
                lacks_source = function.span is not None and new.span is None
                rewritten[name] = new.with_origin(function.origin) if lacks_source else new
        return rewritten


class Sequential(Pass):
    """Passes in a row. The PassContext says which of them run."""

    def __init__(
        self,
        passes: Iterable[Callable[[IRModule], IRModule]] | None = None,
        opt_level: int = 0,
        name: str = "sequential",
        required: Iterable[str] | None = None,
    ) -> None:
        super().__init__(_info(opt_level, name, required))
        if isinstance(passes, Pass):
            raise IRVizError("Sequential takes a list of passes: write Sequential([a, b])")
        self.passes = tuple(map(as_pass, passes or ()))

    def _apply(self, module: IRModule, context: PassContext) -> IRModule:
        for step in self.passes:
            if context.enables(step.info):
                for name in step.info.required:
                    module = _required_pass(name, step.info)(module)
                module = step(module)
        return module


def as_pass(step: Callable[[IRModule], IRModule]) -> Pass:
    """`step` itself if it is a pass, or the pass that calls it on the module."""
    if isinstance(step, Pass):
        return step
    name = getattr(step, "__name__", type(step).__name__)
    if id(step) == id(_built_in.get(name)) or isinstance(step, type):
        raise IRVizError(f"{name} makes a pass when it is called: write {name}()")
    if not callable(step):
        raise IRVizError(f"a pass is a callable from module to module, not {type(step).__name__}")
    return ModulePass(lambda module, _: step(module), PassInfo(0, name))


def module_pass(
    pass_func: Any = None,
    opt_level: int = 0,
    name: str | None = None,
    required: Iterable[str] | None = None,
) -> Any:
    """Decorate `transform(mod, ctx)` to get a pass.

    On a class with the method `transform_module(self, mod, ctx)`, it gives a class of passes.
    """
    decorate = functools.partial(_decorate, ModulePass, "transform_module")
    if pass_func is None:
        return lambda target: decorate(target, opt_level, name, required)
    return decorate(pass_func, opt_level, name, required)


def function_pass(
    pass_func: Any = None,
    opt_level: int = 0,
    name: str | None = None,
    required: Iterable[str] | None = None,
) -> Any:
    """Decorate `transform(func, mod, ctx)` to get a pass over each function of a module.

    On a class with the method `transform_function(self, func, mod, ctx)`, it gives a class of
    passes.
    """
    decorate = functools.partial(_decorate, FunctionPass, "transform_function")
    if pass_func is None:
        return lambda target: decorate(target, opt_level, name, required)
    return decorate(pass_func, opt_level, name, required)


def built_in(factory: _Factory) -> _Factory:
    """Let other passes name this one in their `required` list."""
    name = factory.__name__

    @functools.wraps(factory)
    def make(*options: Any, **named: Any) -> Pass:
        if any(isinstance(option, IRModule | Expr) for option in options):
            raise IRVizError(f"{name} only makes a pass: write {name}()(mod)")
        return factory(*options, **named)

    _built_in[name] = make
    return cast(_Factory, make)


def _decorate(
    kind: Any, method: str, target: Any, opt_level: int, name: str | None, required: Any
) -> Any:
    if not callable(target):
        raise IRVizError(f"a pass is made from a function or a class, not {target!r}")
    info = _info(opt_level, name or getattr(target, "__name__", type(target).__name__), required)
    if not isinstance(target, type):
        made = kind(target, info)
        made.__doc__ = target.__doc__
        return made
    if not hasattr(target, method):
        raise IRVizError(f"the class {target.__name__} needs a method {method}")

    # The user's object stays apart, so it may have its own `info` or be a callable mutator.
    def initialise(self: Any, *args: Any, **options: Any) -> None:
        self._instance = target(*args, **options)
        kind.__init__(self, getattr(self._instance, method), info)

    def forward(self: Any, attribute: str) -> Any:
        return getattr(object.__getattribute__(self, "_instance"), attribute)

    members = {"__init__": initialise, "__getattr__": forward, "__doc__": target.__doc__}
    return type(target.__name__, (kind,), members | {"__module__": target.__module__})


def _info(opt_level: int, name: str, required: Any) -> PassInfo:
    return PassInfo(opt_level, name, required or ())


def _required_pass(name: str, user: PassInfo) -> Pass:
    if name not in _built_in:
        known = ", ".join(sorted(_built_in))
        raise NotFoundError(f"{user.name} requires the pass {name!r}, which is none of {known}")
    return _built_in[name]()


def _check_result(result: object, expected: type, info: PassInfo) -> None:
    if not isinstance(result, expected):
        raise IRVizError(
            f"the pass {info.name} must return {expected.__name__}, not {type(result).__name__}"
        )
