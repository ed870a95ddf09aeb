"""A fault, cut down to a folder that shows it on its own."""

import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from irviz import formats, text
from irviz.analysis import extraction
from irviz.analysis.inference import infer
from irviz.formats.files import atomic_write, saved_together
from irviz.ir import Array, Call, Constant, Expr, IRModule, Op, Var, post_order
from irviz.ir.errors import SaveError
from irviz.ir.rewriting import substitute
from irviz.ir.types import tensor_types_in
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import is_tensor, type_of


@dataclass(frozen=True)
class Reproducer:
    """Small `models` by file stem, over the same `inputs`, and what `check` the script makes.

    With `expected`, the one model is held against that tensor instead of another model.
    """

    models: Mapping[str, IRModule]
    inputs: Mapping[str, Array]
    check: Mapping[str, Any]
    expected: Array | None = field(default=None)

    def write(self, folder: Path) -> Path:
        """Write the files into `folder`, all or none of them, and return the script's path."""
        arrays = {f"input_{n}": array for n, array in enumerate(self.inputs.values())}
        arrays |= {} if self.expected is None else {"expected": self.expected}
        stored: dict[str, Any] = {key: _storable(array) for key, array in arrays.items()}
        models = self._models_by_file()
        in_onnx_runtime = any(map(_is_onnx, models.values())) and all(
            map(_has_numpy_types, models.values())
        )
        # Names from the model go in as data, so the script is the same for every fault.
        manifest = {"format": 1, "models": list(models), "inputs": list(self.inputs), **self.check}
        manifest["runtime"] = "onnxruntime" if in_onnx_runtime else "irviz"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SaveError(f"cannot write the reproducer to {folder}: {error.strerror}") from None
        with saved_together():
            for name, module in models.items():
                formats.save(module, folder / name)
            with atomic_write(folder / "inputs.npz") as file:
                np.savez(file, **stored)
            with atomic_write(folder / "repro.json") as file:
                file.write(f"{json.dumps(manifest, indent=2)}\n".encode())
            with atomic_write(folder / "repro.py") as file:
                file.write((files(__package__) / "repro_script.py").read_bytes())
        return folder / "repro.py"

    def _models_by_file(self) -> dict[str, IRModule]:
        has_onnx = any(map(_is_onnx, self.models.values()))
        named = {}
        for stem, module in self.models.items():
            as_onnx = _is_onnx(module) or (has_onnx and not _ops(module))
            named[stem + (".onnx" if as_onnx else ".relay")] = module
        return named


def cut(module: IRModule, output: Expr, feeds: Callable[[Expr], Var | None]) -> IRModule:
    """The nodes from `output` back to those for which `feeds` gives an input to stand in."""
    stepper, params, stand_ins = Stepper(module), set(module["main"].params), {}

    def operands(node: Expr) -> Sequence[Expr]:
        can_be_fed = node in params or not (node is output or isinstance(node, Constant))
        if can_be_fed and (variable := feeds(node)):
            stand_ins[node] = variable
            return ()
        return stepper.operands(node)

    post_order(output, children=operands)
    numbering = text.number(module)
    piece = extraction.cut(
        module, numbering.ids[output], inputs=map(numbering.ids.__getitem__, stand_ins)
    )
    function = piece.module["main"]
    renamed: dict[Expr, Expr] = {
        param: stand_ins.get(numbering.exprs[piece.sources[param.name_hint]], param)
        for param in function.params
    }
    body = substitute(function.body, renamed)
    piece.module["main"] = function.replace(params=dict.fromkeys(renamed.values()), body=body)
    return piece.module


class CapturedInputs:
    """The inputs of a reproducer: one variable and one array for each node that feeds it."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self._variables: dict[Hashable, Var] = {}

    def capture(self, node: Hashable, name: str, value: Any) -> Var | None:
        """The input that stands for `node`, or None if its value is no tensor."""
        if node not in self._variables and is_tensor(value):
            name = name or "input"
            while name in self.arrays:
                name += "_"
            self.arrays[name] = value
            self._variables[node] = Var(name, type_of(value))
        return self._variables.get(node)


def runs_in_onnx_runtime(module: IRModule) -> bool:
    """Whether the script gives `module` to ONNX Runtime, rather than to irviz."""
    return _is_onnx(module) and _has_numpy_types(module)


def _is_onnx(module: IRModule) -> bool:
    return any(op.name.startswith("onnx.") for op in _ops(module))


def _has_numpy_types(module: IRModule) -> bool:
    """Whether all but the weights do. ONNX Runtime takes no bfloat16, and has few ops for it."""
    inference = infer(module)
    return not any(
        hasattr(ml_dtypes, tensor.dtype)
        for node in post_order(module["main"])
        if isinstance(node, Call | Var)
        for tensor in tensor_types_in(inference.type(node))
    )


def _ops(module: IRModule) -> list[Op]:
    calls = (node for node in post_order(module.functions.values()) if isinstance(node, Call))
    return [call.op for call in calls if isinstance(call.op, Op)]


def _storable(array: Array) -> Array:
    if array.dtype == object:
        return array.astype(str)
    # float32 holds every number of the types that NumPy lacks, and casts back exactly.
    return array.astype(np.float32) if hasattr(ml_dtypes, array.dtype.name) else array
