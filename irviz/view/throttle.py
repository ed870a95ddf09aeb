"""Keeps a stream of like messages far below Jupyter's limit.

Once a kernel has sent 3,000 messages within three seconds, the server drops those that follow.
"""

import threading
import time

from irviz.view.messages import Message, Send

_SECONDS_BETWEEN = 0.1


class Throttle:
    """Sends ten messages a second at most. With `keeps_last`, the latest is sent in the end."""

    def __init__(self, send: Send, *, keeps_last: bool = True) -> None:
        self._send = send
        self._keeps_last = keeps_last
        self._next_time = float("-inf")
        self._waiting: Message | None = None
        self._lock = threading.Lock()

    def send(self, message: Message) -> None:
        """Send `message` now, later or, if a newer one overtakes it, never."""
        with self._lock:
            wait = self._next_time - time.monotonic()
            if self._waiting is not None:
                self._waiting = message
            elif wait <= 0:
                self._deliver(message)
            elif self._keeps_last:
                self._waiting = message
                threading.Timer(wait, self._send_waiting).start()

    def _send_waiting(self) -> None:
        with self._lock:
            assert self._waiting is not None
            self._deliver(self._waiting)

    def _deliver(self, message: Message) -> None:
        self._next_time, self._waiting = time.monotonic() + _SECONDS_BETWEEN, None
        self._send(message, [])
