"""What the page can ask for: one function per request, from a `Request` to a `Reply`."""

from collections.abc import Callable

from irviz.view.messages import Reply
from irviz.view.requests import comparisons, explanations, files, inputs, pieces, values
from irviz.view.requests.request import Request

#: These change what the user's next cell sees, or are quick, so they finish before it can run.
IMMEDIATE: dict[str, Callable[[Request], Reply]] = {
    "extract": pieces.extract_piece,
    "inputs": inputs.describe_inputs,
    "load": files.load_inputs,
    "sample": inputs.draw_samples,
}

#: These run on another thread, report progress and can be cancelled.
BACKGROUND: dict[str, Callable[[Request], Reply]] = {
    "against": files.hold_against,
    "check": comparisons.check_trace,
    "cost": explanations.cost,
    "files": files.list_files,
    "open": pieces.open_piece,
    "pair": comparisons.preview_pair,
    "preview": values.preview_value,
    "ranges": values.ranges,
    "reproducer": comparisons.save_reproducer,
    "save": pieces.save_piece,
    "why-dynamic": explanations.why_dynamic,
}
