"""What can stand on either side of a comparison: a model, dumped tensors or another runtime."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from irviz import formats, runtime, text
from irviz.debug.engine import Dump, Run
from irviz.debug.interface import interface_between
from irviz.debug.measures import measure
from irviz.debug.nodes import call_of
from irviz.debug.pairing import Counterparts, originals
from irviz.debug.rounding import float_dtypes, unit
from irviz.debug.trial import Setting
from irviz.formats.arrays import read_arrays
from irviz.ir import (
    Array,
    Call,
    Expr,
    IRModule,
    TensorType,
    post_order,
)
from irviz.ir.collector import collector_paused
from irviz.ir.dialect import Hook, dialects, resolved
from irviz.ir.dtypes import is_float, numpy_dtype
from irviz.ir.errors import InputError, IRVizError, NotFoundError, UnsupportedError
from irviz.ir.module import as_module
from irviz.runtime.captures import capture_of
from irviz.runtime.inputs import bind_inputs, host_array, input_names, parameter_types
from irviz.runtime.samples import sample_sizes, telling_samples
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value, is_tensor

Feed = Mapping[str, Any]
Feeds = Feed | Sequence[Feed] | None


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


def listed_feeds(inputs: Feed | Sequence[Feed]) -> list[Feed]:
    """One feed or several, as a list."""
    is_several = isinstance(inputs, list | tuple) and all(isinstance(f, Mapping) for f in inputs)
    if is_several and not inputs:
        raise InputError("the list of feeds is empty: leave `inputs` out to compare on samples")
    return list(inputs) if is_several else [inputs]  # type: ignore[arg-type, list-item]


def samples_for(modules: Sequence[IRModule], dims: Mapping[str, int] | None) -> list[Feed]:
    """Samples that suit all: a version with fixed sizes leaves no choice."""
    return [*telling_samples(min(modules, key=lambda module: len(sample_sizes(module))), dims)]


class TwoModels:
    """`module` against `reference`. Feeds may also go by the names of the inputs of `source`.

    A capture shares no structure with another model, unless both come of one `source`.
    """

    def __init__(
        self, reference: IRModule, module: IRModule, source: IRModule | None = None
    ) -> None:
        self.reference, self.module = reference, module
        self._others = [source] if source else []
        self.pairs_by_value = not source and any(capture_of(m["main"]) for m in (reference, module))

    @collector_paused()
    def setting(self, feed: Feed) -> Setting:
        """Both sides, ready to run on `feed`."""
        old = feed_for(self.reference, feed, self.module, *self._others)
        new = feed_for(self.module, feed, self.reference, *self._others)
        theirs, ours = (
            bind_inputs(self.reference["main"], old),
            bind_inputs(self.module["main"], new),
        )
        reference, stepper = (
            Run(Stepper(self.reference, theirs), theirs),
            Stepper(self.module, ours),
        )
        interface = interface_between(self.reference, self.module)
        counterparts = Counterparts(reference.stepper, stepper, self._originals, interface.pairs)
        self._share_seeds(reference.stepper, stepper, counterparts)
        named = dict(zip(old, theirs, strict=True))
        named |= {name: named[was] for name, was in _renamed(self.module, self.reference).items()}
        inputs = {node: named[name] for name, node in zip(new, ours, strict=True) if name in named}
        return Setting(reference, stepper, ours, inputs, counterparts, interface)

    @cached_property
    def _originals(self) -> dict[Expr, Expr]:
        return originals(self.reference, self.module)

    def _share_seeds(self, theirs: Stepper, ours: Stepper, counterparts: Counterparts) -> None:
        """With one seed, two random ops draw the same numbers if they have one distribution."""
        seeds = {n: str(at) for at, n in enumerate(post_order(self.reference.functions.values()))}
        theirs.seed_with(seeds)
        pairs = {**counterparts.role, **self._originals}
        # A random op that became another, and so has no original, keeps its role.
        pairs |= {n: o for n, o in counterparts.role.items() if _is_random(n) and _is_random(o)}
        ours.seed_with({node: seeds[other] for node, other in pairs.items() if other in seeds})


class ModelAndDump:
    """`module` against another runtime, by its name, or against the tensors that one dumped."""

    def __init__(self, module: IRModule, dump: Mapping[Any, Any] | str) -> None:
        self.reference = self.module = module
        self._dump, self.is_recorded = dump, not isinstance(dump, str)

    def dumped_inputs(self) -> dict[str, Any]:
        """The inputs of the module that are among the dumped tensors."""
        dump, names = self._dump, input_names(self.module["main"].params)
        return {} if isinstance(dump, str) else {name: dump[name] for name in names if name in dump}

    def setting(self, feed: Feed) -> Setting:
        """Both sides, ready to run on `feed`."""
        module, inputs = self.module, feed_for(self.module, feed)
        if isinstance(self._dump, str):
            return against_dump(resolved(_engine_named(self._dump) or "")(module, inputs), inputs)
        self._require_same_inputs(inputs)
        dump = _dump_of(module, self._dump, bind_inputs(module["main"], inputs))
        return against_dump(dump, inputs)

    def _require_same_inputs(self, inputs: Mapping[str, Value]) -> None:
        for name, dumped in self.dumped_inputs().items():
            pair = _dumped(name, dumped), inputs[name]
            if is_tensor(pair[1]) and measure(*pair).relative > 2 * unit(float_dtypes(pair)):
                raise InputError(f"the tensors were dumped for another value of the input {name!r}")


def against_dump(dump: Dump, inputs: Mapping[str, Value]) -> Setting:
    """A module, ready to be held against what another runtime made of its checked `inputs`."""
    module = dump.module
    given = bind_inputs(module["main"], inputs)
    stepper, interface = Stepper(module, given), interface_between(module, module)
    same = {node: node for node in stepper.order}
    counterparts = Counterparts(stepper, stepper, same, interface.pairs)
    given |= {node: _drawn(node, dump) for node in stepper.order if _is_draw(node)}
    return Setting(dump, stepper, given, {n: n for n in given}, counterparts, interface)


def two_sides(a: Any, b: Any) -> TwoModels | ModelAndDump:
    """What `compare` was given, opened."""
    first, second = open_side(a), open_side(b)
    if isinstance(first, IRModule) and isinstance(second, IRModule):
        return TwoModels(first, second)
    graph, dump = (first, second) if isinstance(first, IRModule) else (second, first)
    if not isinstance(graph, IRModule) or isinstance(dump, IRModule):
        raise IRVizError("one side of a comparison must be a model")
    return ModelAndDump(graph, dump)


def feed_for(module: IRModule, feed: Feed, *others: IRModule) -> dict[str, Value]:
    """The checked inputs of `module`. Those that only the `others` take are left out.

    Floats are rounded to the width that it takes, since the other side may take another.
    """
    own = _inputs_of(module)
    for other in others if isinstance(feed, Mapping) else ():
        names, renamed = _inputs_of(other), _renamed(module, other)
        feed = {name: feed[was] for name, was in renamed.items() if was in feed} | dict(feed)
        feed = {name: value for name, value in feed.items() if name in own or name not in names}
    if isinstance(feed, Mapping):
        types = dict(zip(own, parameter_types(module, "main").values(), strict=True))
        feed = {name: _rounded(value, types.get(name)) for name, value in feed.items()}
    return runtime.check_inputs(module, feed)


def _inputs_of(module: IRModule) -> dict[str, None]:
    """Its inputs' names, in order, and quick to look up."""
    return dict.fromkeys(input_names(module["main"].params))


def _renamed(module: IRModule, other: IRModule) -> dict[str, str]:
    """The inputs that only `module` has by name, each with the one that is left of `other`."""
    own, theirs = _inputs_of(module), _inputs_of(other)
    new, old = [name for name in own if name not in theirs], [n for n in theirs if n not in own]
    return dict(zip(new, old, strict=True)) if len(new) == len(old) else {}


def _rounded(value: Any, type_: object) -> Any:
    is_real = isinstance(value, np.ndarray | np.generic) and is_float(value.dtype.name)
    if not (is_real and isinstance(type_, TensorType) and is_float(type_.dtype)):
        return value
    with np.errstate(over="ignore"):
        return value.astype(numpy_dtype(type_.dtype), copy=False)


def _engine_named(name: str) -> Hook | None:
    return next((hook for d in dialects() for known, hook in d.engines if known == name), None)


def _is_random(node: Expr) -> bool:
    return isinstance(node, Call) and node.is_random


def _is_draw(node: Expr) -> bool:
    return _is_random(call_of(node))


def _drawn(node: Expr, dump: Dump) -> Value:
    """Another runtime draws other numbers, so we take its own."""
    if is_tensor(value := dump.value(node)):
        return value
    return Failure(node, UnsupportedError("it is random, and the other side does not show it"))


def _dumped(name: object, value: Any) -> Array:
    return host_array(value, f"the dumped tensor {name!r}")


def _dump_of(module: IRModule, tensors: Mapping[Any, Any], given: Mapping[Expr, Value]) -> Dump:
    numbering = text.number(module)
    named: dict[Expr, Value] = {}
    unnamed: dict[str, Array] = {}
    for name in tensors:
        try:
            named[numbering.resolve(name)] = _dumped(name, tensors[name])
        except NotFoundError:
            unnamed[str(name)] = _dumped(name, tensors[name])
    return Dump(module, named | dict(given), unnamed=unnamed)
