"""How IPython shows our errors: their message names the place, so our frames would only bury it."""

from importlib import import_module
from types import TracebackType

_HIDDEN_PACKAGES = {"irviz", "irviz_kernels", "contextlib", "traitlets"}


def notebook_traceback(error: BaseException) -> list[str]:
    """What IPython would print for `error`, with only the frames of the user's code."""
    formatter = import_module("IPython").get_ipython().InteractiveTB
    entries, entry = [], error.__traceback__
    while entry is not None:
        package = entry.tb_frame.f_globals.get("__name__", "").partition(".")[0]
        if formatter.mode == "Verbose" or package not in _HIDDEN_PACKAGES:
            entries.append(entry)
        entry = entry.tb_next
    kept = None
    for entry in reversed(entries):
        kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return list(formatter.structured_traceback(type(error), error, kept))
