"""The types of what a body gives, over any number of trips."""

from collections.abc import Callable, Sequence

from irviz.analysis.inference import Inference
from irviz.dialects.onnx.ops.node import Body
from irviz.dialects.onnx.ops.optionals import either
from irviz.dialects.relay.ops.rules import with_new_axis
from irviz.ir import Dim, Fact, TensorType, TupleType, Type
from irviz.ir.errors import TypeRuleError
from irviz.runtime.value import type_of


def settled(
    initial: Sequence[Type], step: Callable[[list[Fact]], list[Fact]]
) -> tuple[list[Type], list[Fact]]:
    """Types for the carried values that hold on every trip, and the body's outputs with them."""
    carried = list(initial)
    while True:
        outputs = step([Fact(type_) for type_ in carried])
        if len(outputs) < len(carried):
            raise TypeRuleError(f"the body must give back its {len(carried)} carried values")
        widened = [either(a, b.type) for a, b in zip(carried, outputs, strict=False)]
        if widened == carried:
            return carried, outputs
        carried = widened


def stacked_type(item: Type, count: Dim, axis: int = 0) -> Type:
    """The type of `count` items side by side on a new axis."""
    if not (isinstance(item, TensorType) and item.has_rank):
        return item
    return with_new_axis(item, axis, count)


def output_types(body: Body, arguments: Sequence[Type]) -> Sequence[Type]:
    """The types of what a body that is never called would give."""
    function = body.function.function
    inference = Inference(body.function.machine.module)
    types = [*arguments, *map(type_of, body.captures)]
    for param, type_ in zip(function.params, types, strict=True):
        inference.assume(param, Fact(type_))
    result = inference.type(function.body)
    return result.fields if isinstance(result, TupleType) else [result]
