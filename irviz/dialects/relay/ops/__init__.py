"""Relay's ops, one file per family.

An op is spelled by its name without a prefix such as `nn.`, and with `dyn_` for `dyn.`: `ops.add`,
`ops.conv2d`, `ops.dyn_pad`. Calling one builds a call: `ops.sum(x, axis=(1,))`.
"""

from irviz.dialects.relay.ops import (  # noqa: F401
    convolution,
    creation,
    elementwise,
    indexing,
    linear,
    normalization,
    padding,
    pooling,
    rearranging,
    reduction,
    resampling,
    reshaping,
    slicing,
    sorting,
    variants,
)

# isort: split
# These take their families from the others.
from irviz.dialects.relay.ops import dynamic  # noqa: F401
from irviz.ir import Op
from irviz.ir.operator import registered_ops

_BY_SPELLING = {
    "dyn_" * op.name.startswith("dyn.") + op.name.rpartition(".")[2]: op
    for op in registered_ops()
    if (rule := getattr(op.rule, "func", op.rule)) and rule.__module__.startswith(__name__)
}


def __getattr__(spelling: str) -> Op:
    if spelling not in _BY_SPELLING:
        raise AttributeError(f"module 'irviz.dialects.relay.ops' has no attribute {spelling!r}")
    return _BY_SPELLING[spelling]


def __dir__() -> list[str]:
    return list(_BY_SPELLING)
