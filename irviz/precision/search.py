"""Finds few parts to keep precise. Errors interact, so every choice is tried by a run."""

from __future__ import annotations

import operator
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

from irviz.debug.progress import Progress
from irviz.precision.lowering import Kept, Lowering

_Item = TypeVar("_Item")

# Up to here each count of parts is tried. Past it, halving takes the error to fall with the count.
_COUNTED_SINGLY = 16
# A part may take the place of one that is up to twice as sensitive.
_RIVAL, _MOST_EXCHANGES = 0.5, 12
# Where on the progress bar each stage ends.
_RANKED, _MET, _PRUNED, _END = 700, 800, 900, 1000


class Search:
    """`error_of` runs the model with some parts kept. `tried` has the error of each such choice.

    The parts that are `pinned` are kept whatever the error.
    """

    def __init__(
        self,
        lowering: Lowering,
        error_of: Callable[[Kept], float],
        max_error: float,
        pinned: Kept,
        progress: Progress,
    ) -> None:
        self._lowering, self._error_of, self._max_error = lowering, error_of, max_error
        self._progress, self._everything = progress, frozenset(lowering.parts)
        self._pinned = pinned
        self.tried: dict[Kept, float] = {}
        self.sensitivity: dict[str, float] = {}

    @property
    def best(self) -> Kept:
        """The fewest parts that meet the goal so far, or else those with the least error."""

        def rank(kept: Kept) -> tuple[float, ...]:
            error = self.tried[kept]
            return len(self._pinned - kept), max(error, self._max_error), len(kept), error

        return min((kept for kept in self.tried if not self._lowering.undone(kept)), key=rank)

    def error(self, kept: Kept) -> float:
        """The error with only these parts precise."""
        if kept not in self.tried:
            self.tried[kept] = self._error_of(kept)
        return self.tried[kept]

    def ranked(self, parts: Iterable[str]) -> list[str]:
        """`parts`, the most sensitive first."""
        chosen = set(parts)
        in_order = [part for part in self._lowering.parts if part in chosen]
        return sorted(in_order, key=lambda part: -self.sensitivity.get(part, 0.0))

    def growing(self, parts: Kept) -> list[Kept]:
        """Ever more of `parts`, from none to all, the most sensitive first."""
        choices = [frozenset[str]()]
        for part in self.ranked(parts):
            if part not in choices[-1]:
                choices.append(self._completed(choices[-1] | {part}, parts))
        return choices

    def run(self) -> None:
        """Search, until `best` has no part that could be dropped."""
        self.error(frozenset())
        self.error(self._everything)
        for part in self._counted(list(self._lowering.parts), 0, _RANKED):
            self.sensitivity[part] = self.error(self._everything - {part})
        self._keep_the_worst()
        # If the goal is out of reach, the least error is still worth having with few parts.
        self._max_error = max(self._max_error, self.tried[self.best])
        self._prune(_MET, _PRUNED)
        self._regrow()
        self._exchange()
        self._prune(_END, _END)
        self._progress(_END, _END)

    def _meets(self, kept: Kept) -> bool:
        return self._pinned <= kept and self.error(kept) <= self._max_error

    def _keep_the_worst(self) -> None:
        choices = list(
            dict.fromkeys(self._pinned | each for each in self.growing(self._everything))
        )
        first, rest = choices[:_COUNTED_SINGLY], choices[_COUNTED_SINGLY:]
        if not any(map(self._meets, self._counted(first, _RANKED, _MET))):
            bisect_left(rest, True, key=self._meets)

    def _prune(self, start: int, end: int) -> None:
        """Drop parts, the least sensitive first. One that goes may free another."""
        before = None
        while before != self.best:
            before = kept = self.best
            for part in self._counted(self.ranked(kept)[::-1], start, end):
                if self._meets(fewer := self._without(kept, part)):
                    kept = fewer
            start = end

    def _regrow(self) -> None:
        """If keeping a part does harm, errors cancel. Start again from those that help alone."""
        choices = self.growing(best := self.best)
        if len(choices) > _COUNTED_SINGLY:
            return
        if any(after > before for before, after in pairwise(map(self.error, choices))):
            alone = [self._completed(frozenset([part]), best) for part in self.ranked(best)]
            any(map(self._meets, accumulate(sorted(alone, key=self.error), operator.or_)))

    def _exchange(self) -> None:
        """Drop the part that is missed least, and look for exchanges that make up for it."""
        nearest = frozenset[str]()
        for _ in self._counted(range(_MOST_EXCHANGES), _PRUNED, _END):
            best = self.best
            if not 0 < len(nearest) < len(best):
                fewer = [self._without(best, part) for part in self.ranked(best - self._pinned)]
                nearest = min(fewer, key=lambda kept: self.tried.get(kept, 1), default=best)
            others = (kept for kept in self._rivals(nearest) if len(kept) < len(best))
            if (other := next((kept for kept in others if kept not in self.tried), None)) is None:
                return
            nearest = min(nearest, other, key=self.error)

    def _rivals(self, kept: Kept) -> Iterator[Kept]:
        """Choices in which another part takes the place of one of these, the likeliest first."""
        for newcomer in self.ranked(self._everything - kept):
            for leaver in self.ranked(kept - self._pinned)[:-3:-1]:
                if self.sensitivity[newcomer] >= _RIVAL * self.sensitivity[leaver]:
                    yield self._completed(
                        self._without(kept, leaver) | {newcomer}, self._everything
                    )

    def _completed(self, kept: Kept, among: Kept) -> Kept:
        """`kept`, and the fewest parts `among` those that it takes for them to stay precise."""
        while undone := self._lowering.undone(kept):
            ways = [way for way in next(iter(undone.values())) if way <= among]
            kept |= min(
                ways, key=lambda way: (len(way), -sum(self.sensitivity.get(p, 0) for p in way))
            )
        return kept

    def _without(self, kept: Kept, part: str) -> Kept:
        """`kept` less `part`, and less those that would not stay precise without it."""
        kept -= {part}
        while undone := self._lowering.undone(kept):
            kept = kept.difference(undone)
        return kept

    def _counted(self, items: Sequence[_Item], start: int, end: int) -> Iterator[_Item]:
        for done, item in enumerate(items):
            self._progress(start + (end - start) * done // len(items), _END)
            yield item
