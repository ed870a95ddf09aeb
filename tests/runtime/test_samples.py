import numpy as np
import onnx.parser
import onnxruntime
import pytest

import irviz
from irviz.runtime.samples import sample_sizes, telling_samples


def model(text):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 17]> g {text}')


def in_onnx_runtime(proto, feed):
    return onnxruntime.InferenceSession(proto.SerializeToString()).run(None, feed)


BRANCHES = "then_branch = t () => (float[4] a) {{ a = {} }}, else_branch = e () => (float[4] b) {{ b = {} }}"  # noqa: E501


@pytest.mark.parametrize(
    ("signature", "right", "wrong"),
    [
        ("(float[n,8] x, float[n,8] mask) => (float y)", "y = Mul(x, mask)", "y = Identity(x)"),
        ("(float[1,8] x, float[1,8] mask) => (float y)", "y = Mul(x, mask)", "y = Identity(x)"),
        ("(float[n,8] x) => (float y)", "y = Softmax(x)", "y = Softmax<axis=0>(x)"),
        ("(float[n,8] x) => (float y)", "y = ReduceMax<axes=[1]>(x)", "y = ReduceMax(x)"),
        ("(float[1,a,b] x) => (int64 y)", "y = Shape<start=2>(x)", "y = Shape<start=1,end=2>(x)"),
        ("(int64[4] a, int64[4] b) => (int64 y)", "y = Mul(a, b)", "y = Div(a, b)"),
        ("(int64[16] a) => (int64 y)", "y = Abs(a)", "y = Identity(a)"),
        ("(float[64] x) => (float y) <float a={0}, float b={6}>", "y = Relu(x)", "y = Clip(x,a,b)"),
        *(
            (
                f"(float[4] x, {dtype} c) => (float y)",
                f"f = Cast<to=9>(c) y = If<{BRANCHES.format('Neg(x)', 'Neg(x)')}>(f)",
                f"f = Cast<to=9>(c) y = If<{BRANCHES.format(*branches)}>(f)",
            )
            for dtype in ("bool", "int64")
            for branches in (("Neg(x)", "Exp(x)"), ("Exp(x)", "Neg(x)"))
        ),
    ],
)
def test_some_sample_tells_two_models_apart(signature, right, wrong):
    signature = signature.replace(" y)", "[] y)")
    right, wrong = (model(f"{signature} {{ {body} }}") for body in (right, wrong))
    results = [
        [in_onnx_runtime(each, feed)[0] for each in (right, wrong)]
        for feed in telling_samples(irviz.load(right))
    ]
    assert not all(np.array_equal(*pair) for pair in results)


@pytest.mark.parametrize(
    "text",
    [
        "(float[n,6] x) => (float[] y) <int64[2] s={2,3}> { y = Reshape(x, s) }",
        "(float[?,?] a, float[k,m] b) => (float[] y) { y = MatMul(a, b) }",
        "(float[n,a] x, float[m,b] z) => (float[] y) { y = Concat<axis=0>(x, z) }",
        "(int64[2] s) => (float[] y) { y = ConstantOfShape(s) }",
        "(float[n,c,h,w] x, float[2,3,1,1] k) => (float[] y) { y = Conv(x, k) }",
        "(float[3,4] x, int64[1] axis) => (float[] y) { y = ReduceSum(x, axis) }",
    ],
)
def test_every_sample_is_valid(text):
    proto = model(text)
    feeds = telling_samples(irviz.load(proto))
    assert len(feeds) == 3
    for feed in feeds:
        assert in_onnx_runtime(proto, feed)[0].size


def test_given_sizes_hold_in_every_sample_and_the_seed_is_fixed():
    mod = irviz.load(model("(float[n,?] x) => (float[] y) { y = Relu(x) }"))
    feeds = telling_samples(mod, {"x[1]": 9})
    assert [feed["x"].shape for feed in feeds] == [(1, 9), (3, 9), (2, 9)]
    np.testing.assert_equal(feeds, telling_samples(mod, {"x[1]": 9}))


def test_an_image_keeps_its_usual_size():
    mod = irviz.load(
        model("(float[n,3,h,w] x, float[n,1,h,w] mask) => (float[] y) {y=Mul(x,mask)}")
    )
    assert sample_sizes(mod) == {"n": 1, "h": 224, "w": 224}
    channels_last = irviz.load(model("(uint8[n,h,w,3] x) => (y) { y = Identity(x) }"))
    assert sample_sizes(channels_last) == {"n": 1, "h": 224, "w": 224}


def decoder(*, names=("ids", "attention_mask", "position_ids", "past"), dims="bsPT", cut="mask"):
    ids, mask, positions, past = names
    b, s, p, t = dims
    table = ",".join(map(str, np.linspace(-1, 1, 64 * 2)))
    return model(f"""(int64[{b},{s}] {ids}, int64[{b},{t}] {mask}, int64[{b},{s}] {positions},
        float[{b},1,{p},2] {past}) => (float[] y, float[] present)
    <float[64,2] table={{{table}}}, int64[1] one={{1}}, int64[2] two={{1,2}}, int64[1] zero={{0}},
     float far={{-100}}> {{
        words = Gather(table, {ids})
        places = Gather(table, {positions})
        sum = Add(words, places)
        q = Unsqueeze(sum, one)
        present = Concat<axis=2>({past}, q)
        k = Transpose<perm=[0,1,3,2]>(present)
        scores = MatMul(q, k)
        mask = Cast<to=9>({mask})
        length = Shape<start=2, end=3>(present)
        sliced = Slice(mask, zero, length, one)
        wide = Unsqueeze({cut}, two)
        masked = Where(wide, scores, far)
        weights = Softmax(masked)
        y = MatMul(weights, present) }}""")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dims": "????"},
        {"cut": "sliced"},
        {"cut": "sliced", "dims": "????"},
        {"names": ("a", "b", "c", "d"), "dims": "????"},
    ],
)
def test_a_decoders_mask_covers_its_cache_and_the_new_tokens(options):
    proto = decoder(**options)
    feeds = telling_samples(irviz.load(proto))
    sizes = []
    for feed in feeds:
        ids, mask, positions, past = feed.values()
        (batch, new), cached = ids.shape, past.shape[2]
        sizes.append((batch, cached, new))
        assert mask.shape == (batch, cached + new)
        assert set(mask.flat) == ({1} if batch == 1 else {0, 1})
        if "position_ids" in feed:
            assert positions.tolist() == [list(range(cached, cached + new))] * batch
        assert np.isfinite(in_onnx_runtime(proto, feed)[0]).all()
    assert sizes == [(1, 16, 16), (3, 0, 7), (2, 5, 1)]


@pytest.mark.parametrize(
    ("dims", "expected"),
    [({"P": 3}, (3, 16, 19)), ({"T": 40}, (24, 16, 40)), ({"T": 8}, (7, 1, 8))],
)
def test_a_decoders_other_lengths_follow_the_one_given(dims, expected):
    feed = irviz.sample_inputs(irviz.load(decoder()), dims=dims)
    lengths = feed["past"].shape[2], feed["ids"].shape[1], feed["attention_mask"].shape[1]
    assert lengths == expected


def test_a_merged_decoder_uses_its_cache_unless_that_is_empty():
    proto = model("""(int64[b,s] ids, float[b,p,2] past_key, float[b,e,2] past_encoder_key,
        float[b,n,2] encoded, bool[1] use_cache_branch) => (float[] present, float[] y)
    <float[3,2] table={1,2,3,4,5,6}> {
        present, y = If<then_branch = t () => (float[] a, float[] c) {
            new = Gather(table, ids)
            a = Concat<axis=1>(past_key, new)
            c = Add(past_encoder_key, encoded)
        }, else_branch = e () => (float[] d, float[] f) {
            d = Gather(table, ids)
            f = Identity(encoded)
        }>(use_cache_branch) }""")
    feeds = telling_samples(irviz.load(proto))
    found = [(feed["use_cache_branch"].item(), feed["past_key"].shape[1]) for feed in feeds]
    assert found == [(True, 16), (False, 0), (True, 5)]
    assert set(feeds[0]["ids"].flat) == {0, 1, 2}
    for feed in feeds:
        assert feed["past_encoder_key"].shape == feed["encoded"].shape
        in_onnx_runtime(proto, feed)


@pytest.mark.parametrize("names", ["q past_key past_value seqlens_k total_length", "a b c d e"])
def test_grouped_query_attention_gets_lengths_that_suit_its_cache(names):
    q, key, value, last, total = names.split()
    proto = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["": 17, "com.microsoft": 1]>
    g (float[?,?,16] {q}, float[?,1,?,16] {key}, float[?,1,?,16] {value}, int32[?] {last},
        int32 {total}) => (y, keys, values) {{
        y, keys, values = com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1>(
            {q}, {q}, {q}, {key}, {value}, {last}, {total}) }}""")
    feeds = telling_samples(irviz.load(proto))
    lengths = [(feed[total].item(), feed[last].tolist()) for feed in feeds]
    assert lengths == [(32, [31]), (7, [6, 6, 6]), (6, [5, 5])]
    for feed in feeds:
        assert in_onnx_runtime(proto, feed)[1].shape[2] == feed[total]
