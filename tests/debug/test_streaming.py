"""A comparison does no more work, and holds no more memory, than the job needs."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest

import irviz
from irviz.debug import engine
from irviz.debug.measures import measure
from irviz.ir import Call
from irviz.runtime.stepper import Stepper
from tests.debug.graphs import model, normal, verdict

LAYERS = 12


@pytest.fixture
def runs(monkeypatch):
    """How often each call was computed, when no tensor outlives its last use by long."""
    counts, compute = Counter(), Stepper.compute

    def counting(self, node, *arguments, **options):
        counts[node] += isinstance(node, Call)
        return compute(self, node, *arguments, **options)

    monkeypatch.setattr(Stepper, "compute", counting)
    monkeypatch.setattr(engine, "_RECENT_BYTES", 8 * normal(8, 8).nbytes)
    return counts


def stack(layer, **weights):
    """Each layer's result is an output, as a decoder's cache is."""
    outputs = ", ".join(f"float[8,8] x{i + 1}" for i in range(LAYERS))
    body = " ".join(layer.format(i=i, x=f"x{i}", y=f"x{i + 1}") for i in range(LAYERS))
    weights |= {f"w{i}": normal(8, 8, seed=i + 1) / 3 for i in range(LAYERS)}
    return model(f"(float[8,8] x0) => ({outputs}) {{ {body} }}", **weights)


PLAIN = "t{i} = MatMul({x}, w{i}) {y} = Sin(t{i})"


def test_a_node_that_both_sides_have_runs_once(runs):
    comparison = irviz.compare(stack(PLAIN), stack(PLAIN), {"x0": normal(8, 8)})
    assert verdict(comparison) is None
    assert runs.total() == 2 * LAYERS


def test_no_node_of_a_quantised_model_runs_again_for_each_layer_or_output(runs):
    coarse = "t{i} = MatMul({x}, w{i}) q{i} = QuantizeLinear(t{i}, s, z) "
    coarse += "d{i} = DequantizeLinear(q{i}, s, z) {y} = Sin(d{i})"
    quantised = stack(coarse, s=np.float32(0.3), z=np.int8(0))
    comparison = irviz.compare(stack(PLAIN), quantised, {"x0": normal(8, 8)})
    assert comparison.first.kind == "precision"
    assert max(runs.values()) <= 4


@pytest.mark.parametrize("masked", [False, True])
def test_a_large_error_is_measured_without_a_copy(masked):
    a = normal(2**21)
    b = a + normal(2**21, seed=1) / 100
    seen = slice(2**20 + 5) if masked else slice(None)
    x, y = a[seen].astype(np.float64), b[seen].astype(np.float64)
    if masked:
        a[seen.stop :] = b[seen.stop :] = np.finfo(np.float32).min
    tracemalloc.start()
    error = measure(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.nbytes / 2
    assert error.absolute == np.abs(x - y).max()
    assert error.relative == pytest.approx(np.linalg.norm(x - y) / np.linalg.norm(x))
    assert error.cosine == pytest.approx(1 - x @ y / np.linalg.norm(x) / np.linalg.norm(y))


def test_a_fault_is_not_judged_again_at_each_residual_connection(runs):
    def residual(first, layers):
        layer = "m{i} = Mul(x{i}, big) s{i} = {op}(m{i}) x{j} = Add(x{i}, s{i})"
        ops = [first, *["Sin"] * (layers - 1)]
        body = " ".join(layer.format(i=i, j=i + 1, op=op) for i, op in enumerate(ops))
        signature = f"(float[8,8] x0) => (float[8,8] x{layers})"
        return model(f"{signature} {{ {body} }}", big=np.float32(50))

    def most_runs(layers):
        runs.clear()
        sides = residual("Sin", layers), residual("Cos", layers)
        assert verdict(irviz.compare(*sides, {"x0": 100 * normal(8, 8)})) == ("logic", "s0")
        return max(runs.values())

    assert most_runs(24) == most_runs(8)
