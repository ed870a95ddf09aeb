"""Where the time of a warm run goes."""

import resource
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

from benchmarks.harness import medians

_KINDS = "products and convolutions", "other compiled nodes", "nodes in NumPy"
_PRODUCTS = {"dot_general", "conv_general_dilated"}


def profile(run: Callable[[], object]) -> str:
    """The median time of `run` in each kind of program and between them, and its page faults."""
    from irviz_kernels.program import _Compiled, _OnHost

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def run_program(program: Any, *arguments: Any) -> Any:
            start = time.perf_counter()
            results = method(program, *arguments)
            spent[program] += time.perf_counter() - start
            return results

        return run_program

    def kind(program: Any) -> str:
        if isinstance(program, _OnHost):
            return _KINDS[2]
        return _KINDS[_PRODUCTS.isdisjoint(each.primitive.name for each in program._equations)]

    def turn() -> list[float]:
        spent.clear()
        faults, start = _page_faults(), time.perf_counter()
        run()
        between = time.perf_counter() - start - sum(spent.values())
        times = [sum(t for p, t in spent.items() if kind(p) == name) for name in _KINDS]
        return [*times, between, _page_faults() - faults]

    spent: defaultdict[Any, float] = defaultdict(float)
    with ExitStack() as patches:
        for each in _Compiled, _OnHost:
            patches.enter_context(patch.object(each, "run", timed(each.run)))
        *times, pages = medians(turn, 21)
    parts = zip((*_KINDS, "between the nodes"), times, strict=True)
    return ", ".join(f"{name} {t * 1000:.1f} ms" for name, t in parts) + f"; {pages} page faults"


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt
