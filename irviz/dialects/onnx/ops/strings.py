"""Ops on text."""

import numpy as np

from irviz.dialects.onnx.ops.declaration import kernel
from irviz.ir import Array, Family, Trait
from irviz.ir.errors import RunError

MAX_TEXT_LENGTH = 2**28


def _check_length(a: Array, b: Array) -> None:
    """A type tells how many strings there are, and not how long they get."""
    count = np.broadcast(a, b).size
    length = sum(sum(map(len, part.flat)) * (count // part.size) for part in (a, b) if part.size)
    if length > MAX_TEXT_LENGTH:
        raise RunError(f"it would make {length:,} characters, and the limit is {MAX_TEXT_LENGTH:,}")


kernel(
    "StringConcat",
    "strings:concat",
    eager=True,
    check=_check_length,
    family=Family.LAYOUT,
    traits=Trait.LENGTHENS,
)
kernel("StringSplit", "strings:split", eager=True, family=Family.LAYOUT)
kernel("StringNormalizer", "strings:normalize", eager=True, limits="a locale")
kernel("RegexFullMatch", "strings:full_match", eager=True)
kernel("TfIdfVectorizer", "strings:count_ngrams", eager=True)
