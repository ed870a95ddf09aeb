import copy
import re
import threading

import numpy as np
import pytest

import irviz
from irviz import relay
from irviz.instrument import PassTimingInstrument, PrintAfterAll, pass_instrument
from irviz.relay import transform
from irviz.relay.build_module import bind_params_by_name
from irviz.transform import PassContext, PrintIR, Sequential, module_pass
from tests.passes.helpers import MATRIX, module, op_names

TWICE = "add(exp(%x), exp(%x))"


@pass_instrument
class Log:
    def __init__(self, refused=()):
        self.events, self.refused = [], refused

    def enter_pass_ctx(self):
        self.events.append("enter")

    def exit_pass_ctx(self):
        self.events.append("exit")

    def should_run(self, mod, info):
        return info.name not in self.refused

    def run_before_pass(self, mod, info):
        self.events.append(f"<{info.name}")

    def run_after_pass(self, mod, info):
        self.events.append(f"{info.name}>")

    def run_after_error(self, error, info):
        self.events.append(f"{info.name}!")


@pytest.mark.parametrize(
    ("settings", "runs"),
    [
        ({}, False),
        ({"opt_level": 3}, True),
        ({"required_pass": ["EliminateCommonSubexpr"]}, True),
        ({"opt_level": 3, "disabled_pass": ["EliminateCommonSubexpr"]}, False),
    ],
)
def test_context_chooses_the_passes_of_a_sequence(settings, runs):
    with PassContext(**settings):
        result = Sequential([transform.EliminateCommonSubexpr()])(module(TWICE))
    assert op_names(result).count("exp") == (1 if runs else 2)


def test_a_pass_called_directly_runs_at_any_level():
    with PassContext(opt_level=0):
        assert op_names(transform.EliminateCommonSubexpr()(module(TWICE))) == ["exp", "add"]


def test_contexts_nest_and_belong_to_their_thread():
    seen = []
    with PassContext(opt_level=3):
        with PassContext(opt_level=0):
            seen.append(PassContext.current().opt_level)
        thread = threading.Thread(target=lambda: seen.append(PassContext.current().opt_level))
        thread.start()
        thread.join()
        seen.append(PassContext.current().opt_level)
    assert seen == [0, 2, 3]


def test_a_pass_that_edits_its_module_leaves_the_callers_alone():
    @module_pass(opt_level=0)
    def add_function(mod, ctx):
        mod["extra"] = mod["main"]
        return mod

    mod = module("exp(%x)")
    assert "extra" in add_function(mod)
    assert "extra" not in mod
    assert add_function.info.name == "add_function"


def test_a_decorated_class_makes_passes_that_keep_their_state():
    @transform.function_pass(opt_level=1, name="Scale")
    class Scaler:
        def __init__(self, factor):
            self.factor = factor

        def transform_function(self, func, mod, ctx):
            return relay.Function(func.params, func.body * relay.const(self.factor))

    step = Scaler(3.0)
    assert isinstance(step, transform.FunctionPass)
    assert (step.info.name, step.info.opt_level, step.factor) == ("Scale", 1, 3.0)
    ones = np.ones((2, 3), "float32")
    np.testing.assert_array_equal(irviz.run(step(module("%x")), {"x": ones})[0], 3 * ones)


def test_function_passes_skip_what_is_marked():
    mod = module("add(1f, 2f)")
    mod["main"] = mod["main"].with_attr("SkipOptimization", 1)
    assert op_names(transform.FoldConstant()(mod)) == ["add"]


def test_types_are_inferred_only_for_a_pass_that_requires_them():
    def is_typed(required):
        seen = []

        def look(mod, ctx):
            seen.append(mod["main"].body.inferred_type is not None)
            return mod

        Sequential([module_pass(look, required=required)])(module("exp(%x)"))
        return seen

    assert is_typed(None) == [False]
    assert is_typed(["InferType"]) == [True]
    with pytest.raises(irviz.IRVizError, match="look requires the pass 'Nope'"):
        is_typed(["Nope"])


def test_instruments_see_each_step_and_may_refuse_one():
    log = Log(refused=["FoldConstant", "InferType"])
    steps = [transform.FoldConstant(), transform.InferType()]
    with PassContext(instruments=[log], required_pass=["InferType"]):
        result = Sequential(steps, name="all")(module("add(1f, 2f)"))
    assert log.events == ["enter", "<all", "<InferType", "InferType>", "all>", "exit"]
    assert op_names(result) == ["add"]


def test_an_error_reaches_the_instruments_and_the_caller():
    log = Log()
    with pytest.raises(irviz.IRVizError, match="type error"), PassContext(instruments=[log]):
        transform.InferType()(module("add(%x, 1)"))
    assert log.events == ["enter", "<InferType", "InferType!", "exit"]
    assert PassContext.current().instruments == ()


def test_overriding_instruments_stops_the_old_ones():
    first, second = Log(), Log()
    with PassContext(instruments=[first]) as context:
        context.override_instruments([second])
        transform.InferType()(module("%x"))
    assert first.events == ["enter", "exit"]
    assert second.events == ["enter", "<InferType", "InferType>", "exit"]


def test_timings_nest():
    timing = PassTimingInstrument()
    with PassContext(instruments=[timing]):
        Sequential([transform.InferType(), transform.FoldConstant()])(module("exp(%x)"))
    lines = timing.render().splitlines()
    assert [line.split(":")[0] for line in lines] == ["sequential", "\tInferType", "\tFoldConstant"]
    assert re.fullmatch(r"sequential: \d+us \[\d+us\] \(100.00%; 100.00%\)", lines[0])


def test_printing(capsys):
    with PassContext(instruments=[PrintAfterAll()]):
        PrintIR("here")(module("exp(%x)"))
    printed = capsys.readouterr()
    assert re.match(r"(?s)PrintIR\(here\):.*exp\(%x\)", printed.err)
    assert re.match(r"(?s)After PrintIR:.*exp\(%x\)", printed.out)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("enter_pass_ctx", [["enter", "exit"], [], []]),
        ("exit_pass_ctx", [["enter", "exit"], ["enter"], ["enter"]]),
    ],
)
def test_an_instrument_that_fails_to_start_or_stop_clears_them_all(method, expected):
    logs = [Log(), Log(), Log()]
    setattr(logs[1], method, lambda: 1 / 0)
    context = PassContext(instruments=logs)
    with pytest.raises(ZeroDivisionError), context:
        pass
    assert not context.instruments
    assert PassContext.current() is not context
    assert [log.events for log in logs] == expected


def test_a_modules_attributes_outlast_copies_and_passes():
    plain = module(TWICE)
    marked = plain.with_attr("owner", "me")
    names = "AnnotateSpans FoldConstant FuseOps InferType RemoveUnusedFunctions ToANormalForm"
    steps = [getattr(transform, name)() for name in names.split()]
    for step in [*steps, irviz.make_static, copy.copy, copy.deepcopy]:
        assert step(marked).get_attr("owner") == "me", step
    assert plain.get_attr("owner") is marked.without_attr("owner").get_attr("owner") is None
    assert marked.same_as(marked) and not marked.same_as(plain)


def test_spans_point_at_lines_of_the_text():
    mod = module("abs(@f(exp(%x)))", others=f"def @f(%y: {MATRIX}) {{ tanh(negative(%y)) }}")
    lines, annotated = mod.astext().splitlines(), transform.AnnotateSpans()(mod)
    outer = annotated["main"].body
    for call in (outer, outer.args[0].args[0], annotated["f"].body):
        assert f"{call.op}(" in lines[call.span.line - 1]
    assert not irviz.diff(mod, annotated).changed


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Sequential([transform.FoldConstant]), r"write FoldConstant\(\)"),
        (lambda: Sequential([3]), "a pass is a callable"),
        (lambda: Sequential([lambda mod: None])(module("%x")), "must return IRModule, not None"),
        (lambda: PassContext(disabled_pass="FuseOps"), "must be a list of pass names"),
        (lambda: PassContext(instruments=[Log]), "is no instrument"),
        (lambda: transform.function_pass(type("Empty", (), {})), "needs a method"),
        (lambda: transform.RemoveUnusedFunctions(["mian"])(module("%x")), "no function @mian"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(irviz.IRVizError, match=message):
        mistake()


def test_the_manager_is_where_tvm_keeps_it():
    assert irviz.ir.transform.PassContext is irviz.transform.PassContext is transform.PassContext
    assert irviz.ir.instrument.pass_instrument is pass_instrument


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(2, "int32"), (2**40, "int64"), ([0.5], "float32"), (np.zeros(2), "float64"), (True, "bool")],
)
def test_binding_keeps_the_dtype_of_the_value(value, dtype):
    main = module("%y", f"%x: {MATRIX}, %y: {MATRIX}")["main"]
    bound = bind_params_by_name(main, {"y": value, "stranger": 1})
    assert [param.name_hint for param in bound.params] == ["x"]
    assert bound.body.data.dtype == dtype
    np.testing.assert_array_equal(bound.body.data, value)
