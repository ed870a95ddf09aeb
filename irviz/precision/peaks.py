"""How large each tensor of a model gets."""

from collections.abc import Iterable, Mapping

import numpy as np

from irviz.debug.measures import is_inexact, tensors_in
from irviz.ir import Expr, IRModule
from irviz.runtime.inputs import bind_inputs
from irviz.runtime.value import Value


def peaks_of(module: IRModule, feeds: Iterable[Mapping[str, Value]]) -> dict[Expr, float]:
    """The largest finite magnitude of each node that runs, in bodies too, on any checked feed."""
    from irviz.runtime.machine import Machine, block_of

    main, peaks = module["main"], dict[Expr, float]()

    def observe(node: Expr, value: Value) -> None:
        peaks.setdefault(node, 0.0)
        for tensor in filter(is_inexact, tensors_in(value)):
            peak = np.abs(tensor).max(initial=0, where=np.isfinite(tensor))
            peaks[node] = max(peaks[node], float(peak))

    for feed in feeds:
        Machine(module, observe=observe).evaluate(
            block_of(main), main.body, bind_inputs(main, feed)
        )
    return peaks
