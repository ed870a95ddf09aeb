"""Refusals, errors in the data, random ops, the fallback, and the back end's interface."""

import sys

import numpy as np
import onnx
import pytest

import irviz
from irviz import backend, relay
from irviz.dialects.onnx.ops import sequences, strings
from irviz.dialects.onnx.ops.control_flow import trips
from irviz.ir.errors import InputError, RunError, UnsupportedError
from irviz.runtime import value
from scripts.onnx_ops_table import PAGE, page
from tests.support.onnx_models import parse_model, run_onnxruntime

X = np.arange(6, dtype="float32").reshape(2, 3)
FOREVER = """y = Loop<body = step (int64 i, bool c, float[2,3] v) => (bool again, float[2,3] next)
    { again = Identity(c) next = Neg(v) }>"""

PADDED_WINDOW = "kernel_shape = [1000000, 1000000], pads = [999999, 999999, 0, 0]"


def model_of(nodes, opset=18):
    graph = f"case (float[2,3] x) => () {{ {nodes} }}"
    model = parse_model(graph, opset, imports=', "com.microsoft" : 1, "ai.onnx.ml" : 4, "own" : 1')
    model.graph.output.add(name="y")
    return model


def run(nodes, opset=18):
    return backend.run_model(model_of(nodes, opset), X)[0]


@pytest.mark.parametrize(
    ("nodes", "opset", "message"),
    [
        ("y = Relu<slope = 2.0>(x)", 18, "onnx.Relu has no attribute 'slope' in opset 18"),
        ("y = ReduceSum<axes = [0]>(x)", 18, "has no attribute 'axes'"),
        ("y = Add<broadcast = 1, axis = 0>(x, x)", 6, "onnx.Add with (axis=0|broadcast=1)"),
        ("y = Gelu(x)", 11, "opset 11 has no Gelu"),
        ("y = LpNormalization<p = 3>(x)", 18, "onnx.LpNormalization with p=3"),
        ("y = com.microsoft.Trilu(x)", 18, "no kernel for onnx.com.microsoft.Trilu"),
    ],
)
def test_what_is_not_handled_is_refused_by_name(nodes, opset, message):
    with pytest.raises(UnsupportedError, match=message):
        run(nodes, opset)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("i = Cast<to = 7>(x) y = Gather(x, i)", "Gather.*out of range"),
        ("i = Cast<to = 7>(x) y = GatherElements<axis = 1>(x, i)", "GatherElements.*out of range"),
        ("i = Cast<to = 7>(x) y = ScatterElements(x, i, x)", "ScatterElements.*out of range"),
        ("i = Constant<value = int64 {-3}>() y = Gather(x, i)", "Gather.*out of range"),
        ("i = Constant<value = int64[1,2] {0, 3}>() y = GatherND(x, i)", "GatherND.*out of range"),
        ("n = Constant<value = int64[3] {1, 2, 3}>() y = ReverseSequence(x, n)", "from 0 to 2"),
        (
            "s = SequenceConstruct(x) i = Constant<value = int64 {1}>() y = SequenceAt(s, i)",
            "position 1 is out of range for a sequence of 1",
        ),
        ('t = Constant<value = string {"one"}>() y = Cast<to = 1>(t)', "Cast.*'one'"),
        (f"n = Constant<value = int64 {{100001}}>() {FOREVER}(n, , x)", "more than 100,000 times"),
        (
            """n = Constant<value = int64 {2}>() one = Constant<value = int64 {1}>()
            y = Loop<body = step (int64 i, bool c) => (again, row)
                { again = Identity(c) row = Range(i, n, one) }>(n, "")""",
            r"scan output 0 has the shape \(2,\) on the first trip, and \(1,\) on trip 1",
        ),
        ("y = RandomNormal<shape = [1000000, 1000000]>()", "limit for one tensor"),
        (f"i = Unsqueeze(x, front) y = MaxPool<{PADDED_WINDOW}>(i)", "limit for such a window"),
        (f"i = Unsqueeze(x, front) y, z = MaxPool<{PADDED_WINDOW}>(i)", "limit for such a window"),
        (
            """s = Constant<value = int64[2] {1000000000000, 0}>() e = ConstantOfShape(s)
            y = SplitToSequence(e)""",
            "over 1,000,000 parts",
        ),
        (
            """u = Unsqueeze(x, front) i = Cast<to = 7>(u)
            s = Constant<value = int64[4] {1, 1, 1000000, 1000000}>()
            y = MaxUnpool<kernel_shape = [1, 1]>(u, i, s)""",
            "limit for one tensor",
        ),
        (
            't = Constant<value = string {"a"}>() y = RegexFullMatch<pattern = "(a">(t)',
            "is invalid: missing",
        ),
    ],
)
def test_bad_data_is_an_error_that_names_the_node(nodes, message):
    with pytest.raises(RunError, match=message):
        run(f"front = Constant<value = int64[2] {{0, 1}}>() {nodes}", 20)


def test_a_loop_that_never_stops_is_stopped(monkeypatch):
    monkeypatch.setattr(trips, "MAX_LOOP_TRIPS", 20)
    with pytest.raises(RunError, match="more than 20 times"):
        run("""y = Loop<body = step (int64 i, bool c, float[2,3] v) => (bool again, float[2,3] next)
            { again = Equal(i, i) next = Neg(v) }>( , , x)""")


def test_a_loop_may_stop_on_a_size_that_outgrows_its_declaration():
    grown = run("""most = Constant<value = int64 {18}>()
        y = Loop<body = step (int64 i, bool c, float[2,3] v) => (bool again, float[?,3] next)
            { n = Size(v) again = Less(n, most) next = Concat<axis = 0>(v, x) }>( , , x)""")
    np.testing.assert_array_equal(grown, np.tile(X, (4, 1)))


def test_a_body_may_call_a_local_function():
    text = """g (float[N,3] x) => (float[N,3] y) <int64 n = {2}, bool yes = {1}> {
            y = Loop(n, "", x) <body = step (int64 i, bool c, float[N,3] v) => (on, next) {
                on = Identity(c)
                next = If(yes) <then_branch = a () => (r) { r = own.Outer(v, x) },
                    else_branch = b () => (r) { r = own.Inner(v, v) }> }> }
        <domain: "own", opset_import: ["own" : 1]> Outer (p, q) => (w) { w = own.Inner(p, q) }
        <domain: "own", opset_import: ["" : 18]> Inner (p, q) => (w) { w = Add(p, q) }"""
    module = irviz.load(parse_model(text, imports=', "own" : 1'))
    np.testing.assert_array_equal(irviz.run(module, {"x": X})[0], 3 * X)
    assert str(irviz.types(module, function="Outer")["w"]) == "Tensor[(N, 3), float32]"


def test_nested_loops_share_a_limit(monkeypatch):
    nodes = f"""n = Constant<value = int64 {{4}}>()
        y = Loop<body = outer (int64 j, bool d, float[2,3] w) => (bool on, float[2,3] z)
            {{ on = Identity(d) {FOREVER.replace("y = Loop", "z = Loop")}(n, , w) }}>(n, , x)"""
    monkeypatch.setattr(trips, "MAX_NESTED_TRIPS", 19)
    with pytest.raises(RunError, match="more than 19 trips"):
        run(nodes)
    monkeypatch.setattr(trips, "MAX_NESTED_TRIPS", 20)
    np.testing.assert_array_equal(run(nodes), X)


def test_a_sequence_has_a_limit_on_its_bytes(monkeypatch):
    monkeypatch.setattr(sequences, "MAX_TENSOR_BYTES", 2 * X.nbytes)
    assert len(run("s = SequenceConstruct(x) y = SequenceInsert(s, x)")) == 2
    for node in ("SequenceInsert(s, x)", "SequenceConstruct(x, x, x)"):
        with pytest.raises(RunError, match="limit for a sequence"):
            run(f"s = SequenceConstruct(x, x) y = {node}")


def test_a_loop_grows_a_sequence_without_looking_at_its_items_again(monkeypatch):
    looked_at = []
    monkeypatch.setattr(
        value, "is_tensor", lambda item: looked_at.append(item) or hasattr(item, "dtype")
    )

    def looks(count):
        looked_at.clear()
        joined = run(f"""n = Constant<value = int64 {{{count}}}>() empty = SequenceEmpty()
            s = Loop<body = step (int64 i, bool c, seq(float) items) => (again, more)
                {{ again = Identity(c) more = SequenceInsert(items, x) }}>(n, "", empty)
            y = ConcatFromSequence<axis = 0>(s)""")
        np.testing.assert_array_equal(joined, np.tile(X, (count, 1)))
        return len(looked_at)

    assert 0 < looks(300) <= 13 * looks(30)


def test_a_string_that_keeps_doubling_is_neither_folded_nor_run(monkeypatch):
    monkeypatch.setattr(strings, "MAX_TEXT_LENGTH", 1000)
    doublings = " ".join(f"s{n + 1} = StringConcat(s{n}, s{n})" for n in range(12))
    nodes = f's0 = Constant<value = string {{"a"}}>() {doublings} y = Identity(s12)'
    with pytest.raises(RunError, match="1,024 characters"):
        run(nodes, 20)
    folded = relay.transform.FoldConstant()(irviz.load(model_of(nodes, 20)))
    assert str(folded).count("onnx.StringConcat") == 12


@pytest.mark.parametrize(
    ("node", "mean", "deviation"),
    [
        ("RandomNormal<shape = [9000], mean = 3.0, scale = 2.0>()", 3, 2),
        ("RandomUniform<shape = [9000], low = 1.0, high = 4.0>()", 2.5, 3 / 12**0.5),
        ("RandomNormalLike(p)", 0, 1),
        ("Bernoulli(p)", 0.2, 0.4),
        ("Dropout(p, ratio, training)", 0.2, 0.2),
        ("Multinomial<sample_size = 9000>(logits)", 0.75, 0.1875**0.5),
    ],
)
def test_random_ops_draw_from_their_distribution(node, mean, deviation):
    nodes = f"""
        n = Constant<value = int64[1] {{9000}}>() p = ConstantOfShape<value = float[1] {{0.2}}>(n)
        ratio = Constant<value = float {{0.5}}>() training = Constant<value = bool {{1}}>()
        odds = Constant<value = float[1,2] {{1, 3}}>() logits = Log(odds) y = {node}"""
    draws = run(nodes)
    np.testing.assert_allclose([draws.mean(), draws.std()], [mean, deviation], 0.05, 0.03)
    np.testing.assert_array_equal(run(nodes), draws)


def test_random_nodes_differ_unless_they_share_a_seed():
    assert run("a = RandomNormalLike(x) b = RandomNormalLike(x) y = Sub(a, b)").all()
    seeded = "RandomNormalLike<seed = 1.5>(x)"
    assert not run(f"a = {seeded} b = {seeded} y = Sub(a, b)").any()


@pytest.mark.parametrize(
    "node",
    [
        "com.microsoft.Trilu(x)",
        "ai.onnx.ml.Scaler<scale = [2.0], offset = [1.0]>(x)",
        "ai.onnx.ml.Binarizer<threshold = 2.0>(x)",
        """ai.onnx.ml.LabelEncoder<keys_tensor = float[2] {1, 4}, values_tensor = float[2] {7, 9},
            default_tensor = float[1] {-1}>(x)""",
    ],
)
def test_onnx_runtime_computes_an_op_without_a_kernel(node):
    model = model_of(f"foreign = {node} y = Neg(foreign)")
    values = irviz.values(irviz.load(model), {"x": X})
    np.testing.assert_allclose(values["y"], run_onnxruntime(model, {"x": X})[0], rtol=1e-6)
    assert (values.engine("foreign"), values.engine("y")) == ("onnxruntime", "jax")


def test_a_node_is_labelled_if_onnx_runtime_computed_part_of_its_function():
    text = """g (float[2,3] x, bool c) => (float[2,3] a, float[2,3] b, float[2,3] y) {
            a = own.Smooth(x)
            b = If(c) <then_branch = yes () => (float[2,3] r) { r = com.microsoft.Trilu(x) },
                else_branch = no () => (float[2,3] r) { r = Neg(x) }>
            y = Add(a, b) }
        <domain: "own", opset_import: ["com.microsoft" : 1]>
        Smooth (v) => (w) { w = com.microsoft.Trilu(v) }"""
    model = parse_model(text, imports=', "com.microsoft" : 1, "own" : 1')
    values = irviz.values(irviz.load(model), {"x": X, "c": np.array(True)})
    values.compute("y")
    assert [values.engine(name) for name in "aby"] == ["onnxruntime", "onnxruntime", "jax"]


def test_onnx_runtime_is_not_sent_looking_for_missing_data():
    model = model_of("y = own.Mystery<table = float[1] {1}>(x)")
    table = model.graph.node[0].attribute[0].t
    table.data_location = onnx.TensorProto.EXTERNAL
    table.external_data.add(key="location", value="table.bin")
    with pytest.raises(RunError, match="has no data"):
        irviz.run(irviz.load(model), {"x": X})


def test_an_op_that_nobody_has_is_refused():
    with pytest.raises(UnsupportedError, match=r"own\.Mystery.*ONNX Runtime refuses it too"):
        irviz.run(irviz.load(model_of("y = own.Mystery(x)")), {"x": X})


def test_without_onnx_runtime_only_later_nodes_lack_values(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    module = irviz.load(model_of("a = Neg(x) y = com.microsoft.Trilu(a)"))
    values = irviz.values(module, {"x": X})
    with pytest.raises(UnsupportedError, match="pip install onnxruntime"):
        values["y"]
    np.testing.assert_array_equal(values["a"], -X)


def test_the_back_end_runs_a_lone_node_in_the_opset_given():
    node, cube = onnx.helper.make_node("Softmax", ["x"], ["y"]), np.zeros((1, 2, 2), "float32")
    assert backend.run_node(node, [cube]).y.tolist() == [[[0.5] * 2] * 2]
    assert backend.run_node(node, {"x": cube}, opset_version=11)["y"].tolist() == [[[0.25] * 2] * 2]


def test_the_back_end_refuses_other_devices_and_wrong_inputs():
    model = model_of("y = Neg(x)")
    with pytest.raises(UnsupportedError, match="CUDA"):
        backend.prepare(model, "CUDA")
    with pytest.raises(InputError, match="2 inputs are given for 1: x"):
        backend.prepare(model).run([X, X])


def test_the_table_of_ops_is_current():
    assert PAGE.read_text() == page(), "run scripts/onnx_ops_table.py"
