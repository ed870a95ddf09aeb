"""The inputs that an explorer computes values on, and those values."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from irviz import runtime
from irviz.analysis.sizes import dimension_names, sizes_in, usual_sizes, with_named_dims
from irviz.ir import Expr, Type
from irviz.runtime.value import Value, type_of
from irviz.view import memory
from irviz.view.messages import RefusedError
from irviz.view.runs import Runs
from irviz.view.subject import Subject


@dataclass(frozen=True)
class Evaluation:
    """One choice of inputs. Changing them makes a new one, so a running request is undisturbed.

    `sampled` names the inputs that irviz drew from `seed`. `memo` is for what requests derive.
    """

    subjects: Sequence[Subject]
    inputs: Mapping[str, Value] = field(default_factory=dict)
    sampled: frozenset[str] = frozenset()
    seed: int = 0
    memo: dict[Any, Any] = field(default_factory=dict)
    _values: dict[Subject, runtime.Values] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def with_inputs(self, feed: Mapping[str, Any] | None) -> Evaluation:
        """The evaluation on `feed`, which must suit every subject or be empty."""
        if feed is None or (isinstance(feed, Mapping) and not feed):
            return Evaluation(self.subjects, seed=self.seed)
        inputs = self._checked(feed)
        still_sampled = (name for name in self.sampled if feed.get(name) is self.inputs[name])
        return self._moved_to(inputs, frozenset(still_sampled), self.seed)

    def with_samples(self, dims: Mapping[str, int] | None, seed: int) -> Evaluation:
        """The evaluation on seeded samples. `dims` are those of the last subject."""
        *earlier, last = self.subjects
        samples = runtime.sample_inputs(last.module, dims=dims, seed=seed, function=last.function)
        for subject in earlier:
            if subject.input_types.keys() - samples.keys():
                drawn = runtime.sample_inputs(subject.module, seed=seed, function=subject.function)
                samples = drawn | samples
        return self._moved_to(self._checked(samples), frozenset(samples), seed)

    def without_values(self) -> Evaluation:
        """The evaluation on the same inputs, with nothing computed yet."""
        return Evaluation(self.subjects, self.inputs, self.sampled, self.seed)

    def values(self, subject: Subject) -> runtime.Values:
        """The lazy values of a subject. It is refused while inputs are needed and none is set."""
        if subject.root.params and not self.inputs:
            raise RefusedError("there are no inputs to compute values from", code="no-inputs")
        with self._lock:
            if subject not in self._values:
                feed = self._share(self.inputs, subject)
                make = partial(runtime.values, subject.module, feed, function=subject.function)
                self._values[subject] = memory.shared_values(subject, feed, make)
            return self._values[subject]

    def runs(self, subject: Subject, node: Expr) -> Runs:
        """The values of a node in a loop or function. Only the latest node's are kept."""
        latest: tuple[Subject, Expr, Runs] | None = self.memo.get("runs")
        if latest is None or latest[0] is not subject or latest[1] is not node:
            runs = Runs(self.values(subject), subject.function, node)
            latest = self.memo["runs"] = subject, node, runs
        return latest[2]

    def dims(self, subject: Subject) -> dict[str, int]:
        """The sizes at which costs are counted, of the dimensions that the subject's types name."""
        types = subject.input_types.values()
        usual, given = usual_sizes(types), self._given_sizes(subject)
        # Tying one input's sizes to another's takes a second inference, so it is done only if due.
        is_tied = all(len(dimension_names([type_])) < len(usual) for type_ in types)
        sizes = self.sizes(subject) if is_tied else usual | given
        return {name: size for name, size in sizes.items() if name in usual}

    def sizes(self, subject: Subject) -> dict[str, int]:
        """A subject's open dimensions: by the inputs, another version, or else the samples."""
        given = self._given_sizes(subject)
        if given.keys() >= set(dimension_names(_named_types(subject).values())):
            return given
        return runtime.sample_sizes(subject.module, function=subject.function) | given

    def _given_sizes(self, subject: Subject) -> dict[str, int]:
        known = self.subjects[-1].input_types | {
            name: type_of(value)
            for name, value in self.inputs.items()
            if isinstance(value, np.ndarray)
        }
        sizes: dict[str, int] = {}
        for name, declared in _named_types(subject).items():
            sizes |= sizes_in(declared, known.get(name))
        return sizes

    def _checked(self, feed: Mapping[str, Any]) -> dict[str, Value]:
        checked: dict[str, Value] = {}
        for subject in self.subjects:
            share = self._share(feed, subject)
            checked |= runtime.check_inputs(subject.module, share, function=subject.function)
        return memory.stored_once(checked)

    def _share(self, feed: Mapping[str, Any], subject: Subject) -> Mapping[str, Any]:
        """`feed` without the inputs that only another subject takes."""
        others = {name for each in self.subjects for name in each.input_types}
        others -= subject.input_types.keys()
        return {name: feed[name] for name in feed if name not in others} if others else feed

    def _moved_to(self, inputs: dict[str, Value], sampled: frozenset[str], seed: int) -> Evaluation:
        with self._lock:
            earlier = dict(self._values)
        kept = {}
        for subject, old in earlier.items():
            feed = self._share(inputs, subject)
            kept[subject] = memory.shared_values(subject, feed, partial(old.with_inputs, feed))
        return Evaluation(self.subjects, inputs, sampled, seed, _values=kept)


def _named_types(subject: Subject) -> dict[str, Type]:
    return {name: with_named_dims(name, type_) for name, type_ in subject.input_types.items()}
