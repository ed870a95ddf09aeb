import threading

import numpy as np
import onnx.parser
import pytest

import irviz
from irviz import relay
from irviz.runtime import CancelledError

X = np.array([1.0, -2.0], "float32")


def test_a_parameter_hides_the_outer_variable_that_it_reuses():
    x = relay.var("x", shape=(2,))
    square = x * x
    main = relay.Function([x], square + relay.Function([x], square)(x + x))
    np.testing.assert_array_equal(irviz.run(main, {"x": X})[0], X**2 + (2 * X) ** 2)


def test_writing_to_an_argument_afterwards_changes_no_later_run():
    x, shape = relay.var("x", shape=(6,)), relay.var("shape", shape=(2,), dtype="int64")
    body = relay.Tuple([relay.reshape(x, shape), relay.reshape(shape, (1, 2))])
    run = relay.create_executor().evaluate(relay.Function([x, shape], body))
    first = np.array([2, 3])
    run(np.ones(6), first)
    first[:] = 3, 2
    assert run(np.ones(6), np.array([2, 3]))[1].tolist() == [[2, 3]]


def test_a_cancelled_run_leaves_a_subgraph_able_to_run():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        main (bool c, float[2] x) => (float[2] y) {
          y = If(c) <then_branch = t () => (float[2] a) { a = Neg(x) },
                     else_branch = e () => (float[2] b) { b = Abs(x) }>
        }""")
    values, cancel = irviz.values(irviz.load(model), {"c": True, "x": X}), threading.Event()
    with pytest.raises(CancelledError):
        values.compute("y", cancel=cancel, progress=lambda done, _: done and cancel.set())
    np.testing.assert_array_equal(values["y"], -X)


def test_a_value_inside_a_function_is_kept_until_an_input_changes():
    x, inner = relay.var("x", shape=(2,)), relay.var("inner", shape=(2,))
    square = inner * inner
    main = relay.Function([x], relay.Function([inner], -square)(x))
    values = irviz.values(main, {"x": X})
    key, steps = values.numbering.ids[square], []
    values.compute(key)
    again = values.compute(key, progress=lambda *step: steps.append(step))
    assert (again.tolist(), steps) == ([1, 4], [])
    assert values.with_inputs({"x": 3 * X})[key].tolist() == [9, 36]
