"""Describes the divergence that a sweep found, and cuts its reproducer."""

from functools import partial

from irviz import text
from irviz.analysis.diffing.content import kind
from irviz.debug.findings import Divergence
from irviz.debug.nodes import name_of, tensor_name
from irviz.debug.reproducer import CapturedInputs, Reproducer, cut, runner_for
from irviz.debug.sweep import Sweep
from irviz.debug.tolerance import INCOMPARABLE, TensorError, tensors_in, typical_magnitude, widened
from irviz.ir import Call, Expr, IRModule, Op, TupleGetItem, Var, post_order
from irviz.ir.dtypes import dtype_name
from irviz.ir.wording import listed
from irviz.runtime.value import Failure, Value, is_tensor, type_of


def divergence_at(node: Expr, sweep: Sweep, step: tuple[int, str] | None) -> Divergence:
    """What went wrong at `node`, one of the sweep's mismatches. `step` is its index and name."""
    ids, reference = text.number(sweep.module).ids, sweep.reference
    match, value = sweep.mismatches[node], sweep.value(node)
    culprit = value.node if isinstance(value, Failure) and value.node in ids else node
    reason = _reason(reference.value(match.counterpart), value, match.error)
    inserted = _inserted_before(node, sweep) if culprit is node else []
    if inserted:
        names = listed(f"%{ids[each]} {kind(each)}" for each in inserted)
        reason += f"; it is unchanged, but now reads from the new {names}"
    return Divergence(
        ids[culprit],
        name_of(culprit, ids[culprit]),
        reason,
        _place(culprit, sweep.module),
        partial(_reproducer, node, sweep),
        reference_id=text.number(reference.module).ids[match.counterpart],
        error=match.error,
        step=None if step is None else step[1],
        step_index=None if step is None else step[0],
        inserted=tuple(ids[each] for each in inserted),
    )


def _reason(theirs: Value, ours: Value, error: TensorError) -> str:
    if isinstance(ours, Failure):
        return f"it cannot be computed: {ours.error}"
    if [t.shape for t in tensors_in(theirs)] != [t.shape for t in tensors_in(ours)]:
        return f"it is {type_of(ours)}, against {type_of(theirs)}"
    if error == INCOMPARABLE:
        is_text = any(tensor.dtype.kind in "OSUT" for tensor in tensors_in((theirs, ours)))
        return "it differs" if is_text else "only one side has a NaN or Inf"
    return f"it is off by {error}"


def _inserted_before(node: Expr, sweep: Sweep) -> list[Expr]:
    """The new calls that lead up to `node`, if they are all that changed about it."""

    def is_new(expr: Expr) -> bool:
        is_paired = expr in sweep.agreed or expr in sweep.pairing.originals
        return isinstance(expr, Call | TupleGetItem) and not is_paired

    def new_operands(expr: Expr) -> list[Expr]:
        return list(filter(is_new, sweep.stepper.operands(expr)))

    new = [expr for expr in post_order(node, children=new_operands) if expr is not node]
    if not sweep.pairing.is_unchanged(node, sweep.agreed, apart_from=new):
        return []
    return [expr for expr in new if isinstance(expr, Call)]


def _place(node: Expr, module: IRModule) -> str:
    """Where `node` is. `%1 = %0.0` alone would not say which op is at fault."""
    source = node.tuple_value if isinstance(node, TupleGetItem) else None
    op = source.op if isinstance(source, Call) else None
    return text.locate(node, module) + (f", an output of {op.name}" if isinstance(op, Op) else "")


def _reproducer(node: Expr, sweep: Sweep) -> Reproducer:
    reference, counterpart = sweep.reference, sweep.mismatches[node].counterpart
    inputs, agreed = CapturedInputs(), set(sweep.agreed.values())

    def their_input(expr: Expr) -> Var | None:
        is_cut = expr in agreed or expr in reference.module["main"].params
        return inputs.capture(expr, tensor_name(expr), reference.tensor(expr)) if is_cut else None

    def our_input(expr: Expr) -> Var | None:
        if expr not in sweep.agreed:
            return inputs.capture(expr, tensor_name(expr), sweep.inputs.get(expr))
        agreeing, given = sweep.agreed[expr], sweep.value(expr)
        if given is reference.tensor(agreeing):
            return their_input(agreeing)
        return inputs.capture((expr, "cast"), tensor_name(expr), given)

    expected, value = reference.value(counterpart), sweep.value(node)
    dtypes = [dtype_name(tensor.dtype) for tensor in tensors_in((expected, value))]
    rtol, atol = sweep.tolerance_at(node).for_dtypes(*dtypes)
    if rtol:
        magnitudes = (typical_magnitude(widened(tensor)) for tensor in tensors_in(expected))
        atol += rtol * max(magnitudes, default=0.0)
    check = {"check": "agree", "rtol": float(rtol), "atol": float(atol)}
    if reference.is_foreign:
        model = cut(sweep.module, node, our_input)
        # A runtime would only agree with its own tensor.
        if (runner := runner_for(model)) and runner.name == reference.name and is_tensor(value):
            expected = value
        return Reproducer({"model": model}, inputs.arrays, check, expected)
    before = cut(reference.module, counterpart, their_input)
    after = cut(sweep.module, node, our_input)
    return Reproducer({"before": before, "after": after}, inputs.arrays, check)
