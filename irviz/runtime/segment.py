"""Turns the steps of a chunk into a program each, for given input shapes.

Shape arithmetic is done here, on the host, by the ops' rules for known elements. A segment ends
before the first step that needs the data of an earlier one to know its own shape.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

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
from irviz.ir.dtypes import STRING, is_float
from irviz.ir.errors import RunError
from irviz.runtime.cache import ValueCache
from irviz.runtime.evaluator import Evaluator
from irviz.runtime.kernel_traces import abstract_value, is_simplifying, traced_kernel
from irviz.runtime.limits import checked_bytes, claim_memory, static_bytes
from irviz.runtime.structure import Instruction, step_for
from irviz.runtime.value import Value, fact_of_value, map_arrays, read_only
from irviz_kernels.program import KernelCall, Program, Weight, picker, program_for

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


class _Launch(NamedTuple):
    """A step's program, with its registers. `weights` has the input's number for some operands."""

    program: Program
    operands: Callable[[list[Value]], Sequence[Value]]
    results: Sequence[int]
    weights: Mapping[int, int]


class Segment(Evaluator[Slot]):
    """A compiled stretch of steps. Add the inputs, then the steps, then `run` it."""

    def __init__(self) -> None:
        self._tensor_inputs: dict[int, int] = {}
        self._tuple_inputs: dict[int, Slot] = {}
        # What every run starts with: the values that are known on the host.
        self._registers: list[Value] = []
        self._result_registers: list[int] = []
        self._tuple_results: dict[int, Slot] = {}
        self._weights: dict[int, int] = {}
        # The type of each register, and the calls of the step that is being added.
        self._types: list[Type | None] = []
        self._calls: list[KernelCall] = []
        self._launches: list[_Launch] = []
        self._checks: list[_Check] = []
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._result_registers)

    @property
    def is_full(self) -> bool:
        """Whether the results take enough memory that the next step should start a new segment."""
        return self._bytes > _SEGMENT_BYTES

    def add_input(self, number: int, fact: Fact, *, is_weight: bool) -> Slot:
        """A slot for the input with this number. One whose value is in `fact` is compiled in."""
        slot = self._slot(fact)
        if slot.fields is not None:
            self._tuple_inputs[number] = slot
        elif slot.register is not None:
            self._tensor_inputs[number] = slot.register
            if is_weight:
                self._weights[slot.register] = number
        return slot

    def add_step(self, step: Instruction, operands: Sequence[Slot]) -> Slot:
        """Append a step. If it raises, the segment is as it was."""
        checks = len(self._checks)
        try:
            result = self._lower(step, operands)
            if self._calls:
                self._launches.append(self._launch(result, self._checks[checks:]))
        except Exception:
            del self._checks[checks:]
            raise
        finally:
            self._calls.clear()
        if (register := result.register) is None:
            register = self._register()
            if result.registers():
                self._tuple_results[register] = result
            else:
                self._registers[register] = map_arrays(result.read({}), read_only)
        self._result_registers.append(register)
        return result

    def prepare(self) -> None:
        """Start to compile the last step that was added, beside whatever else is going on."""
        if self._launches:
            self._launches[-1].program.prepare()

    def run(
        self, inputs: Sequence[Value], weights: Mapping[int, Weight], cache: ValueCache | None
    ) -> list[Value]:
        """The value of every step, for which `cache` makes room. `weights` never change."""
        registers = self._registers.copy()
        for number, register in self._tensor_inputs.items():
            registers[register] = inputs[number]
        for number, slot in self._tuple_inputs.items():
            _write(slot, inputs[number], registers)
        if cache is not None and self._launches:
            cache.make_room(self._bytes)
        claim_memory(self._bytes)
        for program, operands, results, numbers in self._launches:
            placed: dict[int, Weight] = {}
            if program.is_compiled:
                claim_memory(program.scratch_bytes())
                placed = {position: weights[number] for position, number in numbers.items()}
            for number, array in enumerate(program.run(operands(registers), placed)):
                registers[results[number]] = array
        for check in self._checks:
            check.check(*[slot.read(registers) for slot in check.operands])
        return self._results(registers)

    def abstract_results(self) -> list[Value]:
        """The value of every step that is known without a run, and of the others their shapes."""
        pairs = zip(self._registers, self._types, strict=True)
        return self._results(
            [abstract_value(t) if v is None and t is not None else v for v, t in pairs]
        )

    def _results(self, registers: list[Value]) -> list[Value]:
        for register, slot in self._tuple_results.items():
            registers[register] = slot.read(registers)
        return [registers[register] for register in self._result_registers]

    def _launch(self, result: Slot, checks: Sequence[_Check]) -> _Launch:
        """For the calls of one step, numbered afresh so that like steps share a program."""
        written = dict.fromkeys(register for call in self._calls for register in call.results)
        read = dict.fromkeys(register for call in self._calls for register in call.operands)
        operands = [register for register in read if register not in written]
        numbers = {register: number for number, register in enumerate([*operands, *written])}
        slots = [result, *(slot for check in checks for slot in check.operands)]
        shown = {register for slot in slots for register in slot.registers()}
        results = [register for register in written if register in shown]
        weights = {numbers[r]: self._weights[r] for r in operands if r in self._weights}

        def numbered(registers: Sequence[int]) -> tuple[int, ...]:
            return tuple([numbers[register] for register in registers])

        program = program_for(
            tuple(
                KernelCall(c.traced, numbered(c.operands), numbered(c.results)) for c in self._calls
            ),
            tuple(abstract_value(self._types[register]) for register in operands),
            frozenset(weights),
            numbered(results),
        )
        self._bytes += sum(static_bytes(cast(Type, self._types[r])) for r in results)
        return _Launch(program, picker(operands), results, weights)

    def _register(self, type_: Type | None = None, value: Value = None) -> int:
        self._registers.append(value)
        self._types.append(type_)
        return len(self._registers) - 1

    def _slot(self, fact: Fact) -> Slot:
        if isinstance(fact.type, TupleType):
            fields = tuple(self._slot(fact.field(i)) for i in range(len(fact.type.fields)))
            return Slot(fact, fields=fields)
        if fact.value is not None:
            return Slot(fact)
        return Slot(Fact(fact.type), self._register(fact.type))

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
        passed = [
            slot if index in op.static_operands else self._as_argument(slot)
            for index, slot in enumerate(operands)
        ]
        traced, type_ = traced_kernel(op, attrs, list(map(self._form, passed)))
        read = tuple(register for slot in passed for register in slot.registers())
        if fact.type != type_ and _is_numeric(fact):
            raise RunError(f"the kernel of {op} gave {type_}, but its type rule says {fact.type}")
        checked_bytes(type_)
        result = self._slot(Fact(type_))
        self._calls.append(KernelCall(traced, read, tuple(result.registers())))
        return result

    def _as_argument(self, slot: Slot) -> Slot:
        """Known values go in registers too, or each would need a program of its own."""
        if slot.fields is not None:
            return Slot(slot.fact, fields=tuple(map(self._as_argument, slot.fields)))
        if (value := slot.fact.value) is None or is_simplifying(value):
            return slot
        return Slot(slot.fact, self._register(slot.fact.type, read_only(value)))

    def _form(self, slot: Slot) -> Value:
        if slot.fields is not None:
            return tuple(map(self._form, slot.fields))
        return slot.fact.value if slot.register is None else slot.fact.type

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


def _write(slot: Slot, value: Value, registers: list[Value]) -> None:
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
