"""Which line of the user's code, in which module, is running."""

import linecache
import os
import sys
from types import CodeType, FrameType

import torch

from irviz.ir import Source

_NOT_THE_USERS = (
    os.path.dirname(torch.__file__) + os.sep,
    os.path.dirname(__file__) + os.sep,
    "<eval_with_key>",
)


class Locator:
    """Reads the stack, as far up as the frame that runs `outermost`."""

    def __init__(self, model: torch.nn.Module, outermost: CodeType) -> None:
        self._paths = {id(module): path for path, module in model.named_modules()}
        self._outermost = outermost

    def here(self) -> Source:
        """The innermost line outside PyTorch, and the innermost module."""
        frame: FrameType | None = sys._getframe(1)
        file, line, scope = "", 0, None
        while frame and frame.f_code is not self._outermost and (scope is None or not file):
            code = frame.f_code
            if not file and not code.co_filename.startswith(_NOT_THE_USERS):
                file, line = code.co_filename, frame.f_lineno
            if scope is None and code.co_name in ("forward", "_call_impl"):
                scope = self._paths.get(id(frame.f_locals.get("self")))
            frame = frame.f_back
        text = linecache.getline(file, line).strip()
        is_path = file and not file.startswith("<")
        return Source(os.path.abspath(file) if is_path else file, line, text, scope or "")
