"""Models that passes, extraction or a user changed are saved as valid models."""

import numpy as np
import onnx
import pytest

import irviz
from irviz import relay
from irviz.dialects.onnx.reader import read
from irviz.formats.onnx import to_model
from irviz.ir import Call, Function, IRModule, TensorType, Tuple, get_op
from irviz.ir.errors import SaveError
from irviz.ir.rewriting import transform
from tests.support.onnx_models import CONTROL_FLOW, FUNCTIONS, parse_model, run_onnxruntime

X = np.float32([[1, -2, 3], [-4, 5, -6]])


def saved(mod):
    model = to_model(mod)
    onnx.checker.check_model(model, full_check=True)
    return model


def rewritten(mod, op_name, build):
    def visit(old, new):
        return build(new) if isinstance(new, Call) and str(new.op) == op_name else new

    return IRModule({name: transform(function, visit) for name, function in mod.items()})


def shape_of(info):
    return [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]


def test_new_input_types_leave_no_stale_declaration():
    mod = read(
        parse_model(
            "g (float[1, 3] x) => (float[1, 3] y) <float[1, 3] a> { a = Abs(x) y = Neg(a) }"
        )
    )
    (x,) = mod["main"].params
    wider = x.with_type(TensorType((2, 3)))
    mod["main"] = transform(mod["main"], lambda old, new: wider if old is x else new)
    graph = saved(mod).graph
    assert [shape_of(i) for i in (*graph.input, *graph.value_info, *graph.output)] == [[2, 3]] * 3


@pytest.mark.parametrize("source", ["x", "a", "w"])
def test_outputs_keep_their_names_when_their_nodes_go(source):
    mod = read(
        parse_model(f"""g (float[3] x) => (float[3] y, float[3] z) <float[3] w = {{1, 2, 3}}> {{
            a = Neg(x) y = Identity({source}) z = Identity({source}) }}""")
    )
    model = saved(rewritten(mod, "onnx.Identity", lambda call: call.args[0]))
    assert [output.name for output in model.graph.output] == ["y", "z"]
    expected = {"x": X[0], "a": -X[0], "w": [1, 2, 3]}[source]
    np.testing.assert_array_equal(run_onnxruntime(model, {"x": X[0]}), [expected] * 2)


def test_repeated_names_are_made_unique():
    main = read(parse_model('g (float[2, 3] x) => (float[2, 3] y) { ["n"] y = Neg(x) }'))["main"]
    twice = main.body.rebuilt([main.body])
    model = saved(main.replace(body=twice))
    assert len({node.name for node in model.graph.node}) == 2
    np.testing.assert_array_equal(run_onnxruntime(model, {"x": X})[0], X)


def test_an_extracted_piece_is_typed_and_keeps_tensor_names():
    mod = read(
        parse_model("""g (float[N, 3] x) => (float[N, 1] y) {
            a = Abs(x) b, c, d = Split <axis = 1, num_outputs = 3> (a) y = Add(b, d) }""")
    )
    model = saved(irviz.extract(mod, ["c"], inputs=["a"]))
    ends = [(info.name, shape_of(info)) for info in (*model.graph.input, *model.graph.output)]
    assert ends == [("a", ["N", 3]), ("c", ["N", 1])]
    np.testing.assert_array_equal(run_onnxruntime(model, {"a": X})[0], X[:, 1:2])


def test_an_old_model_takes_new_constants():
    model = parse_model(
        "g (float[2, 3] x, float w) => (float[2, 3] y) <float w = {2}> { y = Mul(x, w) }", 8, 3
    )
    model = saved(rewritten(read(model), "onnx.Mul", lambda call: call + relay.const(1.0)))
    assert ([info.name for info in model.graph.input], model.opset_import[0].version) == (["x"], 8)
    np.testing.assert_array_equal(run_onnxruntime(model, {"x": X})[0], X * 2 + 1)


@pytest.mark.parametrize("opset", [9, 11, 13, 18])
@pytest.mark.parametrize(
    "softmax", [lambda x: get_op("onnx.Softmax")(x, axis=0), lambda x: relay.nn.softmax(x, axis=0)]
)
def test_new_ops_keep_their_meaning_in_the_opset_of_the_model(opset, softmax):
    def build(call):
        return relay.sum(softmax(relay.clip(get_op("onnx.Abs")(*call.args), 2, 5)), axis=1)

    mod = read(parse_model("g (float[2, 3] x) => (float[2] y) { y = Neg(x) }", opset))
    model = saved(rewritten(mod, "onnx.Neg", build))
    assert model.opset_import[0].version == opset
    powers = np.exp(np.clip(abs(X), 2, 5))
    expected = (powers / powers.sum(0)).sum(1)
    np.testing.assert_allclose(run_onnxruntime(model, {"x": X})[0], expected, rtol=1e-5)


def test_an_op_that_the_opset_lacks_is_named():
    mod = read(parse_model("g (float[2, 3] x) => (float[2, 3] y) { y = Neg(x) }", 9))
    with pytest.raises(SaveError, match=r"cumsum cannot be saved as ONNX: opset 9 has no CumSum"):
        to_model(rewritten(mod, "onnx.Neg", lambda call: relay.cumsum(call, axis=0)))


def test_onnx_calls_built_by_hand_take_attribute_kinds_from_the_schema():
    model = saved(get_op("onnx.LeakyRelu")(relay.var("x", shape=(2, 3)), alpha=2))
    np.testing.assert_array_equal(run_onnxruntime(model, {"x": X})[0], np.where(X < 0, 2 * X, X))


@pytest.mark.parametrize("condition", [True, False])
def test_subgraphs_follow_what_they_capture(condition):
    model = parse_model(CONTROL_FLOW)
    assert to_model(read(model)) == model
    mod = rewritten(read(model), "onnx.Abs", lambda call: relay.negative(call.args[0]))
    mod = rewritten(mod, "onnx.Mul", lambda call: relay.multiply(*call.args) + relay.const(0.0))
    (y,) = run_onnxruntime(saved(mod), {"x": X, "c": np.array(condition)})
    np.testing.assert_array_equal(y, -2 * X if condition else X**4)


def test_local_functions_run_and_are_written_back():
    model, feed = parse_model(FUNCTIONS, imports=', "local" : 1'), {"x": X, "k": np.array(3)}
    mod = read(model)
    assert to_model(mod) == model
    y, m = irviz.run(mod, feed)
    np.testing.assert_array_equal(y, np.where(X < 0, X / 2, X * 4))
    assert m == 3


def test_a_piece_takes_only_the_functions_that_it_calls():
    model = saved(irviz.extract(read(parse_model(FUNCTIONS, imports=', "local" : 1')), ["m"]))
    assert [function.name for function in model.functions] == ["Bounded"]
    assert list(model.graph.node[0].input) == ["k", "", "k"]


def test_a_changed_local_function_is_inlined():
    mod = read(parse_model(FUNCTIONS, imports=', "local" : 1'))
    model = saved(rewritten(mod, "onnx.LeakyRelu", lambda call: relay.nn.relu(*call.args)))
    y, m = run_onnxruntime(model, {"x": X, "k": np.array(3)})
    np.testing.assert_array_equal(y, np.maximum(X, 0) * 4)
    assert m == 3


def test_a_variable_that_nothing_binds_is_refused():
    x = relay.var("x", shape=(2,))
    with pytest.raises(SaveError, match="%x is used, but is no parameter"):
        to_model(Function([], Tuple([get_op("onnx.Neg")(x)])))


def test_saving_a_cut_at_a_tensor_of_unknown_type_warns():
    text = "g (float[2] x) => (float[2] y) { a = own.Mystery(x) y = Neg(a) }"
    piece = irviz.extract(irviz.load(parse_model(text, imports=', "own" : 1')), ["a"])
    with pytest.warns(UserWarning, match="the type or rank of 'a' is not known"):
        to_model(piece)


def test_fixed_sizes_are_saved_even_if_no_node_changed():
    mod = read(parse_model("g (float[N, 3] x) => (float[N, 3] y) { y = Relu(x) }"))
    graph = saved(irviz.make_static(mod, dims={"N": 2})).graph
    assert shape_of(graph.input[0]) == shape_of(graph.output[0]) == [2, 3]


def test_an_inlined_branch_is_not_taken_for_the_nodes_that_it_replaced():
    model = parse_model("""
        g (float[2, 3] x) => (float[2, 3] y) <bool c = {1}> {
          a = If(c) <then_branch = yes () => (float[2, 3] r) { u = Neg(x) r = Exp(u) },
            else_branch = no () => (float[2, 3] r) { r = Abs(x) }>
          y = Sin(a)
        }""")
    (y,) = run_onnxruntime(saved(irviz.make_static(read(model))), {"x": X})
    np.testing.assert_allclose(y, np.sin(np.exp(-X)), atol=1e-4)


def noted_model():
    model = parse_model("""g (float[n, 3] x) => (float[n, 3] y)
        <float scale = {0.1}, float[3] w = {1, 2, 3}, float[n, 3] h> {
        h = Add(x, w)  i = Add(x, w)  j = Mul(h, i)  y = Tanh(j) }""")
    graph = model.graph
    graph.value_info.append(onnx.helper.make_tensor_value_info("w", 1, [3], doc_string="bias"))
    for info in (graph.input[0], graph.output[0], graph.value_info[0]):
        info.type.denotation = "IMAGE"
        info.type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    note = graph.quantization_annotation.add(tensor_name="h")
    note.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="scale")
    return model


@pytest.mark.parametrize(
    "change",
    [
        lambda mod: irviz.make_static(mod, dims={"n": 2}),
        lambda mod: irviz.extract(mod, ["y"]),
        relay.transform.DeadCodeElimination(),
    ],
)
def test_denotations_and_quantisation_annotations_stay(change):
    model = noted_model()
    graph = to_model(change(irviz.load(model))).graph
    infos = {info.name: info for info in (*graph.input, *graph.output, *graph.value_info)}
    for name in "xyh":
        assert infos[name].type.denotation == "IMAGE"
        assert infos[name].type.tensor_type.shape.dim[0].denotation == "DATA_BATCH"
    assert infos["w"].doc_string == "bias"
    assert graph.quantization_annotation == model.graph.quantization_annotation
    assert model.graph.initializer[0] in graph.initializer


def test_what_cannot_stay_true_is_named():
    model = noted_model()
    model.training_info.add().update_binding.add(key="w", value="new_w")
    sharding = model.graph.node[2].device_configurations.add().sharding_spec
    sharding.add(tensor_name="h"), sharding.add(tensor_name="i")
    merged = relay.transform.EliminateCommonSubexpr()(irviz.load(model))
    with pytest.warns(UserWarning, match="without its training_info.*sharding of 'i'"):
        saved = to_model(merged)
    assert not saved.training_info
    assert saved.graph.node[1].device_configurations[0].sharding_spec[:] == sharding[:1]


@pytest.mark.parametrize("open_", [irviz.load, lambda model: relay.frontend.from_onnx(model)[0]])
def test_a_function_built_anew_is_saved_with_the_notes_of_its_model(open_):
    model = parse_model("g (float[2, 3] x) => (float[2, 3] y) { h = Neg(x) y = Relu(h) }")
    onnx.helper.set_model_props(model, {"labels": "cat,dog"})
    model.graph.input[0].type.denotation = "IMAGE"
    mod = open_(model)
    old, x = mod["main"], relay.var("x", shape=(1, 3))
    mod["main"] = Function([x], relay.exp(relay.bind(old.body, {old.params[0]: x})))
    for result in map(saved, (mod, IRModule.from_expr(mod["main"].body))):
        assert result.metadata_props == model.metadata_props
        assert result.graph.input[0].type.denotation == "IMAGE"
        (y,) = run_onnxruntime(result, {"x": X[:1]})
        np.testing.assert_allclose(y, np.exp([[0, 2, 0]]), rtol=1e-6)


def test_a_function_built_anew_names_the_default_that_it_lost():
    graph = "g (float[2] x, float[2] spare) => (float[2] y) <float[2] spare={1, 2}> { y = Neg(x) }"
    mod = irviz.load(parse_model(graph))
    mod["main"] = Function(mod["main"].params, mod["main"].body)
    with pytest.warns(UserWarning, match="without the input 'spare'"):
        saved(mod)


def test_a_function_of_two_models_takes_the_notes_of_neither():
    model = parse_model("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    model.doc_string = "one of two"
    first, second = (irviz.load(model)["main"] for _ in range(2))
    both = Function(first.params, relay.bind(second.body, {second.params[0]: first.body}))
    assert saved(both).doc_string == ""
