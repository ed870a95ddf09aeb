"""Mutations of good files either open or raise IRVizError: nothing else may come out."""

import random
import re

import pytest

import irviz
from irviz import text
from irviz.formats.params import load_param_dict
from irviz.ir import structural_equal
from tests.support.reference import DATA, cases

SAMPLES = DATA / "relay" / "networks"
ROUNDS = [300, pytest.param(20_000, marks=pytest.mark.slow)]
EXTRAS = [
    '"', "/*", "*/", "//", "?", "-", "%", "@", ".", "unused", "free_var", "meta", "9" * 30, "\0",
    "Dim[n // 2]", "body(0, 1)", "type(?)", 'b"', "None", "[]", "²", "\\", "1e999", "{", "let",
]  # fmt: skip


def mutated(rng, pieces, donors):
    pieces = list(pieces)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(pieces) + 1)
        pieces[start : start + rng.choice((0, 1, 1, 1, 5))] = rng.choices(
            donors, k=rng.randint(0, 1)
        )
    return pieces


@pytest.mark.parametrize("rounds", ROUNDS)
def test_mutated_text(rounds, tmp_path):
    sources = [path.read_text() for path in sorted(SAMPLES.glob("*.relay"))] * 20
    sources += [case.values[0].get("typed") or case.values[0]["text"] for case in cases("build")]
    sources += [case.values[0]["source"] for case in cases("ops")[::5]]
    split = [re.findall(r"[\w%]+|\W", source) for source in sources]
    rng, path, refused = random.Random(0), tmp_path / "mutant.relay", 0
    for _ in range(rounds):
        pieces = rng.choice(split)
        path.write_bytes("".join(mutated(rng, pieces, rng.choice((pieces, EXTRAS)))).encode())
        try:
            module = irviz.load(path)
        except irviz.IRVizError:
            refused += 1
            continue
        again = text.parse(text.exact_text(module), lenient=True)
        assert structural_equal(again, module, map_free_vars=True), path.read_text()
    assert 0 < refused < rounds


@pytest.mark.parametrize("rounds", ROUNDS)
def test_mutated_parameters(rounds):
    good, rng, refused = (SAMPLES / "small.params").read_bytes(), random.Random(0), 0
    for _ in range(rounds):
        data = bytearray(good)
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] = rng.choice((0, 1, 2, 64, 127, 128, 255))
        try:
            params = load_param_dict(data)
        except irviz.IRVizError:
            refused += 1
            continue
        assert sum(array.nbytes for array in params.values()) < len(data)
    assert 0 < refused < rounds
