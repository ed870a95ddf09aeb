"""Which subjects a run takes, and how many faults each gets."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from tqdm import tqdm

from benchmarks.mutation.cases import Cases
from benchmarks.mutation.protos import FLOATS
from benchmarks.mutation.subjects import SMALL_GRAPHS, Subject
from benchmarks.mutation.verdicts import Judges, Verdict

_MAGNITUDES = 1e-3, 1e-1, 1.0, 1e2, 1e4, 1e6


@dataclass(frozen=True)
class Share:
    """A subject, with how many faults to plant in it, and how many in its right rewrites."""

    subject: Subject
    faults: int
    faults_after_rewrites: int


@dataclass
class Results:
    verdicts: list[Verdict] = field(default_factory=list)
    set_aside: Counter[str] = field(default_factory=Counter)


def shares(seed: int) -> Iterator[Share]:
    """Each graph in each dtype. The magnitudes are drawn, so another seed has other subjects."""
    random = np.random.default_rng(seed)

    def subjects(name: str, dtypes: Iterable[str], each: int) -> Iterator[Subject]:
        for dtype in dtypes:
            held = _MAGNITUDES[:-1] if dtype == "float16" else _MAGNITUDES
            for magnitude in random.choice(held, each, replace=False):
                yield Subject(seed, name, dtype, float(magnitude))

    for name in SMALL_GRAPHS:
        yield from (Share(subject, 10, 2) for subject in subjects(name, FLOATS, 2))
    for name in ("resnet18_stem", "resnet18_block", "minilm_layer"):
        yield from (Share(subject, 10, 2) for subject in subjects(name, FLOATS, 1))
    yield Share(Subject(seed, "smollm2_layers", "float32", 1.0), 5, 1)
    yield Share(Subject(seed, "resnet18", "float32", 1.0), 5, 1)
    yield Share(Subject(seed, "minilm", "float32", 1.0), 5, 1)


def run(plan: Iterable[Share]) -> Results:
    """Judge every case, and print those that irviz gets wrong."""
    results = Results()
    for share in tqdm(list(plan), unit="model"):
        cases = Cases(share.subject)
        judges = Judges(cases)
        for case in chain(
            cases.right_rewrites(),
            cases.faults(share.faults, after_rewrite=False),
            cases.faults(share.faults_after_rewrites, after_rewrite=True),
        ):
            results.verdicts.append(verdict := judges.verdict(case))
            if verdict.failure:
                tqdm.write(str(verdict))
        results.set_aside += cases.set_aside
        results.set_aside["overflowing subjects"] += not cases.is_finite
    return results
