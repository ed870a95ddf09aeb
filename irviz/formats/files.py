"""Reading and writing files, with errors that name the file and saves that cannot half happen."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from irviz.ir.errors import LoadError, SaveError
from irviz.ir.interrupts import uninterrupted

# Within `saved_together`, each finished draft and the path that it is for.
_drafts: ContextVar[dict[Path, Path] | None] = ContextVar("drafts", default=None)


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once the block has ended well.

    The old file is never written to, so memory that is mapped from it stays valid. A symbolic link
    is replaced, not followed: the file behind it may belong to a cache.
    """
    path = Path(path)
    if os.path.isdir(path):
        raise SaveError(f"cannot write {path}: it is a folder")
    if "\0" in str(path):
        raise SaveError(f"cannot write {str(path)!r}: a path cannot hold a null character")
    draft = _hidden_name(path, "new")
    with saved_together() as drafts, _reported(path):
        try:
            with draft.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            drafts[draft] = path
        except BaseException:
            _remove(draft)
            raise


@contextmanager
def saved_together() -> Iterator[dict[Path, Path]]:
    """The files that the block writes with `atomic_write` all replace their old ones, or none does.

    Write a file after those that it refers to.
    """
    if (drafts := _drafts.get()) is not None:
        yield drafts
        return
    token = _drafts.set(drafts := {})
    try:
        yield drafts
        with uninterrupted():
            _put_in_place(drafts)
    finally:
        _drafts.reset(token)
        for draft in drafts:
            _remove(draft)


def require_file(path: Path) -> None:
    """Raise unless `path` is an ordinary file, or a link to one."""
    if os.path.isdir(path):
        raise LoadError(f"cannot open {path}: it is a folder, not a model file")
    if not os.path.exists(path):
        raise LoadError(f"cannot open {path}: there is no such file")
    if not os.path.isfile(path):
        raise LoadError(f"cannot open {path}: it is not an ordinary file")


def _put_in_place(drafts: dict[Path, Path]) -> None:
    # No system call renames several files. With the old ones out of the way first, even a process
    # that is killed here leaves no old model beside new weights.
    several = drafts.values() if len(drafts) > 1 else ()
    old = {path: _hidden_name(path, "old") for path in several if os.path.lexists(path)}
    with ExitStack() as undo:
        for source, target in [*reversed(old.items()), *drafts.items()]:
            with _reported(source if source in old else target):
                source.replace(target)
                undo.callback(target.replace, source)
        undo.pop_all()
    for path in old.values():
        _remove(path)


def _hidden_name(path: Path, suffix: str) -> Path:
    return path.parent / f".irviz-{secrets.token_hex(8)}.{suffix}"


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror if os.path.isdir(path.parent) else f"no folder {path.parent} exists"
        raise SaveError(f"cannot write {path}: {cause or error}") from error
