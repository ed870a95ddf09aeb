"""Requests that explain the graph: its cost, and its dynamic shapes."""

from irviz.analysis.why_dynamic import why_dynamic as explain
from irviz.runtime.real_types import real_types
from irviz.view.columns import cost_columns
from irviz.view.messages import Reply, integer
from irviz.view.requests.request import Request


def cost(request: Request) -> Reply:
    """Each row's cost on the current inputs. The model is run if only that tells some shapes."""
    subject, evaluation, key = request.subject, request.evaluation, ("cost", request.graph)
    if key not in evaluation.memo:
        columns = cost_columns(subject, dims := evaluation.dims(subject))
        if columns["needsRun"] and (evaluation.inputs or not subject.root.params):
            real = real_types(
                subject.module,
                subject.function,
                evaluation.values(subject).inputs,
                cancel=request.cancelled,
                progress=request.progress,
            )
            columns = cost_columns(subject, dims, real)
        evaluation.memo[key] = columns | {"graph": request.graph}
    return Reply(evaluation.memo[key])


def why_dynamic(request: Request) -> Reply:
    """The causes of the dynamic dimensions at `row`, each with the chain of IDs back to it."""
    subject = request.subject
    row = integer(request.message, "row", below=subject.own_rows)
    found = explain(subject.module, row, function=subject.function)
    causes = [
        {"text": f"{each.dimension}: {each.advice}", "ids": each.ids} for each in found.causes
    ]
    return Reply({"causes": causes})
