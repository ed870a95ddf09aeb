"""Capturing a Flax training step beside tracing it, and finding its NaN beside `jax_debug_nans`."""

import time

import jax
import numpy as np

import irviz
from benchmarks.harness import Row, in_new_process, seconds
from tests.support.flax_transformer import training

LAYERS = 2
TURNS = 7


def _capture_times() -> tuple[float, float]:
    """Each turn has a new function, since JAX remembers the trace of an old one."""
    new_step, arguments = training(LAYERS)

    def turn() -> tuple[float, float]:
        ours = seconds(lambda: irviz.types(irviz.capture(new_step(), *arguments)), repeats=1)
        return ours, seconds(lambda: jax.make_jaxpr(new_step())(*arguments), repeats=1)

    turn()
    ours, theirs = np.median([turn() for _ in range(TURNS)], axis=0)
    return ours, theirs


def _time_to_nan(with_irviz: bool) -> float:
    """From a step that has not been traced or compiled to the answer."""
    new_step, arguments = training(LAYERS, is_faulty=True)
    start = time.perf_counter()
    if with_irviz:
        finding = irviz.find_nan(irviz.capture(new_step(), *arguments))
        assert finding and finding.source and finding.source.text.startswith("length =")
        return time.perf_counter() - start
    try:
        with jax.debug_nans(True):
            jax.jit(new_step())(*arguments)
    except FloatingPointError:
        return time.perf_counter() - start
    raise AssertionError("jax_debug_nans found nothing")


def measure() -> list[Row]:
    capturing, tracing = _capture_times()
    ours, theirs = (in_new_process(_time_to_nan, with_irviz) for with_irviz in (True, False))
    return [
        Row("Capture and type a Flax training step", capturing, "make_jaxpr", tracing, goal=2),
        Row("Find the NaN in that step", ours, "jax_debug_nans", theirs, goal=1),
    ]
