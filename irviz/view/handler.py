"""Answers the page's requests. It knows nothing of widgets, so any host can put it on a channel.

A request is `{"type", "id", ...}`. It gets one `reply` or one `error` with that id, unless a
`cancel` with the id comes first. Before that may come `progress`. `inputs-changed` comes unasked.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any

from irviz.ir import IRModule
from irviz.ir.errors import IRVizError
from irviz.runtime.cache import return_free_memory
from irviz.runtime.captures import example_inputs
from irviz.view.evaluation import Evaluation
from irviz.view.messages import (
    BadRequestError,
    Message,
    Reply,
    Send,
    error_message,
    integer,
    string,
)
from irviz.view.requests import BACKGROUND, IMMEDIATE
from irviz.view.requests.request import Request
from irviz.view.scene import Scene
from irviz.view.throttle import Throttle

#: More than one, so that a weight's preview does not wait behind a long run.
_WORKERS = 3
_FOLLOWING = "following the whole"
_FIXED_INPUTS = "a comparison keeps the inputs that it was made on: compare again for others"

#: Gives the inputs of a piece from those of the whole. The event cancels it.
Within = Callable[[Evaluation, threading.Event], Evaluation]


class RequestHandler:
    """Serves one scene. `handle` returns at once: whatever computes does so on other threads.

    `on_extracted` gets each module that Extract makes, and `on_inputs` is told when the page has
    changed the inputs. Both are called before `handle` returns.
    """

    def __init__(
        self,
        scene: Scene,
        send: Send,
        *,
        inputs: Mapping[str, Any] | None = None,
        on_extracted: Callable[[IRModule], None] = lambda module: None,
        on_inputs: Callable[[], None] = lambda: None,
    ) -> None:
        self.scene = scene
        self.evaluation = Evaluation(scene.subjects)
        if scene.comparison is not None:
            if inputs is not None:
                raise IRVizError(_FIXED_INPUTS)
            inputs = scene.comparison.inputs
        elif scene.finding is not None and inputs is None:
            inputs = scene.finding.inputs
        elif inputs is None and all(
            s.input_types == scene.subjects[0].input_types for s in scene.subjects
        ):
            inputs = example_inputs(scene.subjects[-1].root)
        self.evaluation = self.evaluation.with_inputs(inputs)
        #: The models that are open, which no piece may replace.
        self.files = [subject.file for subject in scene.subjects if subject.file]
        self.on_extracted = on_extracted
        self.on_inputs = on_inputs
        self._send = send
        self._notices = Throttle(send)
        self._workers = ThreadPoolExecutor(_WORKERS, thread_name_prefix="irviz")
        self._running: dict[str, threading.Event] = {}
        self._pieces: dict[int, RequestHandler] = {}
        self._within: Within | None = None
        self._coming: Future[Evaluation] | None = None
        self._piece_numbers = itertools.count()

    def handle(self, message: object) -> None:
        """Act on a message from the page. It never raises: a failure is sent as an error."""
        try:
            if not isinstance(message, dict):
                raise BadRequestError(f"a message must be an object, got {message!r:.60}")
            self._dispatch(message)
        except (Exception, KeyboardInterrupt) as error:
            # The kernel would only log an interrupt, and leave the page waiting.
            self._send_error(message.get("id") if isinstance(message, dict) else None, error)

    def answer(self, message: Message) -> Reply:
        """The reply to a request, computed on this thread. A failure is raised."""
        return self._answer(Request(message, self, self.evaluation))

    def use(self, evaluation: Evaluation) -> None:
        """Compute on other inputs from now on, and tell the page."""
        if self.scene.comparison is not None:
            raise IRVizError(_FIXED_INPUTS)
        self.evaluation, self._coming = evaluation, None
        return_free_memory()
        self._notices.send({"type": "inputs-changed"})
        for piece in list(self._pieces.values()):
            piece._follow(evaluation)

    def open_piece(self, scene: Scene, evaluation: Evaluation, within: Within | None = None) -> int:
        """Serve another scene. Its messages travel inside this one's, under the number given."""
        number = next(self._piece_numbers)

        def send(message: Message, buffers: list[bytes]) -> None:
            self._send({"type": "piece", "piece": number, "message": message}, buffers)

        piece = self._pieces[number] = RequestHandler(scene, send, on_extracted=self.on_extracted)
        piece.evaluation, piece._within = evaluation, within
        piece.files += self.files
        return number

    def close(self) -> None:
        """Cancel all work, and let go of the threads and the values."""
        for cancelled in list(self._running.values()):
            cancelled.set()
        while self._pieces:
            self._pieces.popitem()[1].close()
        self._workers.shutdown(wait=False, cancel_futures=True)
        self.evaluation = Evaluation(self.scene.subjects)
        return_free_memory()

    def _follow(self, whole: Evaluation) -> None:
        """Take the inputs that this piece has in `whole`. Requests wait until they are computed."""
        if (within := self._within) is None:
            return
        if outdated := self._running.get(_FOLLOWING):
            outdated.set()
        cancelled = self._running[_FOLLOWING] = threading.Event()

        def take(done: Future[Evaluation]) -> None:
            if self._coming is done and not done.cancelled() and not done.exception():
                self.use(done.result())

        coming = self._coming = self._workers.submit(within, whole, cancelled)
        self._notices.send({"type": "inputs-changed"})
        coming.add_done_callback(take)

    def _dispatch(self, message: Message) -> None:
        match string(message, "type"):
            case "ping":
                pass
            case "release":
                self.evaluation = self.evaluation.without_values()
                return_free_memory()
            case "cancel":
                if cancelled := self._running.get(string(message, "id")):
                    cancelled.set()
            case "close":
                if piece := self._pieces.pop(integer(message, "piece"), None):
                    piece.close()
            case "piece":
                if (piece := self._pieces.get(integer(message, "piece"))) is None:
                    raise BadRequestError("that piece is not open")
                piece.handle(message.get("message"))
            case kind if kind in BACKGROUND:
                self._start(string(message, "id"), message)
            case _:
                self._send_reply(string(message, "id"), self.answer(message))

    def _answer(self, request: Request) -> Reply:
        kind = string(request.message, "type")
        if (respond := IMMEDIATE.get(kind) or BACKGROUND.get(kind)) is None:
            raise BadRequestError(f"there is no request of type {kind!r:.60}")
        return respond(request)

    def _start(self, id_: str, message: Message) -> None:
        cancelled = self._running[id_] = threading.Event()
        reports = Throttle(self._send, keeps_last=False)

        def progress(done: int, total: int) -> None:
            reports.send({"type": "progress", "id": id_, "done": done, "total": total})

        progress(0, 0)
        coming = self._coming
        request = Request(message, self, self.evaluation, cancelled, progress)
        self._workers.submit(self._finish, id_, request, coming)

    def _finish(self, id_: str, request: Request, coming: Future[Evaluation] | None) -> None:
        try:
            request.check_cancelled()
            if coming is not None:
                request = replace(request, evaluation=coming.result())
            reply = self._answer(request)
            request.check_cancelled()
            self._send_reply(id_, reply)
            if request.message["type"] == "preview":
                self._compile_ahead(request)
        except Exception as error:
            if not request.cancelled.is_set():
                self._send_error(id_, error)
        finally:
            if self._running.get(id_) is request.cancelled:
                del self._running[id_]

    def _compile_ahead(self, request: Request) -> None:
        """One preview is followed by others. Closing the view cancels this with its request."""
        memo, key = request.evaluation.memo, ("compiled ahead", request.graph)
        if key not in memo:
            memo[key] = True
            # The request has its reply, and a later one will say what is wrong.
            with suppress(Exception):
                request.evaluation.values(request.subject).compile_ahead(request.cancelled)

    def _send_reply(self, id_: str, reply: Reply) -> None:
        self._send({"type": "reply", "id": id_, "content": reply.content}, reply.buffers)

    def _send_error(self, id_: object, error: BaseException) -> None:
        self._send(error_message(id_, error), [])
