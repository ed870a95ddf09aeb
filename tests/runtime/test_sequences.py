"""Sequences that share their items must still act as separate lists."""

import pickle

import numpy as np

from irviz.runtime.value import Items


def test_every_version_of_a_sequence_keeps_its_items():
    random = np.random.default_rng(0)
    versions = [(Items.of([]), [])]
    for step in range(400):
        items, expected = versions[-int(random.integers(1, min(len(versions), 3) + 1))]
        expected, is_erased = expected.copy(), len(expected) and random.random() < 0.3
        last = len(expected) - bool(is_erased)
        index = last if random.random() < 0.8 else int(random.integers(last + 1))
        if is_erased:
            del expected[index]
            versions.append((items.erased(index), expected))
        else:
            expected.insert(index, step)
            versions.append((items.inserted(index, np.int64(step)), expected))
    for items, expected in versions:
        assert items == expected == list(items) == pickle.loads(pickle.dumps(items))
        assert (len(items), bool(items), items.nbytes) == (
            len(expected),
            bool(expected),
            8 * len(expected),
        )
        assert [items[-n] for n in range(1, len(items) + 1)] == [*reversed(items)] == expected[::-1]
        assert expected + items == items + expected == items.copy() * 2 == expected * 2
        assert (items[1:], np.array(items).tolist()) == (expected[1:], expected)


def test_appending_copies_nothing():
    first = Items.of([np.zeros(2)])
    assert first.inserted(1, np.ones(2)).inserted(2, np.ones(2))._store is first._store
