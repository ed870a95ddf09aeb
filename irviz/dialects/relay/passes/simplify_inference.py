"""SimplifyInference: write the normalisations as plain arithmetic, and take dropout out.

Of `nn.batch_norm` and `nn.dropout` only the first result is rewritten: a user of another keeps
the call. A call whose data is of unknown type stays.
"""

from collections.abc import Callable

from irviz.dialects.relay import ops
from irviz.ir import Call, Expr, TensorType, TupleGetItem
from irviz.passes.editing import calls, for_each_function, op_name, scalar
from irviz.passes.manager import Pass, built_in
from irviz.passes.sweep import TypedSweep

# The sizes with a special meaning to `reshape`.
_COPY_ONE, _INFER, _COPY_REST, _SPLIT = 0, -1, -2, -4


@built_in
def SimplifyInference() -> Pass:
    """Expand batch, layer, instance, group and L2 normalisation, and remove dropout."""
    return for_each_function(
        "SimplifyInference",
        0,
        lambda function, module: _Expander(module).rewrite(function),
    )


class _Expander(TypedSweep):
    def visit(self, old: Expr, new: Expr) -> Expr:
        is_first_result = isinstance(new, TupleGetItem) and new.index == 0
        call = new.children[0] if is_first_result else new
        if is_first_result and calls(call, "nn.dropout"):
            return call.args[0]
        expand = (_OF_FIRST_RESULT if is_first_result else _OF_CALL).get(op_name(call))
        if expand is None or not isinstance(call, Call):
            return new
        self.fact(call)
        data = None if call in self.inference.errors else self.tensor_type(call.args[0])
        return new if data is None else expand(call, data)


def _batch_norm(call: Call, type_: TensorType) -> Expr:
    data, gamma, beta, mean, variance = call.args
    deviation = ops.sqrt(variance + scalar(call.attrs.epsilon, type_.dtype))
    scale = scalar(1, type_.dtype) / deviation
    if call.attrs.scale:
        scale = scale * gamma
    shift = -mean * scale
    if call.attrs.center:
        shift = shift + beta
    return data * _along_channels(scale, call, type_) + _along_channels(shift, call, type_)


def _layer_norm(call: Call, type_: TensorType) -> Expr:
    return _scaled(_standardised(call.args[0], [call.attrs.axis], call, type_), call, type_)


def _instance_norm(call: Call, type_: TensorType) -> Expr:
    axes = [axis for axis in range(1, type_.rank) if axis != type_.axis(call.attrs.axis)]
    return _scaled(_standardised(call.args[0], axes, call, type_), call, type_)


def _group_norm(call: Call, type_: TensorType) -> Expr:
    data, axis, groups = call.args[0], type_.axis(call.attrs.axis), call.attrs.num_groups
    if type_.is_static:
        shape = type_.concrete_shape
        grouped = [*shape[:axis], groups, shape[axis] // groups, *shape[axis + 1 :]]
    else:
        grouped = [*[_COPY_ONE] * axis, _SPLIT, groups, _INFER, _COPY_REST]
    axes = list(range(axis + 1, type_.rank + 1))
    result = _standardised(ops.reshape(data, newshape=grouped), axes, call, type_)
    if type_.is_static:
        return _scaled(ops.reshape(result, newshape=type_.shape), call, type_)
    return _scaled(ops.reshape_like(result, data), call, type_)


def _l2_normalize(call: Call, type_: TensorType) -> Expr:
    (data,) = call.args
    squares = ops.sum(data * data, axis=call.attrs.axis, keepdims=True)
    return data / ops.sqrt(ops.maximum(squares, scalar(call.attrs.eps, type_.dtype)))


def _standardised(data: Expr, axes: list[int], call: Call, type_: TensorType) -> Expr:
    mean = ops.mean(data, axis=axes, keepdims=True)
    variance = ops.variance(data, mean, axis=axes, keepdims=True)
    return (data - mean) / ops.sqrt(variance + scalar(call.attrs.epsilon, type_.dtype))


def _scaled(result: Expr, call: Call, type_: TensorType) -> Expr:
    _, gamma, beta = call.args
    if call.attrs.scale:
        result = result * _along_channels(gamma, call, type_)
    return result + _along_channels(beta, call, type_) if call.attrs.center else result


def _along_channels(vector: Expr, call: Call, type_: TensorType) -> Expr:
    trailing = type_.rank - type_.axis(call.attrs.axis) - 1
    return ops.expand_dims(vector, axis=1, num_newaxis=trailing) if trailing else vector


_Expansions = dict[str, Callable[[Call, TensorType], Expr]]
_OF_FIRST_RESULT: _Expansions = {"nn.batch_norm": _batch_norm}
_OF_CALL: _Expansions = {
    "nn.group_norm": _group_norm,
    "nn.instance_norm": _instance_norm,
    "nn.l2_normalize": _l2_normalize,
    "nn.layer_norm": _layer_norm,
}
