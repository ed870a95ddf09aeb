"""Faults planted in one pass of five must be traced to that pass and node."""

import subprocess
import sys

import numpy as np
import onnx
import onnxsim
import pytest

import irviz
from irviz import relay
from irviz.formats.onnx import to_model
from irviz.ir import Call, post_order
from irviz.ir.rewriting import transform
from tests.debug.pipelines import (
    FAULTS,
    division_to_product,
    fold_batch_norm,
    ort_output,
    scramble,
    small_cnn,
    square_to_product,
)
from tests.support.models import minilm_feed, model_path

PASSES = [
    relay.transform.EliminateCommonSubexpr(),
    division_to_product,
    relay.transform.FoldConstant(),
    fold_batch_norm,
    square_to_product,
]


def cnn():
    model, feed = small_cnn()
    return irviz.load(model), feed


def minilm():
    return irviz.load(model_path("minilm")), minilm_feed(length=12)


def with_fault(mod, fault, target):
    mod = mod.copy()
    mod["main"] = transform(mod["main"], lambda old, new: fault(new) if old is target else new)
    return mod


def choose_target(mod, fault, feed, expected, random):
    """A node at which the fault changes ONNX Runtime's output, or stops it running."""
    nodes = [n for n in post_order(mod["main"]) if isinstance(n, Call) and fault(n) is not None]
    for index in random.permutation(len(nodes)):
        try:
            output = ort_output(to_model(with_fault(mod, fault, nodes[index])), feed)
            if np.allclose(output, expected, rtol=1e-3, atol=1e-3):
                continue
        except Exception:
            pass
        return nodes[index].span.tensor
    raise AssertionError(f"{fault.__name__} alters nothing")


def trace_planted_fault(mod, feed, expected, seed, folder):
    """What went wrong in tracing one seeded fault, or None."""
    random = np.random.default_rng(seed)
    fault, position, is_scrambled = FAULTS[seed // 2 % 4], random.integers(5), seed % 2
    planted = {}

    def faulty(mod):
        mod = PASSES[position](mod)
        planted["name"] = name = choose_target(mod, fault, feed, expected, random)
        return with_fault(mod, fault, irviz.text.number(mod).resolve(name))

    def faulty_onnx(model):
        model = to_model(faulty(irviz.load(model)))
        planted["name"] = scramble(model, seed).get(planted["name"], planted["name"])
        return model

    passes = list(PASSES)
    passes[position] = irviz.onnx_pass(faulty_onnx, name="faulty") if is_scrambled else faulty
    trace = irviz.trace(mod, passes)
    first = trace.compare(feed).first
    if first is None or (first.step, first.name) != ("faulty", planted["name"]):
        return f"seed {seed}: {fault.__name__} at {planted}, but found {first}\n{trace}"
    script = first.save(folder / str(seed))
    for path in script.parent.glob("*.onnx"):
        if (
            len(nodes := [n.op_type for n in onnx.load(path).graph.node if n.op_type != "Constant"])
            > 5
        ):
            return f"seed {seed}: {path.name} has {nodes}"
    if subprocess.run([sys.executable, script], capture_output=True).returncode == 0:
        return f"seed {seed}: the script does not show the fault"


def misses(load, seeds, folder):
    mod, feed = load()
    expected = ort_output(to_model(mod), feed)
    return list(filter(None, (trace_planted_fault(mod, feed, expected, s, folder) for s in seeds)))


def test_each_kind_of_fault_is_traced_with_and_without_a_record(tmp_path):
    assert misses(cnn, range(8), tmp_path) == []


@pytest.mark.parametrize("load", [cnn, pytest.param(minilm, marks=pytest.mark.slow)])
@pytest.mark.parametrize("simplify_first", [True, False])
def test_correct_pipelines_raise_no_alarm(load, simplify_first):
    mod, feed = load()
    simplify = irviz.onnx_pass(onnxsim.simplify)
    trace = irviz.trace(mod, [simplify, *PASSES] if simplify_first else [*PASSES, simplify])
    assert [step.error for step in trace.steps] == [None] * 6
    assert sum(bool(step.diff) for step in trace.steps) >= 2
    assert trace.compare(feed).first is None
    assert irviz.compare(mod, trace.module, feed).first is None
