"""Binding weights and running, where TVM keeps them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from irviz.ir import Constant, Function, TensorData
from irviz.ir.binding import bind_tensors
from irviz.ir.errors import IRVizError
from irviz.relay.executor import create_executor
from irviz.relay.expr import const
from irviz.relay.out_of_scope import refuse_missing_names

__all__ = ["bind_params_by_name", "create_executor"]
__getattr__ = refuse_missing_names(__name__)


def bind_params_by_name(func: Function, params: Mapping[str, Any]) -> Function:
    """`func` with constants in place of the parameters named. Unknown names are ignored.

    An array keeps its dtype. Python's numbers and lists become what `relay.const` makes of them.
    """
    if not isinstance(func, Function):
        raise IRVizError(f'expected a function such as mod["main"], got {type(func).__name__}')
    names = {param.name_hint for param in func.params}
    return bind_tensors(func, {name: _tensor(params[name]) for name in names & params.keys()})


def _tensor(value: Any) -> TensorData:
    if isinstance(value, np.ndarray):
        return TensorData.of(value)
    return (value if isinstance(value, Constant) else const(value)).tensor
