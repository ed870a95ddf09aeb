"""The usual reasons for which an export differs from the eager run."""

from collections.abc import Iterator, Sequence, Set

from irviz.dialects.torch import ops
from irviz.ir import Call, Constant, Expr, Op, TensorType, post_order
from irviz.ir.wording import listed
from irviz.runtime.captures import Capture


def caveats(changed: Sequence[str], stems: Set[str]) -> Iterator[str]:
    """What the graph leaves out of a run that `changed` these, and ran the ops of these `stems`."""
    if changed:
        yield (
            f"The run changes {listed(map(repr, changed))}, but does not return that, so a later "
            "call may differ."
        )
    if "nested_tensor_from_mask_left_aligned" in stems:
        yield (
            "Without gradients, nn.TransformerEncoder may take a fast path that zeroes the padded "
            "positions. Neither a capture nor an export takes it."
        )


def explain(
    capture: Capture, own: Sequence[Expr], other: Sequence[Expr]
) -> tuple[Expr | None, str]:
    """The first reason that fits the nodes that differ, with the node that it is about."""
    calls = [node for node in own if isinstance(node, Call)]
    trains = [[node for node in side if _is_training(node)] for side in (own, other)]
    if trains[0] and not trains[1]:
        return trains[0][0], "the captured model is in training mode: call model.eval() first"
    if trains[1] and not trains[0]:
        # An idle dropout changes nothing, so it is among the operands that still agree.
        idle = (arg for call in calls for arg in call.args if _is_call_of("torch.dropout", arg))
        norms = (call for call in calls if _is_call_of("torch.batch_norm", call))
        node = next(idle if _is_random(trains[1][0]) else norms, None)
        return node, "the other model was left in training mode"
    if node := next(filter(_is_random, (*own, *other)), None):
        mode = ", as in training mode" if trains[0] else ""
        return node, f"it is random{mode}, and each side draws its own numbers"
    if any(_is_pytorchs(node) for node in other):
        return None, ""
    lost = "it writes in place through a view, which an exporter may lose"
    writes = ((call, lost) for call in calls if _is_call_of(ops.WRITTEN, call))
    return next(_baked(capture, calls, other), None) or next(writes, (None, ""))


def _baked(
    capture: Capture, calls: Sequence[Call], other: Sequence[Expr]
) -> Iterator[tuple[Expr | None, str]]:
    guards = [node for node in post_order(capture.body) if _is_call_of(ops.GUARD, node)]
    theirs = {number for node in other for number in map(_number_in, node.children)}
    for call in calls:
        numbers = {v for v in call.attrs.values() if type(v) in (int, float)} - theirs
        for guard in guards:
            assert isinstance(guard, Call)
            seen = guard.args[1]
            if guard.serial < call.serial and _number_in(seen) in numbers:
                yield (
                    call,
                    f"tracing has baked in the number that Python reads at {guard.attrs.line}",
                )
        for name, tensor in capture.inputs.items():
            if (size := call.attrs.get("other")) in numbers & set(tensor.shape):
                yield (
                    call,
                    f"its {size:g} is also a size of {name!r}, which tracing may have baked in",
                )
    for node in (each for call in calls for each in (call, *call.args)):
        if isinstance(node, Call) and _is_call_of(ops.ASSUMING, node):
            guard = node.args[1]
            assert isinstance(guard, Call)
            yield (
                None,
                (
                    f"it follows a branch on data or an .item(), at {guard.attrs.line}; "
                    "tracing bakes in the outcome for the inputs that it saw"
                ),
            )


def _is_call_of(name: str, node: Expr) -> bool:
    return isinstance(node, Call) and isinstance(node.op, Op) and node.op.name == name


def _is_pytorchs(node: Expr) -> bool:
    """Whether it was captured too, and so not traced."""
    return isinstance(node, Call) and isinstance(node.op, Op) and node.op.dialect.prefix == "torch."


def _number_in(node: Expr) -> float | None:
    if not (isinstance(node, Constant) and node.is_fixed):
        return None
    type_ = node.tensor.type
    is_number = isinstance(type_, TensorType) and type_.size == 1 and type_.dtype != "bool"
    return node.array.item() if is_number else None


def _is_random(node: Expr) -> bool:
    if not isinstance(node, Call):
        return False
    return node.is_random or any(a.span and a.span.name == ops.RANDOM_STATE for a in node.args)


def _is_training(node: Expr) -> bool:
    """By PyTorch's attributes, or by ONNX's."""
    if not isinstance(node, Call):
        return False
    is_dropout = isinstance(node.op, Op) and node.op.random_switch is not None
    if is_dropout or node.attrs.get("train") or node.attrs.get("dropout_p"):
        return _is_random(node)
    has_statistics = node.attrs.get("running_mean", "an operand") is not None
    return bool(node.attrs.get("training_mode") or (node.attrs.get("training") and has_statistics))
