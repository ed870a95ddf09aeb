"""Shows a numerical fault that irviz found. Exits with 1 while it is there, and 0 once it is gone.

repro.json lists the models and the tolerance, and inputs.npz holds the captured tensors. To try a
fix, replace the last model listed. It also names the runtime to install.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(__file__).parent
# What runs a model, by its suffix. irviz runs the others.
RUNNERS: dict[str, Any] = {}


def tensors(value: Any) -> list[Any]:
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in tensors(item)]
    if value is None:
        return []
    return [value if value.dtype.type.__module__ == "numpy" else value.astype(np.float32)]


def run(path: Path, feed: dict[str, Any]) -> list[Any]:
    if path.suffix in RUNNERS:
        return tensors(RUNNERS[path.suffix](path, feed))
    import irviz

    module = irviz.load(path)
    names = [param.name_hint for param in module["main"].params]
    return tensors(irviz.run(module, {name: feed[name] for name in names}))


def difference(expected: Any, actual: Any, rtol: float, atol: float) -> str | None:
    if expected.shape != actual.shape:
        return f"the shapes differ: {expected.shape} against {actual.shape}"
    if rtol or atol:
        wrong = ~np.isclose(actual, expected, rtol=rtol, atol=atol, equal_nan=True)
    else:
        wrong = np.asarray((actual != expected) & ((actual == actual) | (expected == expected)))
    if not wrong.any():
        return None
    at = tuple(np.argwhere(wrong)[0].tolist())
    example = f"at {at}, {expected[at]} against {actual[at]}"
    return f"{wrong.sum()} of {wrong.size} elements differ; {example}"


def not_finite(tensor: Any) -> str | None:
    count = int((~np.isfinite(tensor)).sum()) if tensor.dtype.kind in "fc" else 0
    return f"{count} of {tensor.size} elements are NaN or Inf" if count else None


def main() -> int:
    manifest = json.loads((FOLDER / "repro.json").read_text())
    arrays = np.load(FOLDER / "inputs.npz")
    feed = {name: arrays[f"input_{n}"] for n, name in enumerate(manifest["inputs"])}
    results = [run(FOLDER / name, feed) for name in manifest["models"]]
    if manifest["check"] == "finite":
        faults = [not_finite(tensor) for tensor in results[0]]
    else:
        expected = [arrays["expected"]] if "expected" in arrays else results[0]
        actual, rtol, atol = results[-1], manifest["rtol"], manifest["atol"]
        faults = [difference(a, b, rtol, atol) for a, b in zip(expected, actual, strict=False)]
        if len(expected) != len(actual):
            faults = [f"there are {len(actual)} tensors, against {len(expected)}"]
    print("\n".join(filter(None, faults)) or "the fault is gone")
    return 1 if any(faults) else 0


if __name__ == "__main__":
    sys.exit(main())
