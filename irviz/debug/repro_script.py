"""Shows a numerical fault that irviz found. Exits with 1 while it is there, and 0 once it is gone.

It exits with 2 if it cannot tell, as when a file or a package is missing.

repro.json lists the models and the tolerance, and inputs.npz holds the captured tensors. To try a
fix, replace the last model listed. It also names the runtime to install.
"""

import json
import subprocess
import sys
import traceback
from pathlib import Path
from typing import Any

try:
    import numpy as np
except ImportError:
    traceback.print_exc()
    sys.exit(2)

FOLDER = Path(__file__).parent
# What runs a model, by its suffix. irviz runs the others.
RUNNERS: dict[str, Any] = {}
KINDS = {"f": "floats", "i": "integers", "u": "integers", "b": "booleans", "c": "complex numbers"}


def tensors(value: Any) -> list[Any]:
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in tensors(item)]
    if value is None:
        return []
    if value.dtype.type.__module__ == "numpy":
        return [value]
    return [value.astype(np.int8 if "int" in value.dtype.name else np.float32)]


def read_manifest() -> Any:
    return json.loads((FOLDER / "repro.json").read_bytes())


def stored(key: str) -> Any:
    """A tensor of inputs.npz, or a list of those that are numbered after `key`."""
    with np.load(FOLDER / "inputs.npz") as arrays:
        if key in arrays:
            return arrays[key]
        return [arrays[name] for name in arrays if name.startswith(f"{key}_")]


def run(file: str, manifest: dict[str, Any]) -> list[tuple[str, Any]]:
    """Each tensor that the model gives, with the name of its output."""
    path = FOLDER / file
    feed = {name: stored(f"input_{n}") for n, name in enumerate(manifest["inputs"])}
    if path.suffix in RUNNERS:
        outputs = RUNNERS[path.suffix](path, feed, manifest["optimise"])
    else:
        import irviz

        function = (module := irviz.load(path))["main"]
        names = [param.name_hint for param in function.params] + manifest["defaults"][file]
        values = irviz.run(module, {name: feed[name] for name in names})
        nodes = getattr(function.body, "fields", None) or [function.body] * len(values)
        outputs = [
            (n.span.tensor if n.span else "", v) for n, v in zip(nodes, values, strict=False)
        ]
    return [(name, tensor) for name, value in outputs for tensor in tensors(value)]


def difference(expected: Any, actual: Any, rtol: float, atol: float) -> str | None:
    if expected.shape != actual.shape:
        return f"the shapes differ: {expected.shape} against {actual.shape}"
    if rtol or atol:
        wide = [tensor.astype(np.result_type(tensor, np.float64)) for tensor in (actual, expected)]
        wrong = ~np.isclose(wide[0], wide[1], rtol=rtol, atol=atol, equal_nan=True)
    else:
        wrong = np.asarray((actual != expected) & ((actual == actual) | (expected == expected)))
    if not wrong.any():
        return None
    at = tuple(np.argwhere(wrong)[0].tolist())
    example = f"at {at}, {expected[at]} against {actual[at]}"
    return f"{wrong.sum()} of {wrong.size} elements differ; {example}"


def differences(expected: list[Any], actual: list[Any], manifest: dict[str, Any]) -> list[Any]:
    if len(expected) != len(actual):
        return [f"there are {len(actual)} tensors, against {len(expected)}"]
    bounds = (np.resize(manifest[name], len(actual)) for name in ("rtol", "atol"))
    return list(map(difference, expected, actual, *bounds))


def changes_of_interface(old: list[tuple[str, Any]], new: list[tuple[str, Any]]) -> list[str]:
    changes, names = [], [name for name, _ in old]
    for (name, expected), (other, actual) in zip(old, new, strict=False):
        was, now = (KINDS.get(tensor.dtype.kind, "text") for tensor in (expected, actual))
        if other and other != name and other in names:
            changes.append(f"the output {other!r} stands where {name!r} did")
        elif was != now:
            changes.append(f"the output {name!r} holds {now}, against {was}")
    return changes


def not_finite(tensor: Any, unwanted: list[str]) -> str | None:
    if tensor.dtype.kind not in "fc":
        return None
    is_nan, is_low = np.isnan(tensor), tensor == -np.inf
    kinds = {"NaN": is_nan, "Inf": np.isinf(tensor) & ~is_low, "-Inf": is_low}
    count = sum(int(kinds[kind].sum()) for kind in unwanted)
    return f"{count} of {tensor.size} elements are {' or '.join(unwanted)}" if count else None


def faults(manifest: dict[str, Any]) -> list[Any]:
    *references, last = manifest["models"]
    for file in (*manifest["models"], "inputs.npz"):
        (FOLDER / file).stat()
    old = run(references[0], manifest) if references else []
    try:
        new = run(last, manifest)
    except Exception as error:
        if isinstance(error, ImportError) or not manifest.get("fails"):
            raise
        return [f"{last} does not run: {error}"]
    actual = [tensor for _, tensor in new]
    if manifest["check"] == "finite":
        return [not_finite(tensor, manifest["unwanted"]) for tensor in actual]
    expected = [tensor for _, tensor in old] if references else tensors(stored("expected"))
    changes = changes_of_interface(old, new) if manifest["check"] == "interface" else []
    return changes or differences(expected, actual, manifest)


def main() -> int:
    try:
        found = faults(read_manifest())
        report = "\n".join(filter(None, found)) or "the fault is gone"
        print(report.encode("ascii", "backslashreplace").decode())
    except Exception:
        traceback.print_exc()
        return 2
    return 1 if any(found) else 0


def supervise() -> int:
    """Run `main` in another process, since a runtime's crash cannot be caught."""
    status = subprocess.call([sys.executable, __file__, "--here"])
    if status in (0, 1, 2):
        return status
    print(f"the runtime crashed, with status {status}")
    return 1 if read_manifest().get("fails") else 2


if __name__ == "__main__":
    sys.exit(main() if "--here" in sys.argv else supervise())
