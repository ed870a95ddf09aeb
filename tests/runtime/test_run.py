import gc
import subprocess
import sys
import threading

import numpy as np
import onnx.parser
import pytest

import irviz
from irviz import relay, text
from irviz.ir import Function, Op, TensorType, Tuple, Var, op
from irviz.ir.errors import InputError, RunError, TypeInferenceError
from irviz.runtime import CancelledError, machine

X = np.array([1.0, -2.0, 3.0], "float32")


def parse(source):
    return text.parse('#[version = "0.0.5"]\n' + source)


def test_64_bit_values_keep_their_width():
    mod = parse("def @main(%a: int64, %b: float64) { (add(%a, %a), multiply(%b, %b)) }")
    doubled, squared = irviz.run(mod, {"a": 2**40, "b": 1 + 2**-40})
    assert (doubled.dtype, doubled) == (np.int64, 2**41)
    assert (squared.dtype, squared) == (np.float64, (1 + 2**-40) ** 2)


def test_a_shape_may_depend_on_data():
    mod = parse("""def @main(%x: Tensor[(?), float32]) {
      %0 = argwhere(greater(%x, 0f));
      %1 = take(%x, reshape(%0, newshape=[-1]), axis=0);
      dyn.reshape(exp(%1), shape_of(%0, dtype="int32"), newshape=[])
    }""")
    for x in (X, -X, np.zeros(2, "float32")):
        (result,) = irviz.run(mod, {"x": x})
        np.testing.assert_allclose(result, np.exp(x[x > 0])[:, None], rtol=1e-6, strict=True)


def test_a_shape_may_be_computed_from_an_input():
    mod = parse("""def @main(%x: Tensor[(6), float32], %size: Tensor[(2), float32]) {
      dyn.reshape(%x, cast(sqrt(%size), dtype="int32"), newshape=[])
    }""")
    for size, shape in ([4.0, 9.0], (2, 3)), ([9.0, 4.0], (3, 2)):
        assert irviz.run(mod, {"x": np.ones(6), "size": size})[0].shape == shape


COUNT = """def @count(%n: int32) -> int32 {
  if (equal(%n, 0)) { 0 } else { add(%n, @count(subtract(%n, 1))) }
}
def @main(%n: int32) { @count(%n) }"""


def test_recursion_goes_deeper_than_python_does():
    assert irviz.run(parse(COUNT), {"n": 3000}) == [3000 * 3001 // 2]


def test_endless_recursion_is_stopped(monkeypatch):
    monkeypatch.setattr(machine, "MAX_CALL_DEPTH", 50)
    with pytest.raises(RunError, match="calls nest more than 50 deep"):
        irviz.run(parse(COUNT), {"n": -1})


def test_closures_capture_and_call_themselves():
    mod = parse("""def @main(%x: float32, %n: int32) {
      let %base = add(%x, 1f);
      let %power = fn (%k: int32) -> float32 {
        if (equal(%k, 0)) { 1f } else { multiply(%base, %power(subtract(%k, 1))) }
      };
      let %adder = fn (%a: float32) { fn (%b: float32) { add(%a, %b) } };
      %0 = %adder(%power(%n));
      %1 = %adder(100f);
      (%0(%x), %1(%x))
    }""")
    assert irviz.run(mod, {"x": 2.0, "n": 4}) == [3**4 + 2, 102]


def test_a_failed_node_spoils_only_what_is_downstream():
    x = Var("x", TensorType((3,)))
    spoiled, spared = -Op("mystery")(x), -x
    values = irviz.values(Function([x], Tuple([spoiled, spared])), {"x": X})
    np.testing.assert_array_equal(values[values.numbering.ids[spared]], -X)
    with pytest.raises(RunError, match=r"%0 = mystery\(%x\).*no op called 'mystery'"):
        values[values.numbering.ids[spoiled]]


def test_a_kernel_that_fails_is_told_from_its_neighbours():
    def broken(data):
        raise ValueError("out of order")

    fails = op("test.fails", kernel=broken)(lambda data: data)
    x = Var("x", TensorType((3,)))
    values = irviz.values(Function([x], -fails(-x)), {"x": X})
    np.testing.assert_array_equal(values[0], -X)
    with pytest.raises(RunError, match=r"%1 = test.fails.*out of order"):
        values[2]


def test_values_inside_a_branch_are_there_if_it_ran():
    mod = parse("""def @main(%c: bool, %x: Tensor[(3), float32]) {
      if (%c) { %0 = negative(%x); abs(%0) } else { %1 = add(%x, %x); abs(%1) }
    }""")
    values = irviz.values(mod, {"c": True, "x": X})
    np.testing.assert_array_equal(values[0], -X)
    with pytest.raises(RunError, match="does not run"):
        values[1]


def two_chains(length=300):
    a, b = Var("a", TensorType((3,))), Var("b", TensorType((3,)))
    left, right = a, b
    for _ in range(length):
        left, right = left + a, right - b
    ids = text.number(function := Function([a, b], Tuple([left, right]))).ids
    return function, ids[left], ids[right]


def chunks_run(values, key):
    totals = [0]
    values.compute(key, progress=lambda done, total: totals.append(total))
    return totals[-1]


def test_only_what_is_needed_runs_and_only_once():
    function, left, right = two_chains()
    values = irviz.values(function, {"a": X, "b": X})
    assert chunks_run(values, 0) == 1
    assert chunks_run(values, left) > 1
    assert chunks_run(values, right) > 1
    assert chunks_run(values, left) == chunks_run(values, 7) == 0
    changed = values.with_inputs({"a": X, "b": 2 * X})
    assert chunks_run(changed, left) == 0
    np.testing.assert_array_equal(changed[right], -598 * X)
    np.testing.assert_array_equal(values[right], -299 * X)


def test_a_small_budget_costs_time_but_no_value():
    function, left, _ = two_chains()
    values = irviz.values(function, {"a": X, "b": X}, cache_bytes=64)
    np.testing.assert_array_equal(values[left], 301 * X)
    assert chunks_run(values, 0) == 1


def test_a_cancelled_run_can_be_resumed():
    function, left, _ = two_chains()
    values, cancel = irviz.values(function, {"a": X, "b": X}), threading.Event()
    with pytest.raises(CancelledError):
        values.compute(left, cancel=cancel, progress=lambda *_: cancel.set())
    np.testing.assert_array_equal(values[left], 301 * X)


def test_a_terabyte_is_refused():
    mod = parse('def @main() { sum(ones(shape=[1000000, 1000000], dtype="float32")) }')
    with pytest.raises(RunError, match=r"%0 = ones.*limit for one tensor"):
        irviz.run(mod)


def test_an_ill_typed_program_does_not_run():
    mod = parse("def @main(%a: Tensor[(3), float32], %b: Tensor[(2), float32]) { add(%a, %b) }")
    with pytest.raises(TypeInferenceError, match=r"add\(%a, %b\)"):
        irviz.run(mod, {"a": X, "b": X[:2]})


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        ({"a": X}, r"missing input: 'b' of type Tensor\[\(n\), uint8\]"),
        ({"a": X, "b": [1, 2, 3], "c": 1}, "no input called 'c': the inputs are 'a', 'b'"),
        ({"a": X[None], "b": [1]}, r"'a' must be Tensor\[\(n\), float32\], got Tensor\[\(1, 3\)"),
        ({"a": X, "b": [1, 2]}, "'a' makes n 3, not 2"),
        ({"a": np.array([0.1]), "b": [1]}, "float64, and a cast to float32 would turn 0.1 into"),
        ({"a": [1e60], "b": [1]}, "into inf"),
        ({"a": [0.1], "b": [256]}, "would turn 256 into 0"),
        ({"a": [0.1], "b": np.array([-1], "int8")}, "would turn -1 into 255"),
        ({"a": ["one"], "b": [1]}, "must hold float32"),
        ([X, X], "inputs go in a dict"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(feed, message):
    a, b = Var("a", TensorType(["n"])), Var("b", TensorType(["n"], "uint8"))
    with pytest.raises(InputError, match=message):
        irviz.run(Function([a, b], Tuple([a, b])), feed)


def test_samples_are_seeded_and_valid():
    mod = parse("""def @main(%ids: Tensor[(batch, length), int64],
        %mask: Tensor[(batch, length), int64], %table: Tensor[(5, 2), float32]) {
      (take(%table, reshape(%ids, newshape=[-1]), axis=0), %mask)
    }""")
    feed = irviz.sample_inputs(mod, dims={"length": 200})
    assert set(feed["ids"].flat) == {0, 1, 2, 3, 4}
    np.testing.assert_array_equal(feed["mask"], np.ones((1, 200), "int64"), strict=True)
    np.testing.assert_array_equal(feed["table"], irviz.sample_inputs(mod)["table"])
    assert (feed["table"] != irviz.sample_inputs(mod, seed=1)["table"]).all()


@pytest.mark.parametrize("kind", [TypeError, RuntimeError])
def test_a_tensor_that_its_library_will_not_hand_over_is_named(kind):
    class OnAnotherDevice:
        def __array__(self, dtype=None, copy=None):
            raise kind("copy it to the host first")

    mod, tensor = irviz.IRModule.from_expr(-relay.var("x", shape=(3,))), OnAnotherDevice()
    uses = {
        "input 'x'": lambda: irviz.run(mod, {"x": tensor}),
        "argument 'x'": lambda: relay.create_executor(mod=mod).evaluate()(tensor),
        "dumped tensor 0": lambda: irviz.compare(mod, {0: tensor}, {"x": X}),
        "dumped tensor 'x'": lambda: irviz.compare(mod, {"x": tensor, 0: -X}, {"x": X}),
    }
    for place, use in uses.items():
        with pytest.raises(InputError, match=f"{place} .*copy it to the host first"):
            use()


def test_the_users_jax_is_left_alone():
    script = """
import jax, numpy as np
from jax.extend.backend import register_backend_factory
import irviz
from irviz import relay

started = []
register_backend_factory("accelerator", lambda: started.append(True), priority=-1)
jax.config.update("jax_debug_nans", True)
x = relay.var("x", shape=(2,), dtype="float64")
(result,) = irviz.run(relay.sqrt(x), {"x": [-1.0, 4.0]})
assert result.dtype == np.float64 and np.isnan(result[0])
assert not started
assert jax.numpy.ones(1).dtype == np.float32
assert started
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_input_with_a_default_may_be_fed_or_not():
    graph = onnx.parser.parse_graph(
        "g (float[3] x, float[1] bias = {10}) => (float[3] y) { y = Add(x, bias) }"
    )
    mod = irviz.load(graph)
    np.testing.assert_array_equal(irviz.run(mod, {"x": X})[0], X + 10)
    values = irviz.values(mod, {"x": X, "bias": [1]})
    np.testing.assert_array_equal(values["y"], X + 1)
    np.testing.assert_array_equal(values.with_inputs({"x": X})["y"], X + 10)


def test_a_run_leaves_the_collector_as_it_was_even_if_it_fails():
    mod, before = relay.abs(relay.var("x", shape=(2,))), gc.get_threshold()
    gc.set_threshold(701, 11, 12)
    try:
        np.testing.assert_array_equal(irviz.run(mod, {"x": [-1, 2]})[0], [1, 2])
        with pytest.raises(irviz.IRVizError):
            irviz.run(mod, {})
        assert gc.get_threshold()[:2] == (701, 11)
        assert gc.get_threshold()[2] in (12, 0)  # Some Pythons have no third generation.
    finally:
        gc.set_threshold(*before)
