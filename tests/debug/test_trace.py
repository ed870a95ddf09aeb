import numpy as np

import irviz
from irviz import relay
from irviz.ir.rewriting import transform

passes = relay.transform


def dynamic_module():
    x, y = relay.var("x", shape=(2, 3)), relay.var("y", shape=(6,))
    return irviz.IRModule.from_expr(relay.exp(relay.reshape(x, relay.shape_of(y))))


def replacing_exp(build):
    def replace_exp(mod):
        def visit(_, new):
            return build(*new.args) if str(getattr(new, "op", "")) == "exp" else new

        mod["main"] = transform(mod["main"], visit)
        return mod

    return replace_exp


def test_a_sequence_appears_as_its_passes():
    pipeline = irviz.transform.Sequential([passes.DynamicToStatic(), passes.InferType()])
    trace = irviz.trace(dynamic_module(), [pipeline, replacing_exp(relay.tanh)])
    assert [step.name for step in trace.steps] == ["DynamicToStatic", "InferType", "replace_exp"]
    assert [bool(step.diff) for step in trace.steps] == [True, False, True]
    assert [event.state for event in trace.history(1).values()] == ["retyped", "same", "changed"]
    feed = {"x": np.ones((2, 3)), "y": np.ones(6)}
    assert trace.compare(feed).first.step == "replace_exp"


def test_a_pass_that_raises_ends_the_trace():
    def broken(mod):
        raise ValueError("not today")

    trace = irviz.trace(dynamic_module(), [passes.DynamicToStatic(), broken, passes.InferType()])
    assert [type(step.error) for step in trace.steps] == [type(None), ValueError]
    assert "broken" in str(trace)
    assert "not today" in str(trace)


def test_a_pass_that_breaks_the_types_ends_the_trace():
    breaks = replacing_exp(lambda data: relay.sum(data, axis=5))
    trace = irviz.trace(dynamic_module(), [breaks, passes.InferType()])
    (step,) = trace.steps
    assert "axis 5" in str(step.error)


def test_the_instrument_records_any_code():
    recorder = irviz.TraceInstrument()
    with irviz.transform.PassContext(instruments=[recorder]):
        mod = passes.DynamicToStatic()(dynamic_module())
        passes.FoldConstant()(replacing_exp(relay.tanh)(mod))
    names = [step.name for step in recorder.trace.steps]
    assert names == ["DynamicToStatic", "(between passes)", "FoldConstant"]


def test_a_pass_that_leaves_a_variable_unbound_ends_the_trace():
    x, stray = relay.var("x", shape=(2,)), relay.var("stray", shape=(2,))

    def leak(mod):
        mod["main"] = relay.Function([x], x + stray)
        return mod

    trace = irviz.trace(irviz.IRModule.from_expr(-x), [leak, relay.transform.FoldConstant()])
    assert [step.name for step in trace.steps] == ["leak"]
    assert "%stray" in str(trace.steps[0].error)


def test_what_an_earlier_step_left_unchecked_is_still_told():
    x, flag = relay.var("x", shape=(2,)), relay.var("flag", shape=(), dtype="bool")

    def becoming(name, body):
        return relay.transform.module_pass(
            lambda mod, ctx: irviz.IRModule.from_expr(relay.Function([x, flag], body)), name=name
        )

    start = relay.Function([x, flag], relay.If(flag, relay.exp(x), -x))
    spoil = becoming("spoil", relay.If(flag, relay.sin(x), -x))
    trace = irviz.trace(start, [spoil, becoming("drop", -x), becoming("copy", relay.copy(-x))])
    comparison = trace.compare({"x": [1.0, 2.0], "flag": False})
    assert any(sentence.startswith("Across spoil") for sentence in comparison.unchecked)
    assert "No divergence" not in str(comparison)
