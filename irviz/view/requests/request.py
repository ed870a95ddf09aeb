"""A message from the page, with all that is needed to answer it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from irviz.runtime import CancelledError
from irviz.runtime.value import Value
from irviz.view import memory
from irviz.view.evaluation import Evaluation
from irviz.view.messages import Message, integer
from irviz.view.subject import Subject

if TYPE_CHECKING:
    from irviz.view.handler import RequestHandler


@dataclass(frozen=True)
class Request:
    """`evaluation` has the inputs as they were when the message came."""

    message: Message
    handler: RequestHandler
    evaluation: Evaluation
    cancelled: threading.Event = field(default_factory=threading.Event)
    progress: Callable[[int, int], None] = lambda done, total: None

    @property
    def graph(self) -> int:
        """Which of the scene's subjects the message is about: the last, unless it says."""
        count = len(self.evaluation.subjects)
        return integer(self.message, "graph", default=count - 1, below=count)

    @property
    def subject(self) -> Subject:
        """The subject that the message is about."""
        return self.evaluation.subjects[self.graph]

    def compute(self, row: int, *, reports: bool = True) -> Value:
        """The value of one of the subject's expressions. With `reports`, the page sees progress."""
        values = self.evaluation.values(self.subject)

        def between_chunks(done: int, total: int) -> None:
            memory.make_room_for(values)
            if reports:
                self.progress(done, total)

        return values.compute(
            self.subject.exprs[row], cancel=self.cancelled, progress=between_chunks
        )

    def report(self, done: int, total: int) -> None:
        """Tell the page how far the work is, unless it has been cancelled."""
        self.check_cancelled()
        self.progress(done, total)

    def check_cancelled(self) -> None:
        """Stop here if the page no longer wants the reply."""
        if self.cancelled.is_set():
            raise CancelledError("the request was cancelled")
