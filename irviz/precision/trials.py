"""Runs one mixed model after another on a feed, computing only what differs from the last."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from irviz.debug.measures import measure, tensors_in
from irviz.ir import Call, Constant, Expr, Function, IRModule, Op, TupleGetItem, Var, post_order
from irviz.ir.facts import MAX_KNOWN_ELEMENTS
from irviz.ir.interrupts import uninterrupted
from irviz.ir.traversal import outside_bodies
from irviz.runtime.cache import ABSENT
from irviz.runtime.inputs import bind_inputs
from irviz.runtime.schedule import Block
from irviz.runtime.value import Failure, Value, is_tensor, size_in_bytes

_LABELS = "int32", "int64", "bool"


class _Alone(NamedTuple):
    """A node over its weights, and over `variables` in place of its other operands."""

    node: Expr
    variables: dict[int, Expr]
    block: Block


class Trials:
    """Each value has a key, made of its op and its operands' keys, which holds across models.

    A run reuses the values of the one before it. So a sweep in the order of evaluation never
    computes the nodes before the one that it changes. A small tensor's key is its content, so shape
    arithmetic is done once, though the tensors that it measures change.
    """

    def __init__(self) -> None:
        with uninterrupted():
            from irviz.runtime.machine import Machine

        self._machine = Machine(IRModule())
        self._numbers: dict[Hashable, int] = {}
        self._weights: dict[int, Constant] = {}
        self._alone: dict[Hashable, _Alone] = {}

    def outputs(
        self, module: IRModule, inputs: Mapping[str, Value], last: dict[int, Value], budget: int
    ) -> Value:
        """The result of `module`, or a Failure.

        `last` has the values of the last run on these inputs. It gets the first `budget` bytes of
        this one's.
        """
        main = module["main"]
        live = bind_inputs(main, inputs)
        keys = {node: self._number(_input_name(node)) for node in live}
        order = post_order(main.body, skip=live, children=outside_bodies)
        operands_of = list(map(outside_bodies, order))
        uses = Counter(source for sources in operands_of for source in sources)
        held: dict[int, Value] = {}
        for node, sources in zip(order, operands_of, strict=True):
            kind, operands = self._kind(node), [live[source] for source in sources]
            source_keys = [keys[source] for source in sources]
            key = hash((kind, *self._as_read(node, source_keys, operands)))
            if key in self._weights:
                value = self._weights[key].array
            elif (value := last.get(key, ABSENT)) is ABSENT:
                value = self._computed(node, kind, source_keys, operands)
                if isinstance(value, Failure):
                    return Failure(node, value.error)
                if is_tensor(value) and all(map(self._weights.__contains__, source_keys)):
                    self._weights[key] = node if isinstance(node, Constant) else Constant(value)
            if key not in self._weights:
                if (size := size_in_bytes(value)) <= budget:
                    held[key], budget = value, budget - size
                key = self._content_key(value) or key
            live[node], keys[node] = value, key
            for source in sources:
                uses[source] -= 1
                if not uses[source]:
                    del live[source]
        last.clear()
        last.update(held)
        return live[main.body]

    def _computed(self, node: Expr, kind: int, keys: list[int], operands: Sequence[Value]) -> Value:
        # The runtime lays out a weight once, so what is computed from weights alone becomes one.
        weights = [self._weights.get(key) for key in keys]
        if (alone := self._alone.get(form := (kind, *weights))) is None:
            variables: dict[int, Expr] = {n: Var("x") for n, w in enumerate(weights) if w is None}
            others = (weight or variables[n] for n, weight in enumerate(weights))
            new = node.with_children(
                [c if type(c) is Function else next(others) for c in node.children]
            )
            alone = self._alone[form] = _Alone(new, variables, Block([new], variables.values()))
        given = {variable: operands[n] for n, variable in alone.variables.items()}
        return self._machine.evaluate(alone.block, alone.node, given)

    def _kind(self, node: Expr) -> int:
        """What a node does, apart from its operands. That takes in its subgraphs."""
        if not (isinstance(node, Call) and any(type(arg) is Function for arg in node.args)):
            return self._number(_own_kind(node))
        bodies = [arg for arg in node.args if type(arg) is Function]
        inner: dict[Expr, int] = {}
        for each in post_order(bodies):
            own = len(inner) if isinstance(each, Var) else _own_kind(each)
            inner[each] = hash((self._number(own), *(inner[child] for child in each.children)))
        return self._number((_own_kind(node), *(inner[body] for body in bodies)))

    def _as_read(self, node: Expr, keys: list[int], operands: Sequence[Value]) -> list[int]:
        """The keys of the operands, or of their shapes where no more is read."""
        if not (isinstance(node, Call) and isinstance(node.op, Op) and node.op.shape_operands):
            return keys
        measured = node.op.shape_operands
        return [
            self._number((value.shape, value.dtype)) if n in measured and is_tensor(value) else key
            for n, (key, value) in enumerate(zip(keys, operands, strict=True))
        ]

    def _content_key(self, value: Value) -> int | None:
        if not is_tensor(value) or value.size > MAX_KNOWN_ELEMENTS or value.dtype.kind not in "iub":
            return None
        return self._number((value.shape, value.dtype, value.tobytes()))

    def _number(self, item: Hashable) -> int:
        """Python's own hashes would not do: those of -1 and -2 are equal."""
        return self._numbers.setdefault(item, len(self._numbers) + 1)


def relative_error(reference: Value, result: Value) -> float:
    """That of the worst output. It is infinite if the model fails.

    Class 998 is no nearer to 999 than class 0 is, so the share of labels that differ counts too.
    """
    if isinstance(result, Failure) or (error := measure(reference, result).relative) == math.inf:
        return math.inf
    pairs = zip(tensors_in(reference), tensors_in(result), strict=True)
    shares = [float(np.mean(a != b)) for a, b in pairs if a.size and a.dtype.name in _LABELS]
    return max([error, *shares])


def _input_name(node: Expr) -> str:
    return node.input_name if isinstance(node, Constant) else getattr(node, "name_hint", "")


def _own_kind(node: Expr) -> Hashable:
    if isinstance(node, Call):
        return node.op, node.attrs, node.span and node.is_random and node.span.tensor
    if isinstance(node, Constant):
        return node.tensor
    return type(node).__name__, node.index if isinstance(node, TupleGetItem) else None
