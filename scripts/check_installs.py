"""Installs the last commit in each way that users do, and runs the main job on every install.

`python -m scripts.check_installs [PYTHON ...]`. The first Python also gets the oldest versions of
the dependencies that pyproject.toml allows, so list the oldest Python first.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).parent.parent


def run(*command: str | Path, cwd: Path, path: str = os.environ["PATH"]) -> str:
    """What a command prints, with only `path` to find programs on. Raises if it fails."""
    return subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=True,
    ).stdout


@dataclass(frozen=True)
class Environment:
    """A virtual environment. Its commands find nothing else on PATH, and so no Node."""

    folder: Path

    def run(self, program: str, *arguments: str | Path) -> str:
        programs = self.folder / "bin"
        return run(programs / program, *arguments, cwd=self.folder, path=str(programs))

    def uv_install(self, *arguments: str | Path) -> None:
        command = find_uv_bin(), "pip", "install", "--python", self.folder, *arguments
        run(*command, cwd=self.folder, path=str(self.folder / "bin"))


def wheel(environment: Environment, clone: Path) -> None:
    environment.uv_install(*clone.glob("dist/*.whl"))


def sdist(environment: Environment, clone: Path) -> None:
    # uv fetches the dependencies, which takes pip a minute.
    environment.uv_install("-r", clone / "pyproject.toml")
    environment.run("pip", "install", "--no-cache-dir", *clone.glob("dist/*.tar.gz"))


def git(environment: Environment, clone: Path) -> None:
    environment.uv_install("-r", clone / "pyproject.toml", "--all-extras")
    run(environment.folder / "bin/pip", "install", f"git+{clone.as_uri()}", cwd=environment.folder)


def oldest(environment: Environment, clone: Path) -> None:
    requirements = "-r", clone / "pyproject.toml", "--all-extras"
    environment.uv_install("--resolution=lowest-direct", *requirements, *clone.glob("dist/*.whl"))


def check(install: Callable[[Environment, Path], None], python: str, clone: Path) -> bool:
    """Install into a new environment beside `clone`, use it, and print how that went."""
    environment = Environment(Path(tempfile.mkdtemp(prefix=install.__name__, dir=clone.parent)))
    try:
        run(find_uv_bin(), "venv", "--seed", "--python", python, ".", cwd=environment.folder)
        install(environment, clone)
        versions = environment.run("python", "-I", ROOT / "scripts" / "main_job.py")
        environment.run("irviz", "compare", "model.onnx", "static.onnx")
        environment.run("irviz", "--help")
        extensions = environment.run("jupyter", "labextension", "list")
    except subprocess.CalledProcessError as error:
        print(f"FAILED {install.__name__} on {python}: {error}\n{error.output}", flush=True)
        return False
    if not re.search(r"irviz v\S+ \S*enabled\S* \S*OK", extensions):
        print(f"FAILED {install.__name__} on {python}: no extension in\n{extensions}", flush=True)
        return False
    print(f"ok     {install.__name__:<6} {versions.splitlines()[-1]}", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=[sys.executable], metavar="PYTHON")
    parser.add_argument("--keep", action="store_true", help="leave the environments on disk")
    options = parser.parse_args()
    installs = [(oldest, options.pythons[0])]
    installs += [(install, python) for python in options.pythons for install in (wheel, sdist, git)]
    with tempfile.TemporaryDirectory(prefix="irviz-installs-") as temporary:
        clone = Path(tempfile.mkdtemp(prefix="irviz-kept-") if options.keep else temporary, "clone")
        print(f"Building in {clone}", flush=True)
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        subprocess.run([find_uv_bin(), "build", "--quiet"], cwd=clone, check=True)
        passed = [check(install, python, clone) for install, python in installs]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
