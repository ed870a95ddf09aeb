"""The types that a function's tensors turn out to have on given inputs."""

import threading
from collections.abc import Callable, Mapping

from irviz.ir import Expr, IRModule, Type
from irviz.ir.interrupts import uninterrupted
from irviz.runtime.inputs import bind_inputs
from irviz.runtime.value import Value, is_tensor, type_of


def real_types(
    module: IRModule,
    function: str,
    inputs: Mapping[str, Value],
    *,
    cancel: threading.Event | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> dict[Expr, Type]:
    """By one run, which keeps no value. A node in a loop has the type of its last trip."""
    with uninterrupted():
        from irviz.runtime.machine import Machine, block_of

    types: dict[Expr, Type] = {}

    def note(node: Expr, value: Value) -> None:
        if all(map(is_tensor, value if isinstance(value, tuple) else (value,))):
            types[node] = type_of(value)

    root, machine = module[function], Machine(module, cancel=cancel, observe=note)
    machine.evaluate(block_of(root), root.body, bind_inputs(root, inputs), None, progress)
    return types
