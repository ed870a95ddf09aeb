import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import onnx
import pytest

from tests.limits import capped


@pytest.fixture(scope="session")
def capped_process():
    if sys.platform != "linux":
        pytest.skip("only Linux can cap a process's memory")
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, capped.cap_memory) as pool:
        with pytest.MonkeyPatch.context() as patch:
            # Or each new thread would take 64 MiB of the cap.
            patch.setenv("MALLOC_ARENA_MAX", "1")
            pool.submit(int).result()
        yield pool
        for child in multiprocessing.active_children():
            child.kill()  # It may hang.


@pytest.fixture
def refusal(capped_process, tmp_path):
    """Why a use of a file, a text or a ModelProto is refused, under a memory cap."""

    def attempt(use, source):
        path = source if isinstance(source, Path) else tmp_path / "m.relay"
        if isinstance(source, str):
            path.write_text(source)
        elif isinstance(source, onnx.ModelProto):
            onnx.save(source, path := tmp_path / "m.onnx")
        return capped_process.submit(capped.refusal, use, path).result(timeout=120)

    return attempt
