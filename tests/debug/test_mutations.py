"""A slice of the mutation benchmark, and the rules by which it counts."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from benchmarks.mutation import algebra, faults, figures, outside, plan
from benchmarks.mutation.cases import Cases
from benchmarks.mutation.subjects import SMALL_GRAPHS, Subject
from benchmarks.mutation.verdicts import Judges
from tests.support.scrambling import scrambled

SLICE = [
    Subject(0, "attention", "float32", 1e-1),
    Subject(0, "layer_norm", "bfloat16", 1e4),
    Subject(0, "conv_net", "float16", 1e-3),
    Subject(0, "activations", "float16", 1e2),
    Subject(0, "cancelling", "float32", 1e6),
    Subject(0, "loop", "float32", 1),
]


@pytest.mark.parametrize("subject", SLICE, ids=str)
def test_faults_are_blamed_on_their_nodes_and_right_rewrites_pass(subject):
    verdicts = plan.run([plan.Share(subject, 5, 0)]).verdicts
    assert sum(verdict.is_fault for verdict in verdicts) == 5 < len(verdicts)
    assert [str(verdict) for verdict in verdicts if verdict.failure] == []


def test_a_constant_may_be_folded_for_an_op_inside_a_branch():
    cases = Cases(Subject(2, "branch", "float16", 100))
    verdict = Judges(cases).verdict(cases.named("times_reciprocal"))
    assert verdict.move > 0 and verdict.kind == "agree"


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_the_evaluator_rounds_each_tensor_as_the_reference_implementation_does(dtype):
    model, feed = Subject(0, "rotary", dtype, 1).build()
    (expected,) = ReferenceEvaluator(model).run(None, feed)
    (actual,) = outside.outputs_of(model, feed, dtype)
    np.testing.assert_array_equal(actual, expected.astype(np.float32))


@pytest.mark.parametrize("identity", algebra.IDENTITIES)
def test_each_identity_applies_somewhere_and_keeps_the_outputs(identity):
    applied = 0
    for name in SMALL_GRAPHS:
        model, feed = Subject(0, name, "float32", 1).build()
        if (respelt := algebra.respelt(model, identity, "float32")) != model:
            outputs = (outside.outputs_of(each, feed, "float32") for each in (model, respelt))
            assert max(outside.moves(*outputs)) < 1e-5, name
            applied += 1
    assert applied


@pytest.mark.parametrize("kind", faults.KINDS)
def test_a_fault_changes_the_one_node_that_it_names(kind):
    model, _ = Subject(0, "attention", "float32", 1).build()
    planted = faults.planted(model, kind, np.random.default_rng(0))
    pairs = zip(model.graph.node, planted.model.graph.node, strict=True)
    (changed,) = (new for old, new in pairs if old != new)
    assert planted.names - set(changed.input) == set(changed.output)


@pytest.mark.parametrize("name", ["loop", "branch"])
def test_scrambling_keeps_what_bodies_compute(name):
    model, feed = Subject(0, name, "float32", 1).build()
    onnx.checker.check_model(other := scrambled(model))
    actual = outside.outputs_of(other, {"input_0": feed["x"]}, "float32")
    np.testing.assert_array_equal(actual, outside.outputs_of(model, feed, "float32"))


def test_a_case_is_made_again_from_its_name():
    subject = Subject(0, "mlp", "float32", 1)
    *_, case = Cases(subject).faults(3, after_rewrite=True)
    assert Cases(subject).named(case.name).model == case.model


def test_wrong_verdicts_show_in_the_page():
    cases = Cases(Subject(0, "mlp", "float32", 1))
    (fault,), rewrite = cases.faults(1, after_rewrite=False), next(cases.right_rewrites())
    swapped = [
        replace(fault, model=rewrite.model),
        replace(fault, culprits=frozenset({"another"})),
        replace(rewrite, model=fault.model),
    ]
    results = plan.Results(list(map(Judges(cases).verdict, swapped)))
    old = figures.PAGE.read_text("utf-8")
    page = figures.rewritten(old, figures.figures_of(results, 0))
    assert "| Faults missed | 2 | **1** | 1 | 0 |" in page
    assert "| Faults blamed on the exact node | 2 | **0.0%** |" in page
    assert "| False alarms on right rewrites | 1 | **1** | 1 | 0 |" in page
    assert page.partition("## Running it")[2] == old.partition("## Running it")[2]
