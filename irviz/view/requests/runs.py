"""Which run of a node in a loop or a function a request is about."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irviz.runtime.places import Place
from irviz.view.messages import BadRequestError, integer, integers
from irviz.view.requests.request import Request


def chosen_run(request: Request, places: Sequence[Place]) -> int:
    """The `run` asked for, or else the one nearest to the calls and trips `at`, or the last."""
    message = request.message
    if message.get("run") is not None:
        return min(integer(message, "run"), len(places) - 1)
    if (at := message.get("at")) is None:
        return len(places) - 1
    if not isinstance(at, dict):
        raise BadRequestError("'at' must have calls and trips")
    calls, trips = integers(at, "calls"), integers(at, "trips")

    def nearness(run: int) -> tuple[list[bool], list[int]]:
        here = request.subject.located(places[run].calls, places[run].trips)
        return (
            [one == other for one, other in zip(here["calls"], calls, strict=False)],
            [-abs(one - other) for one, other in zip(here["trips"], trips, strict=False)],
        )

    return max(range(len(places)), key=nearness)


def about_run(request: Request, places: Sequence[Place], run: int) -> dict[str, Any]:
    """One run among all, as the page reads it. See `preview/types.ts`."""
    return {
        "index": run,
        "count": len(places),
        "at": request.subject.located(places[run].calls, places[run].trips),
        "severalCalls": any(place.calls != places[0].calls for place in places),
    }
