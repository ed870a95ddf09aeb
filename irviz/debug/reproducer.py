"""A fault, cut down to a folder that shows it on its own."""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from irviz import text
from irviz.analysis import extraction
from irviz.debug.reproducer_folder import write_folder
from irviz.ir import Array, Call, Constant, Dialect, Expr, IRModule, Op, Var, post_order
from irviz.ir.dialect import dialect_of, resolved
from irviz.ir.rewriting import substitute
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import is_tensor, type_of

_SCRIPT_END = "def main("


@dataclass(frozen=True)
class Runner:
    """A runtime's `name`, and the function from a model's path and inputs to its outputs there.

    A reproducer's script gets the function's source, so it must import what it uses.
    """

    name: str
    run: Callable[[Path, dict[str, Any]], Any]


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
        runner = runner_for(*self.models.values())
        # Names from the model go in as data, so the script is the same for every fault.
        manifest = {"format": 1, "models": list(models), "inputs": list(self.inputs), **self.check}
        manifest["runtime"] = runner.name if runner else "irviz"
        return write_folder(folder, models, stored, manifest, self._script(runner).encode())

    def _models_by_file(self) -> dict[str, IRModule]:
        shared = _dialect(*self.models.values())
        return {
            stem + (_dialect(module) if _ops(module) else shared).formats[0].suffix: module
            for stem, module in self.models.items()
        }

    def _script(self, runner: Runner | None) -> str:
        script = (files(__package__) / "repro_script.py").read_text(encoding="utf-8")
        if runner is None:
            return script
        suffix = _dialect(*self.models.values()).formats[0].suffix
        added = f"{inspect.getsource(runner.run)}\n\nRUNNERS[{suffix!r}] = {runner.run.__name__}"
        return script.replace(_SCRIPT_END, f"{added}\n\n\n{_SCRIPT_END}")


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


def runner_for(*modules: IRModule) -> Runner | None:
    """What a reproducer of `modules` runs them with, if not irviz."""
    hook = _dialect(*modules).runner
    runners = [resolved(hook)(module) if hook else None for module in modules]
    return runners[0] if all(runners) else None


def _dialect(*modules: IRModule) -> Dialect:
    """The one whose files hold `modules`. Those of the dialect without a prefix hold any op."""
    used = (dialect_of(op.name) for module in modules for op in _ops(module))
    return next((each for each in used if each.prefix and each.formats), dialect_of(""))


def _ops(module: IRModule) -> list[Op]:
    calls = (node for node in post_order(module.functions.values()) if isinstance(node, Call))
    return [call.op for call in calls if isinstance(call.op, Op)]


def _storable(array: Array) -> Array:
    if array.dtype == object:
        return array.astype(str)
    # float32 holds every number of the types that NumPy lacks, and casts back exactly.
    return array.astype(np.float32) if hasattr(ml_dtypes, array.dtype.name) else array
