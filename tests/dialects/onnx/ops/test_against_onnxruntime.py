"""What onnx's node tests leave out: the older opsets, and rarer attributes."""

import numpy as np
import pytest

import irviz
from irviz.analysis.inference import infer
from irviz.ir import TupleType
from tests.support.onnx_models import parse_model, run_onnxruntime
from tests.support.onnx_values import assert_has_type, assert_same_value

IMAGE = "float[2,4,7,6] x"
SEQUENCE = "float[5,3,2] x"
LENGTHS = "n = Constant<value = int32[3] {5, 2, 3}>()"


def ints(name, *numbers):
    return f"{name} = Constant<value = int64[{len(numbers)}] {{{', '.join(map(str, numbers))}}}>()"


def floats(name, *numbers):
    return f"{name} = Constant<value = float[{len(numbers)}] {{{', '.join(map(str, numbers))}}}>()"


# The opset, the inputs, and nodes of which the last gives the outputs.
CASES = [
    (7, IMAGE, "y = Softmax(x)"),
    (11, IMAGE, "y = LogSoftmax<axis = 2>(x)"),
    (11, IMAGE, "y = Hardmax<axis = -2>(x)"),
    (7, IMAGE, "y = Clip<min = -0.5>(x)"),
    (7, IMAGE, "y = Slice<starts = [1, -3], ends = [1000, -1], axes = [2, 3]>(x)"),
    (13, IMAGE, f"{ints('a', -99)} {ints('b', -999)} {ints('c', -1)} y = Slice(x, a, b, c, c)"),
    (7, IMAGE, "y = Pad<pads = [0, 0, 1, -2, 0, 0, -1, 3], value = 1.5>(x)"),
    (13, IMAGE, f'{ints("p", 0, 0, 2, -1, 0, 0, -2, 3)} y = Pad<mode = "reflect">(x, p)'),
    (7, IMAGE, "y, z = Split<axis = 2, split = [3, 4]>(x)"),
    (7, IMAGE, "y, z = TopK<k = 2, axis = 1>(x)"),
    (7, IMAGE, "u = Unsqueeze<axes = [5, 0]>(x) y = Squeeze<axes = [0]>(u)"),
    (7, IMAGE, "y = ReduceLogSumExp<axes = [1, 3], keepdims = 0>(x)"),
    (11, IMAGE, "y = ReduceL2<axes = [-1]>(x)"),
    (11, IMAGE, "h = Mul(x, x) i = Cast<to = 6>(h) y = ReduceMean<axes = [1]>(i)"),
    (7, IMAGE, "y = Dropout<ratio = 0.9>(x)"),
    (7, IMAGE, "a = Selu(x) b = Elu<alpha = 2.0>(a) c = HardSigmoid(b) y = Softsign(c)"),
    (13, IMAGE, f"{floats('k', 200)} big = Mul(x, k) y = Softplus(big)"),
    (9, IMAGE, "y = MeanVarianceNormalization(x)"),
    (7, IMAGE, "y = GlobalLpPool<p = 3>(x)"),
    (7, IMAGE, 'y = Upsample<mode = "linear", scales = [1.0, 1.0, 2.0, 3.0]>(x)'),
    (9, IMAGE, f"{floats('s', 1, 1, 1.5, 2)} y = Upsample(x, s)"),
    (10, IMAGE, f"{floats('s', 1, 1, 0.6, 0.7)} y = Resize(x, s)"),
    (10, IMAGE, f'{floats("s", 1, 1, 1.7, 0.5)} y = Resize<mode = "linear">(x, s)'),
    *(
        (13, IMAGE, f"""{floats("s", 1, 1, *scales)} y = Resize<mode = "{mode}",
            coordinate_transformation_mode = "{transform}", nearest_mode = "floor">(x, , s)""")
        for mode in ("nearest", "linear")
        for transform in ("asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners")
        for scales in ((3, 7), (2.5, 0.7))
    ),
    (12, IMAGE, "y = MaxPool<kernel_shape = [2, 3], strides = [4, 2], ceil_mode = 1>(x)"),
    (12, IMAGE, "y, z = MaxPool<kernel_shape = [2, 3], pads = [1, 0, 0, 2], storage_order = 1>(x)"),
    (
        19,
        IMAGE,
        """y = AveragePool<kernel_shape = [3, 3], strides = [3, 2], pads = [1, 1, 0, 1],
            ceil_mode = 1, count_include_pad = 1>(x)""",
    ),
    (19, IMAGE, "y = AveragePool<kernel_shape = [2, 2], dilations = [2, 3], pads = [1,1,1,1]>(x)"),
    (11, f"{IMAGE}, float[8,1,3,2] w", 'y = Conv<group = 4, auto_pad = "SAME_LOWER">(x, w)'),
    (
        11,
        f"{IMAGE}, float[4,3,3,2] w, float[6] b",
        """y = ConvTranspose<group = 2, strides = [2, 3], pads = [1, 0, 2, 1], dilations = [2, 1],
            output_padding = [1, 2]>(x, w, b)""",
    ),
    (
        11,
        "float[1,4,3,2,3] x, float[4,3,2,3,2] w",
        """y = ConvTranspose<group = 2, strides = [2, 1, 3], pads = [1, 0, 0, 0, 1, 1],
            output_padding = [1, 0, 2]>(x, w)""",
    ),
    (
        11,
        f"{IMAGE}, float[4,1,3,3] w",
        "y = ConvTranspose<strides = [2, 2], output_shape = [14, 12]>(x, w)",
    ),
    (
        7,
        f"{IMAGE}, float[4,7,6] s, float[4,7,6] b",
        "v = Abs(s) y = BatchNormalization<spatial = 0>(x, s, b, b, v)",
    ),
    (
        14,
        f"""{SEQUENCE}, float[2,16,2] w, float[2,16,4] r, float[2,32] b, float[2,3,4] h,
            float[2,12] p""",
        f"""{LENGTHS} y, z, c = LSTM<direction = "bidirectional", hidden_size = 4>
            (x, w, r, b, n, h, h, p)""",
    ),
    (
        14,
        f"{SEQUENCE}, float[1,16,2] w, float[1,16,4] r",
        "y, z = LSTM<input_forget = 1, clip = 0.7, hidden_size = 4>(x, w, r)",
    ),
    (
        7,
        f"{SEQUENCE}, float[1,12,2] w, float[1,12,4] r, float[1,24] b",
        f"""{LENGTHS} y, z = GRU<direction = "reverse", linear_before_reset = 1, hidden_size = 4,
            activations = ["HardSigmoid", "LeakyRelu"], activation_alpha = [0.3, 0.1],
            activation_beta = [0.4]>(x, w, r, b, n)""",
    ),
    (
        13,
        IMAGE,
        """q, s, z = DynamicQuantizeLinear(x) t = Transpose<perm = [0, 1, 3, 2]>(q)
            y = MatMulInteger(q, t, z, z)""",
    ),
    (13, IMAGE, "nothing = Sub(x, x) y, s, z = DynamicQuantizeLinear(nothing)"),
    (13, IMAGE, "i = Constant<value = int64[1,1,1,2] {1, -1}>() y = GatherElements(x, i)"),
    (13, IMAGE, f"{ints('r', 1, 0, 2, 1)} y = Tile(x, r)"),
    (13, IMAGE, 't = Constant<value = string[2] {"-7", "9007199254740993"}>() y = Cast<to = 7>(t)'),
    (
        13,
        "float[3] x",
        f"""t = Constant<value = string[2, 2] {{"a", "b", "c", "d"}}>() {ints("i", 1, 1, 0)}
            r = Transpose(t) g = Gather<axis = 1>(r, i) y = Concat<axis = 1>(g, t)""",
    ),
    (
        13,
        SEQUENCE,
        """zero = Constant<value = int64 {0}>() go = Constant<value = bool {1}>()
            y, z = Loop<body = step (int64 i, bool c, float[5,3,2] v)
                => (bool again, float[5,3,2] next, float[5,3,2] row)
                { again = Identity(c) next = Add(v, x) row = Neg(v) }>(zero, go, x)""",
    ),
    (
        13,
        SEQUENCE,
        """three = Constant<value = int64 {3}>() go = Constant<value = bool {1}>()
            y = Loop<body = grow (int64 i, bool c, float[n,3,2] v)
                => (bool again, float[m,3,2] next)
                { again = Identity(c) next = Concat<axis = 0>(v, x) }>(three, go, x)""",
    ),
    (
        11,
        f"{SEQUENCE}, float[5,2] s",
        """y, z = Scan<num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
            scan_output_axes = [-1], scan_output_directions = [1],
            body = step (float[5,2] total, float[5,2] item) => (float[5,2] next, float[5,2] row)
                { next = Add(total, item) row = Mul(next, item) }>(s, x)""",
    ),
    (
        13,
        "float[3] x",
        """five = Constant<value = int64 {5}>() two = Constant<value = int64 {2}>()
            y, z = Loop<body = stops (int64 i, bool c, float[3] v)
                => (bool again, float[3] next, float[3] row)
                { again = Less(i, two) next = Add(v, x) row = Neg(v) }>(five, , x)""",
    ),
    (
        13,
        SEQUENCE,
        """two = Constant<value = int64 {2}>()
            y, z = Loop<body = vectors (int64[1] i, bool[1] c) => (again, row, flag)
                { again = Identity(c) row = Gather(x, i) flag = Not(c) }>(two, "")""",
    ),
    (
        8,
        "float[3,5,2] x, float[3,2] s",
        f"""{ints("n", 5, 2, 3)} y, z = Scan<num_scan_inputs = 1, directions = [1],
            body = step (float[2] total, float[2] item) => (float[2] next, float[2] row)
                {{ next = Add(total, item) row = Mul(next, item) }}>(n, s, x)""",
    ),
    (18, f"{IMAGE}, float[2] s, float[2] b", "y = GroupNormalization<num_groups = 2>(x, s, b)"),
    (
        20,
        "float[3] x",
        f"""t = Constant<value = string[3] {{"{"a" * 64}", "a7", "aé"}}>()
            y = RegexFullMatch<pattern = "(a+)+[[:digit:]]">(t)""",
    ),
]  # fmt: skip


def model_of(opset, inputs, nodes):
    model = parse_model(f"case ({inputs}) => () {{ {nodes} }}", opset)
    for name in model.graph.node[-1].output:
        model.graph.output.add(name=name)
    return model


def case_id(case):
    return f"{model_of(*case).graph.node[-1].op_type}-{case[0]}"


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_value_and_type(case):
    model, rng = model_of(*case), np.random.default_rng(0)
    module = irviz.load(model)
    feed = {
        param.name_hint: rng.standard_normal(param.type_annotation.shape, np.float32)
        for param in module["main"].params
    }
    expected = run_onnxruntime(model, feed)
    assert_same_value(irviz.run(module, feed, fallback=False), expected, rtol=1e-4, atol=1e-5)
    result = infer(module).type(module["main"].body)
    types = result.fields if isinstance(result, TupleType) else [result]
    for value, type_ in zip(expected, types, strict=True):
        assert type_.has_rank
        assert_has_type(value, type_)
