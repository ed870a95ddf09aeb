"""An initializer that is also an input can be fed, whatever was done to the model."""

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

import irviz
from irviz import relay
from irviz.cli import app
from irviz.formats.onnx import to_model
from irviz.relay import transform
from irviz.relay.dataflow_pattern import is_constant, is_op, wildcard
from tests.support.onnx_models import parse_model, run_onnxruntime

X = np.float32([[1, 2, 3], [4, 5, 6]])
TWINS = """g (float[1] a, float[2, 3] x, float[1] b, float[k] w, float[1] idle, float[4] measured)
      => (float[2, 3] y, int64[1] count, int64[1] four, float[1] a)
      <float[1] a = {1}, float[1] b = {1}, float[2] w = {1, 2}, float[1] idle = {0},
       float[4] measured = {1, 2, 3, 4}> {
    p = Neg(a)  q = Neg(b)  d = Sub(p, q)  y = Mul(x, d)  count = Shape(w)  four = Shape(measured)
}"""
FEED = {"x": X, "a": [3], "b": [5], "w": [1, 2, 3], "idle": [1], "measured": [0, 0, 0, 0]}
FEED = {name: np.float32(value) for name, value in FEED.items()}
RESHAPE = """g (float[2, 3] x, int64[2] size, float[1] gain) => (float[r, c] y)
    <int64[2] size = {3, 2}, float[1] gain = {2}> { h = Reshape(x, size)  y = Mul(h, gain) }"""
BRANCH = """g (float[2, 3] x, bool flag) => (float[2, c] y) <bool flag = {1}> {
    y = If(flag) <then_branch = t () => (float[2, 3] r) { r = Neg(x) },
                  else_branch = e () => (float[2, 6] s) { s = Concat<axis = 1>(x, x) }> }"""


def through_relay_file(mod):
    irviz.save(mod, "m.relay")
    return irviz.load("m.relay")


def partitioned(mod):
    return irviz.IRModule.from_expr(is_op("onnx.Neg")(wildcard()).partition(mod["main"]))


PASSES = "FoldConstant EliminateCommonSubexpr DeadCodeElimination DynamicToStatic SimplifyExpr "
PASSES += "SimplifyInference FuseOps ToANormalForm ToGraphNormalForm InferType"
CHANGES = {name: getattr(transform, name)() for name in PASSES.split()} | {
    "make_static": lambda mod: irviz.make_static(mod, warn=False),
    "relay file": through_relay_file,
    "partition": partitioned,
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same(got, want):
    for ours, theirs in zip(got, want, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    ("graph", "feed"),
    [
        (TWINS, FEED),
        (RESHAPE, {"x": X, "size": np.int64([1, 6])}),
        (BRANCH, {"x": X, "flag": np.array(False)}),
    ],
    ids=["twins", "reshape", "branch"],
)
def test_it_can_be_fed_or_left_out_after_any_change(change, graph, feed):
    model = parse_model(graph)
    changed = CHANGES[change](transform.FoldConstant()(irviz.load(model)))
    saved = to_model(changed)
    onnx.checker.check_model(saved)
    assert {each.name for each in saved.graph.input} == {each.name for each in model.graph.input}
    for given in (feed, {"x": X}):
        want = run_onnxruntime(model, given)
        assert_same(irviz.run(changed, given), want)
        assert_same(run_onnxruntime(saved, given), want)


def test_the_inputs_keep_their_order_and_take_the_sizes_asked():
    model = parse_model(TWINS)
    assert str(irviz.types(irviz.load(model))["w"]) == "Tensor[(k), float32]"
    saved = to_model(irviz.make_static(irviz.load(model), dims={"k": 2}))
    assert [each.name for each in saved.graph.input] == [each.name for each in model.graph.input]
    assert saved.graph.input[3].type.tensor_type.shape.dim[0].dim_value == 2
    with pytest.raises(irviz.IRVizError, match=r"'w' is Tensor\[\(5\).*its default is"):
        irviz.make_static(irviz.load(model), shapes={"w": (5,)})


def test_an_inner_function_sees_the_value_that_is_fed():
    mod = irviz.load(parse_model(RESHAPE))
    inner = relay.Function([], mod["main"].body)
    mod["main"] = relay.Function(mod["main"].params, inner())
    assert_same(irviz.run(mod, {"x": X, "gain": [5]}), [X.reshape(3, 2) * 5])


def test_a_piece_keeps_the_defaults_that_it_uses():
    saved = to_model(irviz.extract(irviz.load(parse_model(TWINS)), ["d"]))
    assert [each.name for each in saved.graph.input] == ["a", "b"]
    assert_same(run_onnxruntime(saved, {"b": FEED["b"]}), [np.float32([4])])


@pytest.mark.parametrize(("graph", "name"), [(RESHAPE, "size"), (BRANCH, "flag")])
def test_what_stays_dynamic_points_to_freezing(graph, name):
    mod = irviz.load(parse_model(graph))
    with pytest.warns(irviz.StillDynamicWarning, match=f"the input '{name}'.*freeze=True"):
        irviz.make_static(mod)
    assert f"freeze=['{name}']" in str(irviz.why_dynamic(mod, "y"))
    static = irviz.make_static(mod, freeze=[name])
    (want,) = run_onnxruntime(parse_model(graph), {"x": X})
    assert irviz.types(static)["y"].shape == want.shape
    assert name not in [each.name for each in to_model(static).graph.input]
    with pytest.raises(irviz.IRVizError, match=f"no input called '{name}'"):
        irviz.run(static, {"x": X, name: 0})
    with pytest.raises(irviz.IRVizError, match=r"cannot freeze 'x'.*these have one"):
        irviz.make_static(mod, freeze=["x"])


@pytest.mark.parametrize(
    ("option", "left"), [("--freeze=size", ["x", "gain"]), ("--freeze-all", ["x"])]
)
def test_freezing_on_the_command_line(option, left):
    onnx.save(parse_model(RESHAPE), "m.onnx")
    assert CliRunner().invoke(app, ["static", "m.onnx", "-o", "s.onnx", option]).exit_code == 0
    assert [each.name for each in onnx.load("s.onnx").graph.input] == left


def test_a_users_pass_keeps_the_metadata_and_names_an_input_that_it_loses():
    @transform.function_pass(opt_level=0)
    def without_gain(function, mod, context):
        return relay.Function(function.params, function.body.args[0])

    model = parse_model(RESHAPE)
    model.metadata_props.add(key="labels", value="cat, dog")
    static = irviz.make_static(irviz.load(model), freeze=["size"])
    with pytest.warns(UserWarning, match="saved without the input 'gain'$"):
        saved = to_model(without_gain(static))
    assert saved.metadata_props == model.metadata_props
    assert saved.graph.output[0].name == "y"


def test_below_ir_version_4_it_is_a_constant():
    mod = irviz.load(parse_model(RESHAPE, opset=8, ir_version=3))
    assert irviz.types(mod)["y"].shape == (3, 2)
    with pytest.raises(irviz.IRVizError, match="no input called 'gain'"):
        irviz.run(mod, {"x": X, "gain": [1]})


def test_a_diff_tells_an_input_from_a_constant_and_from_its_twin():
    mod = irviz.load(parse_model(TWINS))
    assert not irviz.diff(mod, irviz.load(parse_model(TWINS)))
    assert irviz.diff(mod, irviz.load(parse_model(TWINS.replace("float[1] b, ", "")))).changed
    assert irviz.diff(mod, irviz.load(parse_model(TWINS.replace("Sub(p, q)", "Sub(q, p)"))))
    assert not is_constant().match(mod["main"].body.fields[-1])


def test_from_onnx_freezes_it_or_makes_it_a_parameter():
    model = parse_model(RESHAPE)
    with pytest.raises(irviz.IRVizError, match="no input called 'gain'"):
        irviz.run(relay.frontend.from_onnx(model)[0], {"x": X, "gain": [5]})
    mod, params = relay.frontend.from_onnx(model, freeze_params=False)
    assert list(params) == ["gain"]
    assert_same(irviz.run(mod, {"x": X, "gain": [5]}), [X.reshape(3, 2) * 5])
