"""A fault, cut down to a folder that shows it on its own."""

import json
import tempfile
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from irviz import formats, text
from irviz.analysis import extraction
from irviz.ir import Array, Call, Constant, Expr, IRModule, Op, Var, post_order
from irviz.ir.errors import SaveError
from irviz.ir.rewriting import substitute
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
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                self._write_files(Path(scratch), arrays)
                for path in Path(scratch).iterdir():
                    path.replace(folder / path.name)
        except OSError as error:
            raise SaveError(f"cannot write the reproducer to {folder}: {error.strerror}") from None
        return folder / "repro.py"

    def _write_files(self, folder: Path, arrays: Mapping[str, Array]) -> None:
        has_onnx = any(map(is_onnx, self.models.values()))
        names = [
            stem + (".onnx" if is_onnx(module) or (has_onnx and not _ops(module)) else ".relay")
            for stem, module in self.models.items()
        ]
        for name, module in zip(names, self.models.values(), strict=True):
            formats.save(module, folder / name)
        stored: dict[str, Any] = {key: _storable(array, has_onnx) for key, array in arrays.items()}
        np.savez(folder / "inputs.npz", **stored)
        # Names from the model go in as data, so the script is the same for every fault.
        manifest = {"format": 1, "models": names, "inputs": list(self.inputs), **self.check}
        (folder / "repro.json").write_text(json.dumps(manifest, indent=2) + "\n")
        (folder / "repro.py").write_bytes((files(__package__) / "repro_script.py").read_bytes())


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


def is_onnx(module: IRModule) -> bool:
    """Whether `module` is saved as ONNX, and so is run by ONNX Runtime in the script."""
    return any(op.name.startswith("onnx.") for op in _ops(module))


def _ops(module: IRModule) -> list[Op]:
    calls = (node for node in post_order(module.functions.values()) if isinstance(node, Call))
    return [call.op for call in calls if isinstance(call.op, Op)]


def _storable(array: Array, for_onnx: bool) -> Array:
    if array.dtype == object:
        return array.astype(str)
    if array.dtype.kind in "biufcU" and array.dtype.type.__module__ == "numpy":
        return array
    if for_onnx:
        raise SaveError(
            f"a reproducer cannot hold {array.dtype.name} tensors: ONNX Runtime takes its inputs "
            "from NumPy, which has no such type"
        )
    return array.astype(np.float32)  # It holds every narrower number, and casts back exactly.
