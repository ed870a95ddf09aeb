"""Reading and writing files, with errors that name the file and saves that cannot half happen.

Every writer goes through here, and so through one rule: a file is replaced only if the user named
it as the target, or it belongs to that target alone.
"""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from irviz.ir.errors import LoadError, SaveError
from irviz.ir.interrupts import uninterrupted
from irviz.ir.wording import listed


@dataclass
class Save:
    """One save of `target`. `drafts` has the finished file that is to take each path's place.

    The `owned` files belong to the old target alone, and go with it.
    """

    target: Path
    owned: set[Path] = field(default_factory=set)
    drafts: dict[Path, Path] = field(default_factory=dict)

    def check(self, paths: Iterable[Path]) -> None:
        """Raise if writing `paths` would replace a file that is not this save's to replace."""
        others = (path for path in paths if path != self.target and path not in self.owned)
        if names := [path.name for path in others if os.path.lexists(path)]:
            raise SaveError(
                f"cannot write {self.target}: that would replace {listed(names)}, which is not "
                "known to be from an earlier save there. Choose another name, or move that away"
            )


_save: ContextVar[Save | None] = ContextVar("save", default=None)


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
    with saved_together(path) as save, _reported(path):
        save.check([path])
        try:
            with draft.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            save.drafts[path] = draft
        except BaseException:
            _remove(draft)
            raise


@contextmanager
def saved_together(target: Path, owned: Iterable[Path] = ()) -> Iterator[Save]:
    """The files that the block writes with `atomic_write` all replace their old ones, or none does.

    What the old `target` `owned` is removed, unless it is written again. Within another save, only
    that one's target counts as named by the user. Write a file after those that it refers to.
    """
    if (save := _save.get()) is not None:
        save.owned.update(owned)
        yield save
        return
    token = _save.set(save := Save(target, set(owned)))
    try:
        yield save
        with uninterrupted():
            _put_in_place(save)
    finally:
        _save.reset(token)
        for draft in save.drafts.values():
            _remove(draft)


def require_file(path: Path) -> None:
    """Raise unless `path` is an ordinary file, or a link to one."""
    if os.path.isdir(path):
        raise LoadError(f"cannot open {path}: it is a folder, not a model file")
    if not os.path.exists(path):
        raise LoadError(f"cannot open {path}: there is no such file")
    if not os.path.isfile(path):
        raise LoadError(f"cannot open {path}: it is not an ordinary file")


def _put_in_place(save: Save) -> None:
    # No system call renames several files. With the old ones out of the way first, even a process
    # that is killed here leaves no old model beside new weights.
    paths = [*sorted(save.owned - save.drafts.keys()), *save.drafts]
    old = {path: _hidden_name(path, "old") for path in paths if paths[1:] and os.path.lexists(path)}
    drafts = {draft: path for path, draft in save.drafts.items()}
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
