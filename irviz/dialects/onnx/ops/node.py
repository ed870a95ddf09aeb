"""A call of an ONNX op as its specification sees it, and how a hook's signature is filled in."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from onnx.defs import OpSchema

from irviz.dialects.onnx.ops.schemas import attribute_defaults, requirements, schema_of
from irviz.ir import UNKNOWN, Array, BodyRef, Fact, FuncType, Operand, TupleType, Type
from irviz.ir.errors import RunError, TypeRuleError, UnsupportedError

_OMITTED = TupleType(())
# Opset 11 requires these, but exporters leave them out and runtimes allow it.
_OFTEN_LEFT_OUT = (("Resize", "roi"), ("Resize", "scales"))


@dataclass(frozen=True)
class Body:
    """A subgraph with its outer values filled in. In a rule they are Facts, in a kernel values."""

    function: Any
    captures: Sequence[Any]

    @property
    def declared_types(self) -> Sequence[Type]:
        """What the file says of the subgraph's inputs."""
        if not isinstance(self.function, Fact):
            return [param.type_annotation or UNKNOWN for param in self.function.function.params]
        return self.function.type.arg_types if isinstance(self.function.type, FuncType) else ()

    def __call__(self, *arguments: Any) -> list[Any]:
        """The subgraph's outputs."""
        if not isinstance(self.function, Fact):
            values = self.function(*arguments, *self.captures)
            return list(values) if isinstance(values, tuple) else [values]
        assert self.function.apply is not None
        fact = self.function.apply(*arguments, *self.captures)
        if isinstance(fact.type, TupleType):
            return [fact.field(index) for index in range(len(fact.type.fields))]
        return [fact]


class Node:
    """The inputs of a call, None where omitted, and its attributes with the schema's defaults."""

    def __init__(self, op_type: str, operands: Sequence[Any], attrs: Mapping[str, Any]) -> None:
        self.op_type = op_type
        self.given = dict(attrs)
        self.opset: int | None = self.given.pop("opset", None)
        self.is_tuple = "outputs" in self.given
        self.outputs: int = self.given.pop("outputs", 1)
        self.defaults = attribute_defaults(op_type, self.opset)
        bodies = {name: ref for name, ref in self.given.items() if isinstance(ref, BodyRef)}
        self.has_bodies = bool(bodies)
        for name, ref in bodies.items():
            function, *captures = operands[ref.operand : ref.operand + 1 + ref.captures]
            self.given[name] = Body(function, captures)
        own = operands[: min((ref.operand for ref in bodies.values()), default=None)]
        self.inputs: list[Any] = [None if _is_omitted(operand) else operand for operand in own]
        self._check_against_schema()

    @property
    def schema(self) -> OpSchema:
        """The version of the op that the node means."""
        return schema_of(self.op_type, self.opset)

    def call(self, hook: Callable[..., Any], as_input: Callable[[Array], Any]) -> Any:
        """Call `hook` with the inputs and attributes that its signature asks for.

        A positional parameter that has the name of an attribute gets it through `as_input`.
        """
        positional, is_variadic, keywords = self._parameters(hook)
        values = self.defaults | self.given
        inputs = self.inputs + [None] * (len(positional) - len(self.inputs))
        for position, name in enumerate(positional):
            if inputs[position] is None and values.get(name) is not None:
                inputs[position] = as_input(_as_tensor(values[name]))
        values["outputs"] = self.outputs
        if "opset" in keywords:
            values["opset"] = self.opset or self.schema.since_version
        named = {
            name: default if values.get(name) is None else values[name]
            for name, default in keywords.items()
        }
        return hook(*(inputs if is_variadic else inputs[: len(positional)]), **named)

    def refuse_unhandled(self, hook: Callable[..., Any], ignored: Collection[str]) -> None:
        """Raise if the node uses an input or an attribute that `hook` does not take."""
        positional, is_variadic, keywords = self._parameters(hook)
        for position in () if is_variadic else range(len(positional), len(self.inputs)):
            if self.inputs[position] is not None:
                raise self.refusal(f"its input {position}")
        for name, value in self.given.items():
            is_handled = name in keywords or name in positional or name in ignored
            if not is_handled and value != self.defaults[name]:
                raise self.refusal(f"{name}={value!r}")

    def results(self, results: Any) -> tuple[Any, ...]:
        """Those of a hook's results that the node has outputs for."""
        results = results if isinstance(results, tuple) else (results,)
        if len(results) < self.outputs:
            raise self.refusal(f"{self.outputs} outputs")
        return tuple(results[: self.outputs])

    def refusal(self, what: str) -> UnsupportedError:
        """The error for a use of the op that irviz does not handle."""
        return UnsupportedError(f"irviz cannot compute onnx.{self.op_type} with {what}")

    def _parameters(self, hook: Callable[..., Any]) -> tuple[list[str], bool, dict[str, Any]]:
        positional, is_variadic, keywords = _signature(hook)
        if keywords is None:
            keywords = dict.fromkeys(self.defaults | self.given)
        return positional, is_variadic, keywords

    def _check_against_schema(self) -> None:
        for name in self.given.keys() - self.defaults.keys():
            version = f" in opset {self.opset}" if self.opset else ""
            raise UnsupportedError(f"onnx.{self.op_type} has no attribute {name!r}{version}")
        inputs, attributes = requirements(self.op_type, self.opset)
        for position, name in inputs.items():
            is_absent = position >= len(self.inputs) or self.inputs[position] is None
            if is_absent and (self.op_type, name) not in _OFTEN_LEFT_OUT:
                raise TypeRuleError(f"onnx.{self.op_type} needs its input {name!r}")
        for name in attributes:
            if name not in self.given:
                raise TypeRuleError(f"onnx.{self.op_type} needs the attribute {name!r}")


def only_element(name: str, tensor: Array) -> Any:
    """The number in an input that must hold exactly one, in any shape."""
    if tensor.size != 1:
        raise RunError(f"{name} must have one element, not {tensor.size}")
    return tensor.item()


@cache
def _signature(hook: Callable[..., Any]) -> tuple[list[str], bool, dict[str, Any] | None]:
    """The inputs' names, whether it takes any number, and the attributes unless it takes all."""
    parameters = inspect.signature(hook).parameters.values()
    keywords = {
        p.name: None if p.default is p.empty else p.default
        for p in parameters
        if p.kind is p.KEYWORD_ONLY
    }
    return (
        [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD],
        any(p.kind is p.VAR_POSITIONAL for p in parameters),
        None if any(p.kind is p.VAR_KEYWORD for p in parameters) else keywords,
    )


def _is_omitted(operand: Any) -> bool:
    if isinstance(operand, Operand):
        operand = operand.fact
    if isinstance(operand, Fact):
        operand = operand.type
    return isinstance(operand, tuple | TupleType) and operand in ((), _OMITTED)


def _as_tensor(value: Any) -> Array:
    array = np.array(value)
    return array.astype("float32" if array.size and array.dtype.kind == "f" else "int64")
