"""Long chains: every step at 100,000 calls beside the same step at 10,000.

The time at 10,000 is the mean over ten separate chains, whose results are all kept until the last
is done. So both sizes go through the same amount of memory. One small chain, run again and again,
would stay in the processor's cache and reuse its pages, which the large one cannot.
"""

import gc
import statistics
import time
import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial

from benchmarks.harness import Row, amount, seconds
from irviz import text
from irviz.dialects.relay import ops
from irviz.ir import Expr, Function, IRModule, TensorType, Tuple, Var, structural_equal
from irviz.relay import transform
from irviz.relay.dataflow_pattern import is_op, wildcard

SMALL, LARGE = 10_000, 100_000
GOAL = 13
RESHAPES = 300
TURNS = 5

# From a length to the job, with its input ready.
Step = Callable[[int], Callable[[], object]]


def measure() -> list[Row]:
    """How time and memory grow with ten times the size, and DynamicToStatic beside printing."""
    steps = _steps()
    times = [time_row(name, step) for name, step in steps.items()]
    reshapes = _reshape_chain(RESHAPES)
    static = seconds(partial(transform.DynamicToStatic(), reshapes))
    task = f"DynamicToStatic on {RESHAPES} reshapes"
    beside_printing = Row(task, static, "printing them", seconds(partial(str, reshapes)), 10)
    return [*times, *(memory_row(name, step) for name, step in steps.items()), beside_printing]


def sentence(rows: Sequence[Row]) -> str:
    """What the rows of `measure` come to."""
    *steps, reshapes = rows
    times, peaks = ([row for row in steps if row.unit == unit] for unit in ("s", "MB"))
    slowest, largest = (max(group, key=lambda row: row.ours) for group in (times, peaks))
    return (
        f"From a chain of {SMALL:,} calls to one of {LARGE:,}, each of {len(times)} steps takes "
        f"at most {max(row.ratio for row in times):.3g} times as long "
        f"({slowest.task} is the slowest, at {amount(slowest.ours, 's')}) and "
        f"{max(row.ratio for row in peaks):.3g} times the memory "
        f"({largest.task} needs most, {amount(largest.ours, 'MB')}), against a goal of {GOAL}; "
        f"{reshapes.task} takes {reshapes.ratio:.3g} times as long as {reshapes.peer}, "
        f"against a goal of {reshapes.goal:.3g}."
    )


def time_row(name: str, step: Step) -> Row:
    """The turn with the median ratio."""
    turns = sorted((_turn(step) for _ in range(TURNS)), key=lambda times: times[1] / times[0])
    short, long = turns[TURNS // 2]
    return Row(name, long, f"the same at {SMALL:,}", short, GOAL)


def memory_row(name: str, step: Step) -> Row:
    """The most that Python holds during the step, its input included."""
    small, large = _peak_megabytes(step, SMALL), _peak_megabytes(step, LARGE)
    return Row(name, large, f"the same at {SMALL:,}", small, GOAL, unit="MB")


def _turn(step: Step) -> tuple[float, float]:
    """The time at each size. The machine's speed drifts, so the large job runs amid the small."""
    jobs = [(SMALL, step(SMALL)) for _ in range(LARGE // SMALL)]
    jobs.insert(len(jobs) // 2, (LARGE, step(LARGE)))
    times: dict[int, list[float]] = {SMALL: [], LARGE: []}
    results = []
    gc.collect()
    for length, job in jobs:
        start = time.perf_counter()
        results.append(job())
        times[length].append(time.perf_counter() - start)
    return statistics.mean(times[SMALL]), times[LARGE][0]


def _peak_megabytes(step: Step, length: int) -> float:
    tracemalloc.start()
    job = step(length)
    gc.collect()
    tracemalloc.reset_peak()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def _steps() -> dict[str, Step]:
    def on(job: Callable[..., object], *inputs: Callable[[int], object]) -> Step:
        return lambda length: partial(job, *[make(length) for make in inputs])

    def lets(length: int) -> IRModule:
        return transform.ToANormalForm()(_chain(length))

    def with_unused_function(length: int) -> IRModule:
        return IRModule({"main": _chain(length)["main"], "unused": Function([], Tuple([]))})

    relu_of_sum = is_op("nn.relu")(is_op("add")(wildcard(), wildcard()))
    inputs: dict[transform.Pass, Callable[[int], IRModule]] = {
        transform.InferType(): _chain,
        transform.DynamicToStatic(): lambda length: _reshape_chain(length // 2),
        transform.FoldConstant(): _chain,
        transform.DeadCodeElimination(inline_once=True): lets,
        transform.EliminateCommonSubexpr(): _chain,
        transform.SimplifyInference(): _chain,
        transform.SimplifyExpr(): _chain,
        transform.FuseOps(): _chain,
        transform.DefuseOps(): lambda length: transform.FuseOps()(_chain(length)),
        transform.ToANormalForm(): _chain,
        transform.ToGraphNormalForm(): lets,
        transform.RemoveUnusedFunctions(): with_unused_function,
        transform.MergeComposite([("add_relu", relu_of_sum)]): _chain,
    }
    return {
        "print": on(str, _chain),
        "parse": on(text.parse, lambda length: str(_chain(length))),
        "compare": on(structural_equal, _chain, _chain),
        **{step.info.name: on(step, make) for step, make in inputs.items()},
        "free": on(list.clear, lambda length: [_chain(length)]),
    }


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
