"""Takes the folders out of the paths in a text. They tell who wrote a file, and for whom."""

import os
import re
from collections.abc import Container

_START = r"(?:file://|(?<![\w/\\.:)\]*<])(?:~|[A-Za-z]:|(?=/|\\\\)))"
_SLASH = r"(?:/|\\{1,4})"
_FOLDER = r"""[^/\\\s'"*](?:[^/\\\n'"]|\b'\b)*+(?<![\s(\[=:,])(?<!\s~)"""
_FOLDERS = re.compile(f"{_START}{_SLASH}(?:{_FOLDER}{_SLASH})+")
_UP_TO_A_SPACE = re.compile(r"\S*/")


def without_folders(text: str, name_scopes: Container[str] = ()) -> str:
    """`text` with each absolute path cut down to its last part.

    Exporters name nodes like paths. What lies in one of `name_scopes`, such as "/encoder/", stays.
    """

    def shortened(folders: re.Match[str]) -> str:
        scope = _UP_TO_A_SPACE.match(folders[0])
        return folders[0] if scope and scope[0] in name_scopes else ""

    if len(home := os.path.expanduser("~")) > 1:
        text = re.sub(rf"(?<![\w/]){re.escape(home)}(?![\w/\\-]|\.\w)", "~", text)
    return _FOLDERS.sub(shortened, text)
