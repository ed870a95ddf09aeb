"""TVM's `relay.frontend`: from an ONNX model to Relay's ops."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from irviz import formats
from irviz.dialects.onnx.attributes import OPSET
from irviz.dialects.onnx.names import split_op_name
from irviz.dialects.onnx.opsets import is_onnx_call
from irviz.dialects.onnx.records import ConstantRecord, record_of
from irviz.dialects.onnx.to_relay import to_relay
from irviz.ir import (
    Call,
    Constant,
    Expr,
    Function,
    IRModule,
    NDArray,
    Op,
    TensorType,
    Type,
    Var,
    dims,
    post_order,
)
from irviz.ir.defaults import defaults_in, frozen
from irviz.ir.errors import InputError
from irviz.ir.rewriting import transform
from irviz.ir.types import substitute_dims

__all__ = ["from_onnx"]


def from_onnx(
    model: Any,
    shape: Mapping[str, Sequence[Any]] | None = None,
    dtype: str | Mapping[str, str] = "float32",
    opset: int | None = None,
    freeze_params: bool = True,
) -> tuple[IRModule, dict[str, NDArray]]:
    """The model in Relay's ops, with its node and tensor names, and its weights by name.

    `model` is a ModelProto or a path. `shape` gives the shapes of inputs by name, and `dtype` the
    element types of those that the model leaves untyped. `opset` reads the standard ops in that
    version instead of the model's. With `freeze_params` the weights and the inputs that have a
    default are constants, and none is returned; without, they are the last parameters.
    """
    module = formats.load(model)
    if opset is not None:
        module = IRModule({name: _in_opset(function, opset) for name, function in module.items()})
    module["main"] = _with_input_types(module["main"], shape or {}, dtype)
    source = module["main"]
    baked = defaults_in(source) if freeze_params else _defaults_that_become_attributes(source)
    module["main"] = frozen(source, {default.input_name for default in baked})
    main = to_relay(module)
    if freeze_params:
        return IRModule({"main": main}), {}
    main, weights = _with_weights_as_parameters(main)
    return IRModule({"main": main}), weights


def _in_opset(function: Function, opset: int) -> Function:
    def restated(old: Expr, new: Expr) -> Expr:
        if not (isinstance(new, Call) and is_onnx_call(new)) or split_op_name(str(new.op))[0]:
            return new
        return Call(new.op, new.args, {**new.attrs, OPSET: opset}, span=new.span)

    return transform(function, restated)


def _with_input_types(
    main: Function, shapes: Mapping[str, Sequence[Any]], dtype: str | Mapping[str, str]
) -> Function:
    names = [param.name_hint for param in main.params]
    defaults = {default.input_name for default in defaults_in(main)}
    for name in shapes.keys() - {*names, *defaults}:
        raise InputError(f"the model has no input {name!r}: its inputs are {', '.join(names)}")
    types: dict[Expr, Type | None] = {}
    sizes: dict[str, dims.Dim] = {}
    for param, name in zip(main.params, names, strict=True):
        declared = types[param] = param.type_annotation
        if name not in shapes:
            continue
        if not isinstance(declared, TensorType):
            declared = TensorType(
                None, dtype if isinstance(dtype, str) else dtype.get(name, "float32")
            )
        types[param] = given = declared.with_shape(shapes[name])
        if not declared.is_compatible(given):
            warnings.warn(f"{name!r} is {declared} in the model, and now {given}", stacklevel=3)
        elif declared.has_rank:
            named = zip(declared.shape, given.shape, strict=True)
            sizes |= {symbol: new for old, new in named if (symbol := getattr(old, "name", None))}

    def retyped(old: Expr, new: Expr) -> Expr:
        if isinstance(old, Var) and (type_ := types.get(old)) is not None:
            return old.with_type(substitute_dims(type_, sizes))
        return new

    return transform(main, retyped)


def _defaults_that_become_attributes(main: Function) -> list[Constant]:
    """Relay's ops take shapes, axes and the like as attributes, which no run can change."""

    def read(node: Expr) -> Sequence[Expr]:
        measured = (
            node.op.shape_operands if isinstance(node, Call) and isinstance(node.op, Op) else ()
        )
        return [child for at, child in enumerate(node.children) if at not in measured]

    deciding = [
        arg
        for call in post_order(main)
        if isinstance(call, Call) and isinstance(call.op, Op)
        for at, arg in enumerate(call.args)
        if at in call.op.static_operands
    ]
    sources = post_order(deciding, children=read)
    return [node for node in sources if isinstance(node, Constant) and node.input_name]


def _with_weights_as_parameters(main: Function) -> tuple[Function, dict[str, NDArray]]:
    params = {param.name_hint: param for param in main.params}
    weights: dict[str, NDArray] = {}

    def unfrozen(old: Expr, new: Expr) -> Expr:
        record = record_of(old)
        is_initializer = isinstance(record, ConstantRecord) and record.proto is None
        if not (isinstance(old, Constant) and old.span and is_initializer):
            return new
        if (name := old.span.tensor) in params:
            return new
        weights[name] = old.data
        params[name] = Var(name, old.value_type, replace(old.span, record=None))
        return params[name]

    body = transform(main.body, unfrozen)
    return main.replace(params=params.values(), body=body), weights
