"""Where the kernels run: on a CPU client of their own, with 64-bit types.

`jax.devices("cpu")` would start every backend, a GPU's too, and fix the user's platform settings
for the rest of the process. A separate client starts none of them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import jax
from jaxlib import xla_client


@cache
def cpu_device() -> Any:
    """The device on which every array of the kernels lives."""
    client: Any = xla_client.make_cpu_client(asynchronous=False)
    return client.devices()[0]


def compiler_options(*, is_small: bool) -> dict[str, Any]:
    """XLA's options for one compilation. On small arrays, optimising costs more than it saves."""
    # This pass drops the barriers between nodes, after which XLA computes a value once per user.
    options: dict[str, Any] = {"xla_disable_hlo_passes": "cse_barrier_expander"}
    if is_small:
        options["xla_backend_optimization_level"] = 0
    if jax.__version_info__ < (0, 11):
        # The older code generator compiles faster. Later releases have only the new one.
        options["xla_cpu_use_fusion_emitters"] = False
    return options


@contextmanager
def on_cpu() -> Iterator[None]:
    """The settings that the kernels assume, whatever the user's are, for this thread only."""
    with (
        jax.default_device(cpu_device()),
        jax.enable_x64(True),
        jax.debug_nans(False),
        jax.debug_infs(False),
        jax.disable_jit(False),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.default_matmul_precision("highest"),
        jax.transfer_guard("allow"),
    ):
        yield
