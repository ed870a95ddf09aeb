"""Judges another runtime as people deploy it, and tells its optimiser's faults from its kernels'.

Asking a runtime for inner tensors keeps it from fusing them, so the first trial is of its kernels
alone. If the outputs differ once the optimiser is on, the graph that it made is held against the
model, and then against the runtime's kernels.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from irviz import text
from irviz.analysis.diffing import content
from irviz.debug.agreement import Link, Why
from irviz.debug.divergence import Divergence, Kind, at_output, divergence_of
from irviz.debug.fault_cuts import whole_models, whole_output
from irviz.debug.measures import is_inexact, measure
from irviz.debug.nodes import call_of, name_of
from irviz.debug.progress import Progress
from irviz.debug.runtimes import RuntimeDump
from irviz.debug.sides import TwoModels, against_dump, feed_for
from irviz.debug.trial import Setting, Trial
from irviz.ir import Call, Expr, IRModule, TupleGetItem
from irviz.ir.errors import IRVizError
from irviz.ir.wording import listed
from irviz.runtime.value import Failure, Value, is_tensor

Verdict = tuple[Trial, Divergence | None]


def verdict_of(trial: Trial, progress: Progress) -> Verdict:
    """The trial to show and its divergence. Only against a runtime may that be another trial."""
    dump = trial.known.reference
    if isinstance(dump, RuntimeDump):
        # The bar is full by now, but the caller can still cancel.
        return _Deployment(trial, dump, lambda _, of: progress(of, of)).verdict()
    return trial, divergence_of(trial)


class _Deployment:
    """Goes on from `kernels`, the trial against the tensors of `dump`."""

    def __init__(self, kernels: Trial, dump: RuntimeDump, progress: Progress) -> None:
        self._kernels, self._dump, self._progress = kernels, dump, progress
        self._runtime, self._module = dump.runtime, dump.module
        self._title = dump.runtime.title
        self._first, given = divergence_of(kernels), kernels.setting.given
        computed = (node for node in given if isinstance(node, Call | TupleGetItem))
        self._draws = [node for node in computed if is_tensor(given[node])]
        self._deployed = self._runtime.deployed(self._module, dump.inputs, self._draws)

    def verdict(self) -> Verdict:
        kernels, outer, first = self._kernels, self._outer, self._first
        if first is not None and first.kind != "unchecked" and kernels.overrun is None:
            kernels.outputs = outer.outputs
            clause = f"the fault is in a kernel, {self._title}'s or irviz's: the optimiser was off"
            return kernels, _adding(first, clause) if first.kind == "logic" else first
        if outer is kernels:
            return kernels, first
        if (failure := self._new_failure()) is not None:
            reason = f"only with its optimiser on, {failure.error}"
            output, cuts = outer.setting.interface.outputs[0], [partial(whole_models, outer.known)]
            return outer, at_output(outer, output, "logic", reason, cuts)
        if any(check.error and not check.error.agrees for check in outer.outputs):
            return self._inside_the_optimised()
        found = divergence_of(outer)
        if first is None or first.kind != "unchecked":
            kernels.outputs = outer.outputs
            return kernels, found
        if found is None:
            outer.notes.append(f"Only the outputs were compared: {first.reason}.")
        return (kernels, first) if found else (outer, None)

    @cached_property
    def _outer(self) -> Trial:
        """The trial against the deployed outputs alone, unless they are the kernels' own."""
        pairs = [(self._dump.value(node), value) for node, value in self._deployed.items()]
        is_same = all(
            isinstance(old, Failure) == isinstance(new, Failure) and measure(old, new).agrees
            for old, new in pairs
        )
        return self._kernels if is_same else self._against(self._deployed)

    def _new_failure(self) -> Failure | None:
        values = self._deployed.items()
        failures = ((node, value) for node, value in values if isinstance(value, Failure))
        return next((f for n, f in failures if not isinstance(self._dump.value(n), Failure)), None)

    def _inside_the_optimised(self) -> Verdict:
        """Judge again, with those tensors of the optimised graph that stand for the model's."""
        outer, title = self._outer, self._title
        try:
            graph = self._runtime.optimised(self._module)
            inputs = feed_for(graph, self._dump.inputs, self._module)
            tensors = self._runtime.node_by_node(graph, inputs)
            rewriting = self._trial(TwoModels(self._module, graph).setting(self._dump.inputs))
        except IRVizError as error:
            clause = f"{title}'s optimiser was on, and its graph could not be checked: {error}"
            return outer, _adding(divergence_of(outer), clause)
        # Another run draws other random numbers, and so other tensors.
        inner = {} if self._draws else dict(_on_the_model(rewriting, tensors))
        shown = self._against(inner | self._deployed) if inner else outer
        if shown.fault is None:
            return shown, divergence_of(shown)
        if (fused := _culprit(rewriting, Why.LOGIC)) is not None:
            return self._at_fusion(shown, fused, "computes something else: the optimiser is wrong")
        dump = RuntimeDump(self._runtime, graph, inputs, tensors)
        if (fused := _culprit(self._trial(against_dump(dump, inputs)), Why.LOGIC)) is not None:
            what = f"is right: the fault is in its kernel, {title}'s or irviz's"
            return self._at_fusion(shown, fused, what)
        if (fused := _culprit(rewriting, Why.QUANTISATION)) is not None:
            return self._at_fusion(shown, fused, "is quantised otherwise", "precision")
        if self._first is None and (excuse := self._runtime.excuse(self._module)):
            return self._excused(shown, excuse)
        clause = f"{title}'s optimiser was on, but irviz found no wrong node in what it made"
        return shown, _adding(divergence_of(shown), clause)

    def _at_fusion(self, shown: Trial, fused: str, what: str, kind: Kind = "logic") -> Verdict:
        assert shown.fault is not None
        merged = [_mention(node, self._module) for node in shown.fault.suspects]
        shown.fault = replace(shown.fault, suspects=())
        old = f"it and {listed(merged)}" if merged else "it"
        first = divergence_of(shown)
        clause = f"for {old}, {self._title}'s optimiser runs {fused}, which {what}"
        return shown, _adding(first and replace(first, kind=kind), clause)

    def _excused(self, shown: Trial, excuse: str) -> Verdict:
        """Every kernel and fusion is right, so the only node to name is one that overflows."""
        fault, first = shown.fault, divergence_of(shown)
        assert fault is not None and first is not None
        region = shown.known.our_region(fault.shown_at).nodes
        computed = (node for node in region if isinstance(node, Call | TupleGetItem))
        overflows = (node for node in computed if _has_infinity(self._dump.value(node)))
        if first.error.absolute == math.inf and (node := next(overflows, None)) is not None:
            number = text.number(self._module).ids[node]
            place, reason = text.locate(node, self._module), "it overflows its type"
            first = replace(first, id=number, reference_id=number, name=name_of(node, number))
            first = replace(first, _place=place, reason=reason)
        else:
            checks = zip(shown.setting.interface.outputs, self._outer.outputs, strict=True)
            output, error = next((o, c.error) for o, c in checks if c.error and not c.error.agrees)
            reason = f"it is off by {error}, though no node is wrong"
            first = at_output(shown, output, "precision", reason, whole_output(shown.known, output))
            first = replace(first, error=error)
        self._kernels.outputs = self._outer.outputs
        return self._kernels, _adding(replace(first, kind="precision"), excuse)

    def _against(self, tensors: Mapping[Expr, Value]) -> Trial:
        inputs = self._dump.inputs
        dump = RuntimeDump(self._runtime, self._module, inputs, tensors, is_optimised=True)
        return self._trial(against_dump(dump, inputs))

    def _trial(self, setting: Setting) -> Trial:
        return Trial(setting, self._kernels.known.tolerance, self._progress)


def _culprit(trial: Trial, cause: Why) -> str | None:
    """The node that has a fault of this cause, in words, if one does."""
    if (fault := trial.fault) is None or fault.difference.cause is not cause:
        return None
    return _mention(fault.culprit, trial.known.stepper.module)


def _has_infinity(value: Value) -> bool:
    return is_inexact(value) and bool(np.isinf(value).any())


def _on_the_model(rewriting: Trial, tensors: Mapping[Expr, Value]) -> Iterator[tuple[Expr, Value]]:
    """The optimised graph's `tensors`, each on the node that it stands for, and laid out so."""
    for node in rewriting.known.stepper.order:
        link, value = rewriting.links.get(node), tensors.get(node)
        if link is not None and link.coding is None and is_tensor(value):
            theirs = rewriting.known.reference.value(link.counterpart)
            yield link.counterpart, _laid_back(link, value, theirs)


def _laid_back(link: Link, value: Value, theirs: Value) -> Value:
    if link.layout is None or value.size != theirs.size:
        return value
    sources = link.layout.applied(np.arange(theirs.size)).reshape(-1)
    return value.reshape(-1)[np.argsort(sources)].reshape(theirs.shape)


def _mention(node: Expr, module: IRModule) -> str:
    call = call_of(node)
    name = (call.span and call.span.name) or name_of(node, text.number(module).ids[node])
    return f"the {content.kind(call)} {name!r}"


def _adding(first: Divergence | None, clause: str) -> Divergence | None:
    return first and replace(first, reason=f"{first.reason}; {clause}")
