"""Printing and parsing a chain of 100,000, beside the same at a tenth of the length."""

from collections.abc import Callable

from benchmarks.harness import Row, seconds
from irviz import text
from irviz.ir import Expr, IRModule, Let, TensorType, Var

LENGTH = 100_000


def _calls(length: int) -> Expr:
    expr: Expr = Var("x", TensorType((2, 3)))
    for _ in range(length):
        expr = -expr
    return expr


def _lets(length: int) -> Expr:
    variables = [Var("v", TensorType((2, 3))) for _ in range(length + 1)]
    expr: Expr = variables[-1]
    for index in reversed(range(length)):
        expr = Let(variables[index + 1], -variables[index], expr)
    return expr


def _times(build: Callable[[int], Expr], length: int) -> tuple[float, float]:
    module = IRModule.from_expr(build(length))
    source = str(module)
    return seconds(lambda: str(module), repeats=3), seconds(lambda: text.parse(source), repeats=3)


def measure() -> list[Row]:
    return [
        Row(f"{task} a chain of {LENGTH:,} {kind}", long, "a tenth of the length", short, goal=13)
        for kind, build in (("calls", _calls), ("lets", _lets))
        for task, long, short in zip(
            ("Print", "Parse"), _times(build, LENGTH), _times(build, LENGTH // 10), strict=True
        )
    ]
