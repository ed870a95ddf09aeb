"""The script behind `onnxruntime_process`. It imports nothing of irviz, and so starts quickly.

It answers each pickled (model, feed, spare bytes) with ("results", list), or a fault and its text.
"""

import os
import pickle
import sys
from functools import lru_cache
from typing import Any

_FATAL_ONLY = 4


@lru_cache(maxsize=64)
def _session(model: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    # Each session has a thread pool, and idle ones would spin while JAX computes.
    options.intra_op_num_threads = 1
    # And each would keep the most memory that it ever used.
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _allow(size: int | None) -> None:
    """Make allocations fail once they pass `size` bytes more. Only Linux can."""
    if sys.platform == "linux":
        import psutil

        own = psutil.Process()
        ceiling = own.rlimit(psutil.RLIMIT_AS)[1]
        limit = ceiling if size is None else own.memory_info().vms + size
        is_capped = ceiling != psutil.RLIM_INFINITY
        own.rlimit(psutil.RLIMIT_AS, (min(limit, ceiling) if is_capped else limit, ceiling))


def _answer(model: bytes, feed: dict[str, Any], spare: int) -> tuple[str, Any]:
    fault = "refused"
    try:
        session = _session(model)
        fault = "failed"
        _allow(spare)
        return "results", session.run(None, feed)
    except Exception as error:  # ONNX Runtime's errors share no base class.
        is_full = isinstance(error, MemoryError) or "bad_alloc" in str(error)
        return "full" if is_full else fault, str(error)
    finally:
        _allow(None)


def _serve() -> None:
    # What ONNX Runtime prints must not get among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()


if __name__ == "__main__":
    _serve()
