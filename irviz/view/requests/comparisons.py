"""Requests about a comparison: the scene's own, or that of its trace on the current inputs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from irviz import runtime
from irviz.debug import Comparison
from irviz.debug.reproducer_folder import holds_reproducer
from irviz.ir import Array
from irviz.ir.errors import RunError
from irviz.runtime.limits import claim_memory
from irviz.runtime.value import Failure, Value, type_of
from irviz.view.labels import type_label
from irviz.view.messages import BadRequestError, RefusedError, Reply, integer, string
from irviz.view.requests.request import Request
from irviz.view.requests.runs import about_run, chosen_run
from irviz.view.requests.values import described
from irviz.view.runs import Runs
from irviz.view.verdict import verdict

#: What the preview of a pair can show: either side, their difference, or the part of it made here.
TENSORS = ("reference", "own", "total", "made")
# Both sides widened, and the steps to their difference.
_BYTES_PER_DIFFERENCE = 40


def check_trace(request: Request) -> Reply:
    """The comparison across the first step that diverges, or else the last, and that `step`."""
    if (timeline := request.handler.scene.timeline) is None or not timeline.ends:
        raise BadRequestError("only a trace with steps can be checked")
    comparison = comparison_for(request)
    step = comparison.first.step_index if comparison.first else None
    step = len(timeline.ends) - 1 if step is None else step
    about = {"step": step, "sampled": bool(request.evaluation.sampled)}
    graph = timeline.ends[step][1]
    return Reply(verdict(comparison, timeline.subjects[graph], graph=graph) | about)


def preview_pair(request: Request) -> Reply:
    """The preview of one `tensor` of the pair at `row`."""
    row, which = integer(request.message, "row"), string(request.message, "tensor")
    if which not in TENSORS:
        raise BadRequestError(f"'tensor' must be one of {', '.join(TENSORS)}, got {which!r:.60}")
    comparison, run = comparison_for(request), None
    if row in comparison.pairs:
        theirs, ours = comparison.tensors(row, made_here=which == "made")
    elif which == "made":
        raise RefusedError("Only the total difference is known for this node.", code="no-value")
    else:
        theirs, ours, run = _pair_inside(request, comparison, row)
    value: Value = theirs if which == "reference" else ours
    if which in ("total", "made"):
        sides = [side for side in (ours, theirs) if not isinstance(side, np.ndarray)]
        if sides and run is None:
            raise RefusedError("This node gives no tensor to compare.", code="no-value")
        value = sides[0] if sides else _gap(theirs, ours)
    return described(request, value, ("pair", row, which, run and run["index"]), run=run)


def _pair_inside(request: Request, comparison: Comparison, row: int) -> tuple[Any, Any, Any]:
    """Both sides of a first divergence that lies in a body, in one run, and which run that is."""
    subject, first, memo = request.subject, comparison.first, request.evaluation.memo
    if not (first and first.reference_place and row == subject.row_of(first.function, first.id)):
        raise RefusedError("This node has no counterpart.", code="no-value")
    if "reference runs" not in memo:
        values = runtime.values(comparison.reference, comparison.reference_inputs)
        memo["reference runs"] = Runs(values, "main", first.reference_place.node)
    own, reference = request.evaluation.runs(subject, subject.exprs[row]), memo["reference runs"]
    places, others = (runs.places(request.cancelled) for runs in (own, reference))
    run = chosen_run(request, places)
    # Two calls of one function have the same trips, so those pair in order.
    alike, partners = (
        [at for at, place in enumerate(side) if place.trips == places[run].trips]
        for side in (places, others)
    )
    theirs: Value = Failure(places[run].node, RunError("the reference has no such run"))
    if len(alike) == len(partners):
        theirs = reference.value(partners[alike.index(run)], request.cancelled)
    return theirs, own.value(run, request.cancelled), about_run(request, places, run)


def save_reproducer(request: Request) -> Reply:
    """Write the reproducer of the first divergence into the folder `path`."""
    folder = Path(string(request.message, "path")).expanduser()
    if (first := comparison_for(request).first) is None:
        raise RefusedError("There is no divergence to reproduce.", code="no-value")
    if holds_reproducer(folder) and request.message.get("overwrite") is not True:
        raise RefusedError(f"{folder} already holds a reproducer.", code="exists")
    return Reply({"script": str(first.save(folder))})


def comparison_for(request: Request) -> Comparison:
    """The scene's comparison. That of a trace is computed once for each choice of inputs."""
    scene, evaluation = request.handler.scene, request.evaluation
    if scene.comparison is not None:
        return scene.comparison
    if scene.timeline is None:
        raise BadRequestError("this is neither a comparison nor a trace")
    if scene.subjects[0].root.params and not evaluation.inputs:
        raise RefusedError("there are no inputs to compare the passes on", code="no-inputs")

    if "comparison" not in evaluation.memo:
        trace = scene.timeline.trace
        evaluation.memo["comparison"] = trace.compare(evaluation.inputs, progress=request.report)
    comparison: Comparison = evaluation.memo["comparison"]
    return comparison


def _gap(theirs: Array, ours: Array) -> Array:
    """`ours - theirs`, without wrapping around. Strings give where they differ."""
    if theirs.shape != ours.shape:
        old, new = (type_label(type_of(each)) for each in (theirs, ours))
        raise RefusedError(f"The shapes differ: {new} against {old}.", code="no-value")
    claim_memory(ours.size * _BYTES_PER_DIFFERENCE)
    kinds = {theirs.dtype.kind, ours.dtype.kind}
    if kinds & set("OSUT"):
        return np.asarray(theirs.astype(object) != ours.astype(object))
    if kinds <= set("biu"):
        low, high = np.minimum(theirs, ours), np.maximum(theirs, ours)
        # Unsigned subtraction is exact for any two 64-bit integers, which a float's is not.
        size = np.subtract(high.astype(np.uint64), low.astype(np.uint64)).astype(np.float64)
        return np.where(ours < theirs, -size, size)
    is_narrow = all(each.itemsize < 4 or each.dtype == np.float32 for each in (theirs, ours))
    wide = np.complex128 if "c" in kinds else np.float32 if is_narrow else np.float64
    a, b = theirs.astype(wide), ours.astype(wide)
    with np.errstate(all="ignore"):
        # The same infinity or NaN on both sides, as in a mask, is no difference.
        return np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.subtract(b, a))
