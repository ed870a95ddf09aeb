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
