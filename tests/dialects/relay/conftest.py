import jax
import pytest

from irviz.ir import get_op
from irviz.runtime.evaluator import kernel_of
from irviz_kernels.device import on_cpu


@pytest.fixture(scope="session")
def compiled_kernel():
    """Gives an op's kernel under jit. The runtime would skip it where it knows the elements."""

    def compile_kernel(name, **attrs):
        op = get_op(name)
        jitted = jax.jit(lambda *operands: kernel_of(op)(*operands, **op.complete(attrs)))

        def run(*operands):
            with on_cpu():
                return jax.device_get(jitted(*operands))

        return run

    return compile_kernel
