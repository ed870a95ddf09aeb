"""The op for a primitive. JAX types and computes it, and this declares only what kind it is."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from irviz.dialects.jax import control_flow
from irviz.dialects.jax.indices import REMARKS
from irviz.ir import Array, Family, Op, TensorType, Trait, Type
from irviz.ir.dtypes import numpy_dtype
from irviz.ir.errors import UnsupportedError
from irviz.runtime.probing import is_probing
from irviz.runtime.value import Value
from irviz_kernels.unstable import binding
from irviz_kernels.unstable.parameters import from_plain, primitives, readable

_REARRANGING = "copy reshape squeeze stop_gradient transpose"
_SPREADING = "broadcast_in_dim rev slice split tile unstack"
_EXTREMES = "argmax argmin cummax cummin reduce_max reduce_min reduce_window_max reduce_window_min"
_FAMILIES = {
    Family.LINEAR: """cholesky conv_general_dilated dot_general eig eigh fft lu qr
        ragged_dot_general svd triangular_solve""",
    Family.ACTIVATION: "erf erfc logistic tanh",
    Family.REDUCTION: f"""cumlogsumexp cumprod cumsum reduce reduce_and reduce_or reduce_prod
        reduce_sum reduce_window reduce_window_sum reduce_xor {_EXTREMES}""",
    Family.ELEMENTWISE: """abs acos acosh add add_any and asin asinh atan atan2 atanh cbrt ceil
        clamp complex conj convert_element_type cos cosh digamma div eq erf_inv exp exp2 expm1 floor
        ge gt imag integer_pow is_finite le lgamma log log1p lt max min mul ne neg nextafter not or
        pow real reduce_precision rem round rsqrt select_n shift_left shift_right_arithmetic
        shift_right_logical sign sin sinh sqrt square sub tan xor""",
    Family.INDEXING: " ".join([*REMARKS, "sort top_k"]),
    Family.LAYOUT: f"concatenate optimization_barrier pad stack {_REARRANGING} {_SPREADING}",
}
_TRAITS = {
    Trait.REARRANGES: _REARRANGING,
    Trait.MOVES_ELEMENTS: f"dynamic_slice {_SPREADING}",
    Trait.CASTS: "convert_element_type",
    Trait.COMMUTATIVE: "add add_any and eq max min mul ne or xor",
    Trait.NO_ARITHMETIC: "bitcast_convert_type empty empty2 iota random_unwrap random_wrap",
    # The derivative of a maximum finds its place with `eq`.
    Trait.IGNORES_MINUS_INF: f"""clamp cumlogsumexp eq exp exp2 logistic max min sort top_k
        {_EXTREMES}""",
}


def op_named(name: str) -> Op:
    """The op for a name such as `jax.dot_general`."""
    if name in control_flow.OPS:
        return control_flow.OPS[name]
    stem = name.removeprefix("jax.")
    if stem not in primitives():
        # As a random op it is told its trip, and is never folded or merged.
        return Op(name, rule=_recorded_type, kernel=_call_python, eager=True, is_random=True)
    traits = Trait.FLUSHES_SUBNORMALS
    for trait, stems in _TRAITS.items():
        traits |= trait if stem in stems.split() else Trait.NONE
    return Op(
        name,
        rule=partial(_abstract_type, stem),
        kernel=partial(_bind, stem),
        widens=False,
        family=next((f for f, stems in _FAMILIES.items() if stem in stems.split()), Family.OTHER),
        traits=traits,
        flops=_FLOPS.get(stem),
        remark=REMARKS.get(stem),
    )


def shown_attribute(name: str, value: Any) -> Any:
    """A parameter as JAX's users know it."""
    return readable(value)


def _abstract_type(stem: str, /, *operands: TensorType, **attrs: Any) -> Type:
    shaped = [(each.concrete_shape, numpy_dtype(each.dtype)) for each in operands]
    return _as_type(binding.result_types(stem, shaped, attrs))


def _bind(stem: str, /, *operands: Array, **attrs: Any) -> Value:
    return control_flow.as_value(binding.bind(stem, operands, attrs))


def _recorded_type(*operands: Type, call: Any = None, **_: Any) -> Type:
    return _as_type(_python_call(call).types)


def _call_python(*operands: Array, node_seed: int, call: Any = None, **_: Any) -> Value:
    if not _python_call(call).is_on_cpu:
        raise UnsupportedError("its mesh has accelerators, and irviz computes only on the CPU")
    return control_flow.as_value(call(operands, node_seed, is_probe=is_probing.get()))


def _python_call(call: Any) -> binding.PythonCall:
    if not isinstance(call, binding.PythonCall):
        raise UnsupportedError("the JAX that is installed has no such primitive for a file to name")
    return call


def _as_type(results: Sequence[binding.Shaped]) -> Type:
    return control_flow.as_type([TensorType(*each) for each in results])


def _product(left: TensorType, /, *_: Any, result: TensorType, **attrs: Any) -> int:
    (summed, _), _ = attrs["dimension_numbers"]
    return 2 * int(result.size) * math.prod(int(left.shape[axis]) for axis in summed)


def _convolution(_: TensorType, weight: TensorType, /, *, result: TensorType, **attrs: Any) -> int:
    outputs = weight.shape[from_plain(attrs["dimension_numbers"]).rhs_spec[0]]
    return 2 * int(result.size) * int(weight.size) // int(outputs)


_FLOPS: dict[str, Callable[..., int]] = {
    "conv_general_dilated": _convolution,
    "dot_general": _product,
}
