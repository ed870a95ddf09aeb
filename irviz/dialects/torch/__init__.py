"""PyTorch: an eager run is recorded as `torch.*` ops, which PyTorch itself computes."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from irviz.ir import Dialect, IRModule
from irviz.ir.dialect import Syntax


def _capture(model: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> IRModule | None:
    # Whoever holds a model has imported PyTorch.
    if not isinstance(model, getattr(sys.modules.get("torch.nn"), "Module", ())):
        return None
    from irviz.dialects.torch.capturing import captured

    return captured(model, args, kwargs)


DIALECT = Dialect(
    prefix="torch.",
    op_named="irviz.dialects.torch.ops:op_named",
    capture=_capture,
    runner="irviz.dialects.torch.code:RUNNER",
    mirrors_files=True,
    syntax=Syntax(exact_floats=True),
)
