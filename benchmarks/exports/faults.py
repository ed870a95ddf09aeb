"""Plants faults, and says without irviz which module and line each is in."""

import ast
import os
import random
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import onnx_ir as ir
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

_PYTORCH = os.path.dirname(torch.__file__) + os.sep
_OTHER_OPS = {"Add": "Sub", "Mul": "Add", "Relu": "Elu", "Erf": "Tanh", "Tanh": "Softsign"}
_OTHER_OPS |= {"Softmax": "LogSoftmax", "Gelu": "Relu", "Reciprocal": "Sigmoid"}


class Spot(NamedTuple):
    scope: str
    file: str
    line: int


def shuffled(sites: dict[str, list[Any]], draw: random.Random) -> Iterator[tuple[str, Any]]:
    """Each kind of fault in turn, at random sites."""
    kinds = [[(kind, s) for s in draw.sample(each, len(each))] for kind, each in sites.items()]
    return (case for turn in zip_longest(*kinds) for case in turn if case)


def module_sites(model: Any) -> dict[str, list[Any]]:
    modules = dict(model.named_modules())
    users = [id(p) for _, p in model.named_parameters(remove_duplicate=False)]
    tests: dict[str, Callable[[Any], Any]] = {
        "weight": lambda m: users.count(id(getattr(m, "weight", None))) == 1,
        "attribute": lambda m: _attribute_of(m) is not None,
        "op": lambda m: re.search("ReLU|GELU", type(m).__name__),
        "training": lambda m: isinstance(m, nn.Dropout | nn.BatchNorm2d),
    }
    return {kind: [p for p, m in modules.items() if test(m)] for kind, test in tests.items()}


def plant_in_module(model: Any, kind: str, path: str, undo: ExitStack) -> None:
    def put(owner: Any, name: str, value: Any) -> None:
        undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)

    module, (parent, _, child) = model.get_submodule(path), path.rpartition(".")
    if kind == "weight":
        put(
            module,
            "weight",
            nn.Parameter(module.weight * (1 + torch.randn_like(module.weight) / 20)),
        )
    elif kind == "attribute":
        put(module, *_attribute_of(module))
    elif kind == "op":
        put(model.get_submodule(parent), child, nn.SiLU())
    else:
        put(module, "training", True)
        put(module, "momentum", 0.0) if isinstance(module, nn.BatchNorm2d) else put(
            module, "p", 0.1
        )


def _attribute_of(module: Any) -> Any:
    if isinstance(module, nn.Conv1d | nn.Conv2d) and any(module.padding):
        return "padding_mode", "replicate"
    changes = {"eps": 0.05, "variance_epsilon": 0.05, "scaling": 0.3}
    return next(((name, new) for name, new in changes.items() if hasattr(module, name)), None)


class Log(TorchFunctionMode):
    """The floats that each of PyTorch's functions gives in a run, with the line that called it.

    `lines` has those lines by the line of the `forward` around them and the function's name.
    """

    def __init__(self, model: Any, inputs: Sequence[Any]) -> None:
        self.entries: list[tuple[Any, str, int]] = []
        self.lines: dict[tuple[str, int, str], set[tuple[str, int]]] = {}
        with torch.no_grad(), self:
            result = model(*inputs)
        self.outputs = [t.numpy() for t in (result if isinstance(result, tuple) else [result])]

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor) and result.is_floating_point():
            stack = [(f.f_code, line) for f, line in traceback.walk_stack(sys._getframe())]
            own = [at for at in stack if not at[0].co_filename.startswith((_PYTORCH, __file__))]
            here = own[0][0].co_filename, own[0][1]
            self.entries.append((result.clone(), *here))
            code, line = next(at for at in own if at[0].co_name == "forward")
            key = code.co_filename, line, func.__name__.strip("_")
            self.lines.setdefault(key, set()).add(here)
        return result

    def first_line_unlike(self, other: "Log") -> tuple[str, int]:
        pairs = zip(self.entries, other.entries, strict=False)
        return next(ours[1:] for ours, theirs in pairs if not torch.equal(ours[0], theirs[0]))


def graph_sites(model: ir.Model) -> dict[str, list[Any]]:
    nodes = [node for node in model.graph if noted_spot(node.metadata_props)]
    floats = [n for n in nodes if n.outputs[0].dtype == ir.DataType.FLOAT]
    return {
        "weight": [node for node in floats if _weight_of(node)],
        "attribute": [node for node in floats if _wrong_attribute(node)],
        "op": [node for node in floats if node.op_type in _OTHER_OPS],
    }


def plant_in_graph(kind: str, node: ir.Node, undo: ExitStack) -> None:
    attributes = list(node.attributes.values())
    undo.callback(node.attributes.update, {each.name: each for each in attributes})
    undo.callback(node.attributes.clear)
    if kind == "weight":
        weight = _weight_of(node)
        undo.callback(setattr, weight, "const_value", old := weight.const_value)
        noise = np.random.default_rng(0).standard_normal(old.shape.numpy(), np.float32)
        weight.const_value = ir.tensor(old.numpy() * (1 + noise / 20), name=weight.name)
    elif kind == "attribute":
        node.attributes.add(_wrong_attribute(node))
    else:
        undo.callback(setattr, node, "op_type", node.op_type)
        node.op_type = _OTHER_OPS[node.op_type]
        node.attributes.pop("approximate", None)


def noted_spot(notes: Any) -> Spot | None:
    """What the dynamo exporter says of a node."""
    if not (own := _own_lines(notes.get("pkg.torch.onnx.stack_trace", ""))):
        return None
    return Spot(ast.literal_eval(notes["pkg.torch.onnx.name_scopes"])[-2], *own[-1])


class Notes:
    """Reads the dynamo exporter's notes on a node as the spot that made it in the eager run."""

    def __init__(self, program: Any, eager: Log) -> None:
        def spot(node: Any) -> Spot:
            scope, _ = list(node.meta["nn_module_stack"].values())[-1]
            return Spot(scope, *_own_lines(node.meta["stack_trace"])[-1])

        norms = (node for node in program.graph.nodes if "batch_norm" in str(node.target))
        # A convolution with a batch norm folded in has the notes of the norm.
        self.folded = {spot(node): spot(node.args[0]) for node in norms}
        self._lines = eager.lines

    def spot(self, notes: Any) -> Spot | None:
        if (spot := noted_spot(notes)) is None:
            return None
        # The notes stop at the innermost `forward`, though that may call a helper.
        op = re.search(r"aten\.(\w+)", notes.get("pkg.torch.onnx.fx_node", ""))
        lines = self._lines.get((spot.file, spot.line, op[1].strip("_") if op else ""), set())
        return Spot(spot.scope, *min(lines)) if len(lines) == 1 else spot


def _own_lines(stack: str) -> list[tuple[str, int]]:
    frames = re.findall(r'File "(.+?)", line (\d+)', stack)
    return [(file, int(line)) for file, line in frames if not file.startswith(_PYTORCH)]


def _weight_of(node: ir.Node) -> Any:
    weights: list[Any] = [
        v for v in node.inputs if v is not None and v.is_initializer() and len(v.uses()) == 1
    ]
    return next(
        (v for v in weights if v.dtype == ir.DataType.FLOAT and v.const_value.size > 9), None
    )


def _wrong_attribute(node: ir.Node) -> Any:
    pads = list(node.attributes.get_ints("pads") or [0])
    if node.op_type in ("Conv", "MaxPool") and pads[0]:
        pads[len(pads) // 2] += pads[0]
        return ir.AttrInt64s("pads", [0, *pads[1:]])
    return {
        "Softmax": ir.AttrInt64("axis", -2),
        "LayerNormalization": ir.AttrFloat32("epsilon", 0.05),
        "Gemm": ir.AttrFloat32("alpha", 1.1),
    }.get(node.op_type)
