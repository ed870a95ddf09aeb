"""Binds each equation's primitive to arrays that are transposed to the order in which they lie."""

from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from typing import Any

from jax import lax

from irviz_kernels.program.equations import Equation, Tensor
from irviz_kernels.program.layout import Layouts, Order, inverse, params_in_order, plain

_barrier: Callable[[Any], Any] = lax.optimization_barrier


class Tracing:
    """One trace. Users may see the memory of the `shown` tensors, and get the `outputs`."""

    def __init__(
        self, layouts: Layouts, shown: Container[Tensor], outputs: Sequence[Tensor]
    ) -> None:
        self._layouts, self._shown, self._outputs = layouts, shown, outputs
        self._arrays: dict[Tensor, Any] = {}
        self._copies: dict[Hashable, Any] = dict.fromkeys(map(layouts.sequence, outputs))

    def run(self, equations: Sequence[Equation], arguments: Mapping[Tensor, Any]) -> list[Any]:
        """The outputs, in C order."""
        self._arrays.update(arguments)
        for equation in equations:
            for tensor, array in zip(equation.results, self._apply(equation), strict=True):
                # A node must read the very value that is shown. Without the barrier XLA rewrites
                # across nodes: log(exp(100)) gives 100 where exp(100) shows inf.
                self._arrays[tensor] = _barrier(array) if tensor in self._shown else array
        # An output that no equation has read in C order is left to XLA's faster transposition.
        self._copies = {key: copy for key, copy in self._copies.items() if copy is not None}
        return list(map(self._in_c_order, self._outputs))

    def _apply(self, equation: Equation) -> Sequence[Any]:
        layouts, result = self._layouts, equation.results[0]
        if layouts.owner(result) is not result:
            return [lax.reshape(self._lying(equation.operands[0]), layouts.lying_shape(result))]
        order = layouts.order(result)
        if order == plain(len(order)):
            operands, params = list(map(self._in_c_order, equation.operands)), equation.params
        else:
            operands = [self._in_order(tensor, order) for tensor in equation.operands]
            params = params_in_order(equation, order)
        results = equation.primitive.bind(*operands, **params)
        return results if equation.primitive.multiple_results else [results]

    def _lying(self, tensor: Tensor) -> Any:
        return self._arrays.get(tensor, tensor.constant)

    def _in_order(self, tensor: Tensor, order: Order) -> Any:
        if len(tensor.shape) < 2:
            return self._lying(tensor)
        back = inverse(self._layouts.order(tensor))
        return lax.transpose(self._lying(tensor), [back[axis] for axis in order])

    def _in_c_order(self, tensor: Tensor) -> Any:
        """An output is copied into C order once, for the user and for the nodes that need it so."""
        sequence = self._layouts.sequence(tensor)
        if self._layouts.lies_plain(tensor) or sequence not in self._copies:
            return self._in_order(tensor, plain(len(tensor.shape)))
        if self._copies[sequence] is None:
            # Flat, or XLA would copy it in its old order, and then again for each user. Rows that
            # lie in one piece are left whole, since they are then copied three times as fast.
            rank = len(tensor.shape)
            keeps_rows = self._layouts.order(tensor)[-1] == rank - 1
            flat = lax.collapse(self._in_order(tensor, plain(rank)), 0, rank - keeps_rows)
            self._copies[sequence] = _barrier(flat)
        return lax.reshape(self._copies[sequence], tensor.shape)
