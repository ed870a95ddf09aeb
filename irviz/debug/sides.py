"""What can stand on either side of a comparison: a model, dumped tensors or another runtime."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from irviz import formats, runtime, text
from irviz.debug.engine import Engine
from irviz.debug.tolerance import Tolerance, measure
from irviz.formats.arrays import read_arrays
from irviz.ir import Array, Constant, Expr, IRModule, Var
from irviz.ir.dialect import Hook, dialects, resolved
from irviz.ir.errors import InputError, NotFoundError, RunError
from irviz.ir.module import as_module
from irviz.runtime.inputs import bind_inputs, host_array, input_names
from irviz.runtime.value import Value, is_tensor


def _engine_named(name: str) -> Hook | None:
    return next(
        (hook for each in dialects() for known, hook in each.engines if known == name), None
    )


def open_module(source: Any) -> IRModule:
    """A snapshot of a module or an expression, or what `irviz.load` makes of anything else."""
    return as_module(source) if isinstance(source, IRModule | Expr) else formats.load(source)


def open_side(side: Any) -> IRModule | Mapping[Any, Any] | str:
    """A module, a mapping of dumped tensors, or the name of a dialect's engine."""
    if isinstance(side, Mapping) or (isinstance(side, str) and _engine_named(side)):
        return side
    if isinstance(side, str | os.PathLike) and Path(side).suffix.lower() == ".npz":
        return read_arrays(side)
    return open_module(side)


def feed_for(module: IRModule, feed: Mapping[str, Any], *others: IRModule) -> dict[str, Value]:
    """The checked inputs of `module`. Those that only the `others` take are left out."""
    own = input_names(module["main"].params)
    theirs = [input_names(other["main"].params) for other in others]
    for names in theirs if isinstance(feed, Mapping) else ():
        if len(names) == len(own) and not set(own) & set(feed) and set(names) <= set(feed):
            feed = {name: feed[old] for name, old in zip(own, names, strict=True)}
        feed = {name: value for name, value in feed.items() if name in own or name not in names}
    return runtime.check_inputs(module, feed)


def run_reference(module: IRModule, feed: Mapping[str, Value]) -> Engine:
    """The values that irviz computes for `module`."""
    # The sweep comes back to tensors in no fixed order, so none may be dropped and recomputed.
    values = runtime.values(module, feed, cache_bytes=2**62)
    seen: dict[Expr, Value] = {}

    def fetch(node: Expr) -> Value:
        if node not in seen:
            try:
                seen[node] = values[values.numbering.ids[node]]
            except RunError:
                seen[node] = None
        return seen[node]

    return Engine(module, fetch, is_foreign=False)


def dumped_inputs(module: IRModule, dump: Mapping[Any, Any] | str) -> dict[str, Any]:
    """The inputs of `module` that are among the dumped tensors."""
    names = input_names(module["main"].params)
    return {} if isinstance(dump, str) else {name: dump[name] for name in names if name in dump}


def dump_reference(
    module: IRModule, dump: Mapping[Any, Any] | str, feed: Mapping[str, Value], tolerance: Tolerance
) -> Engine:
    """Another runtime's tensors, on the nodes of `module` that have their names."""
    for name, dumped in dumped_inputs(module, dump).items():
        given = feed[name]
        if is_tensor(given) and not measure(_dumped(name, dumped), given, tolerance).agrees:
            raise InputError(f"the tensors were dumped for another value of the input {name!r}")
    if isinstance(dump, str):
        engine: Engine = resolved(_engine_named(dump) or dump)(module, feed)
        return engine
    tensors = _named_tensors(module, dump) | bind_inputs(module["main"], feed)
    return Engine(module, tensors.get, is_foreign=True)


def _dumped(name: object, value: Any) -> Array:
    return host_array(value, f"the dumped tensor {name!r}")


def _named_tensors(module: IRModule, dump: Mapping[Any, Any]) -> dict[Expr, Value]:
    numbering = text.number(module)
    tensors: dict[Expr, Value] = {}
    for name in dump:
        try:
            node = numbering.resolve(name)
        except NotFoundError:
            continue  # Runtimes add tensors of their own.
        tensors[node] = _dumped(name, dump[name])
    if all(isinstance(node, Var | Constant) for node in tensors):
        sample = ", ".join(map(repr, list(dump)[:3])) or "none"
        raise InputError(f"no dumped tensor has the name of one that the model computes: {sample}")
    return tensors
