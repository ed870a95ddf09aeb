"""Where the kernels run: on a CPU client of their own, with 64-bit types."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import local

import jax

from irviz_kernels.unstable import cpu_device

_thread = local()


def on_cpu() -> AbstractContextManager[None]:
    """The settings that the kernels assume, whatever the user's are, for this thread only.

    Entering them takes as long as a few small nodes, and costs nothing where they hold already.
    """
    return nullcontext() if getattr(_thread, "is_on_cpu", False) else _settings()


@contextmanager
def _settings() -> Iterator[None]:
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
        _thread.is_on_cpu = True
        try:
            yield
        finally:
            _thread.is_on_cpu = False
