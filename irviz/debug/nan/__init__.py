"""Finds the node that makes the NaN or Inf that spoils a model's outputs."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from irviz import runtime, text
from irviz.debug.findings import Finding
from irviz.debug.nan.taints import minus_inf, tensors_in
from irviz.debug.nan.tracker import Outbreak, Tracker
from irviz.debug.nodes import function_holding, name_of, outputs_of, source_of, tensor_name
from irviz.debug.reproducer import CapturedInputs, Reproducer, cut
from irviz.debug.sides import open_module
from irviz.ir import Call, Constant, Expr, Function, If, IRModule, Op, Tuple, Var, free_vars
from irviz.ir.errors import RunError
from irviz.ir.traversal import has_bodies
from irviz.runtime.captures import capture_of
from irviz.runtime.errors import reported
from irviz.runtime.inputs import bind_inputs
from irviz.runtime.stepper import Stepper
from irviz.runtime.value import Failure, Value


def find_nan(mod: Any, inputs: Mapping[str, Any] | None = None) -> Finding | None:
    """The first node to make a NaN or Inf that an output depends on, or None.

    One that leaves an output NaN or Inf comes before one that only distorts it. Elements that are
    discarded do not count, nor does a mask's -inf. A NaN that comes of a mask does, such as a
    softmax over a row that is all masked. If it finds none and a node cannot run, it raises.
    """
    module = open_module(mod)
    values = runtime.values(module, inputs)
    tracker, result = _track(module, values)
    if harmful := tracker.harmful | tracker.taints_in(result):
        worst = min(harmful)
        remark = "; what comes of it is finite, but may be wrong" if worst.is_finite else ""
        if isinstance(result, Failure):
            remark = "; not every output could be computed"
        if worst.fault in tracker.blurred:
            remark += "; it does so on many later trips too, and one of those may do the harm"
        return _finding(values, tracker.faults[worst.fault], remark)
    if isinstance(result, Failure):
        raise reported(result, module)
    if any(minus_inf(tensor).any() for tensor in tensors_in(result)):
        warnings.warn("an output holds -Inf, from a mask in the model or its inputs", stacklevel=2)
    return _made_by_fusion(values)


def _made_by_fusion(values: runtime.Values) -> Finding | None:
    """An output of a capture that is NaN when it is compiled whole, though no node makes one."""
    module = values.module
    main, capture = module["main"], capture_of(module["main"])
    if capture is None or main.body is not capture.body:
        return None
    for node, value in zip(
        outputs_of(module), capture.fused_outputs(values.inputs) or (), strict=False
    ):
        if count := int((value != value).sum()):
            number = text.number(module).ids[node]
            reason = (
                f"compiled whole, this output has NaN in {count:,} of {value.size:,} elements, but "
                "no node makes one on its own: fusion skips a rounding somewhere before it"
            )
            place, source = text.locate(node, module), source_of(node)
            name, inputs = name_of(node, number), values.inputs
            return Finding(
                number, name, reason, place, (), module=module, source=source, inputs=inputs
            )
    return None


def _track(module: IRModule, values: runtime.Values) -> tuple[Tracker, Value]:
    """Runs `main`: plain ops in compiled chunks, and bodies a node at a time."""
    given = bind_inputs(module["main"], values.inputs)
    stepper = Stepper(module, given)
    live: dict[Expr, Value] = {}

    def value_of(node: Expr) -> Value:
        try:
            return live[node] if node in live else values.compute(node)
        except RunError:
            return None

    tracker, outputs = Tracker(stepper.result, value_of), set(outputs_of(module))
    uses = Counter(operand for node in stepper.order for operand in stepper.operands(node))
    for node in stepper.order:
        sources = stepper.operands(node)
        operands, run = [live[source] for source in sources], partial(stepper.compute, node)
        if node in given:
            live[node] = given[node]
            tracker.admit(node, given[node])
        elif has_bodies(node):
            live[node] = tracker.compute(node, operands, partial(run, watcher=tracker))
        elif isinstance(node, Call) and isinstance(node.op, Op):
            result = None if tracker.has_mended else value_of(node)
            result = run(operands) if result is None else result
            live[node] = tracker.follow(node, operands, result, run)
        else:
            live[node] = run(operands, tracker)
            if isinstance(node, If):
                tracker.harmful |= tracker.taints_in(operands[0])
        if isinstance(live[node], Failure):
            tracker.harmful |= tracker.taints_in(operands)
        elif node in outputs:
            tracker.admit(node, live[node])
        uses.subtract(sources)
        for source in {source for source in sources if not uses[source]}:
            del live[source]
    return tracker, live[stepper.result]


def _finding(values: runtime.Values, fault: Outbreak, remark: str) -> Finding:
    module, node = values.module, fault.place.node
    function = function_holding(node, module)
    ids = text.number(module, function).ids
    return Finding(
        ids[node],
        name_of(node, ids[node]),
        _reason(fault, ids) + _read_by_gradient(node, ids) + remark,
        text.locate(node, module),
        [partial(_reproducer, values, fault, is_alone) for is_alone in (True, False)],
        trips=fault.place.trips,
        calls=fault.place.calls,
        function=function,
        module=module,
        source=source_of(node),
        inputs=values.inputs,
    )


def _reason(fault: Outbreak, ids: Mapping[Expr, int]) -> str:
    node = fault.place.node
    what = f"{fault.what} in {fault.count:,} of {fault.size:,} elements"
    if isinstance(node, Var | Constant):
        return f"it already holds {what}"
    if fault.remark:
        return f"it makes {what}: {fault.remark}"
    for source, held in fault.held.items():
        holder = "an attribute" if source is node else f"its operand {name_of(source, ids[source])}"
        return f"it makes {what}, and {holder} holds {held}"
    return f"it makes {what}, from finite inputs"


def _read_by_gradient(node: Expr, nodes: Iterable[Expr]) -> str:
    own = source_of(node)
    for user in nodes if own and not own.phase else ():
        other = source_of(user) if node in user.children else None
        if other and other.phase and replace(other, phase="") == own:
            return f"; its {other.phase} reads it too, so discarding it later does not help"
    return ""


def _reproducer(values: runtime.Values, fault: Outbreak, is_alone: bool) -> Reproducer:
    """The node on its operands, or else all that leads up to it."""
    given = bind_inputs(values.module["main"], values.inputs)
    inputs, node = CapturedInputs(given), fault.place.node

    def feed(expr: Expr) -> Var | None:
        if not (is_alone or expr in given):
            return None
        return inputs.capture(expr, tensor_name(expr), values.compute(expr))

    def stand_in(arg: Expr, value: Value) -> Expr:
        if isinstance(value, tuple | list):
            return Tuple([stand_in(Var("item"), item) for item in value])
        is_fixed = isinstance(arg, Constant) and arg.is_fixed
        return arg if is_fixed else inputs.capture(arg, tensor_name(arg), value) or arg

    if is_alone and fault.place.calls:
        alone = node.rebuilt(list(map(stand_in, node.children, fault.operands)))
        model = IRModule.from_expr(Function(free_vars(alone), alone))
    else:
        model = cut(Stepper(values.module), (*fault.place.calls, node)[0], feed)
    # A mask's -Inf may be there beside the fault, and stay once that is mended.
    check = {"check": "finite", "unwanted": re.findall("NaN|-?Inf", fault.what)}
    return Reproducer({"model": model}, inputs.values, check)
