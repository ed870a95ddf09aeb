"""Where the kernels run: on a CPU client of their own, with 64-bit types."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax

from irviz_kernels.unstable import cpu_device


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
