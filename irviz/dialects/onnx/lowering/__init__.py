"""Writes Relay's ops, and ONNX ops of another opset, as ONNX ops of the model's opset."""

from collections.abc import Callable, Mapping
from functools import partial

from irviz.analysis.inference import Inference
from irviz.dialects.onnx.attributes import OPSET
from irviz.dialects.onnx.expansion import expand_calls
from irviz.dialects.onnx.lowering import elementwise, indexing, layout, nn, reductions, windows
from irviz.dialects.onnx.lowering.branches import with_closed_branches
from irviz.dialects.onnx.lowering.builder import RULES, Builder
from irviz.dialects.onnx.names import split_op_name
from irviz.dialects.onnx.opsets import fits_version, is_onnx_call
from irviz.ir import Call, Expr, Function, If, Op, Operand, TupleType, Type, Var, post_order
from irviz.ir.errors import IRVizError, SaveError, UnsupportedError
from irviz.ir.rewriting import transform

__all__ = ["elementwise", "indexing", "layout", "lowered", "nn", "reductions", "windows"]


def lowered(
    main: Function, inference: Inference, opsets: Mapping[str, int]
) -> tuple[Function, list[Type]]:
    """`main`, which is flattened, in ONNX ops alone; and the types of its outputs if it changed."""

    def is_writable(call: Call) -> bool:
        return is_onnx_call(call) and fits_version(call, opsets[split_op_name(str(call.op))[0]])

    def expand(call: Call, origin: Call) -> Callable[..., Expr] | None:
        return None if is_writable(call) else partial(replacement, call, origin)

    def replacement(call: Call, origin: Call, *operands: Operand) -> Expr:
        try:
            return _replacement(Builder(opsets[""], inference, call), call, operands)
        except IRVizError as error:
            name = f" ({origin.span.name})" if origin.span and origin.span.name else ""
            raise SaveError(f"{origin.op}{name} cannot be saved as ONNX: {error}") from None

    def needs_lowering(node: Expr) -> bool:
        is_op_call = isinstance(node, Call) and isinstance(node.op, Op)
        return isinstance(node, If) or (is_op_call and not is_writable(node))  # type: ignore[arg-type]

    if not any(map(needs_lowering, post_order(main))):
        return main, []
    inference.check(reachable_only=True)
    function = expand_calls(main, inference, expand)
    # No ONNX op types a parameter backwards, so each must carry the type that Relay's gave it.
    typed = transform(function, lambda old, new: _annotated(old, inference) or new)
    function = typed.replace(ret_type=None)
    return with_closed_branches(function, opsets[""]), _flat_types(inference.type(main.body))


def _replacement(builder: Builder, call: Call, operands: tuple[Operand, ...]) -> Expr:
    op = call.op
    assert isinstance(op, Op)
    is_decided = all(operands[i].value is not None for i in op.static_operands if i < len(operands))
    if op.name in RULES and not (op.decompose and is_decided):
        return RULES[op.name](builder, *operands, **call.attrs)
    if op.decompose is not None:
        return op.decompose(*operands, **call.attrs)
    if is_onnx_call(call):
        own = f"opset {call.attrs[OPSET]}" if OPSET in call.attrs else "the newest opset"
        raise UnsupportedError(f"it is of {own}, and differs in the opset of this model")
    raise UnsupportedError("ONNX has no counterpart of it")


def _annotated(node: Expr, inference: Inference) -> Var | None:
    is_untyped = isinstance(node, Var) and node.type_annotation is None
    return node.with_type(inference.type(node)) if isinstance(node, Var) and is_untyped else None


def _flat_types(type_: Type) -> list[Type]:
    if isinstance(type_, TupleType):
        return [leaf for field in type_.fields for leaf in _flat_types(field)]
    return [type_]
