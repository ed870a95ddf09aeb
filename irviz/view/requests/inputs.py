"""Requests about the inputs."""

from irviz.runtime.samples import sample_sizes
from irviz.runtime.value import type_of
from irviz.view.labels import type_label
from irviz.view.messages import BadRequestError, Reply, integer
from irviz.view.requests.request import Request


def describe_inputs(request: Request) -> Reply:
    """Each input's declared and given types, the dynamic sizes, and the samples' seed."""
    evaluation, subject = request.evaluation, request.subject
    given = evaluation.inputs
    inputs = [
        {
            "name": name,
            "type": type_label(declared),
            "given": (type_label(type_of(given[name])) or "empty") if name in given else "",
            "sampled": name in evaluation.sampled,
        }
        for name, declared in subject.input_types.items()
    ]
    return Reply({"inputs": inputs, "dims": evaluation.sizes(subject), "seed": evaluation.seed})


def draw_samples(request: Request) -> Reply:
    """Replace the inputs with samples of the sizes `dims`, from `seed`."""
    dims = request.message.get("dims")
    if not isinstance(dims, dict | None):
        raise BadRequestError("'dims' must map names to sizes")
    seed = integer(request.message, "seed", default=request.evaluation.seed)
    if dims:
        # The panel sends every size, and those that were not edited must follow those that were.
        last = request.evaluation.subjects[-1]
        shown = request.evaluation.sizes(last)
        edited = {name: size for name, size in dims.items() if (name, size) not in shown.items()}
        dims = sample_sizes(last.module, function=last.function, dims=edited, preferred=shown)
    request.handler.use(request.evaluation.with_samples(dims, seed))
    request.handler.on_inputs()
    return Reply({})
