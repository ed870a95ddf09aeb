"""The line of the user's code in the stack that made an equation."""

import inspect
import linecache
import os
import re
import sysconfig
from collections.abc import Callable
from functools import cache, lru_cache
from types import CodeType
from typing import Any, NamedTuple

import jax

# JAX's own files, and this one.
_HIDDEN = os.path.dirname(jax.__file__) + os.sep, __file__
_PYTHONS_OWN = sysconfig.get_path("stdlib") + os.sep, "<frozen", "<string>"
_PACKAGE = re.compile(r".*[/\\](?:site|dist)-packages[/\\](\w+)")


class CodeLine(NamedTuple):
    """`package` is the installed one that the line calls or lies in, such as "optax", or ""."""

    file: str = ""
    number: int = 0
    text: str = ""
    package: str = ""
    is_users: bool = False


def on_inputs(function: Any, arguments: Callable[[Any], tuple[Any, Any]]) -> Any:
    """`function` of the `arguments` and keywords that its inputs make. It adds no line of ours."""

    def flat(inputs: Any) -> Any:
        args, kwargs = arguments(inputs)
        return function(*args, **kwargs)

    # JAX's errors then name the user's function, and an input by its path.
    vars(flat).update(__signature__=inspect.signature(flat), __wrapped__=function)
    return flat


def line_in(traceback: Any) -> CodeLine | None:
    """The innermost line outside the installed packages, or else outside JAX."""
    found, package, is_users = None, "", False
    for code, offset in zip(*traceback.raw_frames(), strict=True):
        owner = _owner(code.co_filename)
        if is_users := owner == "":
            found = code, offset
            break
        if owner is not None:
            found, package = found or (code, offset), owner
        elif code.co_name.startswith("trace_to_jaxpr"):
            break  # A trace is cached, so the frames around it may be those of another call.
    if found is None:
        return None
    code, offset = found
    file, number = code.co_filename, _numbers(code)[offset // 2] or code.co_firstlineno
    path = file if file.startswith("<") else os.path.abspath(file)
    return CodeLine(path, number, linecache.getline(file, number).strip(), package, is_users)


@cache
def _owner(file: str) -> str | None:
    """The package that `file` is in, "" if it is the user's, or None if it is never shown."""
    if file.startswith(_HIDDEN):
        return None
    if packaged := _PACKAGE.match(file):
        return packaged[1]
    return None if file.startswith(_PYTHONS_OWN) else ""


@lru_cache(maxsize=1024)
def _numbers(code: CodeType) -> list[int | None]:
    return [line for line, *_ in code.co_positions()]
