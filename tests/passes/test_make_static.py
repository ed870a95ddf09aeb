import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import irviz
from irviz.ir import TensorType
from irviz.relay import transform
from tests.passes.helpers import assert_same_values, module, op_names
from tests.support.models import minilm_feed, model_path

pytestmark = pytest.mark.filterwarnings("error::irviz.StillDynamicWarning")

FLATTEN = """
    s = Shape(x)
    zero = Constant<value_ints=[0]>()
    rest = Constant<value_ints=[-1]>()
    n = Gather(s, zero)
    target = Concat<axis=0>(n, rest)
    y = Reshape(x, target)
"""


def model(signature, nodes, functions=""):
    header = '<ir_version: 9, opset_import: ["": 18, "local": 1]>'
    return onnx.parser.parse_model(f"{header} graph {signature} {{ {nodes} }} {functions}")


def saved(mod, folder):
    irviz.save(mod, folder / "static.onnx")
    proto = onnx.load(folder / "static.onnx")
    onnx.checker.check_model(proto, full_check=True)
    return proto


def run(proto, feed):
    return onnxruntime.InferenceSession(proto.SerializeToString()).run(None, feed)


def assert_runs_alike(before, after, feed):
    assert [output.name for output in after.graph.output] == [o.name for o in before.graph.output]
    for found, wanted in zip(run(after, feed), run(before, feed), strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5, strict=True)


def numbers(*shape):
    return np.random.default_rng(0).normal(size=shape).astype("float32")


def op_types(graph):
    """The ops of a graph and of its subgraphs, without the constants."""
    inner = [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    own = [node.op_type for node in graph.node if node.op_type != "Constant"]
    return own + [op_type for subgraph in inner for op_type in op_types(subgraph)]


def declared(value):
    return [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim]


@pytest.mark.parametrize("sizes", [{"dims": {"n": 2, "m": 5}}, {"shapes": {"x": (2, 5, 3)}}])
def test_shape_arithmetic_goes_and_declared_types_follow(sizes, tmp_path):
    before = model("(float[n, m, 3] x) => (float[n, wide] z)", f"{FLATTEN} z = Relu(y)")
    before = onnx.shape_inference.infer_shapes(before)
    after = saved(irviz.make_static(irviz.load(before), **sizes), tmp_path)
    assert op_types(after.graph) == ["Reshape", "Relu"]
    assert declared(after.graph.input[0]) == [2, 5, 3]
    assert declared(after.graph.output[0]) == [2, 15]
    assert {value.name: declared(value) for value in after.graph.value_info}["y"] == [2, 15]
    assert_runs_alike(before, after, {"x": numbers(2, 5, 3)})


@pytest.mark.parametrize("sizes", [{"dims": {"n": 2}}, {"shapes": {"x": (2, None, 3)}}])
def test_a_dimension_that_is_left_stays_free_and_is_reported(sizes, tmp_path):
    before = model("(float[n, m, 3] x) => (float[n, wide] y)", FLATTEN)
    with pytest.warns(irviz.StillDynamicWarning, match=r"the input 'x', Tensor\[\(2, m, 3\)"):
        after = saved(irviz.make_static(irviz.load(before), **sizes), tmp_path)
    assert op_types(after.graph) == ["Reshape"]
    for length in (1, 7):
        assert_runs_alike(before, after, {"x": numbers(2, length, 3)})


def test_a_shape_that_depends_on_data_is_reported_unless_silenced():
    mod = irviz.load(model("(float[n] x) => (int64[1, k] y)", "found = NonZero(x) y = Neg(found)"))
    with pytest.warns(irviz.StillDynamicWarning, match=r"%0 \(onnx.NonZero\).*depends on data"):
        irviz.make_static(mod, dims={"n": 4})
    assert op_names(irviz.make_static(mod, dims={"n": 4}, warn=False))[0] == "onnx.NonZero"


@pytest.mark.parametrize(("size", "taken"), [(1, ["Squeeze", "Unsqueeze"]), (2, ["Reshape"])])
def test_an_if_on_a_size_is_resolved(size, taken, tmp_path):
    before = model(
        "(float[n, 3] x) => (float[n, 3] out)",
        f"""
        one = Constant<value_int=1>()
        first = Constant<value_int=0>()
        shape = Shape(x)
        rows = Gather(shape, first)
        single = Equal(rows, one)
        out = If(single)<
            then_branch = a () => (float[n, 3] t) {{
                axes = Constant<value_ints=[0]>()
                row = Squeeze(x, axes)
                t = Unsqueeze(row, axes)
            }},
            else_branch = b () => (float[n, 3] y) {{ {FLATTEN} }}
        >""",
    )
    static = irviz.make_static(irviz.load(before), dims={"n": size})
    assert irviz.types(static)["out"] == TensorType((size, 3))
    after = saved(static, tmp_path)
    assert op_types(after.graph) == taken
    assert_runs_alike(before, after, {"x": numbers(size, 3)})


def test_a_loop_body_is_made_static_but_its_counters_are_not_folded(tmp_path):
    before = model(
        "(float[n, 3] start, int64 trips) => (float[n, 3] out, int64 counted)",
        f"""
        yes = Constant<value = bool {{1}}>()
        none = Constant<value_int=0>()
        outer = Shape(start)
        out, counted = Loop(trips, yes, start, none)<
            body = step (int64 i, bool go, float[n, 3] x, int64 total)
                => (bool again, float[n, 3] next, int64 more) {{
                {FLATTEN}
                same = Reshape(y, outer)
                next = Tanh(same)
                more = Add(total, i)
                again = Identity(go)
            }}
        >""",
    )
    after = saved(irviz.make_static(irviz.load(before), dims={"n": 2}), tmp_path)
    assert not {"Shape", "Gather", "Concat"} & set(op_types(after.graph))
    assert_runs_alike(before, after, {"start": numbers(2, 3), "trips": np.array(4)})


def test_a_local_function_is_made_static_for_each_call(tmp_path):
    before = model(
        "(float[n, 2, 2] a, float[3, n, 5] b) => (float[n, 4] c, float[3, k] d)",
        "c = local.flatten(a) d = local.flatten(b)",
        f'<domain: "local", opset_import: ["": 18]> flatten (x) => (y) {{ {FLATTEN} }}',
    )
    after = saved(irviz.make_static(irviz.load(before), dims={"n": 2}), tmp_path)
    assert op_types(after.graph) == ["Reshape", "Reshape"]
    assert_runs_alike(before, after, {"a": numbers(2, 2, 2), "b": numbers(3, 2, 5)})


@pytest.mark.parametrize("size", [30, 1000])
def test_a_constant_output_keeps_its_name_and_a_large_one_is_not_stored(size, tmp_path):
    before = model(
        "(float[n, n] x) => (int64[2] size, float[n, n] blank)",
        "size = Shape(x) blank = ConstantOfShape(size)",
    )
    after = saved(irviz.make_static(irviz.load(before), dims={"n": size}), tmp_path)
    assert op_types(after.graph) == ["ConstantOfShape"]
    assert after.ByteSize() < 1000
    assert_runs_alike(before, after, {"x": numbers(size, size)})


def test_random_ops_stay():
    mod = irviz.load(
        model(
            "(float[n] x) => (float[1] y)",
            "s = Shape(x) f = Cast<to=1>(s) y = RandomUniformLike(f)",
        )
    )
    assert op_names(irviz.make_static(mod, dims={"n": 3})) == ["onnx.RandomUniformLike"]


def test_an_unknown_op_is_typed_by_what_the_file_declares():
    mod = irviz.load(
        model(
            "(float[n, 2, 3] a) => (float[n, 6] y) <float[n, 2, 3] x>",
            f"x = local.Odd(a) {FLATTEN}",
        )
    )
    assert op_names(irviz.make_static(mod, dims={"n": 4})) == ["onnx.local.Odd", "onnx.Reshape"]


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"dims": {"batch": 1}}, "no dimension called 'batch': they have 'm', 'n'"),
        ({"dims": {"n": -1}}, "'n' must be a whole number"),
        ({"dims": {"n": 1.5}}, "'n' must be a whole number"),
        ({"dims": [1, 2]}, "dims must be a dict"),
        ({"shapes": {"c": (1, 3)}}, "no input called 'c': the inputs are 'a', 'b'"),
        ({"shapes": {"a": (1,)}}, "of rank 2, but the shape given has rank 1"),
        ({"shapes": {"a": 3}}, "must be a tuple of sizes"),
        ({"shapes": {"a": (1, 4)}}, "its axis 1 is 3 and cannot be 4"),
        (
            {"dims": {"n": 1}, "shapes": {"a": (2, 3)}},
            "'n' is 1 in dims, but 2 in the shape of 'a'",
        ),
        ({"shapes": {"a": (2, 3), "b": (4, 3)}}, "'n' is 2 in the shape of 'a', but 4 in"),
        ({"dims": {"n": 2, "m": 5}}, "with these sizes, type error at .*onnx.Add"),
    ],
)
def test_sizes_that_cannot_be_are_refused(sizes, message):
    mod = irviz.load(model("(float[n, 3] a, float[n, m] b) => (float[n, 3] y)", "y = Add(a, b)"))
    with pytest.raises(irviz.IRVizError, match=message):
        irviz.make_static(mod, **sizes)


def test_a_relay_module_is_made_static_too():
    mod = transform.InferType()(
        module(
            'dyn.reshape(@twice(%x), reverse(shape_of(%x, dtype="int32"), axis=0), newshape=[])',
            "%x: Tensor[(?, 3), float32]",
            others="def @twice(%p: Tensor[(?, 3), float32]) { add(%p, %p) }",
        )
    )
    static = irviz.make_static(mod, shapes={"x": (2, 3)})
    assert op_names(static) == ["add", "reshape"]
    assert static["main"].ret_type == TensorType((3, 2))
    assert "twice" in mod
    assert "twice" not in static
    assert_same_values(mod, static, {"x": numbers(2, 3)})


def test_minilm_loses_its_shape_arithmetic_and_keeps_its_output(tmp_path):
    path = model_path("minilm")
    static = irviz.make_static(irviz.load(path), dims={"batch_size": 1, "sequence_length": 128})
    after = saved(static, tmp_path)
    assert "Shape" not in op_types(after.graph)
    assert len(op_types(after.graph)) <= 318
    assert declared(after.graph.output[0]) == [1, 128, 384]
    assert_runs_alike(onnx.load(path), after, minilm_feed())


def test_minilm_is_made_static_without_jax():
    script = (
        "import sys, irviz\n"
        "irviz.make_static(irviz.load(sys.argv[1]), shapes={'input_ids': (2, 256)})\n"
        "assert 'jax' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, model_path("minilm")], check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "feed"),
    [
        ("minilm_quantized", minilm_feed()),
        (
            "piper",
            {
                "input": np.arange(1, 21)[None],
                "input_lengths": np.array([20]),
                "scales": np.array([0, 1, 0], "float32"),
            },
        ),
        (
            "kokoro",
            {
                "input_ids": np.arange(12)[None],
                "style": numbers(1, 256) / 10,
                "speed": np.ones(1, "f"),
            },
        ),
    ],
)
def test_no_shape_of_a_known_tensor_is_left_in_a_real_model(name, feed, tmp_path):
    shapes = {key: value.shape for key, value in feed.items()}
    static = irviz.make_static(irviz.load(model_path(name)), shapes=shapes, warn=False)
    nodes = irviz.ir.post_order(transform.InferType()(static)["main"])
    measured = [n.args[0] for n in nodes if getattr(n, "op", None) == irviz.ir.get_op("onnx.Shape")]
    assert not [node for node in measured if node.checked_type.is_static]
    irviz.save(static, tmp_path / "static.onnx")
    # Its optimiser rounds the two graphs differently, and Kokoro's phases amplify that.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    found, wanted = (
        onnxruntime.InferenceSession(path, options).run(None, feed)[0]
        for path in (tmp_path / "static.onnx", model_path(name))
    )
    np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-4, strict=True)
