"""A chunk's shape as a graph, under which its compiled code is cached."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from irviz.ir import Attrs, Call, Expr, Op, Tuple, TupleGetItem
from irviz.ir.attrs import NO_ATTRS

_CACHED_STRUCTURES = 1024


@dataclass(frozen=True)
class Instruction:
    """One node. `operands` count through the chunk's inputs and then its steps."""

    kind: Literal["call", "tuple", "field", "alias"]
    operands: tuple[int, ...]
    op: Op | None = None
    attrs: Attrs = NO_ATTRS
    index: int = 0
    # Ops compare by name, but one that is declared again must be compiled again.
    declaration: int = 0


@dataclass(frozen=True)
class Needs:
    """What the steps from some point on read from before it.

    The values of the `static` inputs are shapes or axes, and the `deciding` ones lead to those.
    """

    inputs: tuple[int, ...]
    static: frozenset[int]
    deciding: frozenset[int]


@dataclass(eq=False)
class Structure:
    """The steps of a chunk. Compares by identity, which makes it a cheap key."""

    input_count: int
    steps: tuple[Instruction, ...]
    _needs: dict[int, Needs] = field(default_factory=dict)

    def needs(self, start: int) -> Needs:
        """What `steps[start:]` read from the inputs and the earlier steps."""
        if start not in self._needs:
            static: set[int] = set()
            deciding: set[int] = set()
            for position in reversed(range(start, len(self.steps))):
                step = self.steps[position]
                leads_to_shape = self.input_count + position in deciding
                for index, operand in enumerate(step.operands):
                    if step.op and index in step.op.static_operands:
                        static.add(operand)
                        deciding.add(operand)
                    elif leads_to_shape and not (step.op and index in step.op.shape_operands):
                        deciding.add(operand)
            used = dict.fromkeys(o for step in self.steps[start:] for o in step.operands)
            inputs = tuple(operand for operand in used if operand < self.input_count + start)
            self._needs[start] = Needs(inputs, frozenset(static), frozenset(deciding))
        return self._needs[start]

    def still_needed(self, values: Sequence[Any]) -> list[Any]:
        """The values of the inputs and first steps, with None for each that no other step reads."""
        kept = [None] * len(values)
        for number in self.needs(len(values) - self.input_count).inputs:
            kept[number] = values[number]
        return kept


def structure_of(
    inputs: Sequence[Expr], nodes: Sequence[Expr], operands: Sequence[Sequence[Expr]]
) -> Structure:
    """The one Structure for all chunks of this shape."""
    numbers = {expr: number for number, expr in enumerate([*inputs, *nodes])}
    steps = tuple(
        step_for(node, tuple(numbers[operand] for operand in group))
        for node, group in zip(nodes, operands, strict=True)
    )
    return shared_structure(len(inputs), steps)


def step_for(node: Expr, operands: tuple[int, ...]) -> Instruction:
    """The step that computes `node`."""
    if isinstance(node, Call):
        assert isinstance(node.op, Op)
        return Instruction("call", operands, node.op, node.attrs, declaration=id(node.op))
    if isinstance(node, TupleGetItem):
        return Instruction("field", operands, index=node.index)
    return Instruction("tuple" if isinstance(node, Tuple) else "alias", operands)


shared_structure = lru_cache(_CACHED_STRUCTURES)(Structure)
