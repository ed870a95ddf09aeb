"""Ops that compute what another does: a copy that marks a place, and a reshape read backwards."""

from functools import partial

from irviz.dialects.relay.ops.reshaping import reshape, reshape_like
from irviz.dialects.relay.ops.rules import Ints, show
from irviz.ir import Expr, Family, Fusion, Operand, TensorType, Trait, get_op, op
from irviz.ir.errors import TypeRuleError

_ONLY_LAYOUT = Trait.MOVES_ELEMENTS | Trait.ONLY_LAYOUT


@op(
    "annotation.stop_fusion",
    family=Family.LAYOUT,
    traits=_ONLY_LAYOUT,
    decompose=lambda data: get_op("copy")(data),
)
def stop_fusion(data: TensorType) -> TensorType:
    """The tensor itself. FuseOps ends a group here, and drops the mark."""
    return data


def _by_reshape(data: Operand, *, newshape: Ints, allowzero: bool) -> Expr:
    if data.type.is_static:
        shape = _reversed_rule(data.type, newshape=newshape, allowzero=allowzero).shape
        return reshape(data, newshape=shape, allowzero=0 in shape)
    transpose = partial(get_op("transpose"), axes=None)
    backwards = reshape(transpose(data), newshape=newshape[::-1], allowzero=allowzero)
    return reshape_like(data, transpose(backwards))


def _reversed_rule(data: TensorType, *, newshape: Ints, allowzero: bool = False) -> TensorType:
    """Like `reshape`, but the codes in `newshape` are read from right to left."""
    assert reshape.rule is not None
    try:
        backwards = reshape.rule(
            data.with_shape(data.shape[::-1]), newshape=newshape[::-1], allowzero=allowzero
        )
    except TypeRuleError:
        raise TypeRuleError(f"{show(newshape)}, read from the right, does not fit {data}") from None
    return data.with_shape(backwards.shape[::-1])


op(
    "contrib_reverse_reshape",
    fusion=Fusion.INJECTIVE,
    family=Family.LAYOUT,
    traits=_ONLY_LAYOUT,
    decompose=_by_reshape,
)(_reversed_rule)
