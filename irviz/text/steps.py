"""Recursion without Python's stack: a step yields the step that it calls, and gets its result."""

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar

_Result = TypeVar("_Result")
Step: TypeAlias = Generator[Any, Any, _Result]


def run(step: Step[_Result]) -> _Result:
    """The result of `step`, however deep its calls go."""
    stack: list[Step[Any]] = [step]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as finished:
            stack.pop()
            result = finished.value
    return result  # type: ignore[no-any-return]
