"""Reading and writing files, with errors that name the file and saves that cannot half happen."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from irviz.ir.errors import LoadError, SaveError


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once the block has ended well.

    The old file is never written to, so memory that is mapped from it stays valid. A symbolic link
    is replaced, not followed: the file behind it may belong to a cache.
    """
    path = Path(path)
    if os.path.isdir(path):
        raise SaveError(f"cannot write {path}: it is a folder")
    draft = path.parent / f".irviz-{secrets.token_hex(8)}.tmp"
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        cause = error.strerror if os.path.isdir(path.parent) else f"no folder {path.parent} exists"
        raise SaveError(f"cannot write {path}: {cause or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def require_file(path: Path) -> None:
    """Raise unless `path` is an ordinary file, or a link to one."""
    if os.path.isdir(path):
        raise LoadError(f"cannot open {path}: it is a folder, not a model file")
    if not os.path.exists(path):
        raise LoadError(f"cannot open {path}: there is no such file")
    if not os.path.isfile(path):
        raise LoadError(f"cannot open {path}: it is not an ordinary file")
