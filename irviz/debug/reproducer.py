"""A fault, cut down to a folder that shows it on its own."""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from irviz import text
from irviz.analysis import extraction
from irviz.debug.measures import tensors_in
from irviz.debug.nodes import function_holding
from irviz.debug.reproducer_folder import write_folder
from irviz.ir import Array, Call, Constant, Dialect, Expr, IRModule, Op, Var, post_order
from irviz.ir.defaults import defaults_in
from irviz.ir.dialect import dialect_of, resolved
from irviz.ir.rewriting import substitute
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Value, is_tensor, type_of

_SCRIPT_END = "def main("


@dataclass(frozen=True)
class Runner:
    """A runtime's `name`, the `suffix` of its models, and the function that runs one.

    That takes a path, inputs by name and whether to optimise, and gives (name, value) for each
    output. A reproducer's script gets its source, so it must import what it uses. If a model
    is `code`, not a file that a dialect saves, that gives its text and the arrays that it reads.
    """

    name: str
    suffix: str
    run: Callable[[Path, dict[str, Any], bool], list[tuple[str, Any]]]
    code: Callable[[IRModule], tuple[str, dict[str, Array]]] | None = None


@dataclass(frozen=True)
class Reproducer:
    """Small `models` by file stem, over the same `inputs`, and what `check` the script makes.

    With `expected`, the one model is held against that value instead of another model. `runner`
    runs them, or else irviz.
    """

    models: Mapping[str, IRModule]
    inputs: Mapping[str, Value]
    check: Mapping[str, Any]
    expected: Value = None
    runner: Runner | None = None

    def with_each_runner(self) -> "list[Reproducer]":
        """This, run by what may show its fault. The dialect's runtime spares the reader irviz."""
        used = (dialect_of(op.name) for module in self.models.values() for op in _ops(module))
        if self.runner or not (hook := next((each.runner for each in used if each.runner), None)):
            return [self]
        own = replace(self, runner=(runner := resolved(hook)))
        return [own] if runner.code else [own, self]

    def write(self, folder: Path) -> Path:
        """Write the files into `folder`, all or none of them, and return the script's path."""
        models = {stem + self._suffix(module): module for stem, module in self.models.items()}
        defaults = {
            file: sorted({d.input_name for d in defaults_in(m["main"])} & self.inputs.keys())
            for file, m in models.items()
        }
        taken = {param.name_hint for module in models.values() for param in module["main"].params}
        inputs = [name for name in self.inputs if name in taken.union(*defaults.values())]
        arrays = {} if self.expected is None else _stored("expected", self.expected)
        for number, name in enumerate(inputs):
            arrays |= _stored(f"input_{number}", self.inputs[name])
        # Names from the model go in as data, so the script is the same for every fault.
        manifest = {"format": 1, "models": list(models), "inputs": inputs, "defaults": defaults}
        runtime = self.runner.name if self.runner else "irviz"
        manifest |= {"runtime": runtime, "optimise": False, **self.check}
        contents: dict[str, IRModule | str] = dict(models)
        if self.runner and self.runner.code:
            ((file, module),) = models.items()
            contents[file], constants = self.runner.code(module)
            arrays |= {name: _storable(array) for name, array in constants.items()}
        return write_folder(folder, contents, arrays, manifest, self._script().encode())

    def _suffix(self, module: IRModule) -> str:
        if self.runner:
            return self.runner.suffix
        return _dialect(*([module] if _ops(module) else self.models.values())).formats[0].suffix

    def _script(self) -> str:
        script = (files(__package__) / "repro_script.py").read_text(encoding="utf-8")
        if self.runner is None:
            return script
        run, suffix = self.runner.run, self.runner.suffix
        added = f"{inspect.getsource(run)}\n\nRUNNERS[{suffix!r}] = {run.__name__}"
        return script.replace(_SCRIPT_END, f"{added}\n\n\n{_SCRIPT_END}")


def cut(stepper: Stepper, output: Expr, feeds: Callable[[Expr], Var | None]) -> IRModule:
    """The nodes from `output` back to those for which `feeds` gives an input to stand in.

    They are among the nodes of `stepper`, which may be those of a body.
    """
    module, stand_ins = stepper.module, {}

    def operands(node: Expr) -> Sequence[Expr]:
        is_input = isinstance(node, Var) and not stepper.operands(node)
        can_be_fed = is_input or not (node is output or isinstance(node, Constant))
        if can_be_fed and (variable := feeds(node)):
            stand_ins[node] = variable
            return ()
        return stepper.operands(node)

    post_order(output, children=operands)
    name = function_holding(output, module)
    numbering = text.number(module, name)
    ends = map(numbering.ids.__getitem__, stand_ins)
    piece = extraction.cut(module, numbering.ids[output], inputs=ends, function=name)
    function = piece.module["main"]
    renamed: dict[Expr, Expr] = {
        param: stand_ins.get(numbering.exprs[piece.sources[param.name_hint]], param)
        for param in function.params
    }
    body = substitute(function.body, renamed)
    piece.module["main"] = function.replace(params=dict.fromkeys(renamed.values()), body=body)
    return piece.module


class CapturedInputs:
    """The inputs of a reproducer: one variable and one value for each node that feeds it.

    The inputs with a default among the `given` keep their names, wherever in a cut they are used.
    """

    def __init__(self, given: Mapping[Expr, Value]) -> None:
        self.values = {n.input_name: v for n, v in given.items() if isinstance(n, Constant)}
        self._variables: dict[Hashable, Var] = {}

    def capture(self, node: Hashable, name: str, value: Value) -> Var | None:
        """The input that stands for `node`, or None if its value is no tensor or sequence."""
        is_sequence = isinstance(value, list) and value and all(map(is_tensor, value))
        if node not in self._variables and (is_tensor(value) or is_sequence):
            name = name or "input"
            while name in self.values:
                name += "_"
            self.values[name] = value
            self._variables[node] = Var(name, type_of(value))
        return self._variables.get(node)


def _dialect(*modules: IRModule) -> Dialect:
    """The one whose files hold `modules`. Those of the dialect without a prefix hold any op."""
    used = (dialect_of(op.name) for module in modules for op in _ops(module))
    return next((each for each in used if each.prefix and each.formats), dialect_of(""))


def _ops(module: IRModule) -> list[Op]:
    calls = (node for node in post_order(module.functions.values()) if isinstance(node, Call))
    return [call.op for call in calls if isinstance(call.op, Op)]


def _stored(key: str, value: Value) -> dict[str, Array]:
    if is_tensor(value):
        return {key: _storable(value)}
    return {f"{key}_{n}": _storable(tensor) for n, tensor in enumerate(tensors_in(value))}


def _storable(array: Array) -> Array:
    if array.dtype == object:
        return array.astype(str)
    # float32 holds every number of the types that NumPy lacks, and casts back exactly.
    return array.astype(np.float32) if hasattr(ml_dtypes, array.dtype.name) else array
