"""Which tensors of a quantised model stand for which of its original."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from irviz.analysis.inference import infer
from irviz.debug.nodes import tensor_name
from irviz.dialects.onnx.as_read import graph_operands
from irviz.dialects.onnx.names import split_op_name
from irviz.ir import Call, Expr, Function, IRModule, TensorType, Trait, Var, post_order
from irviz.ir.dtypes import is_float
from irviz.ir.expr import traits_of
from irviz.ir.traversal import users

# What ONNX Runtime's quantisers add to the name of a tensor.
_SUFFIXES = "_quantized", "quantized", "_QuantizeLinear_Input"


@dataclass(eq=False)
class Stretch:
    """The nodes that make one tensor from earlier ones that both models have.

    `precise` are the original's and `quantised` the other's. Each ends in that tensor. `reads` are
    the earlier tensors that `quantised` takes, and `recodings` the nodes that only quantise its
    result, or dequantise it again.
    """

    precise: list[Expr]
    quantised: list[Expr]
    reads: list[Expr]
    recodings: list[Call] = field(default_factory=list)

    @property
    def head(self) -> Expr:
        """The quantised model's tensor."""
        return self.quantised[-1]

    @property
    def precise_calls(self) -> list[Call]:
        """The original's nodes, with those in their subgraphs."""
        bodies = [arg for node in self.precise for arg in node.children if type(arg) is Function]
        return [node for node in (*self.precise, *post_order(bodies)) if isinstance(node, Call)]


class Stretches:
    """Both models, cut at the tensors that they share by name. `of` has each one's stretch."""

    def __init__(self, original: IRModule, quantised: IRModule) -> None:
        self._types, self._original_types = infer(quantised), infer(original)
        self.order = post_order(quantised["main"].body, children=graph_operands)
        self.users = users(self.order)
        theirs = post_order(original["main"].body, children=graph_operands)
        self._original_users = users(theirs)
        self._computed = {*_computed(theirs), *_computed(self.order)}
        self._by_name = {
            tensor_name(n): n for n in theirs if n in self._computed and tensor_name(n)
        }
        self._named = {
            self._named_alike(n) for n in self.order if Trait.QUANTISES not in traits_of(n)
        }
        self.of: dict[Expr, Stretch] = {}
        self.by_original: dict[Expr, Stretch] = {}
        for node in self.order:
            self._place(node)

    def __iter__(self) -> Iterator[Stretch]:
        return iter(self.by_original.values())

    def op_types(self, stretch: Stretch) -> set[str]:
        """Those of the original's nodes in `stretch`, but for any that only prepare a weight."""
        calls = [n for n in stretch.precise if isinstance(n, Call) and n in self._computed]
        return {split_op_name(str(call.op))[1] for call in calls}

    def is_float(self, node: Expr) -> bool:
        """Whether the tensor that `node` stands for has floats."""
        type_ = self._original_types.type(self.of[node].precise[-1])
        return not isinstance(type_, TensorType) or is_float(type_.dtype)

    def is_coded(self, node: Expr) -> bool:
        """Whether `node` holds integers or 8-bit floats that stand for wider floats."""
        type_ = self._types.type(node)
        is_wide = not isinstance(type_, TensorType) or type_.dtype.endswith(
            ("float16", "float32", "float64")
        )
        return not is_wide and self.is_float(node)

    def _place(self, node: Expr) -> None:
        if self._is_recoding(node):
            assert isinstance(node, Call)
            self.of[node] = self.of[node.args[0]]
            self.of[node].recodings.append(node)
        elif node in self._computed and (original := self._original(node)) is not None:
            ours = post_order(node, skip=self.of, children=graph_operands)
            reads = [o for each in ours for o in graph_operands(each) if o in self.of]
            theirs = post_order(original, skip=self.by_original, children=graph_operands)
            self.of[node] = self.by_original[original] = Stretch(
                theirs, ours, [*dict.fromkeys(reads)]
            )

    def _is_recoding(self, node: Expr) -> bool:
        if not (isinstance(node, Call) and Trait.QUANTISES in traits_of(node)):
            return False
        source, *parameters = node.args
        return source in self.of and bool(parameters) and self._computed.isdisjoint(parameters)

    def _original(self, node: Expr) -> Expr | None:
        if (original := self._named_alike(node)) is None:
            return None
        # The range of a quantised result does the work of a Relu after it, which is then left out.
        after = self._original_users[original]
        if (
            tensor_name(node) != tensor_name(original)
            and len(after) == 1
            and after[0] not in self._named
        ):
            original = after[0] if is_clamp(after[0]) else original
        return None if original in self.by_original else original

    def _named_alike(self, node: Expr) -> Expr | None:
        name = tensor_name(node)
        names = name, *(name.removesuffix(suffix) for suffix in _SUFFIXES)
        return next((self._by_name[each] for each in names if each in self._by_name), None)


def is_clamp(node: Expr) -> bool:
    """Whether a quantiser may fold `node` into the one before it."""
    return isinstance(node, Call) and str(node.op) in ("onnx.Relu", "onnx.Clip")


def _computed(order: list[Expr]) -> set[Expr]:
    """The nodes that depend on an input."""
    found: set[Expr] = set()
    for node in order:
        if isinstance(node, Var) or not found.isdisjoint(graph_operands(node)):
            found.add(node)
    return found
