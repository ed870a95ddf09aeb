"""Writes a cut of a capture as plain PyTorch, for a reproducer that needs nothing else."""

import inspect
import keyword
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from irviz.debug.reproducer import Runner
from irviz.dialects.torch import arguments, ops
from irviz.ir import Array, Call, Constant, Expr, IRModule, Op, Tuple, TupleGetItem, post_order
from irviz.ir.errors import SaveError

_HEAD = '''"""A cut of a captured PyTorch run. Each comment has the line that the op came from."""

from pathlib import Path

import numpy as np
import torch


def stored(name, dtype):
    with np.load(Path(__file__).with_name("inputs.npz")) as arrays:
        return torch.from_numpy(arrays[name]).to(dtype)
'''


def written(view: Any, other: Any, at: Any, other_at: Any) -> Any:
    """`view` once `other`, which shares its memory, is written. Offsets and strides are bytes."""
    pairs = (view, at), (other, other_at)
    size = max(p[0] + sum(n * s for n, s in zip(t.shape, p[1:], strict=True)) for t, p in pairs)
    memory, places = torch.zeros((size // 16 + 2) * 16, dtype=torch.uint8), []
    for tensor, place in pairs:
        offset, *strides = (count // tensor.itemsize for count in place)
        places.append(memory.view(tensor.dtype).as_strided(tensor.shape, strides, offset))
        places[-1].copy_(tensor)
    return places[0].clone()


class _Code:
    """Every name is made up here, and all that comes of the model goes in by `repr`."""

    def __init__(self, module: IRModule) -> None:
        function = module["main"]
        self.arrays: dict[str, Array] = {}
        self.lines, self._needs_written = list[str](), False
        self._names: dict[Expr, str] = {}
        for param in function.params:
            dtype = _dtype(param.type_annotation)
            self._assign(param, f"torch.from_numpy(inputs[{param.name_hint!r}]).to({dtype})")
        for node in post_order(function.body, children=_needed):
            if node not in self._names:
                self._add(node)
        self.lines.append(f"return {self._names[function.body]}")

    def text(self) -> str:
        helper = f"\n\n{inspect.getsource(written).replace(': Any', '').replace(' -> Any', '')}"
        body = "".join(f"    {line}\n" for line in self.lines)
        return f"{_HEAD}{helper * self._needs_written}\n\ndef forward(inputs):\n{body}"

    def _assign(self, node: Expr, code: str) -> None:
        self._names[node] = f"t{len(self._names)}"
        self.lines.append(f"{self._names[node]} = {code}")

    def _add(self, node: Expr) -> None:
        operands = [self._names[each] for each in _needed(node)]
        if isinstance(node, Constant):
            self.arrays[name := f"constant_{len(self.arrays)}"] = node.array
            self._assign(node, f"stored({name!r}, {_dtype(node.tensor.type)})")
        elif isinstance(node, Tuple):
            self._names[node] = f"[{', '.join(operands)}]" if operands else "None"
        elif isinstance(node, TupleGetItem):
            self._names[node] = f"{operands[0]}[{node.index}]"
        elif _name(node) in (ops.ASSUMING, ops.OUTPUT):
            self._names[node] = operands[0]
        elif isinstance(node, Call) and _name(node) == ops.WRITTEN:
            self._needs_written = True
            places = map(_literal, (node.attrs["at"], node.attrs["other_at"]))
            self._assign(node, f"written({', '.join([*operands, *places])})")
        elif isinstance(node, Call) and _name(node) in arguments.packets:
            self._add_call(node, operands)
        else:
            raise SaveError(f"{_name(node) or 'a part of the cut'} is no op that was captured here")

    def _add_call(self, node: Call, operands: list[str]) -> None:
        attrs, packet = dict(node.attrs), arguments.packets[_name(node)]
        op = getattr(packet, attrs.pop("overload", "default"))
        if attrs.pop("quantised", None):
            raise SaveError(f"{_name(node)} takes quantised tensors, which a file cannot hold")
        names = arguments.operand_names(op, attrs)
        given = dict(zip(names, operands, strict=False))
        if source := node.span and node.span.source:
            self.lines.append(f"# {str(source).encode('unicode_escape').decode()}")
        self.lines += [f"torch.set_rng_state({state})" for state in operands[len(names) :]]
        changed = arguments.writable(op, attrs)
        for name in changed:
            if name in given:
                self.lines.append(f"{name}_ = {given[name]}.clone()")
                given[name] = f"{name}_"
        given |= {name: _literal(value) for name, value in attrs.items()}
        call = f"torch.ops.{op}({', '.join(_keywords(op, given))})"
        # A norm's statistics are among its results, though it does not return them.
        extra = [given[n] for n in changed if n in names and n.startswith("running_")]
        self._assign(node, ", ".join([call, *extra]))


def _keywords(op: Any, given: dict[str, str]) -> Iterator[str]:
    for name in (each.name for each in op._schema.arguments if each.name in given):
        yield (
            f"**{{{name!r}: {given[name]}}}" if keyword.iskeyword(name) else f"{name}={given[name]}"
        )


def _needed(node: Expr) -> Sequence[Expr]:
    """The path was chosen when it was recorded, so a guard is left out."""
    if not isinstance(node, Call):
        return node.children
    return node.args[:1] if _name(node) == ops.ASSUMING else node.args


def _name(node: Expr) -> str:
    return node.op.name if isinstance(node, Call) and isinstance(node.op, Op) else ""


def _dtype(type_: Any) -> str:
    return str(getattr(torch, type_.dtype))


def _literal(value: Any) -> str:
    if isinstance(value := arguments.decoded(value), list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float({str(value)!r})"
    if isinstance(value, (int, float, complex, str, type(None), *arguments.ENUMS)):
        return repr(value)
    raise SaveError("an op takes an object that only this process has, such as packed weights")


def _code_for(module: IRModule) -> tuple[str, dict[str, Array]]:
    code = _Code(module)
    return code.text(), code.arrays


def _run_torch(path: Path, feed: dict[str, Any], optimise: bool) -> list[tuple[str, Any]]:
    import runpy

    import torch

    with torch.no_grad():
        result = runpy.run_path(str(path))["forward"](feed)
    tensors = map(torch.as_tensor, result if isinstance(result, list | tuple) else [result])
    plain = (each.dequantize() if each.is_quantized else each for each in tensors)
    return [("", (t.float() if t.dtype == torch.bfloat16 else t).numpy(force=True)) for t in plain]


RUNNER = Runner("torch", ".py", _run_torch, _code_for)
