"""How an ONNX op is declared.

    @decomposition("Softmax")
    def softmax(x: Operand, *, axis: int, opset: int) -> Expr: ...

    kernel("LSTM", "recurrent:lstm")

A hook's positional parameters are the node's inputs, None where omitted. One that has the name of
an attribute gets that attribute as a constant, which covers the attributes that later opsets made
inputs. Its keyword parameters are the attributes, with the defaults of the node's opset, and
`opset` and `outputs`. A subgraph comes as a `Body`. It returns one result, or a tuple of all that
the op can have. A node that sets an attribute which its implementation does not name is refused.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from irviz.analysis.inference import fact_of
from irviz.dialects.onnx.ops.constraints import inferred_at_any_width, require_allowed
from irviz.dialects.onnx.ops.function_bodies import expand_body, has_body
from irviz.dialects.onnx.ops.node import Node
from irviz.dialects.onnx.ops.schemas import schema_of
from irviz.dialects.onnx.ops.string_codes import MOVES_ELEMENTS, holds_strings, on_strings
from irviz.ir import (
    ANY,
    UNKNOWN,
    Array,
    Constant,
    Expr,
    Fact,
    Family,
    Op,
    Operand,
    TensorType,
    Trait,
    Tuple,
    TupleType,
    Type,
)
from irviz.ir.dialect import resolved
from irviz.ir.errors import RunError, TypeRuleError, UnsupportedError
from irviz.ir.rewriting import substitute
from irviz.ir.types import map_tensor_types, merge_types, tensor_types_in
from irviz.runtime.value import fact_of_value

Hook: TypeAlias = Callable[..., Any]
_Decompose = TypeVar("_Decompose", bound=Hook)

DECLARATIONS: dict[str, Declaration] = {}


@dataclass(frozen=True)
class Declaration:
    """All that irviz adds to an op's schema. With neither of the first two, its function body runs.

    decompose: from Operands to expressions. It returns None to leave the node to `kernel`.
    kernel: from values to values; "signal:dft" names `irviz_kernels.onnx.signal.dft`.
    always_kernel: the kernel computes every node, and the decomposition is only its form in Relay.
    rule: from Facts to types or Facts. Without it, or if it returns None, the decomposition types
        the node, and failing that onnx's own inference.
    reads_unknown: the rule also takes inputs of unknown type or rank.
    ignored: the attributes that make no difference to the result.
    eager, is_random: as in `Op`, but true of the kernel only.
    static, shape_only, check, index_bound, random_switch, family, traits, widens: as in `Op`.
    flops: as in `Op`, from the inputs' types and the keyword `result`.
    since: the first opset in which the op means what is declared. An older node is refused.
    limits: what is refused, for the table of ops.
    """

    op_type: str
    decompose: Hook | None = None
    kernel: str | Hook | None = None
    always_kernel: bool = False
    rule: Hook | None = None
    reads_unknown: bool = False
    ignored: tuple[str, ...] = ()
    eager: bool = False
    is_random: bool = False
    random_switch: int | None = None
    static: tuple[int, ...] = ()
    shape_only: tuple[int, ...] = ()
    check: Hook | None = None
    index_bound: Hook | None = None
    family: Family = Family.OTHER
    traits: Trait = Trait.NONE
    flops: Hook | None = None
    widens: bool | None = None
    since: int = 1
    limits: str = ""

    @property
    def uses_body(self) -> bool:
        """Whether the op is computed by the function body in its schema."""
        is_written = self.decompose is not None or self.kernel is not None
        return not is_written and has_body(schema_of(self.op_type, None))

    def as_op(self) -> Op:
        """The op that the rest of irviz sees."""
        has_kernel = self.kernel is not None and (self.decompose is None or self.always_kernel)
        return Op(
            f"onnx.{self.op_type}",
            rule=self._result,
            reads_facts=True,
            decompose=self._decomposed if self.decompose or self.uses_body else None,
            kernel=self._computed if has_kernel else None,
            static_operands=self.static,
            shape_operands=self.shape_only,
            eager=self.eager and has_kernel,
            is_random=self.is_random and has_kernel,
            random_switch=self.random_switch,
            check=self._adapted(self.check),
            operand_names=tuple(each.name for each in schema_of(self.op_type, None).inputs),
            index_bound=self._adapted(self.index_bound),
            family=self.family,
            traits=self.traits,
            widens=self.widens,
            flops=self._adapted(self.flops),
        )

    @cached_property
    def _kernel_op(self) -> Op:
        """The op under the same name but without the decomposition, for the nodes it declines."""
        return replace(self, decompose=None).as_op()

    def _refuse_older(self, node: Node) -> None:
        if node.opset and node.opset < self.since:
            raise node.refusal(f"opset {node.opset}")

    def _result(self, /, *facts: Fact, **attrs: Any) -> Fact | Type:
        node = Node(self.op_type, facts, attrs)
        self._refuse_older(node)
        require_allowed(
            node, takes_codes=bool(self.traits & (Trait.QUANTISES | Trait.ON_QUANTISED))
        )
        is_typed = all(fact is None or _has_rank(fact.type) for fact in node.inputs)
        rule = self.rule if is_typed or self.reads_unknown else None
        if rule is not None and (results := node.call(rule, fact_of_value)) is not None:
            return _packed(node, node.results(results))
        if is_typed and self.decompose is not None:
            with suppress(UnsupportedError):
                fact = fact_of(self._decomposed(*map(Operand, facts), **attrs))
                if fact.type != UNKNOWN:
                    return fact
        inferred = inferred_at_any_width(node)
        type_ = TupleType(inferred) if node.is_tuple else inferred[0]
        if is_typed and self.uses_body and not _is_static(type_, *(f.type for f in facts)):
            # onnx does no arithmetic on symbols, and some of its rules take one for 0 in a sum.
            type_ = map_tensor_types(type_, _only_symbols)
            with suppress(UnsupportedError, TypeRuleError):
                body = self._decomposed(*map(Operand, facts), **attrs)
                type_ = merge_types(type_, fact_of(body).type)
        return Fact(type_)

    def _decomposed(self, /, *operands: Operand, **attrs: Any) -> Expr:
        if self.op_type in MOVES_ELEMENTS and any(holds_strings(o.fact) for o in operands):
            return on_strings(f"onnx.{self.op_type}")(*operands, **attrs)
        node = Node(self.op_type, operands, attrs)
        self._refuse_older(node)
        attributes: dict[Expr, Expr] = {}

        def as_operand(array: Array) -> Operand:
            operand = Operand(fact_of_value(array))
            attributes[operand] = Constant(array)
            return operand

        if self.decompose is None:
            results = expand_body(node)
        else:
            node.refuse_unhandled(self.decompose, self.ignored)
            try:
                results = node.call(self.decompose, as_operand)
            except NotImplementedError as error:
                raise node.refusal(str(error)) from None
        if results is None:
            return self._kernel_op(*operands, **attrs)
        results = node.results(results)
        result: Expr = Tuple(results) if node.is_tuple else results[0]
        return substitute(result, attributes) if attributes else result

    def _computed(self, /, *values: Any, node_seed: int | None = None, **attrs: Any) -> Any:
        node = Node(self.op_type, values, attrs)
        self._refuse_older(node)
        assert self.kernel is not None
        function = find_kernel(self.kernel) if isinstance(self.kernel, str) else self.kernel
        node.refuse_unhandled(function, self.ignored)
        if self.is_random:
            node.given["node_seed"] = node_seed
        try:
            results = node.results(node.call(function, lambda array: array))
        except NotImplementedError as error:
            raise node.refusal(str(error)) from None
        except ValueError as error:
            raise RunError(str(error)) from error
        return results if node.is_tuple else results[0]

    def _adapted(self, hook: Hook | None) -> Hook | None:
        """A hook that takes what it names of a node, as one that takes all that a call has."""

        def adapted(*operands: Any, result: Type | None = None, **attrs: Any) -> Any:
            assert hook is not None
            node = Node(self.op_type, operands, attrs)
            node.given |= {"result": result} if result else {}
            return node.call(hook, lambda array: array)

        return hook and adapted


def decomposition(op_type: str, **options: Any) -> Callable[[_Decompose], _Decompose]:
    """Declare an op by its decomposition. `options` are the other fields of `Declaration`.

    A decomposition or kernel refuses a node by raising NotImplementedError("mode='cubic'").
    """

    def declare(decompose: _Decompose) -> _Decompose:
        DECLARATIONS[op_type] = Declaration(op_type, decompose, **options)
        return decompose

    return declare


def kernel(op_type: str, function: str | Hook, **options: Any) -> None:
    """Declare an op by its kernel."""
    DECLARATIONS[op_type] = Declaration(op_type, kernel=function, **options)


def host_kernel(op_type: str, function: Hook, rule: Hook, **options: Any) -> None:
    """Declare an op on sequences, optionals or subgraphs. Its rule takes inputs of any type."""
    options.setdefault("traits", Trait.NO_ARITHMETIC)
    kernel(op_type, function, rule=rule, reads_unknown=True, eager=True, **options)


def function_body(op_type: str, **options: Any) -> None:
    """Say more of an op that its function body computes, or else the fallback."""
    DECLARATIONS[op_type] = Declaration(op_type, **options)


def find_kernel(name: str) -> Hook:
    """The function of `irviz_kernels.onnx` that "module:function" names. This may import JAX."""
    found: Hook = resolved(f"irviz_kernels.onnx.{name}")
    return found


def _has_rank(type_: Type) -> bool:
    return type_.has_rank if isinstance(type_, TensorType) else type_ != UNKNOWN


def _is_static(*types: Type) -> bool:
    tensors = [tensor for type_ in types for tensor in tensor_types_in(type_)]
    return UNKNOWN not in types and all(tensor.is_static for tensor in tensors)


def _only_symbols(type_: TensorType) -> TensorType:
    if not type_.has_rank:
        return type_
    return type_.with_shape(ANY if isinstance(size, int) else size for size in type_.shape)


def _packed(node: Node, results: tuple[Fact | Type, ...]) -> Fact | Type:
    if not node.is_tuple:
        return results[0]
    return Fact.of_fields(tuple(r if isinstance(r, Fact) else Fact(r) for r in results))
