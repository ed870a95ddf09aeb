"""The interpreter: runs the chunks that a value needs, and the control flow between them."""

from __future__ import annotations

import threading
import zlib
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from irviz.ir import (
    Array,
    Attrs,
    Call,
    Constant,
    Expr,
    Fact,
    Function,
    GlobalVar,
    If,
    IRModule,
    Op,
    Tuple,
    TupleGetItem,
)
from irviz.ir.dialect import resolved
from irviz.ir.errors import RunError, UnsupportedError
from irviz.runtime import jit
from irviz.runtime.cache import ABSENT, ValueCache
from irviz.runtime.errors import CancelledError
from irviz.runtime.evaluator import Evaluator, kernel_of
from irviz.runtime.limits import MAX_CALL_DEPTH, checked_bytes, claim_memory
from irviz.runtime.schedule import Block, Chunk
from irviz.runtime.segment import NeedsValuesError
from irviz.runtime.structure import Instruction, Structure, shared_structure
from irviz.runtime.value import FailedError, Failure, Value, fact_of_value, to_host, type_of
from irviz_kernels.device import on_cpu
from irviz_kernels.program import Weight

Progress: TypeAlias = Callable[[int, int], None]
# A task yields each task whose result it needs, so that deep recursion uses no Python stack.
Task: TypeAlias = Generator["Task", Value, Value]

_chunk_constants: WeakKeyDictionary[Chunk, jit.Constants] = WeakKeyDictionary()
_function_blocks: WeakKeyDictionary[Function, Block] = WeakKeyDictionary()


def block_of(function: Function) -> Block:
    """The block for a function that captures nothing."""
    if function not in _function_blocks:
        _function_blocks[function] = Block([function.body, *function.unused], function.params)
    return _function_blocks[function]


@dataclass(eq=False, repr=False)
class Closure:
    """A function as a value. Call it with values, as control-flow kernels do."""

    function: Function
    block: Block
    captured: dict[Expr, Value]
    machine: Machine

    def __call__(self, *arguments: Value, trip: int | None = None) -> Value:
        """A loop may say which `trip` this is. Otherwise they are counted."""
        self.machine.named_trip = trip
        result = self.machine.finish(self.machine.call(self, to_host(arguments)))
        self.machine.next_trip()
        if isinstance(result, Failure):
            raise FailedError(result)
        return result

    def moved(self, move: Callable[..., Array], *tensors: Array) -> Array:
        """`move(*tensors)`, which only moves elements. So a loop lets a watcher follow them."""
        return self.machine.moved(move, tensors)

    def row(self, tensor: Array, index: int, axis: int = 0) -> Array:
        """What one trip takes of `tensor`."""
        return self.moved(lambda whole: np.moveaxis(whole, axis, 0)[index, ...].copy(), tensor)

    def stacked(self, rows: Sequence[Array]) -> Array:
        """What the trips gave, along a new first axis."""
        return self.moved(lambda *each: np.stack(each), *rows)

    def __repr__(self) -> str:
        return f"<function of ({', '.join(param.name_hint for param in self.function.params)})>"


@dataclass(eq=False)
class Machine(Evaluator[Value]):
    """One computation. A node's error becomes its value, a Failure, and nothing else stops.

    `elsewhere` collects the nodes that the fallback computed, or whose function it had a part in.
    `observe` sees every value. A node's name seeds its random numbers, unless `seed_names` has one.
    """

    module: IRModule
    fallback: bool = True
    cancel: threading.Event | None = None
    observe: Callable[[Expr, Value], None] | None = None
    elsewhere: set[Expr] = field(default_factory=set)
    _fed_defaults: dict[Expr, Value] = field(default_factory=dict)
    seed_names: dict[Expr, str] = field(default_factory=dict)
    named_trip: int | None = None
    _seed: int = 0
    _trip: int = 0
    _fallbacks: int = 0

    def evaluate(
        self,
        block: Block,
        target: Expr,
        given: Mapping[Expr, Value],
        cache: ValueCache | None = None,
        progress: Progress | None = None,
    ) -> Value:
        """The value of `target`. What is in `cache` is not computed again; the rest joins it."""
        # Inner functions and branches capture no constant, yet must see the value that is fed.
        self._fed_defaults = {node: given[node] for node in given if type(node) is Constant}
        return self.finish(self._evaluate(block, target, given, cache, progress))

    def finish(self, task: Task) -> Value:
        """Run a task, and the tasks that it waits for, to the end."""
        stack, result = [task], None
        with on_cpu():
            while stack:
                try:
                    inner = stack[-1].send(result)
                except StopIteration as done:
                    stack.pop()
                    result = done.value
                    continue
                # A recursive function takes two levels a call: its body, and a branch.
                if len(stack) > 2 * MAX_CALL_DEPTH:
                    raise RunError(f"calls nest more than {MAX_CALL_DEPTH:,} deep")
                stack.append(inner)
                result = None
        return result

    def next_trip(self) -> None:
        """Let the random ops in a body draw other numbers when it is called again."""
        self._trip = zlib.crc32(b"next", self._trip)

    def moved(self, move: Callable[..., Array], tensors: Sequence[Array]) -> Array:
        """See `Closure.moved`."""
        return move(*tensors)

    def call(self, closure: Closure, arguments: Sequence[Value]) -> Task:
        """The task that calls a function."""
        params = closure.function.params
        if len(arguments) != len(params):
            raise RunError(f"a function of {len(params)} parameters is given {len(arguments)}")
        given = closure.captured | dict(zip(params, arguments, strict=True))
        return self._evaluate(closure.block, closure.function.body, given)

    def step(self, block: Block, node: Expr, operands: Sequence[Value]) -> Task:
        """The task that computes one node of `block` from the values of its operands."""
        if node not in block.chunk_of:
            return _value(node, {})
        inputs = dict(zip(block.operands(node), operands, strict=True))
        if isinstance(node, Function):
            closure = Closure(node, block.body(node), inputs, self)
            inputs |= {name: closure for name in block.captures(node) if block.names(name, node)}
            return closure
        chunk = block.chunk_of[node]
        if chunk.jitted or (isinstance(node, Call) and isinstance(node.op, Op)):
            return self._run_alone(node, operands, chunk.position)
        if failure := _first_failure(operands[:1] if isinstance(node, If) else operands):
            return failure
        try:
            if isinstance(node, GlobalVar):
                return Closure(self.module[node], block_of(self.module[node]), {}, self)
            if isinstance(node, If):
                branch = block.branch(node, bool(np.asarray(operands[0]).item()))
                task = self._evaluate(branch, branch.roots[0], inputs)
            elif isinstance(operands[0], Closure):
                task = self.call(operands[0], operands[1:])
            else:
                raise RunError(f"only a function can be called, not {type_of(operands[0])}")
        except Exception as error:
            return Failure(node, error)
        fallbacks = self._fallbacks
        result = yield task
        if self._fallbacks > fallbacks:
            self.elsewhere.add(node)
        return result

    def apply(
        self, op: Op, operands: Sequence[Value], attrs: Attrs, constants: Iterable[int] = ()
    ) -> Value:
        """The result of one op, whose operands at `constants` are such. Raises what goes wrong."""
        step = Instruction("call", tuple(range(len(operands))), op, attrs, declaration=id(op))
        # These pick the program that the node has in its chunk.
        weights = {n: Weight(operands[n], keeps_copy=False) for n in constants}
        try:
            structure = shared_structure(len(operands), (step,))
            return self._run_steps(structure, operands, jit.Constants(weights=weights), None)[0]
        except NeedsValuesError:
            return to_host(self.result(op, operands, list(map(fact_of_value, operands)), attrs))

    def _evaluate(
        self,
        block: Block,
        target: Expr,
        given: Mapping[Expr, Value],
        cache: ValueCache | None = None,
        progress: Progress | None = None,
    ) -> Task:
        live = {**self._fed_defaults, **given}
        chunks = _chunks_needed(block, target, live, cache)
        uses = Counter([target, *(expr for chunk in chunks for expr in chunk.inputs)])
        if self.observe is not None:
            for expr, value in given.items():
                self.observe(expr, value)
        for done, chunk in enumerate(chunks):
            self._heed_cancel()
            if progress is not None:
                progress(done, len(chunks))
            batches: Iterable[dict[Expr, Value]]
            if chunk.jitted:
                batches = self._run_chunk(chunk, live, cache)
            else:
                operands = [_value(expr, live) for expr in chunk.operands[0]]
                batches = [
                    {chunk.nodes[0]: (yield from self.step(block, chunk.nodes[0], operands))}
                ]
            for batch in batches:
                live.update((node, batch[node]) for node in uses.keys() & batch.keys())
                if cache is not None:
                    cache.add(batch.items())
                if self.observe is not None:
                    for node, value in batch.items():
                        self.observe(node, value)
                batch.clear()  # Or it would outlive its place in the cache.
            for expr in chunk.inputs:
                uses[expr] -= 1
                if not uses[expr]:
                    live.pop(expr, None)
        if progress is not None and chunks:
            progress(len(chunks), len(chunks))
        return _value(target, live)

    def _heed_cancel(self) -> None:
        if self.cancel is not None and self.cancel.is_set():
            raise CancelledError("the computation was cancelled")

    def _run_chunk(
        self, chunk: Chunk, live: Mapping[Expr, Value], cache: ValueCache | None
    ) -> Iterator[dict[Expr, Value]]:
        """The nodes' values, a segment at a time. Those that no later step reads are let go."""
        structure, constants = chunk.structure, _constants(chunk, live)
        values = [*constants.values, *[_value(expr, live) for expr in chunk.inputs]]
        one_by_one = False
        while (position := len(values) - structure.input_count) < len(chunk.nodes):
            if position:
                self._heed_cancel()
                values = structure.still_needed(values)
            operands = [values[number] for number in structure.steps[position].operands]
            if not one_by_one and _first_failure(operands) is None:
                try:
                    values += self._run_steps(structure, values, constants, cache)
                except (NeedsValuesError, UnsupportedError):
                    pass
                except Exception:
                    # Any node of the segment may be to blame. Running each alone tells which.
                    one_by_one = True
            if len(values) == structure.input_count + position:
                values.append(self._run_alone(chunk.nodes[position], operands, chunk.position))
            new = slice(structure.input_count + position, None)
            yield dict(zip(chunk.nodes[position:], values[new], strict=False))

    def _run_steps(
        self,
        structure: Structure,
        values: Sequence[Value],
        constants: jit.Constants,
        cache: ValueCache | None,
    ) -> list[Value]:
        return jit.segment_for(structure, values, constants).run(values, constants.weights, cache)

    def _run_alone(self, node: Expr, operands: Sequence[Value], position: int) -> Value:
        if failure := _first_failure(operands):
            return failure
        try:
            if isinstance(node, Call):
                return self._run_op_call(node, operands, position)
            if isinstance(node, TupleGetItem):
                fact_of_value(operands[0]).field(node.index)
                return operands[0][node.index]
            return tuple(operands) if isinstance(node, Tuple) else operands[0]
        except CancelledError:
            raise
        except FailedError as inner:
            return inner.failure
        except Exception as error:
            return Failure(node, error)

    def _run_op_call(self, node: Call, operands: Sequence[Value], position: int) -> Value:
        assert isinstance(node.op, Op)
        name = self.seed_names.get(node) or (node.span and node.span.name + node.span.tensor)
        outer_seed, outer_trip, fallbacks = self._seed, self._trip, self._fallbacks
        self._trip = zlib.crc32(b"inner", outer_trip)
        self._seed = zlib.crc32(str(name or position).encode(errors="replace"), outer_seed)
        try:
            constants = [n for n, arg in enumerate(node.args) if type(arg) is Constant]
            return self.apply(node.op, operands, node.attrs, constants)
        except UnsupportedError as refusal:
            if not (self.fallback and (fallback := node.op.dialect.fallback)):
                raise
            try:
                result = resolved(fallback)(node, list(operands))
            except UnsupportedError as second:
                raise UnsupportedError(f"{refusal}, and {second}") from None
            self._fallbacks += 1
            return to_host(result)
        finally:
            self._seed, self._trip = outer_seed, outer_trip
            if self._fallbacks > fallbacks:
                self.elsewhere.add(node)

    def _check(self, op: Op, operands: Sequence[Value], attrs: Attrs) -> None:
        assert op.check is not None
        op.check(*operands, **attrs)

    def _known(self, fact: Fact) -> Value:
        return fact.value

    def _by_kernel(self, op: Op, operands: Sequence[Value], attrs: Attrs, fact: Fact) -> Value:
        claim_memory(checked_bytes(fact.type))
        if not op.eager and "string" in str(type_of(tuple(operands))):
            raise UnsupportedError(f"irviz cannot compute {op} on strings")
        node_seed = self._trip >> 1 << 32 | self._seed  # It fits an int64.
        seed: dict[str, Any] = {"node_seed": node_seed} if op.is_random else {}
        return kernel_of(op)(*operands, **attrs, **seed)

    def _by_parts(self, body: Expr, given: dict[Expr, Value]) -> Value:
        inner = Machine(
            self.module, fallback=False, cancel=self.cancel, _seed=self._seed, _trip=self._trip
        )
        result = inner.evaluate(Block([body], given), body, given)
        if isinstance(result, Failure):
            raise result.error
        return result


def _chunks_needed(
    block: Block, target: Expr, live: dict[Expr, Value], cache: ValueCache | None
) -> list[Chunk]:
    """The chunks to run, in order. Cached values move to `live`, where no eviction reaches them."""
    needed: set[Chunk] = set()
    pending = [target]
    while pending:
        expr = pending.pop()
        chunk = block.chunk_of.get(expr)
        if chunk is None or expr in live:
            continue
        if cache is not None and (value := cache.get(expr)) is not ABSENT:
            live[expr] = value
        elif chunk not in needed:
            needed.add(chunk)
            pending += chunk.inputs
    return sorted(needed, key=lambda chunk: chunk.position)


def _constants(chunk: Chunk, live: Mapping[Expr, Value]) -> jit.Constants:
    """The constants of a chunk. One that is `live` is a default that this run replaces."""
    if live.keys().isdisjoint(chunk.constants) and (known := _chunk_constants.get(chunk)):
        return known
    values = [_value(constant, live) for constant in chunk.constants]
    weights = {
        number: jit.weight_of(constant.tensor)
        for number, constant in enumerate(chunk.constants)
        if constant not in live and not isinstance(values[number], Failure)
    }
    constants = jit.Constants(values, weights)
    if len(weights) == len(values):
        _chunk_constants[chunk] = constants
    return constants


def _value(expr: Expr, live: Mapping[Expr, Value]) -> Value:
    if expr in live:
        return live[expr]
    if not isinstance(expr, Constant):
        return Failure(expr, RunError("this variable is not bound to a value"))
    try:
        return expr.tensor.array
    except Exception as error:
        return Failure(expr, error)


def _first_failure(values: Sequence[Value]) -> Failure | None:
    return next((value for value in values if isinstance(value, Failure)), None)
