"""The rules of counting: which faults and rewrites of a subject are cases. irviz has no say."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from onnx import ModelProto

from benchmarks.mutation import faults, outside, protos
from benchmarks.mutation.protos import Array
from benchmarks.mutation.rewrites import rewrites_of
from benchmarks.mutation.subjects import Subject
from tests.support.scrambling import scramble_inside

# A rewrite that moves an output by more of its norm spoils the model, however right its algebra.
SPOILT = 0.1
TIMES_THE_NOISE = 10
AFTER_REWRITE = "rewritten-"
_TRIES_EACH = 6


@dataclass(frozen=True)
class Case:
    """A changed model, scrambled. `culprits` name the faulty node: a right rewrite has none."""

    name: str
    what: str
    model: ModelProto
    outputs: list[Array]
    move: float
    culprits: frozenset[str] = frozenset()


class Cases:
    """Those of one subject. `set_aside` counts the candidates that are none, by reason."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.set_aside = subject, Counter[str]()
        self.model, self.feed = subject.build()
        outputs = outside.outputs_of(self.model, self.feed, subject.dtype)
        if outputs is None:
            raise ValueError(f"ONNX Runtime cannot run {subject}")
        self.outputs = outputs
        self.is_finite = all(np.isfinite(output).all() for output in outputs)
        # Many rewrites are exact to the bit, and no fault shows below the output's own rounding.
        self.noise = [outside.one_rounding(subject.dtype)] * len(outputs)
        self._right: dict[str, tuple[ModelProto, list[Array]]] = {}
        self._tried: set[str] = set()
        if self.is_finite:
            self._find_right_rewrites()

    def right_rewrites(self) -> Iterator[Case]:
        for name, (model, outputs) in self._right.items():
            yield self._case(name, name, protos.copy_of(model), outputs, frozenset())

    def faults(self, count: int, *, after_rewrite: bool) -> Iterator[Case]:
        """The first so many that count, of a bounded number of tries. The kinds take turns."""
        prefix = AFTER_REWRITE if after_rewrite else ""
        kinds = self.subject.random(f"{prefix}kinds").permutation(list(faults.KINDS))
        tries = range(count * _TRIES_EACH if self.is_finite else 0)
        names = (f"{prefix}{kinds[index % len(kinds)]}-{index}" for index in tries)
        return islice(filter(None, map(self._fault, names)), count)

    def named(self, name: str) -> Case | None:
        if "-" in name:
            return self._fault(name)
        return next((case for case in self.right_rewrites() if case.name == name), None)

    def _fault(self, name: str) -> Case | None:
        """The fault with a name such as "op-3" or "rewritten-op-3", if it counts."""
        random, base, where = self.subject.random(name), self.model, ""
        if name.startswith(AFTER_REWRITE):
            if not self._right:
                return None
            rewrite = list(self._right)[random.integers(len(self._right))]
            base, where = self._right[rewrite][0], f"after {rewrite}, "
        planted = faults.planted(base, name.split("-")[-2], random)
        if planted is None or where + planted.what in self._tried:
            return None
        self._tried.add(where + planted.what)
        outputs = outside.outputs_of(planted.model, self.feed, self.subject.dtype)
        if outputs is None:
            self.set_aside["invalid faults"] += 1
            return None
        moves = zip(outside.moves(self.outputs, outputs), self.noise, strict=True)
        if not any(move >= TIMES_THE_NOISE * noise for move, noise in moves):
            self.set_aside["faint faults"] += 1
            return None
        return self._case(name, where + planted.what, planted.model, outputs, planted.names)

    def _find_right_rewrites(self) -> None:
        for name, model in rewrites_of(self.subject, self.model, self.feed).items():
            outputs = outside.outputs_of(model, self.feed, self.subject.dtype)
            if outputs is None:
                self.set_aside["invalid rewrites"] += 1
            elif max(moves := outside.moves(self.outputs, outputs)) > SPOILT:
                self.set_aside["spoiling rewrites"] += 1
            else:
                self._right[name] = model, outputs
                self.noise = list(map(max, self.noise, moves))

    def _case(
        self, name: str, what: str, model: ModelProto, outputs: list[Array], names: frozenset[str]
    ) -> Case:
        new_names = scramble_inside(
            model, int(self.subject.random(f"{name} names").integers(2**31))
        )
        culprits = {new_names.get(each, each) for each in names}
        culprits |= {node.name for node in protos.nodes_in(model) if culprits & set(node.output)}
        move = max(outside.moves(self.outputs, outputs))
        return Case(name, what, model, outputs, move, frozenset(culprits))
