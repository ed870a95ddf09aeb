"""What each expression costs: arithmetic, the weights that it brings in, and its result."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from irviz.analysis import flops
from irviz.analysis.inference import Inference
from irviz.ir import (
    Call,
    Constant,
    Expr,
    Function,
    GlobalVar,
    Op,
    TensorType,
    Trait,
    TupleType,
    Type,
    Var,
    post_order,
)
from irviz.ir.dims import substitute
from irviz.ir.expr import traits_of

_WEIGHT_NAME = re.compile(
    r"([_.](weight|bias|gamma|beta|(moving|running)_(mean|var))|\.(kernel|embedding|scale|w|b))"
    r"(\.value)?$"
)


class Cost(NamedTuple):
    """Each figure is None where a shape, or the op's formula, is unknown."""

    flops: int | None
    parameter_bytes: int | None
    activation_bytes: int | None


FREE = Cost(0, 0, 0)


def weight_parameters(function: Function) -> set[Var]:
    """The parameters that are weights by use or by name, which is how Relay takes its own."""
    other_uses: set[Expr] = set()
    weight_uses: set[Expr] = set()
    for node in post_order(function):
        if isinstance(node, Function):
            other_uses.add(node.body)
        elif isinstance(node, Call) and isinstance(node.op, Function):
            for param, arg in zip(node.op.params, node.args, strict=False):
                is_weight = param in weight_uses and param not in other_uses
                (weight_uses if is_weight else other_uses).add(arg)
        elif isinstance(node, Call) and Trait.TAKES_WEIGHTS in traits_of(node):
            other_uses.update(node.args[:1])
            weight_uses.update(node.args[1:])
        else:
            other_uses.update(node.children)
    weights = weight_uses - other_uses
    return {p for p in function.params if p in weights or _WEIGHT_NAME.search(p.name_hint)}


class Costs:
    """The costs in a module, with its symbolic dimensions at the sizes `dims`.

    A weight counts at its first user only, so that totals count it once. A loop's body counts
    once, and both branches of an If count. A call of a global function has that function's FLOPs.
    `real` has the types that a run gave, which go before the inferred ones.
    """

    def __init__(
        self, inference: Inference, dims: Mapping[str, int], real: Mapping[Expr, Type] | None = None
    ) -> None:
        self._real = real or {}
        self._inference = inference
        self._dims = dims
        self._sizes: dict[Type, TensorType | None] = {}
        self._called: dict[str, int | None] = {}

    def of_function(self, function: Function) -> Mapping[Expr, Cost]:
        """The cost of every expression under `function`."""
        order = post_order(function)
        uncounted: set[Expr] = {node for node in order if isinstance(node, Constant)}
        uncounted |= weight_parameters(function)
        costs: defaultdict[Expr, Cost] = defaultdict(lambda: FREE)
        for node in order:
            if not isinstance(node, Call):
                continue
            weights = [arg for arg in dict.fromkeys(node.args) if arg in uncounted]
            uncounted.difference_update(weights)
            costs[node] = Cost(
                self._flops(node),
                self._bytes(TupleType(map(self._type, weights))) if weights else 0,
                0 if isinstance(node.op, Function) else self._bytes(self._type(node)),
            )
        return costs

    def lacks_shape(self, node: Expr) -> bool:
        """Whether `node` is a call of an op whose result has a size that only a run can tell."""
        is_op = isinstance(node, Call) and isinstance(node.op, Op)
        return is_op and self._sized(self._type(node)) is None

    def _type(self, node: Expr) -> Type:
        return self._real[node] if node in self._real else self._inference.type(node)

    def _flops(self, call: Call) -> int | None:
        if isinstance(call.op, GlobalVar):
            return self._function_flops(call.op.name_hint)
        if not isinstance(call.op, Op) or flops.is_free(call.op):
            return 0
        result, *operands = (self._sized(self._type(e)) for e in (call, *call.args))
        known = [type_ for type_ in operands if type_ is not None]
        if result is None or len(known) < len(operands):
            return None
        return flops.count(call.op, call.attrs, known, result)

    def _function_flops(self, name: str) -> int | None:
        module = self._inference.module
        if name in module and name not in self._called:
            order = post_order(module.get_global_var(name), children=self._uncounted_callees)
            names = [node.name_hint for node in order if isinstance(node, GlobalVar)]
            self._called |= dict.fromkeys(names)  # What a recursive call finds.
            for callee in names:
                counts = [cost.flops for cost in self.of_function(module[callee]).values()]
                self._called[callee] = None if None in counts else sum(filter(None, counts))
        return self._called.get(name)

    def _uncounted_callees(self, caller: Expr) -> list[GlobalVar]:
        assert isinstance(caller, GlobalVar)
        module = self._inference.module
        names = [node.name_hint for node in post_order(module[caller]) if type(node) is GlobalVar]
        return [module.get_global_var(n) for n in names if n in module and n not in self._called]

    def _sized(self, type_: Type) -> Type | None:
        """The type with a number for every dimension, or None if one has none."""
        if isinstance(type_, TupleType):
            fields = [sized for field in type_.fields if (sized := self._sized(field)) is not None]
            return TupleType(fields) if len(fields) == len(type_.fields) else None
        if not isinstance(type_, TensorType) or not type_.has_rank:
            return None
        if type_ not in self._sizes:
            dims = [substitute(dim, self._dims) for dim in type_.shape]
            is_known = all(isinstance(dim, int) and dim >= 0 for dim in dims)
            self._sizes[type_] = type_.with_shape(dims) if is_known else None
        return self._sizes[type_]

    def _bytes(self, type_: Type) -> int | None:
        if isinstance(type_, TupleType):
            parts = [self._bytes(field) for field in type_.fields]
            return None if None in parts else sum(filter(None, parts))
        if not isinstance(type_, TensorType) or (sized := self._sized(type_)) is None:
            return None
        return bytes_of(sized)


def bytes_of(type_: Type) -> int | None:
    """What a tensor of a static shape takes in a file, where 4-bit elements are packed."""
    assert isinstance(type_, TensorType)
    bits = re.search(r"\d+", "bool8" if type_.dtype == "bool" else type_.dtype)
    return (flops.size(type_) * int(bits[0]) + 7) // 8 if bits else None
