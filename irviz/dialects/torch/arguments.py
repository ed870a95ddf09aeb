"""One call of one of PyTorch's ops, as operands and attributes, and how it is made again."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map

from irviz.dialects.torch.ops import stem_of
from irviz.dialects.torch.tensors import as_array, as_tensor
from irviz.ir.errors import UnsupportedError
from irviz.runtime.value import Value

Arguments = dict[str, Any]
ENUMS = torch.dtype, torch.layout, torch.memory_format, torch.qscheme
_UNINITIALISED = "empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"
_drawing = threading.Lock()
# By its name here, each op that was captured, with all its overloads.
packets: dict[str, Any] = {}


class Opaque(str):
    """An attribute that only PyTorch can read, such as packed weights. Its text tells it apart."""

    held: Any


def name_of(op: Any) -> str:
    """Such as `torch.linear` or `torch.quantized.linear`."""
    return f"torch.{op._schema.name.removeprefix('aten::').replace('::', '.')}"


def by_name(op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Arguments:
    """The arguments in the schema's order. A tensor that is left out is None."""
    declared = op._schema.arguments
    given = {each.name: arg for each, arg in zip(declared, args, strict=False)} | dict(kwargs)
    return {a.name: given.get(a.name) for a in declared if a.name in given or _takes_tensors(a)}


def split(op: Any, arguments: Arguments) -> tuple[list[Any], dict[str, Any]]:
    """The operands, each a tensor or a list of them, and the attributes."""
    operands = {name: value for name, value in arguments.items() if tensors_in(value)}
    attrs = {name: _encoded(value) for name, value in arguments.items() if name not in operands}
    if op._overloadname != "default":
        attrs["overload"] = op._overloadname
    if codings := [_coding(t) for t in tensors_in(list(operands.values()))]:
        attrs |= {"quantised": codings} if any(codings) else {}
    return list(operands.values()), attrs


def tensors_in(value: Any) -> list[torch.Tensor]:
    """The tensor, or those in a list."""
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def operand_names(op: Any, attrs: Mapping[str, Any]) -> list[str]:
    """The arguments that a call with `attrs` has as operands, in order."""
    return [a.name for a in op._schema.arguments if _takes_tensors(a) and a.name not in attrs]


def writable(op: Any, arguments: Mapping[str, Any]) -> list[str]:
    """The arguments that the op changes. A norm's schema does not own up to its statistics."""
    names = [a.name for a in op._schema.arguments if a.alias_info and a.alias_info.is_write]
    if arguments.get("training") or arguments.get("use_input_stats"):
        names += ["running_mean", "running_var"]
    return [*dict.fromkeys(names)]


def written_by(op: Any, arguments: Arguments) -> list[str]:
    """Those of them that were given tensors."""
    return [name for name in writable(op, arguments) if tensors_in(arguments.get(name))]


def results_of(returned: Any, written: Sequence[torch.Tensor]) -> list[Any]:
    """What an op gave, and then whatever else it changed."""
    given = [leaf for leaf in tree_leaves(returned) if isinstance(leaf, torch.Tensor | int | float)]
    return given + [tensor for tensor in written if not any(tensor is each for each in given)]


def kernel_for(op: Any) -> Callable[..., Value]:
    """Computes any overload of `op` on arrays. A draw gets its generator's state as well."""
    packet = packets[name_of(op)] = op.overloadpacket

    def kernel(
        *operands: Value, overload: str = "default", quantised: Any = (), **attrs: Any
    ) -> Value:
        op, codings = getattr(packet, overload), iter(quantised)
        names = operand_names(op, attrs)

        def operand(value: Value) -> Any:
            if isinstance(value, tuple):
                return [None if isinstance(item, tuple) else operand(item) for item in value]
            if coding := next(codings, None):
                return torch.quantize_per_tensor(as_tensor(value), *decoded(coding))
            return as_tensor(value)

        arguments = {name: decoded(value) for name, value in attrs.items()}
        arguments |= {name: operand(value) for name, value in zip(names, operands, strict=False)}
        written = written_by(op, arguments)
        for name in written:
            arguments[name] = tree_map(torch.clone, arguments[name])
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            returned = _call(op, arguments, *operands[len(names) :])
        if stem_of(name_of(op)) in _UNINITIALISED:
            returned.zero_()
        results = results_of(returned, tensors_in([arguments[name] for name in written]))
        arrays = [as_array(r) if isinstance(r, torch.Tensor) else np.array(r) for r in results]
        return arrays[0] if len(arrays) == 1 else tuple(arrays)

    return kernel


def _call(op: Any, arguments: Arguments, state: Value = None) -> Any:
    if state is None:
        return op(**arguments)
    with _drawing, torch.random.fork_rng(devices=[]):
        torch.set_rng_state(as_tensor(state))
        return op(**arguments)


def _takes_tensors(declared: Any) -> bool:
    return "Tensor" in str(declared.type)


def _coding(tensor: torch.Tensor) -> tuple[float, int, str] | None:
    if not tensor.is_quantized:
        return None
    if tensor.qscheme() != torch.per_tensor_affine:
        raise UnsupportedError("irviz cannot capture an operand that is quantised by channel")
    return tensor.q_scale(), tensor.q_zero_point(), str(tensor.dtype)


def _encoded(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_encoded, value))
    if isinstance(value, (*ENUMS, torch.device)):
        return str(value)
    if isinstance(value, torch.Generator):
        return None  # Its state is an operand.
    if isinstance(value, int | float | str | None):
        return value
    label = repr(value) if isinstance(value, complex) else f"object {hash(value):x}"
    opaque = Opaque(label)
    opaque.held = value
    return opaque


def decoded(value: Any) -> Any:
    """An attribute as PyTorch takes it."""
    if isinstance(value, tuple):
        return list(map(decoded, value))
    if isinstance(value, Opaque):
        return value.held
    if isinstance(value, str) and value.startswith("torch."):
        return vars(torch)[value.removeprefix("torch.")]
    return value
