"""From a model and a goal to a `Repair`."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from irviz.analysis.cost import bytes_of
from irviz.debug.measures import is_inexact, tensors_in
from irviz.debug.progress import Progress, progress_or_bar
from irviz.debug.sides import Feed, Feeds, feed_for, listed_feeds, open_module, samples_for
from irviz.ir import Call, Constant, IRModule, Op, post_order
from irviz.ir.dialect import resolved
from irviz.ir.errors import InputError, IRVizError, UnsupportedError
from irviz.ir.traversal import has_bodies
from irviz.ir.wording import listed
from irviz.precision.lowering import Kept, Lowering
from irviz.precision.peaks import peaks_of
from irviz.precision.result import Repair, RepairStep, RepairWarning, percent
from irviz.precision.search import Search
from irviz.precision.trials import Trials, relative_error
from irviz.runtime.errors import check_types, reported
from irviz.runtime.inputs import check_inputs
from irviz.runtime.limits import DEFAULT_CACHE_BYTES, OutOfMemoryError
from irviz.runtime.value import Failure, Value

_DTYPES = "float16", "bfloat16"
_MOST_STEPS, _ADVISED_HEADROOM = 24, 4
_NO_FAULT_OF_PRECISION = UnsupportedError, OutOfMemoryError, MemoryError


def repair(
    mod: Any,
    target: Any,
    inputs: Feeds = None,
    *,
    max_error: float = 1e-2,
    headroom: float | None = None,
    dims: Mapping[str, int] | None = None,
    progress: Progress | None = None,
) -> Repair:
    """Lower the ONNX model `mod`, but keep precise the few nodes that it takes to meet `max_error`.

    `target` is "float16", "bfloat16", or the quantised version of `mod`. A model is a module or
    what `irviz.load` takes. `max_error` bounds each output's relative error (of norms) on `inputs`,
    a feed or a list of them. Without any it uses samples, which `dims` sizes. With `headroom`, it
    also keeps each node that would overflow on numbers that many times as large as on these inputs.

    `progress(done, of)` is called as it goes; without it, a long search shows a progress bar. If
    the goal cannot be met, or you interrupt the search, it warns and gives the best that it found.
    """
    if not (isinstance(max_error, Real) and max_error is not True and 0 <= max_error < math.inf):
        raise InputError(f"max_error is a share, such as 0.01 for 1%, not {max_error!r}")
    if headroom is not None and not (isinstance(headroom, Real) and headroom >= 1):
        raise InputError(f"headroom is a factor of at least 1, not {headroom!r}")
    if not (progress is None or callable(progress)):
        raise InputError(f"progress is a function of (done, of), not {progress!r}")
    if inputs is not None and dims:
        raise InputError("dims sizes the samples, so it cannot go with inputs")
    original, lowered = open_module(mod), _opened(target)
    if headroom is not None and not isinstance(lowered, str):
        raise InputError("headroom is for float16: a quantised model's ranges are the quantiser's")
    lowering = _lowering(original, lowered)
    models = [original] if isinstance(lowered, str) else [original, lowered]
    feeds = samples_for(models, dims) if inputs is None else listed_feeds(inputs)
    for model, feed in product(models[1:], feeds):
        check_inputs(model, feed_for(original, feed))
    judge, interrupted = _Judge(lowering, feeds), False
    range_used = lowering.range_used(judge.inputs)
    unreached = _unreached_notes(lowering, judge.inputs)
    pinned = frozenset(part for part, share in range_used.items() if share * (headroom or 0) > 1)
    with progress_or_bar(progress, "Repairing") as report:
        search = Search(lowering, judge.error, max_error, pinned, report)
        try:
            search.run()
            steps = _steps(search, lowering, best := search.best, _MOST_STEPS)
        except KeyboardInterrupt:
            if not search.tried:
                raise
            steps, interrupted = _steps(search, lowering, best := search.best, 1), True
        error = judge.proven_error(best)
    count = sum(map(len, lowering.parts.values()))
    kind = "quantised nodes" if isinstance(lowered, IRModule) else f"{lowered} nodes"
    names = [name for step in steps for name in step.nodes]
    result = Repair(
        original=lowering.original,
        _lowered=f"{count:,} {kind}",
        max_error=float(max_error),
        nodes=[lowering.aliases.get(name, name) for name in names],
        module=lowering.mixed(best),
        error=error,
        sensitivity={
            name: search.sensitivity[part]
            for part in search.ranked(search.sensitivity)
            for name in lowering.parts[part]
        },
        steps=steps,
        original_size=_weight_bytes(original),
        interrupted=interrupted,
        notes=[
            *lowering.notes,
            *_naming_notes(lowering, names),
            *unreached,
            *(() if headroom else _overflow_notes(range_used, best)),
            *_notes(search, lowering, max_error, len(feeds), inputs is None),
        ],
    )
    if interrupted or not result.met:
        warnings.warn(result.headline, RepairWarning, stacklevel=2)
    return result


class _Judge:
    """Holds mixed models against the original, on every feed."""

    def __init__(self, lowering: Lowering, feeds: Sequence[Feed]) -> None:
        self._lowering, original = lowering, lowering.original
        self.inputs = [feed_for(original, feed) for feed in feeds]
        self._trials, self._budget = Trials(), DEFAULT_CACHE_BYTES // len(feeds)
        self._values: list[dict[int, Value]] = [{} for _ in feeds]
        self._references = [_required(each, original) for each in self._results(original)]
        tensors = tensors_in(self._references)
        if not any(t.size and not (is_inexact(t) and not np.isfinite(t).any()) for t in tensors):
            raise IRVizError(
                "the original's outputs hold no finite number on these inputs, so no error can be "
                "measured. irviz.find_nan says where a NaN is made"
            )

    def error(self, kept: Kept) -> float:
        """The largest, with these parts precise."""
        module, worst = self._lowering.mixed(kept), 0.0
        for reference, result in zip(self._references, self._results(module), strict=True):
            if isinstance(result, Failure) and isinstance(result.error, _NO_FAULT_OF_PRECISION):
                raise reported(result, module)
            worst = max(worst, relative_error(reference, result))
        return worst

    def proven_error(self, kept: Kept) -> float:
        """The same, from runs that reuse no earlier result."""
        for values in self._values:
            values.clear()
        return self.error(kept)

    def _results(self, module: IRModule) -> Iterator[Value]:
        from irviz_kernels.device import on_cpu

        for inputs, values in zip(self.inputs, self._values, strict=True):
            # Once for the run, or each node would enter it anew.
            with on_cpu():
                result = self._trials.outputs(module, inputs, values, self._budget)
            yield result


def _required(result: Value, module: IRModule) -> Value:
    if isinstance(result, Failure):
        raise reported(result, module)
    return result


def _opened(target: Any) -> IRModule | str:
    if isinstance(target, type | np.dtype):
        target = np.dtype(target).name
    if isinstance(target, str) and target in _DTYPES:
        return target
    if isinstance(target, str) and not Path(target).suffix and not os.path.exists(target):
        raise InputError(
            f'repair lowers to "float16", "bfloat16" or a quantised model, not {target!r}'
        )
    return open_module(target)


def _lowering(original: IRModule, target: IRModule | str) -> Lowering:
    models = [original] if isinstance(target, str) else [original, target]
    nodes = post_order(function for model in models for function in model.functions.values())
    ops = [node.op for node in nodes if isinstance(node, Call) and isinstance(node.op, Op)]
    hooks = {op.dialect.lowering for op in ops}
    if len(hooks) != 1 or (hook := hooks.pop()) is None:
        raise UnsupportedError(
            "repair takes models of ONNX nodes: save or export this one as .onnx"
        )
    for model in models:
        check_types(model)
    lowering: Lowering = resolved(hook)(original, target)
    return lowering


def _steps(search: Search, lowering: Lowering, best: Kept, most: int) -> list[RepairStep]:
    """The way from nothing to `best`. Only the first parts get a step each."""
    choices = search.growing(best)
    singly = min(len(choices) - 1, most // 2)
    rest = np.linspace(singly, len(choices) - 1, most - singly + 1).round().astype(int)
    steps, before = [], choices[0]
    for kept in (choices[index] for index in sorted({*range(singly), *rest.tolist()})):
        names = [name for part in search.ranked(kept - before) for name in lowering.parts[part]]
        size, before = _weight_bytes(lowering.mixed(kept)), kept
        steps.append(RepairStep(tuple(names), search.error(kept), size))
    return steps


def _weight_bytes(module: IRModule) -> int:
    nodes = post_order([function.body for function in module.functions.values()])
    return sum(
        bytes_of(each.type) or 0 for each in {n.tensor for n in nodes if isinstance(n, Constant)}
    )


def _overflow_notes(range_used: Mapping[str, float], kept: Kept) -> list[str]:
    near = {p: s for p, s in range_used.items() if s * _ADVISED_HEADROOM > 1 and p not in kept}
    if not near:
        return []
    worst = max(near, key=near.__getitem__)
    start = (
        "Even these inputs overflow, so a few elements may be far off"
        if near[worst] > 1
        else "Other inputs may well overflow"
    )
    return [
        f"{start}: {worst} is lowered, and needs {percent(near[worst])} of the range on these. "
        f"headroom={_ADVISED_HEADROOM} keeps all such nodes, {len(near)} here."
    ]


def _naming_notes(lowering: Lowering, names: Sequence[str]) -> list[str]:
    notes = []
    if new := [name for name in names if name in lowering.new_names]:
        notes.append(
            f"Your model has no name of their own for {listed(new)}, so other tools cannot exclude "
            "them. Use the mixed model, or save the result's `original`, which has these names."
        )
    if aliases := [lowering.aliases[name] for name in names if name in lowering.aliases]:
        notes.append(f"The quantiser renames nodes, so exclude {listed(aliases)}, as in `nodes`.")
    return notes


def _unreached_notes(lowering: Lowering, inputs: Sequence[Mapping[str, Value]]) -> list[str]:
    nodes = post_order(lowering.original["main"])
    if not any(map(has_bodies, nodes)):
        return []
    idle = set(nodes).difference(peaks_of(lowering.original, inputs))
    idle_names = {node.span.name for node in idle if isinstance(node, Call) and node.span}
    if not (names := [n for part in lowering.parts.values() for n in part if n in idle_names]):
        return []
    return [
        f"Not checked: {listed(names)}, which no feed reaches. Add a feed that takes that branch."
    ]


def _notes(
    search: Search, lowering: Lowering, max_error: float, feeds: int, is_sampled: bool
) -> list[str]:
    notes = []
    if (floor := search.tried.get(frozenset(lowering.parts), 0)) > max_error:
        notes.append(
            f"With every node precise the error is still {percent(floor)}, so the two models "
            "differ in more than precision. irviz.compare says where."
        )
    elif len(search.best) == len(lowering.parts):
        notes.append("Every node had to be kept, so nothing is lowered.")
    counted = f"{feeds} {'seeded sample' if is_sampled else 'feed'}{'s' * (feeds != 1)}"
    advice = "Give real ones" if is_sampled else "Check the result on others"
    return [*notes, f"Errors were measured on {counted}, and other inputs may do worse. {advice}."]
