"""Recursion without a limit, for visitors that users write recursively.

Python counts depth per thread. So when one thread's stack is half spent, the recursion goes on in
a new thread while the old one waits. Only one of them runs at a time, in the order written.
"""

import contextvars
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

Argument = TypeVar("Argument")
Result = TypeVar("Result")

# Measuring the stack walks it, so it is done only at every few levels.
_LEVELS_BETWEEN_CHECKS = 8


class DeepCalls:
    """Makes the nested calls of one recursion."""

    def __init__(self) -> None:
        self._depth = 0
        self._interrupted = False

    def call(self, function: Callable[[Argument], Result], argument: Argument) -> Result:
        """`function(argument)`, on a stack that has room for it."""
        if self._interrupted:
            raise KeyboardInterrupt
        self._depth += 1
        try:
            if self._depth % _LEVELS_BETWEEN_CHECKS == 0 and _is_stack_half_spent():
                return self._call_on_new_stack(function, argument)
            return function(argument)
        finally:
            self._depth -= 1

    def _call_on_new_stack(
        self, function: Callable[[Argument], Result], argument: Argument
    ) -> Result:
        results: list[Result] = []
        errors: list[BaseException] = []
        finished = threading.Event()

        def work() -> None:
            try:
                results.append(function(argument))
            except BaseException as error:
                # Keep the innermost stack only: no notebook can show 300,000 frames.
                innermost = vars(error).setdefault("_innermost_traceback", error.__traceback__)
                errors.append(error.with_traceback(innermost))
            finally:
                finished.set()

        threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
        try:
            finished.wait()
        except KeyboardInterrupt:
            self._interrupted = True
            finished.wait()
            self._interrupted = False
            raise
        if errors:
            raise errors.pop()
        return results.pop()


def _is_stack_half_spent() -> bool:
    try:
        sys._getframe(sys.getrecursionlimit() // 2)
    except ValueError:
        return False
    return True
