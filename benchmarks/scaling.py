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
TURNS, SECONDS_PER_STEP = 5, 7


def measure() -> list[Row]:
    """How time grows with ten times the size, and DynamicToStatic beside printing."""
    small, large = _steps(SMALL), _steps(LARGE)
    gc.freeze()  # Or each collection between two runs would walk all these chains.
    rows = []
    for step in small:
        # The machine's speed drifts, so the two sizes take turns, and each keeps its best.
        turns: list[tuple[float, float]] = []
        while len(turns) < TURNS and sum(map(sum, turns)) < SECONDS_PER_STEP:
            turns.append((small[step](), large[step]()))
        short, long = map(min, zip(*turns, strict=True))
        rows.append(Row(f"{step}, chain of {LARGE:,}", long, f"the same at {SMALL:,}", short, 13))
    reshapes = _reshape_chain(RESHAPES)
    static = seconds(partial(passes.DynamicToStatic(), reshapes))
    task = f"DynamicToStatic, {RESHAPES} reshapes"
    return [*rows, Row(task, static, "printing them", seconds(partial(str, reshapes)), 10)]


def _steps(length: int) -> dict[str, Callable[[], float]]:
    """For each step, the function that times it once."""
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
    timers = {name: partial(seconds, job, repeats=1) for name, job in jobs.items()}
    return {**timers, "free": partial(_seconds_to_free, length)}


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
