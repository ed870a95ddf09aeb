"""TVM's helpers for trying passes and networks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from irviz.analysis.typing import typed_module
from irviz.ir import Expr, Function, IRModule, NDArray
from irviz.ir.out_of_scope import missing_names
from irviz.relay.testing import init, layers, mlp, mobilenet, resnet
from irviz.relay.testing.init import create_workload

__all__ = [
    "create_workload", "init", "layers", "mlp", "mobilenet", "rand", "resnet", "run_infer_type",
    "run_opt_pass",
]  # fmt: skip
__getattr__ = missing_names(__name__)


def run_opt_pass(
    expr: Expr, opt_pass: Callable[[IRModule], IRModule], import_prelude: bool = False
) -> Any:
    """`expr` after type inference and `opt_pass`.

    `import_prelude` changes nothing: the prelude is made of algebraic data types.
    """
    main = opt_pass(typed_module(IRModule.from_expr(expr)))["main"]
    return main if isinstance(expr, Function) else main.body


def run_infer_type(expr: Expr) -> Any:
    """A copy of `expr` in which everything has its `checked_type`."""
    return run_opt_pass(expr, lambda module: module)


def rand(dtype: Any, *shape: int) -> NDArray:
    """An array of random numbers from 0 to 1, drawn from NumPy's global generator."""
    return np.asarray(np.random.rand(*shape), dtype).view(NDArray)
