"""Two versions of a model on the same inputs, tensor by tensor."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from irviz import runtime, text
from irviz.debug.divergence import divergence_at
from irviz.debug.nodes import name_of, outputs_of, tensor_name
from irviz.debug.progress import Progress, progress_or_bar
from irviz.debug.sides import dump_reference, dumped_inputs, feed_for, open_side, run_reference
from irviz.debug.sweep import Sweep
from irviz.debug.tolerance import (
    TensorError,
    checked_tolerance,
    measure_all,
)
from irviz.ir import Array, Expr, IRModule, Var, upward
from irviz.ir.errors import IRVizError, NotFoundError
from irviz.runtime.errors import reported
from irviz.runtime.inputs import bind_inputs, input_names
from irviz.runtime.value import Failure, Value, is_tensor


@dataclass(frozen=True)
class TensorPair:
    """A tensor of `Comparison.module` and its counterpart.

    `total` is their difference when each side runs on its own. `made` is the part that arises
    here: the difference when this node is given the reference's inputs. The rest is inherited.
    """

    id: int
    name: str
    reference_id: int
    total: TensorError
    made: TensorError


class Comparison:
    """The result of `irviz.compare`. Shows as a graph coloured by error, and prints as a report.

    IDs are those of `module`: the second side, or the only one that is a graph. Reference IDs are
    those of `reference`. `first` is the earliest real divergence, or None.
    """

    def __init__(self, sweep: Sweep, *, step: tuple[int, str] | None = None) -> None:
        self._sweep = sweep
        self.module, self.reference = sweep.module, sweep.reference.module
        self._numbering = text.number(self.module)
        self._reference_ids = text.number(self.reference).ids
        self.first = None if sweep.first is None else divergence_at(sweep.first, sweep, step)
        if self.first is None:
            self._refuse_if_unchecked()
            self._warn_of_unpaired_outputs()

    @property
    def inputs(self) -> dict[str, Value]:
        """What `module` was run on, by name."""
        fed, params = self._sweep.inputs, self.module["main"].params
        names: dict[Expr, str] = dict(zip(params, input_names(params), strict=True))
        return {names.get(node) or tensor_name(node): value for node, value in fed.items()}

    @cached_property
    def pairs(self) -> dict[int, TensorPair]:
        """Every computed tensor that has a counterpart, by ID, in the order of evaluation."""
        sweep, own, guided = self._sweep, self._own_values, self._run(guided=True)
        pairs = {}
        for node in sweep.stepper.order:
            if node in self._counterparts and not isinstance(node, Var):
                counterpart, number = self._counterparts[node], self._numbering.ids[node]
                total, made = (self._error(node, run[node]) for run in (own, guided))
                pairs[number] = TensorPair(
                    number, self._name(node), self._reference_ids[counterpart], total, made
                )
        return pairs

    def tensors(self, key: int | str) -> tuple[Array, Array]:
        """The reference's value and that of `module`, for an ID or name in `module`."""
        node = self._numbering.resolve(key)
        theirs = self._sweep.reference.tensor(self._counterparts.get(node))
        if theirs is None:
            raise NotFoundError(f"{text.locate(node, self.module)} has no counterpart")
        if isinstance(value := self._own_values[node], Failure):
            raise reported(value, self.module)
        return theirs, value

    def __repr__(self) -> str:
        sweep = self._sweep
        computed = [n for n in self._counterparts if not isinstance(n, Var)]
        count = len(computed)
        if self.first is None:
            return f"No divergence: {count} paired tensors agree, up to rounding."
        differing = sum(node not in sweep.agreed for node in computed)
        tally = f"\n{differing} of {count} paired tensors differ." if differing else ""
        return f"First divergence at {self.first}{tally}"

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return upward.mimebundle(self, **options)

    @cached_property
    def _counterparts(self) -> dict[Expr, Expr]:
        return self._sweep.counterparts()

    @cached_property
    def _own_values(self) -> dict[Expr, Value]:
        return self._run(guided=False)

    def _run(self, *, guided: bool) -> dict[Expr, Value]:
        """Every node's result. If `guided`, its users get the reference's value in its place."""
        sweep = self._sweep
        results: dict[Expr, Value] = {}
        passed_on: dict[Expr, Value] = {}
        for node in sweep.stepper.order:
            theirs = sweep.reference.tensor(self._counterparts.get(node))
            if node in sweep.inputs:
                value = sweep.inputs[node]
            elif node in sweep.draws:
                value = theirs
            else:
                value = sweep.stepper.compute(
                    node, [passed_on[o] for o in sweep.stepper.operands(node)]
                )
            results[node] = passed_on[node] = value
            if guided and theirs is not None:
                if not is_tensor(value):
                    passed_on[node] = theirs
                elif theirs.shape == value.shape:
                    passed_on[node] = theirs.astype(value.dtype, copy=False)
        return results

    def _error(self, node: Expr, value: Value) -> TensorError:
        theirs = self._sweep.reference.value(self._counterparts[node])
        return measure_all(theirs, value, self._sweep.tolerance_at(node))

    def _name(self, node: Expr) -> str:
        return name_of(node, self._numbering.ids[node])

    def _refuse_if_unchecked(self) -> None:
        """Finding nothing must not be mistaken for agreement where an output had no value."""
        sweep = self._sweep
        if failure := sweep.failure():
            raise reported(failure, self.module)
        expected = map(sweep.reference.value, outputs_of(self.reference))
        if not sweep.reference.is_foreign and any(value is None for value in expected):
            params = sweep.reference.module["main"].params
            runtime.call_function(
                self.reference, self.reference["main"], [sweep.reference.value(p) for p in params]
            )
        if not sweep.reference.is_foreign and not sweep.pairing.outputs:
            raise IRVizError("the two models have no output in common, by name or by position")

    def _warn_of_unpaired_outputs(self) -> None:
        paired = {theirs for _, theirs in self._sweep.pairing.output_pairs}
        left = [output for output in outputs_of(self.reference) if output not in paired]
        if left:
            names = ", ".join(name_of(output, self._reference_ids[output]) for output in left)
            message = f"these outputs of the reference are gone, and were not compared: {names}"
            warnings.warn(message, stacklevel=4)


def compare(
    a: Any,
    b: Any,
    inputs: Mapping[str, Any] | None = None,
    *,
    rtol: float | Mapping[str, float] | None = None,
    atol: float | Mapping[str, float] | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run two versions of a model on `inputs`, and find where `b` first disagrees with `a`.

    Each side is a module or what `irviz.load` takes. One of them may instead be tensors dumped by
    another runtime, as a dict or .npz file by name, or "onnxruntime". A tolerance is a number for
    all floats, or a dict by dtype such as `{"float16": 0.05, "int8": 0}`. `progress(done, of)`
    is called after each node; without it, a long comparison shows a progress bar.
    """
    tolerance = checked_tolerance(rtol, atol)
    first, second = open_side(a), open_side(b)
    feed = {} if inputs is None else inputs
    if isinstance(first, IRModule) and isinstance(second, IRModule):
        module, own_feed = second, feed_for(second, feed, first)
        reference = run_reference(first, feed_for(first, feed, second))
    else:
        graph, dump = (first, second) if isinstance(first, IRModule) else (second, first)
        if not isinstance(graph, IRModule) or isinstance(dump, IRModule):
            raise IRVizError("one side of a comparison must be a model")
        module, own_feed = (
            graph,
            feed_for(graph, dumped_inputs(graph, dump) if inputs is None else feed),
        )
        reference = dump_reference(graph, dump, own_feed, tolerance)
    bound = bind_inputs(module["main"], own_feed)
    with progress_or_bar(progress) as report:
        sweep = Sweep(reference, module, bound, tolerance, report)
    return Comparison(sweep)
