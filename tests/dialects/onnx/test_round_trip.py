"""What is read is written back as the same message."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper

import irviz
from irviz import relay
from irviz.dialects.onnx.reader import read
from irviz.formats.onnx import to_model
from irviz.ir import ANY, Call, Constant, Function, post_order, symbol
from tests.support.models import MODELS, minilm_feed, model_path
from tests.support.onnx_cases import LIGHT_MODELS, node_cases
from tests.support.onnx_models import parse_model, run_onnxruntime

DTYPES = sorted(set(helper.get_all_tensor_dtypes()) - {TensorProto.STRING})


def constants(mod):
    nodes = post_order(mod["main"])
    return {node.span.tensor: node for node in nodes if isinstance(node, Constant)}


def model_of(nodes=(), initializers=(), outputs=(), **graph_fields):
    infos = [helper.make_empty_tensor_value_info(name) for name in outputs]
    return helper.make_model(helper.make_graph(nodes, "g", [], infos, initializers, **graph_fields))


def test_every_node_test_of_onnx_is_written_back_unchanged():
    assert [case.name for case in node_cases() if to_model(read(case.model)) != case.model] == []


@pytest.mark.slow
def test_every_node_test_keeps_its_nodes_when_written_as_a_changed_model():
    def summary(model):
        return [
            (n.op_type, n.output[:1], sorted(a.name for a in n.attribute)) for n in model.graph.node
        ]

    for case in node_cases():
        main = read(case.model)["main"]
        saved = to_model(Function(main.params, main.body, unused=main.unused))
        if all(map(has_shape, saved.graph.output)):
            onnx.checker.check_model(saved)
        assert summary(saved) == summary(case.model), case.name


def has_shape(info):
    return info.type.tensor_type.HasField("shape")


@pytest.mark.parametrize("path", LIGHT_MODELS, ids=lambda path: path.stem)
def test_light_models(path):
    assert to_model(read(path)) == onnx.load(path)


@pytest.mark.parametrize(
    "name", [n if n == "minilm" else pytest.param(n, marks=pytest.mark.slow) for n in MODELS]
)
def test_public_models(name, tmp_path):
    irviz.save(irviz.load(model_path(name)), tmp_path / "saved.onnx")
    onnx.checker.check_model(tmp_path / "saved.onnx")
    is_same = onnx.load(tmp_path / "saved.onnx") == onnx.load(model_path(name))
    assert is_same


def test_minilm_rebuilt_from_its_body_gives_the_same_output():
    main = read(model_path("minilm"))["main"]
    saved, feed = to_model(irviz.IRModule.from_expr(main.body)), minilm_feed(length=8)
    assert [(entry.domain, entry.version) for entry in saved.opset_import] == [("", 11)]
    expected = run_onnxruntime(model_path("minilm"), feed)
    np.testing.assert_array_equal(run_onnxruntime(saved, feed), expected)


@pytest.mark.parametrize("is_raw", [True, False])
@pytest.mark.parametrize("code", DTYPES, ids=TensorProto.DataType.Name)
def test_every_element_type(code, is_raw, tmp_path):
    array = np.resize([1, 1, 0.5, 0, 1], (3, 3001 if is_raw else 3))
    array = array.astype(helper.tensor_dtype_to_np_dtype(code))
    tensor = numpy_helper.from_array(array, "w")
    if not is_raw:
        tensor = helper.make_tensor("w", code, array.shape, array)
    model = model_of(initializers=[tensor], outputs=["w"])
    onnx.save(model, tmp_path / "m.onnx")
    mod = read(tmp_path / "m.onnx")
    expected = numpy_helper.to_array(tensor)
    assert constants(mod)["w"].array.dtype == expected.dtype
    assert constants(mod)["w"].array.tobytes() == expected.tobytes()
    assert to_model(mod) == model
    fresh = to_model(Constant(expected)).graph.initializer[0]
    assert numpy_helper.to_array(fresh).tobytes() == expected.tobytes()


def test_strings_keep_their_bytes():
    tensor = TensorProto(name="s", data_type=TensorProto.STRING, dims=[3])
    tensor.string_data.extend(["é".encode(), b"\xff", b"a\0"])
    model = model_of(initializers=[tensor], outputs=["s"])
    array = constants(read(model))["s"].array
    assert array.tolist() == ["é", b"\xff", "a\0"]
    assert to_model(Constant(array)).graph.initializer[0].string_data == tensor.string_data


def test_unknown_element_type_is_kept():
    model = model_of(initializers=[TensorProto(name="w", data_type=99, dims=[2], raw_data=b"abc")])
    mod = read(model)
    assert "onnx_dtype_99" in str(constants(mod)["w"].tensor.type)
    assert to_model(mod) == model


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializer(indices):
    values = numpy_helper.from_array(np.float32([7, 8]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])
    model = model_of(outputs=["w"], sparse_initializer=[sparse])
    assert constants(read(model))["w"].array.tolist() == [[0, 7, 0], [0, 0, 8]]
    assert to_model(read(model)) == model


def node_with_every_attribute():
    tensor = numpy_helper.from_array(np.array([1, 2], ml_dtypes.bfloat16))
    sparse = helper.make_sparse_tensor(tensor, numpy_helper.from_array(np.int64([0, 3])), [4])
    type_ = helper.make_tensor_type_proto(TensorProto.INT8, ["n", 2])
    graph = helper.make_graph([], "empty", [], [])
    singles = {"i": 1, "f": 0.5, "s": "é", "t": tensor, "sp": sparse, "tp": type_, "g": graph}
    lists = {f"{name}s": [value, value] for name, value in singles.items()}
    node = helper.make_node("Odd", [], ["y"], domain="my.ops", **singles, **lists)
    node.attribute.extend(
        helper.make_attribute(*pair) for pair in [("raw", b"\xff"), ("opset", 5), ("outputs", 6)]
    )
    node.attribute.add(name="none", type=AttributeProto.FLOATS, doc_string="empty")
    return node


@pytest.mark.filterwarnings("ignore:the type or rank of")
def test_every_kind_of_attribute():
    model = model_of([node_with_every_attribute()], outputs=["y"])
    model.opset_import.add(domain="my.ops", version=3)
    call = read(model)["main"].body
    assert call.op.name == "onnx.my.ops.Odd"
    assert (call.attrs.s, call.attrs.raw, call.attrs.fs) == ("é", b"\xff", (0.5, 0.5))
    assert (call.attrs.opset, call.attrs.opset_, call.attrs.none) == (3, 5, ())
    assert to_model(read(model)) == model
    assert to_model(call).graph.node[0] == model.graph.node[0]
    rebuilt = to_model(Call(call.op, call.args, call.attrs)).graph.node[0]
    assert rebuilt.attribute[:-1] == model.graph.node[0].attribute[:-1]


def annotated_model():
    model = parse_model("""
        g (float[N, 2] x, float[2] w, float[1] idle) => (float[N, 2] y, float[N, 2] x, float[2] w)
          <float[2] w = {1, 2}, float[1] spare = {3}, float[N, 2] a> {
          k = Constant <value_float = 2.0> ()
          b = Mul(x, k)
          a = Add(x, w)
          dead = Neg(a)
          c, "" = Dropout(a, "", "")
          y = Clip(c, "", k)
        }""")
    model.doc_string = model.graph.doc_string = model.graph.node[1].doc_string = "note"
    model.graph.input[0].doc_string = model.graph.initializer[0].doc_string = "note"
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    for part in (model, model.graph, model.graph.node[2], model.graph.value_info[0]):
        part.metadata_props.add(key="k", value="v")
    return model


def test_order_notes_defaults_and_unused_parts_survive_reading_and_typing():
    model = annotated_model()
    assert to_model(read(model)) == model
    assert to_model(relay.transform.InferType()(read(model))) == model


def test_an_input_with_an_initializer_is_a_constant_marked_as_a_default():
    mod = read(annotated_model())
    assert [param.name_hint for param in mod["main"].params] == ["x", "idle"]
    assert constants(mod)["w"].tensor.is_default
    assert not constants(mod)["spare"].tensor.is_default


def test_reading_leaves_the_message_alone_and_does_not_follow_it():
    model = annotated_model()
    mod = read(model)
    assert model == annotated_model()
    model.graph.initializer[0].float_data[0] = 9
    assert constants(mod)["w"].array.tolist() == [1, 2]


def test_dimensions_given_as_minus_one_are_unknown():
    model = model_of(outputs=["x"])
    model.graph.input.append(helper.make_tensor_value_info("x", 1, [-1, "n", None, "?", 0]))
    assert read(model)["main"].params[0].type_annotation.shape == (ANY, symbol("n"), ANY, ANY, 0)
    assert to_model(read(model)) == model


def test_nodes_out_of_order_are_sorted():
    model = parse_model("g (float[2] x) => (float[2] y) { y = Add(a, b) b = Neg(a) a = Abs(x) }")
    saved = to_model(read(model))
    assert [node.op_type for node in saved.graph.node] == ["Abs", "Neg", "Add"]


def test_a_long_chain_in_reverse_needs_no_recursion():
    nodes = [helper.make_node("Neg", [f"t{i}"], [f"t{i + 1}"]) for i in reversed(range(5000))]
    start = numpy_helper.from_array(np.float32(1), "t0")
    saved = to_model(read(model_of(nodes, [start], ["t5000"])))
    assert list(saved.graph.node) == nodes[::-1]


def test_weights_of_any_size_are_read_from_a_file_to_where_compiled_code_needs_no_copy(tmp_path):
    random = np.random.default_rng(0)
    sizes = [*random.integers(4096, 4200, 200), 1]
    weights = {f"w{n}": random.integers(256, size=s, dtype=np.uint8) for n, s in enumerate(sizes)}
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    tensors[-1].doc_string = "A long note on a short tensor. " * 200
    outputs = [helper.make_tensor_value_info(name, TensorProto.UINT8, None) for name in weights]
    model = helper.make_model(helper.make_graph([], "weights", [], outputs, tensors))
    onnx.save(model, path := tmp_path / "weights.onnx")
    found = constants(irviz.load(path))
    for name, array in weights.items():
        np.testing.assert_array_equal(found[name].array, array, strict=True)
        assert found[name].array.ctypes.data % 64 == 0
        assert not found[name].array.flags.writeable
