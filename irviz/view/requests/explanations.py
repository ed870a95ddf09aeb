"""Requests that explain the graph without running it."""

from irviz.analysis.why_dynamic import why_dynamic as explain
from irviz.view.columns import cost_columns
from irviz.view.messages import Reply, integer
from irviz.view.requests.request import Request


def cost(request: Request) -> Reply:
    """Each row's cost at the sizes of the current inputs."""
    subject = request.subject
    return Reply(cost_columns(subject, request.evaluation.dims(subject)) | {"graph": request.graph})


def why_dynamic(request: Request) -> Reply:
    """The causes of the dynamic dimensions at `row`, each with the chain of IDs back to it."""
    subject = request.subject
    row = integer(request.message, "row", below=subject.own_rows)
    found = explain(subject.module, row, function=subject.function)
    causes = [
        {"text": f"{each.dimension}: {each.advice}", "ids": each.ids} for each in found.causes
    ]
    return Reply({"causes": causes})
