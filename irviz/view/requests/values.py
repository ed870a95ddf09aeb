"""Requests for values: the preview of one, and the ranges of all."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from irviz.debug.nodes import remark_on
from irviz.ir import Constant, Function, GlobalVar
from irviz.ir.errors import RunError
from irviz.runtime import CancelledError
from irviz.runtime.value import Failure, Value
from irviz.view.groups import TOP
from irviz.view.messages import RefusedError, Reply, error_text, integer, integers
from irviz.view.preview import FINEST_RESOLUTION, preview
from irviz.view.preview.statistics import extremes, statistics
from irviz.view.requests.request import Request
from irviz.view.requests.runs import about_run, chosen_run


def preview_value(request: Request) -> Reply:
    """The preview of the value at `row`. `path` picks an item of a tuple or sequence."""
    subject, evaluation = request.subject, request.evaluation
    row = integer(request.message, "row", below=len(subject.exprs))
    expr, key = subject.exprs[row], (request.graph, row)
    if isinstance(expr, Constant):
        name = expr.input_name
        given = evaluation.inputs.get(name, expr.array) if name else expr.array
        return described(request, given, key, sampled=False)
    if isinstance(expr, Function | GlobalVar):
        raise RefusedError("A function has no value to show: select a call of it.", code="no-value")
    if subject.groups.may_repeat(expr):
        runs = evaluation.runs(subject, expr)
        run = chosen_run(request, places := runs.places(request.cancelled))
        value = runs.value(run, request.cancelled)
        about = about_run(request, places, run)
        return described(request, value, (*key, run), run=about, remark=runs.remark(run))
    value, engine = request.compute(row), evaluation.values(subject).engine(expr)
    remark = remark_on(expr, partial(evaluation.values(subject).compute, cancel=request.cancelled))
    return described(request, value, key, engine="" if engine == "jax" else engine, remark=remark)


def described(request: Request, whole: Value, key: tuple[Hashable, ...], **facts: Any) -> Reply:
    """The preview of a value, with `facts` about it. `key` tells it from all other values."""
    message, memo = request.message, request.evaluation.memo
    value, items = _item(whole, integers(message, "path"))
    about = {"items": items, "sampled": bool(request.evaluation.sampled), "engine": ""} | facts
    if isinstance(value, Failure):
        error = request.subject.without_folders(error_text(value.error))
        return Reply({"kind": "failure", "error": error} | about)
    if not isinstance(value, np.ndarray):
        return Reply({"kind": "none"} | about)
    key = "statistics", *key, *items
    if key not in memo:
        memo[key] = statistics(value)
    picture = preview(
        value,
        slicing=message.get("slicing"),
        resolution=integer(message, "resolution", default=FINEST_RESOLUTION),
        known=memo[key],
    )
    return Reply(picture.content | about, picture.buffers)


def _item(value: Value, path: list[int]) -> tuple[Value, list[tuple[int, int]]]:
    """Go down through tuples and sequences, noting each position taken and of how many."""
    items: list[tuple[int, int]] = []
    while isinstance(value, tuple | list) and value:
        position = min(path[len(items)], len(value) - 1) if len(items) < len(path) else 0
        items.append((position, len(value)))
        value = value[position]
    return value, items


def ranges(request: Request) -> Reply:
    """Per ID, the range of the real elements, and the counts of NaN, Inf and sentinels."""
    key, memo = ("ranges", request.graph), request.evaluation.memo
    # A node that failed for lack of memory may succeed now.
    if key not in memo or memo[key]["failures"]:
        memo[key] = _ranges(request)
    return Reply(memo[key])


def _ranges(request: Request) -> dict[str, Any]:
    subject = request.subject
    frames = subject.groups.frame
    names = ("low", "high", "nans", "infinities", "sentinels")
    columns: dict[str, list[float | None]] = {name: [None] * subject.own_rows for name in names}
    failures = 0
    for id_, expr in enumerate(subject.numbering.exprs):
        request.report(id_, subject.own_rows)
        # What lies in a body or branch has a value per visit, or none.
        if frames.get(expr) != TOP or isinstance(expr, Function | GlobalVar):
            continue
        try:
            value = request.compute(id_, reports=False)
        except CancelledError:
            raise
        except RunError:
            failures += 1
            continue
        if isinstance(value, np.ndarray):
            found = extremes(value)
            columns["nans"][id_], columns["infinities"][id_] = found.nans, found.infinities
            columns["low"][id_], columns["high"][id_] = found.range or (None, None)
            columns["sentinels"][id_] = found.sentinels.count if found.sentinels else 0
    return columns | {"failures": failures, "sampled": bool(request.evaluation.sampled)}
