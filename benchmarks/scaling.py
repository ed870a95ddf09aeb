"""Long chains: every step at 100,000 calls beside the same step at 10,000."""

import gc
import time
from collections.abc import Callable
from functools import partial

from benchmarks.harness import Row, seconds
from irviz import ops, passes, text
from irviz.ir import Expr, IRModule, TensorType, Var, structural_equal
from irviz.relay.dataflow_pattern import is_op, wildcard

SMALL, LARGE = 10_000, 100_000
RESHAPES = 300


def measure() -> list[Row]:
    """How time grows with ten times the size, and DynamicToStatic beside printing."""
    small, large = _time_steps(SMALL, repeats=3), _time_steps(LARGE, repeats=1)
    rows = [
        Row(f"{step}, chain of {LARGE:,}", large[step], f"the same at {SMALL:,}", small[step], 13)
        for step in small
    ]
    reshapes = _reshape_chain(RESHAPES)
    static = seconds(partial(passes.DynamicToStatic(), reshapes))
    task = f"DynamicToStatic, {RESHAPES} reshapes"
    return [*rows, Row(task, static, "printing them", seconds(partial(str, reshapes)), 10)]


def _time_steps(length: int, repeats: int) -> dict[str, float]:
    chain = _chain(length)
    source, twin = str(chain), _chain(length)
    lets, fused = passes.ToANormalForm()(chain), passes.FuseOps()(chain)
    relu_of_sum = is_op("nn.relu")(is_op("add")(wildcard(), wildcard()))
    jobs: dict[str, Callable[[], object]] = {
        "print": partial(str, chain),
        "parse": partial(text.parse, source),
        "compare": partial(structural_equal, chain, twin),
    }
    for step, subject in [
        (passes.InferType(), chain),
        (passes.DynamicToStatic(), _reshape_chain(length // 2)),
        (passes.FoldConstant(), chain),
        (passes.DeadCodeElimination(inline_once=True), lets),
        (passes.EliminateCommonSubexpr(), chain),
        (passes.SimplifyInference(), chain),
        (passes.SimplifyExpr(), chain),
        (passes.FuseOps(), chain),
        (passes.DefuseOps(), fused),
        (passes.ToANormalForm(), chain),
        (passes.ToGraphNormalForm(), lets),
        (passes.RemoveUnusedFunctions(), chain),
        (passes.MergeComposite([("add_relu", relu_of_sum)]), chain),
    ]:
        jobs[step.info.name] = partial(step, subject)
    times = {name: seconds(job, repeats=repeats) for name, job in jobs.items()}
    return times | {"free": _seconds_to_free(length)}


def _seconds_to_free(length: int) -> float:
    chain = _chain(length)
    gc.collect()
    start = time.perf_counter()
    del chain
    return time.perf_counter() - start


def _chain(length: int) -> IRModule:
    x = Var("x", TensorType((2, 3)))
    result: Expr = x
    for _ in range(length // 2):
        result = ops.relu(result + x)
    return IRModule.from_expr(result)


def _reshape_chain(length: int) -> IRModule:
    like = Var("like", TensorType((3, 2)))
    result: Expr = Var("x", TensorType((2, 3)))
    for _ in range(length):
        result = ops.dyn_reshape(result, ops.shape_of(like, dtype="int32"), newshape=())
    return IRModule.from_expr(result)
