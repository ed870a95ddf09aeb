"""Builds the graph of a run, an op at a time.

What Python reads of a tensor is baked into all that follows. So a guard checks that it would read
the same again, and every later op depends on the guard.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import torch

from irviz.dialects.torch import arguments, ops
from irviz.dialects.torch.frames import Locator
from irviz.dialects.torch.memory import Footprint, Memory
from irviz.dialects.torch.tensors import (
    SharedWeight,
    as_array,
    require_plain,
    scalar_tensor,
    tensor_type,
)
from irviz.ir import (
    Call,
    Constant,
    Expr,
    Source,
    Span,
    TensorType,
    Tuple,
    TupleGetItem,
    TupleType,
    Type,
    Var,
)
from irviz.ir.errors import UnsupportedError
from irviz.ir.names import NameScope
from irviz.ir.operator import get_op

_READS = {"item", "local_scalar_dense", "is_nonzero"}
# These answer from the shape, the dtype or the file system, not from the elements.
_UNRECORDED = {
    *("can_cast", "dim", "from_file", "has_compatible_shallow_copy_type", "is_complex"),
    *("is_contiguous", "is_floating_point", "is_pinned", "is_same_size", "is_signed", "numel"),
    *("promote_types", "q_scale", "q_zero_point", "qscheme", "result_type", "size", "stride"),
}
# PyTorch tags only the ops that these are made of.
_SIZED_BY_DATA = {
    *("argwhere", "nonzero_numpy", "one_hot", "pack_padded_sequence", "pad_packed_sequence"),
    *("repeat_interleave", "tensor_split", "unique", "unique2", "unique_consecutive", "unique_dim"),
}


class Recorder:
    """`weights` are those of the model that the run has read. `reads` has each guard's line.

    `stems` names every op that ran.
    """

    def __init__(self, model: torch.nn.Module, locator: Locator, undo: ExitStack) -> None:
        self.weights: list[SharedWeight] = []
        self.reads: list[Source] = []
        self.stems: set[str] = set()
        self._locator, self._undo, self._memory = locator, undo, Memory(self._patched, undo)
        self._own = {id(t): name for name, t in (*model.named_buffers(), *model.named_parameters())}
        self._names = NameScope(set(self._own.values()))
        self._fed: set[Expr] = set()
        self._guard: Expr | None = None
        # Each value that depends on the latest guard, or what stands for it and does.
        self._guarded: dict[Expr, Expr] = {}

    def input(self, name: str, tensor: torch.Tensor) -> Var:
        """The parameter for `tensor`."""
        param = Var(name := self._names.claim(name), tensor_type(tensor), Span(tensor=name))
        self._memory.define(tensor, param)
        self._fed.add(param)
        return param

    def output(self, name: str, tensor: torch.Tensor) -> Expr:
        """A result of the run."""
        value = self._value(tensor)
        span = replace(value.span or Span(), name="", declared=tensor_type(tensor))
        span = replace(span, tensor=self._names.claim(name))
        return Call(get_op(ops.OUTPUT), [self._assuming(value, span.declared)], span=span)

    def has_changed(self, old: Any, new: Any) -> bool:
        """Whether a tensor or number from before the run was written to, or has a new value."""
        if not all(isinstance(each, torch.Tensor) for each in (old, new)):
            return old is not new and (type(old) is not type(new) or old != new)
        if old is new:
            return old.layout == torch.strided and self._memory.was_written(old)
        return old.dtype != new.dtype or not torch.equal(old, new)

    def read(self, tensor: torch.Tensor) -> None:
        """Note that Python sees the elements of `tensor`."""
        self._add_guard(self._value(tensor), tensor.shape, as_array(tensor))

    def run(self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Run one of PyTorch's ops, and record it."""
        name = arguments.name_of(op)
        stem, given = ops.stem_of(name), arguments.by_name(op, args, kwargs)
        self.stems.add(stem)
        if stem in _READS:
            self.read(args[0])
        if stem in _READS | _UNRECORDED or op.namespace in ("prim", "profiler"):
            return op(*args, **kwargs)
        _require_replayable(name, given)
        tensors, attrs = arguments.split(op, given)
        operands = list(map(self._operand, tensors))
        written = arguments.tensors_in([given[each] for each in arguments.written_by(op, given)])
        changes_elements = torch.Tag.inplace_view not in op.tags
        for tensor in written if changes_elements else ():
            self._memory.will_write(tensor)
        returned, state = self._drawing(op, args, kwargs, given.get("generator"))
        if not (results := arguments.results_of(returned, written)):
            return returned
        if name not in ops.kernels:
            ops.kernels[name] = arguments.kernel_for(op)
        values = self._results(name, operands + state, attrs, results)
        is_sized_by_data = _is_sized_by_data(op, stem, given)
        for result, value in zip(results, values, strict=True):
            if not isinstance(result, torch.Tensor):
                self._add_guard(value, (), result)
                continue
            if changes_elements and any(result is each for each in written):
                self._memory.wrote(result, value)
            self._memory.define(result, value)
            if is_sized_by_data:
                self._add_guard(value, result.shape, None)
        return returned

    def _drawing(
        self, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], generator: Any
    ) -> tuple[Any, list[Expr]]:
        """What `op` returns, and the state of its generator if it drew from that."""
        if torch.Tag.nondeterministic_seeded not in op.tags:
            return op(*args, **kwargs), []
        generator = generator or torch.default_generator
        self._undo.callback(generator.set_state, state := generator.get_state())
        returned = op(*args, **kwargs)
        has_drawn = not torch.equal(state, generator.get_state())
        return returned, [Constant(as_array(state), Span(ops.RANDOM_STATE))] if has_drawn else []

    def _results(
        self, name: str, operands: list[Expr], attrs: dict[str, Any], results: Sequence[Any]
    ) -> list[Expr]:
        for result in arguments.tensors_in(results):
            require_plain(result, f"the result of {name}")
        types = [
            tensor_type(r if isinstance(r, torch.Tensor) else scalar_tensor(r)) for r in results
        ]
        whole = types[0] if len(types) == 1 else TupleType(types)
        if self._guard and not any(self._guarded.get(each) is each for each in operands):
            fed = (n for n, o in enumerate(operands) if o in self._fed and type(o) is not Tuple)
            if (at := next(fed, None)) is not None:
                operands[at] = self._assuming(operands[at], _type_of(operands[at]))
        call = self._call(name, operands, attrs, whole)
        if len(types) == 1:
            return [self._assuming(call, whole)]
        assert call.span
        spans = (
            replace(call.span, tensor=f"{call.span.name}:{n}", declared=t)
            for n, t in enumerate(types)
        )
        items = [self._noted(TupleGetItem(call, n, span)) for n, span in enumerate(spans)]
        return list(map(self._assuming, items, types))

    def _operand(self, value: Any) -> Expr:
        if isinstance(value, torch.Tensor):
            return self._value(value)
        return self._noted(Tuple([self._operand(item) for item in value or ()]))

    def _value(self, tensor: torch.Tensor) -> Expr:
        name = self._own.get(id(tensor), "")
        require_plain(tensor, name or "a tensor of the run")
        if (value := self._memory.value(tensor)) is not None:
            return value
        if not self._fed.isdisjoint(self._memory.sharers(tensor)):
            raise UnsupportedError("a tensor shares another's memory, but no op made it so")
        if name:
            self.weights.append(SharedWeight(tensor, name))
        constant = Constant(self.weights[-1] if name else as_array(tensor), Span(tensor=name))
        self._memory.define(tensor, constant, is_the_users=True)
        return self._memory.value(tensor) or constant

    def _patched(
        self, tensor: torch.Tensor, old: Expr, region: Footprint, news: Expr, where: Footprint
    ) -> Expr:
        attrs = {"at": region.at, "other_at": where.at}
        return self._call(ops.WRITTEN, [old, news], attrs, tensor_type(tensor), like=news.span)

    def _add_guard(self, value: Expr, shape: Sequence[int], seen: Any) -> None:
        if value not in self._fed:
            return
        operands = [value, Tuple([]) if seen is None else Constant(seen)]
        self.reads.append(self._locator.here())
        attrs = {"shape": tuple(shape), "line": str(self.reads[-1])}
        earlier = [self._guard] if self._guard else []
        self._guard = self._call(ops.GUARD, operands + earlier, attrs, TensorType((), "bool"))
        self._guarded = {}

    def _assuming(self, value: Expr, type_: Type | None) -> Expr:
        if self._guard is None:
            return value
        if value not in self._guarded:
            new = self._call(ops.ASSUMING, [value, self._guard], {}, type_)
            self._guarded |= {value: new, new: new}
        return self._guarded[value]

    def _call(
        self,
        name: str,
        operands: Sequence[Expr],
        attrs: Mapping[str, Any],
        type_: Type | None,
        like: Span | None = None,
    ) -> Expr:
        at = (like and like.source) or self._locator.here()
        label = self._names.claim("/".join(filter(None, (at.scope, ops.stem_of(name)))))
        span = Span(label, at.line, declared=type_, file=at.file, code=at.text, scope=at.scope)
        return self._noted(Call(get_op(name), operands, attrs, span=span))

    def _noted(self, node: Expr) -> Expr:
        if not self._fed.isdisjoint(node.children):
            self._fed.add(node)
        if any(self._guarded.get(child) is child for child in node.children):
            self._guarded[node] = node
        return node


def _type_of(value: Expr) -> Type | None:
    if isinstance(value, Var):
        return value.type_annotation
    return value.span.declared if value.span else None


def _require_replayable(name: str, given: Mapping[str, Any]) -> None:
    """A replay has each tensor in memory of its own, in C order."""
    stem, tensor = ops.stem_of(name), given.get("self")
    if (device := given.get("device")) is not None and device.type != "cpu":
        raise UnsupportedError(f"{name} makes a tensor on {device}, and irviz works on the CPU")
    if stem == "set" or (stem.startswith("as_strided") and not _fills_its_memory(tensor)):
        raise UnsupportedError(f"{name} reads memory beside its tensor, which irviz cannot follow")


def _fills_its_memory(tensor: Any) -> bool:
    return bool(tensor.is_contiguous() and tensor.nbytes == tensor.untyped_storage().nbytes())


def _is_sized_by_data(op: Any, stem: str, given: Mapping[str, Any]) -> bool:
    if stem == "index":
        return any(t.itemsize == 1 for t in arguments.tensors_in(given["indices"]))
    is_search = stem == "where" and len(given) == 1
    return is_search or stem in _SIZED_BY_DATA or torch.Tag.dynamic_output_shape in op.tags
