"""Turns the steps of a chunk into one jitted function, for given input shapes.

Shape arithmetic is done here, on the host, by the ops' rules for known elements. A segment ends
before the first step that needs the data of an earlier one to know its own shape.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax

from irviz.ir import (
    Attrs,
    Constant,
    Expr,
    Fact,
    Op,
    TensorType,
    Tuple,
    TupleGetItem,
    TupleType,
    Type,
    post_order,
)
from irviz.ir.dtypes import STRING, is_float, numpy_dtype
from irviz.ir.errors import RunError, UnsupportedError
from irviz.runtime.cache import ValueCache
from irviz.runtime.evaluator import Evaluator, kernel_of
from irviz.runtime.limits import checked_bytes, claim_memory
from irviz.runtime.structure import Instruction, step_for
from irviz.runtime.value import Value, fact_of_value, map_arrays, read_only, type_of
from irviz_kernels.program import KernelCall, Program, Weight, abstract

# Every intermediate of a segment is alive at once.
_SEGMENT_BYTES = 256 * 2**20


class NeedsValuesError(Exception):
    """The step cannot be compiled from shapes alone."""


@dataclass(frozen=True, eq=False)
class Slot:
    """A value in a segment: in a register, or a tuple of slots, or else known on the host."""

    fact: Fact
    register: int | None = None
    fields: tuple[Slot, ...] | None = None

    def read(self, registers: Any) -> Value:
        """The value, given those of the registers."""
        if self.fields is not None:
            return tuple([field.read(registers) for field in self.fields])
        return self.fact.value if self.register is None else registers[self.register]

    def registers(self) -> list[int]:
        """The registers that `read` uses."""
        if self.fields is not None:
            return [register for field in self.fields for register in field.registers()]
        return [] if self.register is None else [self.register]


@dataclass(frozen=True)
class _Check:
    check: Callable[..., None]
    operands: Sequence[Slot]


class Segment(Evaluator[Slot]):
    """A compiled stretch of steps. Add the inputs, then the steps, then `run` it."""

    def __init__(self) -> None:
        self._tensor_inputs: dict[int, int] = {}
        self._tuple_inputs: dict[int, Slot] = {}
        # What every run starts with: the values that are known on the host.
        self._registers: list[Value] = []
        self._result_registers: list[int] = []
        self._tuple_results: dict[int, Slot] = {}
        self._calls: list[KernelCall] = []
        self._checks: list[_Check] = []
        self._bytes = 0
        self._program: Program | None = None

    def __len__(self) -> int:
        return len(self._result_registers)

    @property
    def is_full(self) -> bool:
        """Whether the results take enough memory that the next step should start a new segment."""
        return self._bytes > _SEGMENT_BYTES

    def add_input(self, number: int, fact: Fact) -> Slot:
        """A slot for the input with this number. One whose value is in `fact` is compiled in."""
        slot = self._slot(fact)
        if slot.fields is not None:
            self._tuple_inputs[number] = slot
        elif slot.register is not None:
            self._tensor_inputs[number] = slot.register
        return slot

    def add_step(self, step: Instruction, operands: Sequence[Slot]) -> Slot:
        """Append a step. If it raises, the segment is as it was."""
        calls, checks, size = len(self._calls), len(self._checks), self._bytes
        try:
            result = self._lower(step, operands)
        except Exception:
            del self._calls[calls:], self._checks[checks:]
            self._bytes = size
            raise
        if (register := result.register) is None:
            register = self._register()
            if result.registers():
                self._tuple_results[register] = result
            else:
                self._registers[register] = map_arrays(result.read({}), read_only)
        self._result_registers.append(register)
        return result

    def run(
        self, inputs: Sequence[Value], weights: Mapping[int, Weight], cache: ValueCache | None
    ) -> list[Value]:
        """The value of every step, for which `cache` makes room. `weights` never change."""
        registers = self._registers.copy()
        for number, register in self._tensor_inputs.items():
            registers[register] = inputs[number]
        placed = {
            register: weights[n] for n, register in self._tensor_inputs.items() if n in weights
        }
        for number, slot in self._tuple_inputs.items():
            _write(slot, inputs[number], registers)
        if self._calls:
            self._program = self._program or self._compile(registers, placed)
            if cache is not None:
                cache.make_room(self._program.bytes_needed)
            claim_memory(self._program.bytes_needed)
            self._program.run(registers, placed)
        for check in self._checks:
            check.check(*[slot.read(registers) for slot in check.operands])
        for register, slot in self._tuple_results.items():
            registers[register] = slot.read(registers)
        return [registers[register] for register in self._result_registers]

    def _compile(self, registers: Sequence[Value], weights: Container[int]) -> Program:
        read = {register for call in self._calls for register in call.operands}
        written = {register for call in self._calls for register in call.results}
        slots = [*self._tuple_results.values(), *(s for c in self._checks for s in c.operands)]
        shown = {*self._result_registers, *(r for slot in slots for r in slot.registers())}
        examples = {register: registers[register] for register in sorted(read - written)}
        return Program(self._calls, examples, weights, sorted(written & shown))

    def _register(self) -> int:
        self._registers.append(None)
        return len(self._registers) - 1

    def _slot(self, fact: Fact) -> Slot:
        if isinstance(fact.type, TupleType):
            fields = tuple(self._slot(fact.field(i)) for i in range(len(fact.type.fields)))
            return Slot(fact, fields=fields)
        if fact.value is not None:
            return Slot(fact)
        return Slot(Fact(fact.type), self._register())

    def _lower(self, step: Instruction, operands: Sequence[Slot]) -> Slot:
        if step.op is not None:
            return self._lower_call(step.op, step.attrs, operands)
        if step.kind == "tuple":
            facts = tuple(operand.fact for operand in operands)
            return Slot(Fact.of_fields(facts), fields=tuple(operands))
        (operand,) = operands
        if step.kind == "alias":
            return operand
        if operand.fields is None:
            raise NeedsValuesError
        operand.fact.field(step.index)
        return operand.fields[step.index]

    def _lower_call(self, op: Op, attrs: Attrs, operands: Sequence[Slot]) -> Slot:
        static = [slot for index, slot in enumerate(operands) if index in op.static_operands]
        if op.eager or op.is_random or any(slot.registers() for slot in static):
            raise NeedsValuesError
        facts = [slot.fact for slot in operands]
        if not all(map(_is_numeric, facts)):
            raise NeedsValuesError
        return self.result(op, operands, facts, attrs)

    def _check(self, op: Op, operands: Sequence[Slot], attrs: Attrs) -> None:
        if op.check and (op.checks_floats or not all(_holds_floats(o.fact) for o in operands)):
            self._checks.append(_Check(partial(op.check, **attrs), operands))

    def _known(self, fact: Fact) -> Slot:
        return Slot(fact)

    def _by_kernel(self, op: Op, operands: Sequence[Slot], attrs: Attrs, fact: Fact) -> Slot:
        traced, read, type_ = _traced(op, attrs, operands)
        if fact.type != type_ and _is_numeric(fact):
            raise RunError(f"the kernel of {op} gave {type_}, but its type rule says {fact.type}")
        self._bytes += checked_bytes(type_)
        result = self._slot(Fact(type_))
        self._calls.append(KernelCall(traced, read, result.registers()))
        return result

    def _by_parts(self, body: Expr, slots: dict[Expr, Slot]) -> Slot:
        for node in post_order(body, skip=slots):
            if isinstance(node, Constant):
                slots[node] = Slot(fact_of_value(node.array))
            elif not is_straight_line(node):
                raise NeedsValuesError
            else:
                parts = [slots[child] for child in node.children]
                slots[node] = self._lower(step_for(node, ()), parts)
        return slots[body]


def is_straight_line(node: Expr) -> bool:
    """Whether `node` is a call of an op, a tuple or a tuple's field."""
    return isinstance(getattr(node, "op", None), Op) or isinstance(node, Tuple | TupleGetItem)


def _traced(op: Op, attrs: Attrs, operands: Sequence[Slot]) -> tuple[Any, list[int], Type]:
    """The kernel's jaxpr, the registers that are its arguments, and the type of its result."""
    shapes: dict[int, Value] = {}
    for slot in operands:
        _write(slot, _abstract(slot.fact.type), shapes)

    def invoke(*arrays: Value) -> Value:
        registers = dict(zip(shapes, arrays, strict=True))
        values = [slot.read(registers) for slot in operands]
        arguments = [
            value if index in op.static_operands else jax.tree.map(jax.numpy.asarray, value)
            for index, value in enumerate(values)
        ]
        result = kernel_of(op)(*arguments, **attrs)
        return tuple(result) if isinstance(result, list) else result

    traced, result = jax.make_jaxpr(invoke, return_shape=True)(*shapes.values())
    for array in jax.tree.leaves((shapes, result)):
        # XLA does not raise for these: it aborts the process.
        if array.dtype.name.startswith("float6_"):
            raise UnsupportedError(f"irviz cannot compute {op} on {array.dtype.name}")
    return traced, list(shapes), type_of(result)


def _abstract(type_: Any) -> Value:
    if isinstance(type_, TupleType):
        return tuple(map(_abstract, type_.fields))
    return abstract(type_.concrete_shape, numpy_dtype(type_.dtype))


def _write(slot: Slot, value: Value, registers: dict[int, Value] | list[Value]) -> None:
    if slot.fields is not None:
        for field, item in zip(slot.fields, value, strict=True):
            _write(field, item, registers)
    elif slot.register is not None:
        registers[slot.register] = value


def _holds_floats(fact: Fact) -> bool:
    return isinstance(fact.type, TensorType) and is_float(fact.type.dtype)


def _is_numeric(fact: Fact) -> bool:
    """Whether the value is made of tensors of numbers, with every dimension known."""
    type_ = fact.type
    if isinstance(type_, TupleType):
        return all(_is_numeric(Fact(field)) for field in type_.fields)
    return isinstance(type_, TensorType) and type_.is_static and type_.dtype != STRING
