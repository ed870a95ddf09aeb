import gzip
import json

import numpy as np
from onnx import TensorProto, helper

import irviz
from irviz import relay
from irviz.relay.dataflow_pattern import is_op, wildcard
from irviz.view.payload import encode_scene
from irviz.view.scene import make_scene
from tests.view.models import small_cnn


def decoded(source, **options):
    return json.loads(gzip.decompress(encode_scene(make_scene(source, **options))))


def rows(graph):
    """Each row as a dict, with its operands and the path of its group."""
    columns = {
        name: [each["values"][at] for at in each["index"]] if isinstance(each, dict) else each
        for name, each in graph["columns"].items()
    }
    paths = {-1: ""}
    for index, group in enumerate(graph["groups"]):
        paths[index] = f"{paths[group['parent']]}/{group['label']}"
    starts = graph["operandStart"]
    return [
        {name: column[row] for name, column in columns.items()}
        | {"operands": graph["operands"][starts[row] : starts[row + 1]], "path": paths[group]}
        for row, group in enumerate(columns["group"])
    ]


def test_an_onnx_model_keeps_its_names_types_and_wiring():
    listed = rows(decoded(small_cnn())["graphs"][0])
    named = {row["name"]: row for row in listed}
    conv = named["/block/Conv"]
    assert (conv["op"], conv["tensor"], conv["family"]) == ("onnx.Conv", "mixed", "linear")
    assert (conv["type"], conv["dynamic"], conv["path"]) == ("f32[batch,8,32,32]", 1, "/block")
    assert [listed[row]["name"] for row in conv["operands"]] == ["/stem/Relu", "block.weight"]
    assert ["pads", "[1, 1, 1, 1]"] in conv["attributes"]
    assert (named["rest"]["kind"], named["rest"]["detail"]) == ("constant", "[-1]")
    arithmetic = [row["op"] for row in listed if row["shapeArithmetic"]]
    assert arithmetic == ["onnx.Shape", "onnx.Gather", "onnx.Concat"]


def test_weights_do_not_travel():
    weight = np.random.default_rng(0).random((500, 500), np.float32)
    assert len(encode_scene(make_scene(relay.var("x", shape=(500,)) * relay.const(weight)))) < 2000


def test_an_ill_typed_program_shows_with_its_error():
    bad = relay.var("a", shape=(2,)) + relay.var("b", shape=(3,))
    first, *others = rows(decoded(relay.negative(bad))["graphs"][0])
    assert "2" in first["error"] and "3" in first["error"]
    assert not any(row["error"] for row in others)


def test_relay_weights_sit_with_their_user():
    dense = relay.nn.dense(relay.var("data", shape=(1, 4)), relay.var("w", shape=(3, 4)))
    kinds = {row["name"]: row["kind"] for row in rows(decoded(dense)["graphs"][0])}
    assert (kinds["data"], kinds["w"]) == ("input", "constant")


def test_branches_and_called_functions_are_frames():
    mod = relay.parse("""#[version = "0.0.5"]
        def @double(%y: float32) { add(%y, %y) }
        def @main(%c: bool, %x: float32) {
          %0 = exp(%x);
          if (%c) { negative(%0) } else { @double(%0) }
        }""")
    listed = rows(decoded(mod)["graphs"][0])
    paths = {row["op"]: row["path"] for row in listed}
    assert [paths[op] for op in ("exp", "if", "negative", "add")] == ["", "", "/then", "/@double"]


def test_an_onnx_body_is_a_frame_inside_the_scope_of_its_node():
    def value(name, dtype=TensorProto.FLOAT):
        return helper.make_tensor_value_info(name, dtype, [])

    def branch(op):
        node = helper.make_node(op, ["x"], [op], f"/gate/{op}")
        return helper.make_graph([node], op, [], [value(op)])

    branches = {"then_branch": branch("Neg"), "else_branch": branch("Abs")}
    node = helper.make_node("If", ["c"], ["y"], "/gate/If", **branches)
    inputs = [value("c", TensorProto.BOOL), value("x")]
    listed = rows(decoded(helper.make_graph([node], "g", inputs, [value("y")]))["graphs"][0])
    paths = {row["op"]: row["path"] for row in listed}
    assert (paths["onnx.If"], paths["onnx.Neg"]) == ("/gate", "/gate/then_branch")


def test_a_function_with_one_caller_has_its_arguments_bound():
    x, inner = relay.var("x", shape=()), relay.var("inner", shape=())
    function = relay.Function([inner], relay.exp(inner))
    (graph,) = decoded(function(x))["graphs"]
    (binding,) = graph["bindings"]
    names = [rows(graph)[binding[end]]["name"] for end in ("argument", "parameter")]
    assert names == ["x", "inner"]
    assert decoded(function(function(x)))["graphs"][0]["bindings"] == []


def test_matches_and_overlays_go_by_id():
    pattern = is_op("onnx.Tanh")(is_op("onnx.Conv")(wildcard(), wildcard()))
    scene = decoded(small_cnn(), highlight=pattern, overlay={"active": np.inf, 0: np.float32(2)})
    (match,) = scene["highlight"]["matches"]
    assert match["root"] == 3 and {2, 3} <= set(match["ids"])
    assert (scene["overlays"][0]["ids"], scene["overlays"][0]["values"]) == (
        [1, 0],
        ["Infinity", "2.0"],
    )


def test_a_diff_has_both_graphs_and_their_pairs():
    scene = decoded(irviz.diff(irviz.load(small_cnn()), irviz.load(small_cnn(axis=0))))
    before, after = map(rows, scene["graphs"])
    ((old, new, _),) = [pair for pair in scene["pairs"] if pair[2] != "same"]
    assert (before[old]["detail"], after[new]["detail"]) == ("axis=1", "axis=0")
