"""Builds the expressions for the steps of a jaxpr."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from irviz.dialects.jax.phases import forward_steps, needed_steps
from irviz.ir import (
    BodyRef,
    Call,
    Constant,
    Expr,
    Function,
    Source,
    Span,
    TensorData,
    TensorType,
    Tuple,
    TupleGetItem,
    Var,
)
from irviz.ir.errors import UnsupportedError
from irviz.ir.names import NameScope
from irviz.ir.operator import get_op
from irviz_kernels.unstable import Tensor
from irviz_kernels.unstable.binding import is_key, stored, stored_type
from irviz_kernels.unstable.lines import CodeLine
from irviz_kernels.unstable.reading import Application, Subprogram

_GRADIENT = "gradient"
_NO_LINE = CodeLine()


class GraphBuilder:
    """Each node is named by its scopes and its primitive, as in `Block_0/Dense_1/dot_general`."""

    def __init__(self, program: Subprogram) -> None:
        self._program, self._forward = program, forward_steps(program)
        self._names = NameScope()
        self._values: dict[Tensor, Expr] = {}
        self._tensor_names: dict[Tensor, str] = {}
        self._arrays: dict[int, TensorData] = {}

    def main(self, inputs: Sequence[str], outputs: Sequence[str], span: Span) -> Function:
        """The function whose inputs and outputs have these names."""
        program = self._program
        params = [
            self._param(t, Span(tensor=n), n) for t, n in zip(program.inputs, inputs, strict=True)
        ]
        named = list(zip(program.outputs, outputs, strict=True))
        self._tensor_names = dict(reversed(named))
        self._add_steps(program, 0)
        return Function(params, _one_or_tuple([self._output(*each) for each in named]), span=span)

    def _output(self, tensor: Tensor, name: str) -> Expr:
        value = self._value(tensor)
        if value.span and value.span.tensor == name:
            return value
        return Call(get_op("jax.copy"), [value], span=Span(tensor=name))

    def _param(self, tensor: Tensor, span: Span | None, name: str) -> Var:
        param = Var(name, TensorType(*stored_type(tensor.shape, tensor.dtype)), span)
        self._values[tensor] = param
        return param

    def _value(self, tensor: Tensor) -> Expr:
        if tensor not in self._values:
            if (key := id(tensor.constant)) not in self._arrays or not tensor.shape:
                self._arrays[key] = TensorData.of(stored(tensor.constant, tensor.dtype))
            self._values[tensor] = Constant(self._arrays[key])
        return self._values[tensor]

    def _add_steps(self, program: Subprogram, depth: int) -> None:
        """`depth` counts the scopes of the forward loop or branch around them."""
        for step in needed_steps(program):
            _require_arrays(step)
            operands, attrs = list(map(self._value, step.operands)), step.attrs
            if step.bodies:
                attrs = attrs | self._add_bodies(step, operands, depth)
            names = [self._tensor_names.get(each, "") for each in step.results]
            span = self._span(step, depth, names[0] if len(names) == 1 else "")
            call = Call(get_op(f"jax.{step.name}"), operands, attrs, span=span)
            if len(names) == 1:
                self._values[step.results[0]] = call
                continue
            for index, (result, name) in enumerate(zip(step.results, names, strict=True)):
                self._values[result] = TupleGetItem(call, index, replace(span, tensor=name))

    def _add_bodies(self, step: Application, operands: list[Expr], depth: int) -> dict[str, object]:
        """Append each body and what it captures to `operands`. Gives the attributes for them."""
        references = []
        for body in step.bodies:
            outer, own = (
                list(map(self._value, body.captured)),
                len(body.inputs) - len(body.captured),
            )
            names = ["carry" if n < step.carried else "x" for n in range(own)]
            names += [each.name_hint if isinstance(each, Var) else "outer" for each in outer]
            params = [
                self._param(t, None, name) for t, name in zip(body.inputs, names, strict=True)
            ]
            self._add_steps(body, len(step.setting.scopes) if step in self._forward else depth)
            result = _one_or_tuple(list(map(self._value, body.outputs)))
            references.append(BodyRef(len(operands), len(outer)))
            operands += [Function(params, result), *outer]
        if step.name == "cond":
            return {"branches": tuple(references)}
        return dict(zip(("body", "condition"), reversed(references), strict=False))

    def _span(self, step: Application, depth: int, tensor: str) -> Span:
        scopes, derived_at, _, line = step.setting
        line = line or _NO_LINE
        path, phase = scopes, ""
        if step not in self._forward:
            at = max(derived_at or 0, depth)
            path, phase = (*scopes[:at], _GRADIENT, *scopes[at:]), _GRADIENT
        name = self._names.claim("/".join((*_parts(path), step.name)))
        return Span(
            name,
            line.number,
            tensor=tensor,
            file=line.file,
            code=line.text,
            scope=".".join(_parts(scopes)),
            phase=phase,
        )


def _require_arrays(step: Application) -> None:
    captured = (tensor for body in step.bodies for tensor in body.captured)
    for tensor in (*step.operands, *step.results, *captured):
        if not (isinstance(tensor.dtype, np.dtype) or is_key(tensor.dtype)):
            file, number, text, *_ = step.setting.line or _NO_LINE
            raise UnsupportedError(
                f"cannot capture {Source(file, number, text, '')}: its {step.name} works on "
                f"{tensor.dtype}, and irviz holds only arrays and random keys"
            )


@lru_cache(maxsize=4096)
def _parts(scopes: tuple[str, ...]) -> tuple[str, ...]:
    """Dots and slashes part scopes. An einsum's scope is its formula, whose dots do not."""
    return tuple(re.findall(r"[^./]+", "/".join(scopes).replace("...", "…")))


def _one_or_tuple(values: Sequence[Expr]) -> Expr:
    return values[0] if len(values) == 1 else Tuple(values)
