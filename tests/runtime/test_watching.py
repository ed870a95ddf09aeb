import numpy as np
import onnx.parser

import irviz
from irviz import relay
from irviz.runtime.inputs import bind_inputs
from irviz.runtime.places import Watcher
from irviz.runtime.stepper import Stepper


class Products(Watcher):
    def __init__(self):
        self.seen = []

    def see(self, place, operands, value):
        if str(getattr(getattr(place.node, "op", None), "name", "")) in ("onnx.Mul", "multiply"):
            self.seen.append((place.trips, len(place.calls), float(value)))


def products(module, feed):
    stepper, watcher = Stepper(module), Products()
    values = bind_inputs(module["main"], feed)
    for node in stepper.order:
        if node not in values:
            operands = [values[operand] for operand in stepper.operands(node)]
            values[node] = stepper.compute(node, operands, watcher)
    return watcher.seen


def test_a_branch_in_a_loop_is_seen_trip_by_trip():
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 18]>
    g (float x) => (float y) <int64 n = {3}, bool go = {1}> {
        y = Loop(n, go, x) <body = b (int64 i, bool c, float v) => (bool d, float w) {
            d = Identity(c)
            w = If(c) <then_branch = t () => (float p) { p = Mul(v, v) },
                       else_branch = e () => (float q) { q = Neg(v) }> }> }""")
    seen = products(irviz.load(model), {"x": np.float32(2)})
    assert seen == [((0,), 2, 4.0), ((1,), 2, 16.0), ((2,), 2, 256.0)]


def test_a_function_that_calls_itself_is_a_loop():
    module = relay.parse("""#[version = "0.0.5"]
    def @grow(%v: float32) -> float32 {
        if (less(%v, 100f)) { @grow(multiply(%v, %v)) } else { %v } }
    def @main(%x: float32) { @grow(%x) }""")
    seen = products(module, {"x": np.float32(2)})
    assert seen == [((0,), 2, 4.0), ((1,), 2, 16.0), ((2,), 2, 256.0)]
