"""Repairs in float16 and bfloat16. ONNX Runtime, on the original, gives the expected values."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

import irviz
from irviz.dialects.onnx.mixing import lowering_to
from irviz.formats.onnx import to_model
from irviz.precision import RepairWarning
from tests.precision.models import NORM, norm_feed, norm_model, relative
from tests.support.onnx_models import CONTROL_FLOW, FUNCTIONS, parse_model, run_onnxruntime


def checked(result, original):
    """The mixed model, which must be valid and have the interface of the original."""
    model = to_model(result.module)
    onnx.checker.check_model(model, full_check=True)
    for ours, theirs in zip(interface(model), interface(original), strict=True):
        assert ours == theirs
    return model


def interface(model):
    infos = *model.graph.input, *model.graph.output
    return [(info.name, info.type.tensor_type.elem_type) for info in infos]


def casts(graph):
    return [(node.input[0], node.attribute[0].i) for node in graph.node if node.op_type == "Cast"]


def test_the_nodes_that_overflow_are_kept_with_no_cast_between_them():
    original, feed = norm_model(), norm_feed(100)
    result = irviz.repair(original, "float16", feed)
    assert set(result.nodes) == {"square", "mean", "root"}
    assert result.steps[0].error == pytest.approx(1) and result.met
    model = checked(result, original)
    narrow, wide = TensorProto.FLOAT16, TensorProto.FLOAT
    assert [to for _, to in casts(model.graph)] == [narrow, wide, narrow, wide]
    assert {"squares", "variance"}.isdisjoint(source for source, _ in casts(model.graph))
    (expected,) = run_onnxruntime(original, feed)
    assert result.error == pytest.approx(
        relative(irviz.run(result.module, feed)[0], expected), 0.01
    )
    assert relative(run_onnxruntime(model, feed)[0], expected) < 0.01
    assert (result.original_size, result.size) == (16 * 16 * 4, 16 * 16 * 2)


def test_sensitivity_is_the_error_of_lowering_one_node():
    original, feed = norm_model(), norm_feed(100)
    weight = numpy_helper.to_array(original.graph.initializer[0])

    def normed(h):
        return h / np.sqrt(np.mean(h * h, -1, keepdims=True))

    x, w = (array.astype("f2").astype("f4") for array in (feed["x"], weight))
    expected = relative(normed((x @ w).astype("f2").astype("f4")), normed(feed["x"] @ weight))
    result = irviz.repair(original, np.float16, feed)
    assert result.sensitivity["project"] == pytest.approx(expected, rel=0.02)
    assert result.sensitivity["square"] == pytest.approx(1)


def test_the_goal_is_met_on_every_feed():
    assert irviz.repair(norm_model(), "float16", norm_feed(1)).nodes == []
    assert len(irviz.repair(norm_model(), "float16", [norm_feed(1), norm_feed(100)]).nodes) == 3


def test_a_node_that_nearly_overflows_is_named_and_headroom_keeps_it():
    original, feed, louder = norm_model(), norm_feed(22), norm_feed(42)
    tight = irviz.repair(original, "float16", feed)
    assert tight.nodes == [] and "may well overflow: square is lowered" in str(tight)
    roomy = irviz.repair(original, "float16", feed, headroom=4)
    assert {"square", "mean"} <= set(roomy.nodes) <= {"square", "mean", "root"}
    (expected,) = run_onnxruntime(original, louder)
    errors = [relative(*irviz.run(each.module, louder), expected) for each in (tight, roomy)]
    assert errors[0] > 0.1 and errors[1] < 0.01


def test_an_overflow_that_the_goal_allows_is_said():
    result = irviz.repair(norm_model(), "float16", norm_feed(100), max_error=2)
    assert result.nodes == [] and "Even these inputs overflow" in str(result)


@pytest.mark.parametrize("goal", [4e-4, 3e-4, 2e-4, 0])
def test_no_node_is_kept_that_could_be_dropped(goal):
    mod, feed = irviz.load(norm_model()), norm_feed(1)
    result, (expected,) = irviz.repair(mod, "float16", feed, max_error=goal), irviz.run(mod, feed)
    assert result.nodes and relative(irviz.run(result.module, feed)[0], expected) <= goal
    for name in result.nodes:
        fewer = lowering_to(mod, "float16").mixed(frozenset(result.nodes) - {name})
        assert relative(irviz.run(fewer, feed)[0], expected) > goal


MASKED = """g (float[2, 4] scores, float[2, 4] mask) => (float[2, 4] y)
    <float one = {1}, float lowest = {-3.4028234e38}> {
      [flip] hidden = Sub(one, mask)
      [scale] bias = Mul(hidden, lowest)
      [add] masked = Add(scores, bias)
      [softmax] y = Softmax(masked)
    }"""


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("kept", [(), ("scale",), ("scale", "add")])
def test_a_mask_keeps_its_meaning_though_no_feed_has_padding(dtype, kept):
    original = parse_model(MASKED)
    mixed = lowering_to(irviz.load(original), dtype).mixed(frozenset(kept))
    scores = np.float32([[-40, -41, 30, -42], [-1, 1, 0, 2]])
    feed = {"scores": scores, "mask": np.float32([[1, 1, 0, 1], [0, 0, 0, 0]])}
    np.testing.assert_allclose(*irviz.run(mixed, feed), *run_onnxruntime(original, feed), atol=0.01)


@pytest.mark.parametrize(("op", "level"), [("Add", -1e9), ("Add", -65504), ("Sub", 1e9)])
def test_a_row_that_is_masked_whole_and_twice_stays_finite(op, level):
    original = parse_model(f"""g (float[2, 2] x, float[2, 2] hidden) => (float[2, 2] y)
        <float level = {{{level}}}> {{
        bias = Mul(hidden, level) a = {op}(x, bias) b = {op}(a, bias) y = Softmax(b) }}""")
    x = np.full((2, 2), -40, "f")
    result = irviz.repair(original, "float16", {"x": x, "hidden": np.zeros_like(x)})
    padded = {"x": x, "hidden": np.float32([[0, 1], [1, 1]])}
    np.testing.assert_array_equal(
        irviz.run(result.module, padded), run_onnxruntime(original, padded)
    )
    assert "taken for masks" in str(result)


def test_a_bound_beyond_the_range_clips_nothing_within_it():
    original = parse_model("""g (float[2] x) => (float[2] y)
        <float low = {-1e30}, float high = {1e30}> { y = Clip(x, low, high) }""")
    result = irviz.repair(original, "float16", {"x": np.ones(2, "f")})
    assert irviz.run(result.module, {"x": np.float32([-64000, 64000])})[0].tolist() == [-64e3, 64e3]


def test_a_weight_beyond_the_range_is_not_cut_though_no_feed_shows_it():
    original = parse_model("""g (float[1, 2] x) => (float[1, 1] y) <float[2, 1] w = {1, -1e6}> {
        r = Relu(x) y = MatMul(r, w) }""")
    result = irviz.repair(original, "float16", {"x": np.float32([[1, 0]])})
    assert irviz.run(result.module, {"x": np.float32([[0, 1]])})[0].item() == -1e6
    assert "stay float32: 1 MatMul" in str(result) and "masks" not in str(result)


def test_a_random_node_draws_what_it_drew():
    text = "g (float[8] x) => (float[8] y) { r = RandomNormalLike(x) y = Add(x, r) }"
    mod, feed = irviz.load(parse_model(text)), {"x": np.ones(8, "f")}
    mixed = irviz.repair(mod, "float16", feed).module
    assert relative(*irviz.run(mixed, feed), *irviz.run(mod, feed)) < 0.01


def test_a_label_that_is_off_by_one_is_wrong():
    original = parse_model("g (float[1, 1000] x) => (int64[1, 1] y) { y = ArgMax<axis = 1>(x) }")
    x = np.zeros((1, 1000), "f")
    x[0, -2:] = 1, 1.0001
    assert irviz.run(irviz.repair(original, "float16", {"x": x}).module, {"x": x})[0].item() == 999


def test_a_branch_that_no_feed_takes_is_said_to_be_unchecked():
    original = parse_model("""g (float[2] x, bool c) => (float[2] y) { y = If(c) <
        then_branch = yes () => (float[2] t) { [flip] t = Neg(x) },
        else_branch = no () => (float[2] e) { [square] e = Mul(x, x) }> }""")
    feeds = [{"x": np.float32([1, 300]), "c": np.array(c)} for c in (True, False)]
    assert "Not checked: square," in str(irviz.repair(original, "float16", feeds[0]))
    both = irviz.repair(original, "float16", feeds)
    assert "square" in both.nodes and "Not checked" not in str(both)


def test_each_call_of_a_function_is_mended_on_its_own():
    text = f"""g (float[4, 16] x) => (float[4, 16] y) {{
        t = local.Norm(x, w) y = local.Norm(t, w) }}
        <domain: "local", opset_import: ["" : 17]> Norm(x, w) => (y) {{ {NORM} }}"""
    original = parse_model(text, opset=17, imports=', "local" : 1')
    original.graph.initializer.extend(norm_model().graph.initializer)
    result = irviz.repair(original, "float16", norm_feed(100))
    assert len(result.sensitivity) == 10 and len(result.nodes) == 3
    assert len(casts(checked(result, original).graph)) == 4


def test_a_mask_that_is_fed_keeps_its_meaning():
    original = parse_model("""g (float[2, 2] x, float[2, 2] bias) => (float[2, 2] y) {
        s = Add(x, bias) y = Softmax(s) }""")
    feed = {"x": np.eye(2, dtype="f"), "bias": np.float32([[0, -1e30], [-1e30, -1e30]])}
    assert irviz.repair(original, "float16", feed).met


def test_a_size_that_is_worked_out_in_floats_is_right_at_any_length():
    original = parse_model("""g (float[n] x) => (float[m] y)
        <float half = {0.5}, int64[1] z = {0}> {
        s = Shape(x) f = Cast<to = 1>(s) h = Mul(f, half) end = Cast<to = 7>(h)
        e = Exp(x) y = Slice(e, z, end) }""")
    result = irviz.repair(original, "float16", {"x": np.ones(8, "f")})
    assert irviz.run(result.module, {"x": np.ones(8198, "f")})[0].shape == (4099,)
    assert set(result.sensitivity) == {"e", "y"} and "indices stay float32: 3" in str(result)


def test_an_epsilon_does_not_become_zero():
    original = parse_model("""g (float[2] x) => (float[2] y) <float tiny = {1e-12}> {
        s = Add(x, tiny) y = Div(x, s) }""")
    result = irviz.repair(original, "float16", {"x": np.ones(2, "f")})
    assert irviz.run(result.module, {"x": np.float32([0, 1])})[0].tolist() == [0, 1]


def test_a_node_in_a_loop_is_kept_and_what_it_captures_is_lowered():
    original = parse_model(
        f"""g (float[4, 16] start) => (float[4, 16] last) <int64 n = {{2}}> {{
      [loop] last = Loop(n, "", start) <
        body = step (int64 i, bool go, float[4, 16] x) => (bool on, float[4, 16] y) {{
          on = Identity(go) {NORM} }}>
    }}""",
        opset=17,
    )
    original.graph.initializer.extend(norm_model().graph.initializer)
    feed = {"start": norm_feed(100)["x"]}
    result = irviz.repair(original, "float16", feed)
    assert set(result.nodes) == {"square", "mean", "root"}
    model, (expected,) = checked(result, original), run_onnxruntime(original, feed)
    assert {w.name: w.data_type for w in model.graph.initializer}["w"] == TensorProto.FLOAT16
    assert relative(run_onnxruntime(model, feed)[0], expected) < 0.01
    irviz.show(irviz.load(original), overlay=result.sensitivity).close()


X = np.linspace(-1, 1, 6, dtype="f").reshape(2, 3)
AWKWARD = {
    "control flow": (CONTROL_FLOW, {"x": X, "c": np.array(True)}),
    "functions": (FUNCTIONS, {"x": X, "k": np.array(3)}),
    "several results": ("""g (float[2, 3] x) => (float[2, 2] v, int64[2, 2] i, float[1, 3] p)
        <int64[1] k = {2}> { v, i = TopK(x, k) p, q = Split<num_outputs = 2>(x) }""", {"x": X}),
    "made floats": ("""g (float[2, 3] x) => (float[2, 3] y, float[2, 3] same) { s = Shape(x)
        z = ConstantOfShape(s) n = Size(x) f = Cast<to = 1>(n) g = CastLike(n, x) h = Add(f, g)
        w = Cast<to = 1>(x) t = Mul(w, h) y = Add(t, z) same = Identity(x) }""", {"x": X}),
    "float32 only": ("""g (float[2, 3] x) => (float[2, 6] y) <float[2] k = {1, 2}, float a = {0},
        float b = {6}, float c = {1}> { r = Resize(x, "", k) s = Range(a, b, c) y = Add(r, s) }""",
        {"x": X}),
    "sequence": ("""g (float[2, 3] x) => (float[4, 3] y) { e = Exp(x) s = SequenceConstruct(e, x)
        c = ConcatFromSequence<axis = 0>(s) y = Neg(c) }""", {"x": X}),
    "statistics": ("""g (float[2, 3] x) => (float[2, 3] y, float[2, 1] m) <float[3] k = {1, 2, 3}> {
        y, mean = LayerNormalization(x, k) m = Exp(mean) }""", {"x": X}),
    "default": ("""g (float[2, 3] x, float[3] k) => (float[2, 3] y) <float[3] k = {1, 2, 3}> {
        y = Mul(x, k) }""", {"x": X, "k": np.float32([4, 5, 6])}),
    "pool": ("""g (float[1, 2, 3] x) => (float[1, 2, 2] y) {
        y = MaxPool<kernel_shape = [2]>(x) }""",
        {"x": X[None]}),
}  # fmt: skip


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_any_choice_of_nodes_gives_a_valid_model(name, dtype):
    text, feed = AWKWARD[name]
    original = parse_model(text, imports=', "local" : 1')
    expected, lowering = run_onnxruntime(original, feed), lowering_to(irviz.load(original), dtype)
    parts = list(lowering.parts)
    assert parts
    for kept in (), parts[::2], parts[1::2]:
        model = to_model(mixed := lowering.mixed(frozenset(kept)))
        onnx.checker.check_model(model, full_check=True)
        assert interface(model) == interface(original)
        outputs = run_onnxruntime(model, feed) if dtype == "float16" else irviz.run(mixed, feed)
        for ours, theirs in zip(outputs, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=0.03, atol=0.01)
    assert irviz.repair(original, dtype, feed, max_error=0.03).met


def test_bfloat16_does_not_overflow_but_rounds_more():
    original, feed = norm_model(), norm_feed(100)
    result = irviz.repair(original, ml_dtypes.bfloat16, feed)
    assert result.nodes == [] and 1e-3 < result.error < 1e-2
    assert checked(result, original).graph.initializer[0].data_type == TensorProto.BFLOAT16


def test_a_change_of_opset_for_bfloat16_leaves_the_names_of_the_original():
    text = "g (float[2, 3, 4] x) => (float[2, 3, 4] y) { [a] e = Exp(x) [b] y = Softmax(e) }"
    result = irviz.repair(original := parse_model(text, opset=11), "bfloat16", max_error=0.1)
    assert set(result.sensitivity) == {"a", "b"}
    assert len(checked(result, original).graph.node) > 4


def test_what_stays_float32_is_said():
    text, feed = AWKWARD["float32 only"]
    assert "stay float32: 1 Range" in str(irviz.repair(parse_model(text), "float16", feed))


def test_an_interrupt_gives_the_best_so_far():
    def stop(done, of):
        if done > of / 4:
            raise KeyboardInterrupt

    with pytest.warns(RepairWarning, match="Interrupted"):
        result = irviz.repair(norm_model(), "float16", feed := norm_feed(100), progress=stop)
    assert result.interrupted and len(result.sensitivity) < 5
    (expected,) = run_onnxruntime(norm_model(), feed)
    assert relative(irviz.run(result.module, feed)[0], expected) < 0.01


def test_progress_only_goes_forward_and_ends():
    shares = []
    irviz.repair(
        norm_model(), "float16", norm_feed(100), progress=lambda n, of: shares.append(n / of)
    )
    assert shares == sorted(shares) and shares[-1] == 1 and len(set(shares)) > 5


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("int8", {}, "not 'int8'"),
        ("absent.onnx", {}, "absent.onnx"),
        ("float16", {"max_error": -1}, "max_error"),
        ("float16", {"progress": False}, "progress"),
        ("float16", {"max_error": float("nan")}, "max_error"),
        ("float16", {"inputs": {"x": np.full((4, 16), np.nan, "f")}}, "no finite number"),
        (norm_model(), {}, "no quantised node"),
    ],
)
def test_bad_arguments_are_named(target, options, message):
    with pytest.raises(irviz.IRVizError, match=message):
        irviz.repair(norm_model(), target, **options)


def test_a_model_with_nothing_to_lower_is_refused():
    half = irviz.repair(norm_model(), "float16", norm_feed(1)).module
    with pytest.raises(irviz.IRVizError, match="float32 original"):
        irviz.repair(half, "float16", norm_feed(1))
    x = irviz.relay.var("x", shape=(2,))
    with pytest.raises(irviz.IRVizError, match=r"\.onnx"):
        irviz.repair(x + x, "float16")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["t5-small", "flan-t5-small"])
def test_t5_is_mended(name, tmp_path):
    import onnxruntime

    from benchmarks.repair.models import T5_ENCODERS, t5_encoder, tokenised

    path, feed = t5_encoder(name), tokenised(T5_ENCODERS[name])
    result = irviz.repair(path, "float16", feed)
    irviz.save(result.module, mixed := tmp_path / "mixed.onnx")
    onnx.checker.check_model(mixed, full_check=True)
    (expected,) = run_onnxruntime(path, feed)
    assert result.steps[0].error > 0.5 and mixed.stat().st_size < 0.6 * path.stat().st_size
    assert relative(irviz.run(result.module, feed)[0], expected) < 0.01
    assert relative(onnxruntime.InferenceSession(mixed).run(None, feed)[0], expected) < 0.01
