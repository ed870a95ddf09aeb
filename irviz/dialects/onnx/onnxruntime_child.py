"""The script behind `onnxruntime_process`. It imports nothing of irviz, and so starts quickly.

It answers each pickled (model or path, feed, spare bytes, options of the session) with
("results", list), or with a fault and its text.
"""

import ctypes
import os
import pickle
import sys
from functools import lru_cache
from typing import Any

import ml_dtypes
import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

_FATAL_ONLY = 4
# A session holds its model's weights.
_LARGEST_KEPT_MODEL = 1 << 20
# The element types that NumPy lacks. ONNX Runtime refuses their arrays, or gives them as uint8.
_NARROW = {
    code: dtype
    for code in helper.get_all_tensor_dtypes()
    if (dtype := helper.tensor_dtype_to_np_dtype(code)).type.__module__ == "ml_dtypes"
}
_NARROW_TENSORS = {f"tensor({TensorProto.DataType.Name(code).lower()})" for code in _NARROW}


def _session(model: bytes | str, optimise: bool = False, save_as: str = "") -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if save_as:
        options.optimized_model_filepath = save_as
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name",
            f"{os.path.basename(save_as)}.data",
        )
    # Each session that is kept has a thread pool, and idle ones would spin while JAX computes.
    options.intra_op_num_threads = 1 if isinstance(model, bytes) else 0
    # And each would keep the most memory that it ever used.
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


_kept_session = lru_cache(maxsize=64)(_session)


def _run(session: Any, feed: dict[str, Any]) -> list[Any]:
    takes = {arg.name for arg in session.get_inputs() + session.get_overridable_initializers()}
    feed, outputs = {name: feed[name] for name in feed if name in takes}, session.get_outputs()
    narrow = [output.name for output in outputs if output.type in _NARROW_TENSORS]
    plain = [output.name for output in outputs if output.type not in _NARROW_TENSORS]
    for output in outputs:
        if output.name in plain and any(name in output.type for name in _NARROW_TENSORS):
            raise TypeError(f"it cannot hand over a {output.type}")
    results: dict[str, Any] = {}
    # One call takes and gives sequences and strings, and only the other gives narrow elements.
    if plain:
        given = {name: _wrapped(x) if _is_narrow(x) else x for name, x in feed.items()}
        results.update(zip(plain, session.run(plain, given), strict=True))
    if narrow:
        values = session.run_with_ort_values(narrow, {n: _wrapped(x) for n, x in feed.items()})
        results.update(zip(narrow, map(_unpacked, values), strict=True))
    return [results[output.name] for output in outputs]


def _is_narrow(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype in _NARROW.values()


def _wrapped(array: Any) -> Any:
    if not _is_narrow(array):
        return onnxruntime.OrtValue.ortvalue_from_numpy(np.asarray(array, order="C"))
    packed = numpy_helper.from_array(array)
    value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(array.shape, packed.data_type)
    if raw := packed.raw_data:
        ctypes.memmove(value.data_ptr(), raw, len(raw))
    return value


def _unpacked(value: Any) -> Any:
    packed = TensorProto(dims=value.shape(), data_type=value.element_type())
    dtype = _NARROW[packed.data_type]
    limits: Any = ml_dtypes.iinfo if "int" in dtype.name else ml_dtypes.finfo
    size = -(-int(np.prod(packed.dims)) * limits(dtype).bits // 8)
    packed.raw_data = ctypes.string_at(value.data_ptr(), size) if size else b""
    return numpy_helper.to_array(packed)


def _allow(size: int | None) -> None:
    """Make allocations fail once they pass `size` bytes more. Only Linux can."""
    if sys.platform == "linux":
        import psutil

        own = psutil.Process()
        ceiling = own.rlimit(psutil.RLIMIT_AS)[1]
        limit = ceiling if size is None else own.memory_info().vms + size
        is_capped = ceiling != psutil.RLIM_INFINITY
        own.rlimit(psutil.RLIMIT_AS, (min(limit, ceiling) if is_capped else limit, ceiling))


def _answer(
    model: bytes | str, feed: dict[str, Any] | None, spare: int, options: dict[str, Any]
) -> tuple[str, Any]:
    fault = "refused"
    try:
        is_kept = isinstance(model, bytes) and len(model) <= _LARGEST_KEPT_MODEL
        session = (_kept_session if is_kept else _session)(model, **options)
        if feed is None:
            return "results", []
        fault = "failed"
        _allow(spare)
        return "results", _run(session, feed)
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
