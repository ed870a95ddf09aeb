"""Applies each equation to arrays that are transposed to the order in which they are stored."""

from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from typing import Any

from jax import lax

from irviz_kernels.program.layout import Layouts, Order, c_order, inverse
from irviz_kernels.unstable import Equation, Tensor

_barrier: Callable[[Any], Any] = lax.optimization_barrier


class Tracing:
    """One trace. Users may see the memory of the `visible` tensors, and get the `outputs`."""

    def __init__(
        self, layouts: Layouts, visible: Container[Tensor], outputs: Sequence[Tensor]
    ) -> None:
        self._layouts, self._visible, self._outputs = layouts, visible, outputs
        self._arrays: dict[Tensor, Any] = {}
        self._copies: dict[Hashable, Any] = dict.fromkeys(map(layouts.elements_key, outputs))

    def run(self, equations: Sequence[Equation], arguments: Mapping[Tensor, Any]) -> list[Any]:
        """The outputs, in C order."""
        self._arrays.update(arguments)
        for equation in equations:
            for tensor, array in zip(equation.results, self._apply(equation), strict=True):
                # A node must read the very value that is shown. Without the barrier XLA rewrites
                # across nodes: log(exp(100)) gives 100 where exp(100) shows inf.
                self._arrays[tensor] = _barrier(array) if tensor in self._visible else array
        # An output that no equation has read in C order is left to XLA's faster transposition.
        self._copies = {key: copy for key, copy in self._copies.items() if copy is not None}
        return list(map(self._in_c_order, self._outputs))

    def _apply(self, equation: Equation) -> Sequence[Any]:
        layouts, result = self._layouts, equation.results[0]
        if layouts.owner(result) is not result:
            return [lax.reshape(self._stored(equation.operands[0]), layouts.stored_shape(result))]
        order = layouts.order(result)
        if order == c_order(len(order)):
            return equation.apply(list(map(self._in_c_order, equation.operands)))
        return equation.apply([self._in_order(t, order) for t in equation.operands], order)

    def _stored(self, tensor: Tensor) -> Any:
        return self._arrays.get(tensor, tensor.constant)

    def _in_order(self, tensor: Tensor, order: Order) -> Any:
        if len(tensor.shape) < 2:
            return self._stored(tensor)
        back = inverse(self._layouts.order(tensor))
        return lax.transpose(self._stored(tensor), [back[axis] for axis in order])

    def _in_c_order(self, tensor: Tensor) -> Any:
        """An output is copied into C order once, for the user and for the nodes that need it so."""
        key = self._layouts.elements_key(tensor)
        if self._layouts.is_in_c_order(tensor) or key not in self._copies:
            return self._in_order(tensor, c_order(len(tensor.shape)))
        if self._copies[key] is None:
            # Flat, or XLA would copy it in its old order, and then again for each user. Rows that
            # are contiguous are left whole, since they are then copied three times as fast.
            rank = len(tensor.shape)
            keeps_rows = self._layouts.order(tensor)[-1] == rank - 1
            flat = lax.collapse(self._in_order(tensor, c_order(rank)), 0, rank - keeps_rows)
            self._copies[key] = _barrier(flat)
        return lax.reshape(self._copies[key], tensor.shape)
