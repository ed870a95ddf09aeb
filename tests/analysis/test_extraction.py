import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from onnx import parser

import irviz
from irviz import relay, text
from irviz.analysis.extraction import CutWarning, cut
from irviz.ir import FuncType, assert_structural_equal
from tests.support.programs import programs
from tests.support.reference import cases, tensor

T = "Tensor[(2), float32]"
X = np.float32([1, 2])


def parse(source):
    return text.parse(source.replace(": T", f": {T}").replace("-> T", f"-> {T}"))


def names(mod):
    return [param.name_hint for param in mod["main"].params]


def run_in_onnxruntime(mod, feed, folder):
    irviz.save(mod, folder / "piece.onnx")
    onnx.checker.check_model(folder / "piece.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "piece.onnx")
    outputs = [output.name for output in session.get_outputs()]
    return dict(zip(outputs, session.run(None, feed), strict=True))


@pytest.mark.parametrize("case", cases("extract"))
def test_extracts_as_tvm_does(case):
    constants = [relay.Constant(tensor(record)) for record in case["constants"]]
    mod = relay.parse(case["source"], init_meta_table={"relay.Constant": constants})
    piece = relay.analysis.extract_intermediate_expr(mod, case["expr_id"])
    assert str(relay.transform.InferType()(piece)) == case["expected_typed"]


def test_an_id_out_of_range_gets_the_range():
    mod = parse("def @main(%x: T) { %0 = exp(%x); abs(%0) }")
    with pytest.raises(irviz.IRVizError, match="from 0 to 2"):
        relay.analysis.extract_intermdeiate_expr(mod, 3)
    with pytest.raises(irviz.IRVizError, match="at least one output"):
        irviz.extract(mod, [])


@settings(max_examples=15)
@given(programs(max_steps=5))
def test_a_piece_has_the_value_that_it_has_in_the_whole(program):
    values, types = irviz.values(program.module, program.inputs), irviz.types(program.module)
    for id_ in range(text.number(program.module).printed + 1):
        piece = irviz.extract(program.module, [id_])
        relay.transform.InferType()(piece)
        if isinstance(types[id_], FuncType) or not set(names(piece)) <= set(program.inputs):
            continue
        try:
            expected = values[id_]
        except irviz.IRVizError:
            continue  # In a branch not taken, or in a function, the whole has no value for it.
        feed = {name: program.inputs[name] for name in names(piece)}
        got = relay.create_executor(mod=piece).evaluate()(**feed)
        pairs = zip(got, expected, strict=True) if isinstance(got, list) else [(got, expected)]
        for pair in pairs:
            np.testing.assert_allclose(*pair, rtol=1e-4, atol=1e-5)


def test_a_cut_point_becomes_a_typed_parameter():
    mod = parse("def @main(%x: T) { %0 = sum(%x); %1 = exp(%0); %2 = abs(%1); add(%2, %x) }")
    expected = parse("def @main(%v0: float32) { %0 = exp(%v0); %1 = abs(%0); (%1, %0) }")
    piece = irviz.extract(mod, [2, "%1"], inputs=[0])
    assert_structural_equal(piece, expected)
    assert names(piece) == ["v0"]


def test_a_cut_says_which_input_it_left_out_and_which_it_did_not_need():
    mod = parse("def @main(%x: T, %mask: T) { %0 = abs(%x); %1 = exp(%0); add(%1, %mask) }")
    with pytest.warns(CutWarning, match="also need 'mask'"):
        assert names(irviz.extract(mod, [2], inputs=[1])) == ["v1", "mask"]
    with pytest.warns(CutWarning, match="does not take %0"):
        assert names(irviz.extract(mod, [2], inputs=["mask", 0, 1])) == ["mask", "v1"]
    assert cut(mod, [2], inputs=[1]).sources == {"v1": 1, "mask": 4}


def test_a_weight_keeps_the_type_that_only_its_user_gave_it():
    weight = relay.var("w")
    dense = relay.nn.dense(relay.var("x", shape=(1, 4)), weight, units=3)
    piece = irviz.extract(relay.Tuple([dense, relay.exp(weight)]), [1])
    assert piece["main"].params[0].type_annotation.shape == (3, 4)


def test_a_node_under_lets_takes_only_the_bindings_that_it_needs():
    mod = parse("""def @main(%x: T, %y: T) {
        let %a = exp(%x); let %b = abs(%y); %0 = add(%a, %a); multiply(%0, %b) }""")
    expected = parse("def @main(%x: T) { %0 = exp(%x); add(%0, %0) }")
    assert_structural_equal(irviz.extract(mod, [0]), expected)
    assert_structural_equal(irviz.extract(mod, [1]), mod)


def test_a_node_in_a_function_called_once_gets_that_calls_arguments():
    mod = parse("""def @main(%x: T) {
        %1 = fn (%p: T) { %0 = negative(%p); abs(%0) }; %2 = add(%x, %x); %1(%2) }""")
    assert irviz.run(irviz.extract(mod, [0]), {"x": X})[0].tolist() == [-2, -4]


def test_a_node_in_a_recursive_function_takes_its_parameter_and_can_still_call_it():
    mod = parse("""def @main(%step: int32) {
        let %f = fn (%n: int32) -> int32 {
            %0 = equal(%n, 0);
            if (%0) { 0 } else { %1 = subtract(%n, 1); %2 = %f(%1); add(%2, %step) }
        };
        %f(9) }""")
    piece = irviz.extract(mod, [2])
    assert relay.create_executor(mod=piece).evaluate()(n=4, step=10).numpy() == 30


def test_a_cut_reaches_into_a_closure():
    x, p = relay.var("x", shape=(2,)), relay.var("p", shape=(2,))
    outer = relay.exp(x)
    closure = relay.Function([p], p * outer)
    mod = irviz.IRModule.from_expr(closure(closure(outer)))
    ids = text.number(mod).ids
    piece = irviz.extract(mod, [ids[mod["main"].body]], inputs=[ids[outer]])
    assert irviz.run(piece, {"v0": X})[0].tolist() == [1, 8]


def test_only_the_global_functions_needed_come_along():
    mod = parse("""
        def @inner(%a: T) -> T { negative(%a) }
        def @outer(%b: T) -> T { %0 = @inner(%b); add(%0, %0) }
        def @other(%c: T) -> T { exp(%c) }
        def @main(%x: T) -> T { %1 = @outer(%x); @other(%1) }""")
    piece = irviz.extract(mod, [0])
    assert [name for name, _ in piece.items()] == ["inner", "outer", "main"]
    assert irviz.run(irviz.extract(mod, [0], function="outer"), {"b": X})[0].tolist() == [-1, -2]


def test_a_piece_of_a_recursive_main_still_calls_the_whole():
    mod = parse("""def @main(%n: int32) -> int32 {
        %0 = equal(%n, 0);
        if (%0) { 0 } else { %1 = subtract(%n, 1); %2 = @main(%1); add(%2, %n) } }""")
    assert irviz.run(irviz.extract(mod, [2]), {"n": np.int32(5)})[0] == 10


ONNX_MODEL = """
    <ir_version: 9, opset_import: ["": 18]>
    g (float[n, 4] x, bool flag) => (float[n, 2] y) <float[2] w = {10, 20}> {
        doubled = Add(x, x)
        left, right = Split<axis = 1, num_outputs = 2>(doubled)
        scaled = Mul(left, w)
        y = If(flag) <
            then_branch = a () => (float[n, 2] out) { sum = Add(scaled, right)  out = Neg(sum) },
            else_branch = b () => (float[n, 2] kept) { kept = Identity(right) }
        >
    }"""
ROW = np.float32([[1, 2, 3, 4]])


@pytest.mark.parametrize(
    ("outputs", "feed", "expected"),
    [
        (["scaled"], {"doubled": ROW}, {"scaled": [[10, 40]]}),
        (["right", "scaled"], {"x": ROW}, {"right": [[6, 8]], "scaled": [[20, 80]]}),
        (["sum"], {"x": ROW}, {"sum": [[26, 88]]}),
        (["y"], {"doubled": ROW, "flag": np.array(True)}, {"y": [[-13, -44]]}),
        (
            ["y"],
            {"scaled": ROW[:, :2], "right": ROW[:, 2:], "flag": np.array(True)},
            {"y": [[-4, -6]]},
        ),
    ],
)
def test_a_piece_of_an_onnx_model_runs_in_onnxruntime(outputs, feed, expected, tmp_path):
    piece = irviz.extract(irviz.load(parser.parse_model(ONNX_MODEL)), outputs, inputs=list(feed))
    assert names(piece) == list(feed)
    got = run_in_onnxruntime(piece, feed, tmp_path)
    assert {name: value.tolist() for name, value in got.items()} == expected
