"""How names are spelled: as TVM writes them where that can be read back, and otherwise quoted."""

import json
import re

# Some systems write an accent as a character of its own, which `\w` leaves out.
VARIABLE = r"\w[\w\u0300-\u036f]*(?:[./:\-]+\w[\w\u0300-\u036f]*)*"
WORD = r"[^\W\d]\w*(?:\.\w+)*"
STRING = r'"(?:[^"\\\n]|\\.)*+"'
DTYPE = r"(?:u?int|b?float|complex)\d\w*|bool|string"
KEYWORDS = frozenset({
    "False", "None", "True", "def", "else", "fn", "free_var", "if", "let", "match", "meta", "ref",
    "ref_read", "ref_write", "type", "unused",
})  # fmt: skip

# `%x:float32` reads as a name and its type.
TYPED_VARIABLE = re.compile(rf"(.+):({DTYPE})")
_is_variable = re.compile(VARIABLE).fullmatch
_is_word = re.compile(rf"(?!(?:inf|nan)f\d*$){WORD}").fullmatch


def quote(text: str) -> str:
    """`text` as a JSON string that stays on one line and cannot end a comment."""
    return json.dumps(text, ensure_ascii=not text.isprintable()).replace("*/", "*\\/")


def variable_text(name: str) -> str:
    """What follows the `%` or the `@`."""
    return name if _is_variable(name) and not TYPED_VARIABLE.fullmatch(name) else quote(name)


def word_text(name: str) -> str:
    """The name of an op or an attribute."""
    return name if is_plain_word(name) else quote(name)


def is_plain_word(text: str) -> bool:
    """Whether `text` can be a name without quotes: it is no keyword, and no number like `inff`."""
    return text not in KEYWORDS and _is_word(text) is not None


def stem_of(hint: str) -> str:
    """What TVM calls a variable, before it numbers those that repeat: `v0` for `0`."""
    return hint if hint[:1].isascii() and hint[:1].isalpha() else f"v{hint}"
