"""Ops on arrays of strings, on the host."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import re2

from irviz_kernels.onnx.arrays import HostArray, Ints

_CASE_CHANGES: dict[str, Callable[[str], str]] = {
    "LOWER": str.lower,
    "UPPER": str.upper,
    "NONE": str,
}


def equal(a: HostArray, b: HostArray) -> HostArray:
    """Which strings are the same."""
    return np.asarray(a == b, bool)


def concat(a: HostArray, b: HostArray) -> HostArray:
    """Each string of `a` followed by its string of `b`."""
    return np.asarray(a.astype(object) + b.astype(object), object)


def split(x: HostArray, *, delimiter: str | None, maxsplit: int = -1) -> tuple[HostArray, ...]:
    """The parts of each string, filled up with empty ones, and how many they are."""
    parts = [text.split(delimiter or None, maxsplit) for text in x.flat]
    width = max(map(len, parts), default=0)
    table = np.array([row + [""] * (width - len(row)) for row in parts], object)
    counts = np.array([len(row) for row in parts], np.int64)
    return table.reshape(*x.shape, width), counts.reshape(x.shape)


def normalize(
    x: HostArray, *, case_change_action: str, is_case_sensitive: int, stopwords: Sequence[str] = ()
) -> HostArray:
    """All but the stop words, in the case asked for. One empty string if none is left."""
    fold = str if is_case_sensitive else str.lower
    change = _CASE_CHANGES[case_change_action]
    dropped = set(map(fold, stopwords))
    words = [change(word) for word in x.flat if fold(word) not in dropped]
    return np.array(words or [""], object).reshape(*x.shape[:-1], -1)


def full_match(x: HostArray, *, pattern: str = "") -> HostArray:
    """Which strings match. ONNX asks for RE2, whose time is linear in the text."""
    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"the pattern {pattern!r} is invalid: {cause}") from None
    return np.array([bool(compiled.fullmatch(text)) for text in x.flat], bool).reshape(x.shape)


def count_ngrams(
    x: HostArray,
    *,
    max_gram_length: int,
    max_skip_count: int,
    min_gram_length: int,
    mode: str,
    ngram_counts: Ints,
    ngram_indexes: Ints,
    pool_int64s: Ints = (),
    pool_strings: tuple[str, ...] = (),
    weights: Sequence[float] | None,
) -> HostArray:
    """For each row, how often each n-gram of the pool is in it, weighted as `mode` says."""
    pool = pool_strings or pool_int64s
    sections = zip(ngram_counts, [*ngram_counts[1:], len(pool)], strict=True)
    grams = [
        pool[first : first + length]
        for length, (start, end) in enumerate(sections, 1)
        for first in range(start, end, length)
    ]
    rows = np.atleast_2d(x).tolist()
    counts = np.zeros((len(rows), max(ngram_indexes) + 1), np.float32)
    for number, row in enumerate(rows):
        found = Counter(
            tuple(row[first : first + (length - 1) * gap + 1 : gap])
            for length in range(min_gram_length, min(max_gram_length, len(row)) + 1)
            for gap in range(1, min(max_skip_count, len(row)) + 2 if length > 1 else 2)
            for first in range(len(row) - (length - 1) * gap)
        )
        np.add.at(counts[number], list(ngram_indexes), [found[gram] for gram in grams])
    if mode == "IDF":
        counts = counts.clip(max=1)
    if mode != "TF" and weights:
        counts *= np.array(weights, np.float32)
    return counts.reshape(*x.shape[:-1], -1)
