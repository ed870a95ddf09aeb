"""Writes a reproducer's folder. It replaces an earlier reproducer, and nothing else.

The manifest holds a digest of every file, and of itself, by which the next save knows an edit.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from irviz import formats
from irviz.formats.files import atomic_write, saved_together
from irviz.ir import IRModule
from irviz.ir.errors import SaveError
from irviz.ir.wording import listed

_INPUTS, _MANIFEST, _SCRIPT = "inputs.npz", "repro.json", "repro.py"
_is_own_name = re.compile(r"(before|after|model|inputs|repro)(\.\w+)+").fullmatch
# Version 0.1.0 recorded no digests. This is that of the one script that it wrote.
_FIRST_SCRIPT = "a1110b9364e1d1d40192c198599a634d50321483e90166e4ea4ef2e9afacfbfb"
_SECONDS_TO_WRITE, _SECONDS_TO_COPY = 600, 2


def write_folder(
    folder: Path,
    models: Mapping[str, IRModule | str],
    arrays: Mapping[str, Any],
    manifest: Mapping[str, Any],
    script: bytes,
) -> Path:
    """Write all the files or none, and return the script's path. `models` are by file name."""
    folder = folder.expanduser()
    try:
        earlier = _earlier_files(folder)
        if edited := [name for name, is_as_written in earlier.items() if not is_as_written]:
            raise SaveError(
                f"cannot replace the reproducer in {folder}: {listed(edited)} changed after it "
                "was written. Choose another folder, or delete what you no longer need"
            )
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SaveError(f"cannot write the reproducer to {folder}: {error.strerror}") from None
    with saved_together(folder, owned=[folder / name for name in earlier]) as save:
        save.check([folder / name for name in (*models, _INPUTS, _MANIFEST, _SCRIPT)])
        for name, module in models.items():
            if isinstance(module, str):
                with atomic_write(folder / name) as file:
                    file.write(module.encode())
            else:
                formats.save_for_sharing(module, folder / name)
        with atomic_write(folder / _INPUTS) as file:
            np.savez(file, **arrays)
        with atomic_write(folder / _SCRIPT) as file:
            file.write(script)
        digests = {path.name: _file_digest(draft) for path, draft in save.drafts.items()}
        digests[_MANIFEST] = _manifest_digest(manifest)
        with atomic_write(folder / _MANIFEST) as file:
            file.write(f"{json.dumps({**manifest, 'files': digests}, indent=2)}\n".encode())
    return folder / _SCRIPT


def holds_reproducer(folder: Path) -> bool:
    """Whether a save into `folder` has an earlier reproducer to replace."""
    return _read_manifest(folder) is not None


def _earlier_files(folder: Path) -> dict[str, bool]:
    """The files that are left of the reproducer in `folder`, and whether each is as written."""
    if (manifest := _read_manifest(folder)) is None:
        return {}
    digests = manifest.pop("files", None)
    if not isinstance(digests, dict):
        names = [f"{model}{suffix}" for model in manifest["models"] for suffix in ("", ".data")]
        names = _present(folder, [*names, _INPUTS, _MANIFEST, _SCRIPT])
        return _judged_by_times(folder, names)
    return {
        name: digests[name]
        == (_manifest_digest(manifest) if name == _MANIFEST else _file_digest(folder / name))
        for name in _present(folder, list(digests))
    }


def _judged_by_times(folder: Path, names: list[str]) -> dict[str, bool]:
    """The script was written last. A file moved in later keeps its time, but not its `st_ctime`."""
    if _SCRIPT not in names:
        return {}
    if _file_digest(folder / _SCRIPT) != _FIRST_SCRIPT:
        return {_SCRIPT: False}
    script, stats = (folder / _SCRIPT).stat(), {name: (folder / name).stat() for name in names}
    return {
        name: 0 <= script.st_mtime - stat.st_mtime <= _SECONDS_TO_WRITE
        and stat.st_ctime - script.st_ctime <= _SECONDS_TO_COPY
        for name, stat in stats.items()
    }


def _present(folder: Path, names: list[str]) -> list[str]:
    return [name for name in names if _is_own_name(name) and (folder / name).is_file()]


def _read_manifest(folder: Path) -> dict[str, Any] | None:
    path = folder / _MANIFEST
    try:
        manifest = json.loads(path.read_bytes()) if path.is_file() else {}
    except (OSError, ValueError, RecursionError):
        return None
    is_ours = isinstance(manifest, dict) and {"format", "check"} <= manifest.keys()
    return manifest if is_ours and isinstance(manifest.get("models"), list) else None


def _manifest_digest(manifest: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
