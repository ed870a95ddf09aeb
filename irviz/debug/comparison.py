"""Two versions of a model on the same inputs, tensor by tensor."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from irviz import text
from irviz.debug import report
from irviz.debug.by_value.outcome import outcome_by_value
from irviz.debug.coverage import Coverage
from irviz.debug.deployment import verdict_of
from irviz.debug.divergence import Divergence
from irviz.debug.end_to_end import OutputCheck
from irviz.debug.nodes import name_of, source_of
from irviz.debug.outcome import Outcome, TrialOutcome
from irviz.debug.pairs import TensorPair
from irviz.debug.progress import Progress, progress_or_bar, share_of
from irviz.debug.sides import (
    Feed,
    Feeds,
    ModelAndDump,
    TwoModels,
    listed_feeds,
    samples_for,
    two_sides,
)
from irviz.debug.tolerance import Bound, Tolerance
from irviz.debug.trial import Trial
from irviz.ir import Array, upward
from irviz.ir.collector import full_collections_paused
from irviz.ir.errors import InputError, NotFoundError
from irviz.runtime.value import Value


class Comparison:
    """The result of `irviz.compare`. Shows as a graph coloured by error, and prints as a report.

    IDs are those of `module`: the second side, or the only one that is a graph. Reference IDs are
    those of `reference`. `first` is the earliest real divergence, or None if every output was
    checked and agrees. `outputs` has an `OutputCheck` for each. `checked` counts the feeds and
    the paired tensors, `unchecked` says what was left out, and `notes` what changed harmlessly.
    The tensors are those of the feed `feed_index`: the first that diverges, or else the first.
    """

    def __init__(
        self,
        shown: Outcome,
        feed_index: int,
        first: Divergence | None,
        outputs: Sequence[OutputCheck],
        coverage: Coverage,
    ) -> None:
        self._shown, self.module, self.reference = shown, shown.stepper.module, shown.reference
        self.feed_index, self.outputs = feed_index, list(outputs)
        self.first = first and replace(first, module=self.module, inputs=self.inputs)
        self.checked = coverage.checked(shown)
        self.unchecked, self.notes = coverage.sentences(shown)

    @property
    def exit_code(self) -> int:
        """That of `irviz compare`: 0 if the two agree, 1 if not, 2 if an output was not checked."""
        return 0 if self.first is None else 2 if self.first.kind == "unchecked" else 1

    @property
    def inputs(self) -> dict[str, Value]:
        """What `module` was run on, by name."""
        return dict(self._shown.inputs)

    @property
    def reference_inputs(self) -> dict[str, Value]:
        """What `reference` was run on, if irviz ran it."""
        return dict(self._shown.reference_inputs)

    @cached_property
    def pairs(self) -> dict[int, TensorPair]:
        """Every computed tensor that has a counterpart, by ID, in the order of evaluation."""
        ids, reference_ids, pairs = self._numbering.ids, text.number(self.reference).ids, {}
        paired = self._shown.paired
        for node, (total, made) in self._shown.errors().items():
            number, counterpart = ids[node], paired[node]
            other = reference_ids.get(counterpart, number)
            name, reference_name = name_of(node, number), name_of(counterpart, other)
            pairs[number] = TensorPair(
                number, name, other, total, made, reference_name, source_of(counterpart)
            )
        return pairs

    def tensors(self, key: int | str, *, made_here: bool = False) -> tuple[Array, Array]:
        """The reference's value and that of `module`, for an ID or name in `module`.

        The reference's is laid out as ours, and quantised integers come as the floats they mean.
        With `made_here`, ours is computed on the reference's operands, so it inherits no error.
        """
        if (node := self._numbering.resolve(key)) not in self._shown.paired:
            raise NotFoundError(f"{text.locate(node, self.module)} has no counterpart")
        if not made_here:
            return self._shown.tensors(node)
        exprs, pairs = self._numbering.exprs, self.pairs.values()
        doubtful = {exprs[pair.id] for pair in pairs if pair.made.absolute == math.inf}
        return self._shown.guide().tensors(node, doubtful)

    def to_json(self) -> dict[str, Any]:
        """The report as data for `json.dumps`, as `irviz compare --json` prints it."""
        return report.as_json(self)

    def __repr__(self) -> str:
        return report.as_text(self)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return upward.mimebundle(self, **options)

    @cached_property
    def _numbering(self) -> text.Numbering:
        return text.number(self.module)


def compare(
    a: Any,
    b: Any,
    inputs: Feeds = None,
    *,
    dims: Mapping[str, int] | None = None,
    rtol: Bound = None,
    atol: Bound = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run two versions of a model on `inputs`, and find where `b` first disagrees with `a`.

    Each side is a module or what `irviz.load` takes. One of them may instead be tensors dumped by
    another runtime, as a dict or .npz file by name, or "onnxruntime". `inputs` is a feed or a list
    of them. Without it, the inputs are those of the capture or the dump, or else several samples,
    which `dims` sizes. Rounding is measured, unless you give a tolerance: a number for all floats,
    or a dict by dtype such as `{"float16": 0.05, "int8": 0}`. `progress(done, of)` is called as it
    goes; without it, a long comparison shows a progress bar.
    """
    tolerance, sides = Tolerance(rtol, atol), two_sides(a, b)
    if isinstance(sides, TwoModels) and sides.pairs_by_value:
        if dims:
            raise InputError("dims sizes the samples, and a capture has inputs of its own")
        inputs = {} if inputs is None else inputs
    if inputs is None and isinstance(sides, ModelAndDump) and sides.is_recorded:
        inputs = sides.dumped_inputs()
    if inputs is not None and dims:
        raise InputError("dims sizes the samples, so it cannot go with inputs")
    modules = [sides.reference, sides.module]
    feeds = samples_for(modules, dims) if inputs is None else listed_feeds(inputs)
    with progress_or_bar(progress) as report_progress:
        return compared(sides, feeds, tolerance, report_progress, sampled=inputs is None)


@full_collections_paused()
def compared(
    sides: TwoModels | ModelAndDump,
    feeds: Sequence[Feed],
    tolerance: Tolerance,
    progress: Progress,
    *,
    sampled: bool,
) -> Comparison:
    """Try each feed in turn, until one diverges."""
    coverage = Coverage(sampled=sampled)
    outputs: list[OutputCheck] = []
    shown: tuple[Outcome, int] | None = None
    for index, feed in enumerate(feeds):
        outcome = _outcome(sides, feed, tolerance, share_of(progress, index, len(feeds)))
        first = outcome.first
        if sampled and shown and not shown[0].first and first and first.kind == "unchecked":
            coverage.leave_out(f"Sample {index} does not suit the models: {first.reason}.")
            continue
        coverage.add(outcome)
        outputs = list(map(_worse, outputs or outcome.outputs, outcome.outputs))
        diverges = first is not None and first.kind != "unchecked"
        if shown is None or diverges or (first and not shown[0].first):
            shown = outcome, index
        if diverges:
            break
    assert shown is not None
    (outcome, index), outputs = shown, coverage.without_numbers(outputs)
    gaps = ((at, check.problem) for at, check in enumerate(outputs) if check.error is None)
    unchecked = (outcome.at_output(at, "unchecked", problem) for at, problem in gaps)
    return Comparison(outcome, index, outcome.first or next(unchecked, None), outputs, coverage)


def _outcome(
    sides: TwoModels | ModelAndDump, feed: Feed, tolerance: Tolerance, progress: Progress
) -> Outcome:
    if isinstance(sides, TwoModels) and sides.pairs_by_value:
        return outcome_by_value(sides, feed, tolerance, progress)
    return TrialOutcome(*verdict_of(Trial(sides.setting(feed), tolerance, progress), progress))


def attribute_to_step(
    comparison: Comparison, index: int, name: str, error: BaseException | None
) -> None:
    """Name the pass that `comparison` is across. One that failed leaves the rest unchecked."""
    first = comparison.first
    if error is not None and comparison.exit_code != 1:
        reason = f"the pipeline ended in {type(error).__name__}: {error}"
        first = comparison._shown.at_output(0, "unchecked", reason)
        first = replace(first, module=comparison.module, inputs=comparison.inputs)
        comparison.outputs = [replace(c, error=None, problem=reason) for c in comparison.outputs]
    comparison.first = first and replace(first, step=name, step_index=index)


def _worse(*checks: OutputCheck) -> OutputCheck:
    """The check to report, of one output on several feeds."""

    def badness(check: OutputCheck) -> tuple[int, float]:
        error = check.error
        return (1, 0.0) if error is None else (0 if error.agrees else 2, error.relative)

    return max(checks, key=badness)
