"""The dict behind `w.inputs`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

Feed = dict[str, Any]


def _reported(method: Callable[..., Any]) -> Any:
    """A dict method that works on the owner's current inputs, and hands it the result."""

    def change(self: Inputs, *args: Any, **kwargs: Any) -> Any:
        feed = dict(self._read())
        result = method(feed, *args, **kwargs)
        self._write(feed)
        dict.clear(self)
        dict.update(self, self._read())
        return self if result is feed else result

    return change


class Inputs(Feed):
    """Read-only arrays by name. A change to it reaches the widget, which checks it or raises."""

    def __init__(
        self, read: Callable[[], Mapping[str, Any]], write: Callable[[Feed], None]
    ) -> None:
        super().__init__(read())
        self._read = read
        self._write = write

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy or a pickle is a plain dict, with no tie to the widget.
        return dict, (dict(self),)

    __setitem__ = _reported(dict.__setitem__)
    __delitem__ = _reported(dict.__delitem__)
    __ior__ = _reported(dict.__ior__)
    clear = _reported(dict.clear)
    pop = _reported(dict.pop)
    popitem = _reported(dict.popitem)
    setdefault = _reported(dict.setdefault)
    update = _reported(dict.update)
