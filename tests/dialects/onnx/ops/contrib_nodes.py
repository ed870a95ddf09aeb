"""Nodes of ONNX Runtime's own ops: those that irviz computes, and those that it must decline."""

from itertools import product

import ml_dtypes
import numpy as np

from tests.dialects.onnx.ops.one_node import OneNode

rng = np.random.default_rng(0)
f32, i32, u8 = np.float32, np.int32, np.uint8


def real(*shape):
    return np.asarray(rng.standard_normal(shape), f32)


def positive(*shape):
    return np.asarray(rng.uniform(0.02, 0.05, shape), f32)


def stored(*shape, dtype=u8, limit=None):
    info = ml_dtypes.iinfo(dtype)
    low, high = (-limit, limit) if limit else (info.min, info.max + 1)
    return np.asarray(rng.integers(low, high, shape)).astype(dtype)


def weights(*shape):
    """Of 7 bits, so that no processor saturates its sums."""
    return stored(*shape, dtype=np.int8, limit=64)


def quantized(*shape, dtype=u8):
    """Integers, their scale and their zero point."""
    return stored(*shape, dtype=dtype), positive(), stored(dtype=dtype)


def ms(op_type, *inputs, **options):
    return OneNode(f"com.microsoft.{op_type}", 21, *inputs, **options)


def activations():
    x, bias = 3 * real(2, 3, 4), real(4)
    yield from (ms("Gelu", x), ms("BiasGelu", x, bias), ms("FastGelu", x), ms("FastGelu", x, bias))
    yield from (ms("QuickGelu", x), ms("QuickGelu", x, alpha=1.0))


def normalisations():
    x, gamma, beta, bias = real(2, 3, 4), real(4), real(4), real(4)
    yield OneNode("LayerNormalization", 11, x, gamma, beta, outputs=3)
    yield OneNode("SimplifiedLayerNormalization", 14, x, gamma, epsilon=0.1)
    yield OneNode("SimplifiedLayerNormalization", 21, x, real(3, 4), axis=1, outputs=2)
    for skip in (real(2, 3, 4), real(1, 3, 4), real(3, 4)):
        yield ms("SkipLayerNormalization", x, skip, gamma)
    yield ms("SkipLayerNormalization", x, x, gamma, beta, bias, epsilon=0.1, outputs=4)
    yield ms("SkipLayerNormalization", x[0], x[1], gamma, None, bias, outputs=4)
    yield ms("SkipSimplifiedLayerNormalization", x, x[:1], gamma)
    yield ms("SkipSimplifiedLayerNormalization", x, x, gamma, bias, epsilon=0.1, outputs=4)

    ids, segments = i32([[4, 0, 2], [1, 1, 3]]), i32([[0, 0, 1], [0, 1, 1]])
    mask, tables = i32([[1, 1, 1], [1, 0, 0]]), (real(5, 4), real(6, 4), real(2, 4))
    embed = "EmbedLayerNormalization"
    yield ms(embed, ids, segments, *tables, gamma, beta, mask, outputs=3, mask_index_type=1)
    yield ms(embed, ids, None, *tables[:2], None, gamma, beta, outputs=2, epsilon=0.1)
    for places in (ids + 1, ids[:1]):
        yield ms(embed, ids, segments, *tables, gamma, beta, None, places, outputs=2)
    parts = [quantized(*shape) for shape in ((5, 4), (6, 4), (2, 4), (4,), (4,))]
    tables, scales, zeros = zip(*parts, strict=True)
    yield ms(f"Q{embed}", ids, segments, *tables, mask, *scales, *zeros, outputs=2)


def products():
    for flags in product((0, 1), repeat=4):
        a, b = real(2, 3, 4, 5), real(2, 3, 5, 6)
        a, b = (x.mT if flag else x for x, flag in zip((a, b), flags, strict=False))
        a, b = (np.moveaxis(x, 2, 0) if f else x for x, f in zip((a, b), flags[2:], strict=True))
        names = ("transA", "transB", "transBatchA", "transBatchB")
        yield ms("FusedMatMul", a, b, alpha=0.5, **dict(zip(names, flags, strict=True)))
    yield ms("FusedMatMul", real(4), real(2, 3, 4), transA=1, transB=1)
    yield ms("TransposeMatMul", real(2, 4, 3), real(4, 5), transA=1)
    gemm = real(4, 3), real(5, 4), real(5)
    for activation, parameters in {
        "Relu": {},
        "Softplus": {},
        "LeakyRelu": {"activation_alpha": 0.3},
        "HardSigmoid": {"activation_alpha": 0.3, "activation_beta": 0.4},
        "Selu": {"activation_alpha": 1.5, "activation_gamma": 1.2},
    }.items():
        yield ms(
            "FusedGemm", *gemm, transA=1, transB=1, beta=2.0, activation=activation, **parameters
        )
    conv = real(2, 4, 6, 5), real(6, 2, 3, 3), real(6)
    yield ms("FusedConv", *conv, real(2, 6, 4, 3), group=2, activation="Relu")
    yield ms("FusedConv", *conv, group=2, activation="Tanh", auto_pad="SAME_UPPER")
    for activation, given in {
        "Clip": [0.0, 6.0],
        "LeakyRelu": [0.1],
        "HardSigmoid": [0.2, 0.6],
    }.items():
        yield ms("FusedConv", *conv, group=2, activation=activation, activation_params=given)


# Where a row is padded: on the right, on the left, or all of it.
FLAGS = i32([[1, 1, 0], [0, 1, 1]])
MASKS = [None, FLAGS, i32([[1, 1, 1], [0, 0, 0]]), i32([3, 1]), i32([3, 2, 1, 0])]
MASKS += [i32(rng.integers(0, 2, (2, 3, 3)))]


def attention():
    x, weight, bias = real(2, 3, 6), real(6, 24) / 2, real(24)
    for mask, causal in product(MASKS, (0, 1)):
        yield ms("Attention", x, weight, bias, mask, num_heads=2, unidirectional=causal)
    yield ms("Attention", x, weight, bias, FLAGS, num_heads=2, mask_filter_value=-2.0, scale=0.3)
    yield ms(
        "Attention", x, weight, bias, FLAGS, num_heads=2, mask_filter_value=-2.0, unidirectional=1
    )
    yield ms("Attention", x, weight, bias, num_heads=2, qkv_hidden_sizes=[6, 6, 12])
    yield ms("Attention", x, weight, bias, FLAGS, None, real(1, 2, 3, 3), num_heads=2)
    past, long_mask = real(2, 2, 2, 2, 4), i32([[1, 1, 1, 1, 0], [0, 1, 1, 1, 1]])
    yield ms(
        "Attention", x, weight, bias, long_mask, past, num_heads=2, unidirectional=1, outputs=2
    )
    for scale, zero in ((positive(), weights()), (positive(24), weights(24))):
        inputs = stored(2, 3, 6), weights(6, 24), bias, np.array(0.01, f32), scale
        yield ms("QAttention", *inputs, FLAGS, stored(), zero, num_heads=2)
    yield ms(
        "QAttention", *inputs, None, None, None, past, num_heads=2, unidirectional=1, outputs=2
    )

    q, k, v, multi = real(2, 3, 8), real(2, 3, 8), real(2, 3, 8), "MultiHeadAttention"
    for mask in MASKS[:4] + MASKS[5:]:
        yield ms(multi, q, k, v, bias, mask, num_heads=2, unidirectional=1)
    yield ms(multi, q, real(2, 5, 8), real(2, 5, 4), None, None, real(2, 1, 3, 5), num_heads=2)
    yield ms(multi, q, real(2, 2, 5, 4), real(2, 2, 5, 4), bias, long_mask, num_heads=2, scale=0.2)
    yield ms(multi, q, k, v, bias, num_heads=2, outputs=3)
    for causal in (0, 1):
        inputs = q, k, v, bias, long_mask, None, *past
        yield ms(multi, *inputs, num_heads=2, unidirectional=causal, outputs=3)


ANGLES = real(12, 8)
TABLES = np.cos(ANGLES), np.sin(ANGLES)


def grouped(length, room, ends, *more, total=None, packed=False, **attributes):
    """`length` new tokens, a cache with `room` for others, and the rows' lengths with both."""
    batch = len(ends)
    new = [real(batch, length, width) for width in (64, 32, 32)]
    new = [np.concatenate(new, 2), None, None] if packed else new
    past = [None, None] if room is None else real(2, batch, 2, room, 16)
    lengths = i32(ends) - 1, np.array(total or max(ends), i32)
    options = {"num_heads": 4, "kv_num_heads": 2, "outputs": 3, "deciding": ["x6"]} | attributes
    return ms("GroupQueryAttention", *new, *past, *lengths, *more, **options)


def grouped_attention():
    steps = [
        (4, None, [4, 4]),  # A first prompt,
        (4, 0, [4, 2]),  # padded,
        (4, 9, [3, 4]),  # and into a cache with room to spare.
        (1, 5, [6, 6]),  # One more token,
        (1, 5, [6, 3]),  # after a padded prompt,
        (1, 9, [4, 6]),  # and into a cache with room to spare.
        (3, 4, [7]),  # A second prompt.
        (1, 0, [1, 1]),
    ]
    for step in steps:
        yield grouped(*step)
        yield grouped(*step, *TABLES, do_rotary=1, local_window_size=2, packed=True)
    for step in (steps[1], steps[4], steps[6]):
        length, _, ends = step
        places = rng.integers(0, 8, (len(ends), length))
        yield grouped(*step, *TABLES, places, do_rotary=1, rotary_interleaved=1, scale=0.4)
        yield grouped(*step, None, None, None, real(1, 4, length, max(ends)), softcap=1.5)
        yield grouped(*step, None, None, None, None, real(4))
        yield grouped(*step, smooth_softmax=1)

    rotary, places = "RotaryEmbedding", rng.integers(0, 12, (2, 3))
    for interleaved in (0, 1):
        yield ms(rotary, real(2, 3, 32), places, *TABLES, interleaved=interleaved)
        yield ms(rotary, real(2, 4, 3, 16), np.int64([5]), *TABLES, interleaved=interleaved)
        part = {"num_heads": 2, "rotary_embedding_dim": 16, "interleaved": interleaved}
        yield ms(rotary, real(2, 3, 48), places, *TABLES, **part)


def packed_weights():
    for bits, k in ((4, 48), (4, 40), (8, 48), (2, 48)):
        inputs = real(2, 3, k), stored(5, 3, 2 * bits), positive(5, 3)
        sizes = {"K": k, "N": 5, "bits": bits, "block_size": 16}
        yield ms("MatMulNBits", *inputs, **sizes)
        yield ms("MatMulNBits", *inputs, stored(5, -(-3 * bits // 8)), None, real(5), **sizes)
    flat = real(48), stored(5, 3, 8), positive(15), 8 + real(15)
    yield ms("MatMulNBits", *flat, K=48, N=5, block_size=16)

    gather, indices = "GatherBlockQuantized", np.array([[3, -1, 0], [19, 17, 17]])
    constants = {"deciding": ["x0", "x2", "x3"], "block_size": 16}
    for dtype, axis in product((ml_dtypes.int4, ml_dtypes.uint4), (0, 1)):
        data, zeros = stored(20, 40, dtype=dtype), stored(20, 3, dtype=dtype)
        yield ms(gather, data, indices, positive(20, 3), zeros, gather_axis=axis, **constants)
    yield ms(gather, data, np.array(3, i32), positive(2, 40), quantize_axis=0, **constants)
    for bits in (2, 4, 8):
        inputs = stored(20, 6 * bits), indices, positive(20, 3)
        yield ms(gather, *inputs, bits=bits, **constants)
        yield ms(gather, *inputs, stored(20, -(-3 * bits // 8)), bits=bits, **constants)


def integers():
    x = real(2, 3, 4)
    yield ms("QuantizeLinear", x, positive(), stored(dtype=np.int16, limit=9))
    yield ms("QuantizeLinear", x, positive(4), stored(4), axis=2)
    yield ms("DequantizeLinear", *quantized(2, 3, dtype=np.uint16))
    yield ms("DequantizeLinear", stored(2, 3), positive(2), stored(2), axis=0)
    for scale, zero in ((positive(), weights()), (positive(5), weights(5)), (positive(1), None)):
        b = weights(4, 5)
        yield ms("DynamicQuantizeMatMul", x, b, scale, zero, real(5))
        yield ms("MatMulIntegerToFloat", stored(2, 3, 4), b, positive(), scale, stored(), zero)
    result = np.array(0.2, f32), np.array(120, u8)
    gemm = *quantized(3, 4), weights(5, 4), positive(5), weights(5), i32(100 * real(5))
    yield ms("QGemm", *gemm, transB=1, alpha=0.5)
    yield ms("QGemm", *gemm, *result, transB=1)
    yield ms(
        "QGemm", *quantized(4, 3), weights(4, 5), positive(), weights(), None, *result, transA=1
    )
    filters = weights(6, 4, 3, 3), positive(6), np.zeros(6, np.int8)
    for last in (0, 1):
        conv = *quantized(2, 4, 5, 4), *filters, *result, i32(100 * real(6))
        yield ms("QLinearConv", *conv, channels_last=last, pads=[1, 0, 1, 1], strides=[2, 1])

    for dtype in (u8, np.int8):
        a, b, y = (
            quantized(2, 3, 5, 4, dtype=dtype),
            quantized(5, 1, dtype=dtype),
            quantized(dtype=dtype)[1:],
        )
        yield from (ms("QLinearAdd", *a, *b, *y), ms("QLinearMul", *a, *b, *y))
        yield ms("QLinearAdd", *a, *b, y[0])
        yield ms("QLinearLeakyRelu", *a, *y, alpha=0.2)
        unit = np.array(1 / 256, f32), np.array(np.iinfo(dtype).min, dtype)
        yield ms("QLinearSigmoid", *a, *unit)
        yield from (ms("QLinearSoftmax", *a, *unit, axis=2, opset=opset) for opset in (11, 13))
        yield ms("QLinearConcat", *y, *a, *quantized(2, 1, 5, 4, dtype=dtype), axis=1)
        yield ms("QLinearWhere", real(5, 4) > 0, *a, *b, *y)
        window = {"kernel_shape": [2, 3], "pads": [1, 1, 0, 1], "strides": [2, 2]}
        yield ms("NhwcMaxPool", a[0], ceil_mode=1, **window)
        for last in (0, 1):
            yield ms("QLinearGlobalAveragePool", *a, *y, channels_last=last)
            for counts in (0, 1):
                options = {"channels_last": last, "count_include_pad": counts, "ceil_mode": last}
                yield ms("QLinearAveragePool", *a, *y, **options, **window)


def nchwc():
    """Their channels fit blocks of 8 and of 16."""
    x = real(2, 32, 5, 4)
    yield ms("nchwc.ReorderInput", real(2, 28, 5, 4))
    yield ms("nchwc.ReorderInput", real(2, 5, 4, 32), channels_last=1)
    for last in (0, 1):
        yield ms("nchwc.ReorderOutput", x, channels=27, channels_last=last)
    same = {"pads": [1, 1, 1, 1]}
    yield ms("nchwc.Conv", x, real(32, 32, 3, 3), real(32), x, activation="Relu", **same)
    yield ms("nchwc.Conv", x, real(48, 32, 1, 1), strides=[2, 2])
    yield ms("nchwc.Conv", x, real(64, 16, 3, 2), group=2, dilations=[2, 1], **same)
    clip = {"activation": "Clip", "activation_params": [0.0, 2.0]}
    yield ms("nchwc.Conv", x, real(32, 1, 3, 3), real(32), group=32, **clip, **same)
    for channels in (1, 3):
        yield ms("nchwc.Conv", real(2, channels, 5, 4), real(32, channels, 3, 3), **same)
    yield ms("nchwc.MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1, **same)
    for counts in (0, 1):
        yield ms("nchwc.AveragePool", x, kernel_shape=[3, 2], count_include_pad=counts, **same)
    for name in ("GlobalAveragePool", "GlobalMaxPool"):
        yield ms(f"nchwc.{name}", x)
    yield ms("nchwc.Upsample", x, scales=[1, 1, 2, 3])
    for mode in ("asymmetric", "align_corners", "half_pixel"):
        options = {"mode": "linear", "coordinate_transformation_mode": mode}
        yield ms("nchwc.Upsample", x, scales=[1, 1, 2, 3], **options)


def declined():
    """ONNX Runtime runs these, and irviz only types them."""
    yield grouped(4, 0, [4, 4], causal=0)
    yield grouped(4, 0, [4, 4], qk_output=2, outputs=4)
    yield grouped(1, 4, [8], sliding_window_cache=1, local_window_size=3)
    q = real(2, 3, 8)
    yield ms("MultiHeadAttention", q, real(2, 5, 8), real(2, 5, 8), num_heads=2, unidirectional=1)
    packed = real(3, 32), stored(5, 2, 8), positive(5, 2)
    groups = i32(rng.integers(0, 2, 32))
    yield ms("MatMulNBits", *packed, None, groups, K=32, N=5, block_size=16)
    yield ms(
        "MatMulBnb4", real(3, 32), stored(80), positive(10), K=32, N=5, block_size=16, quant_type=1
    )
    recurrent = real(3, 2, 4), weights(1, 4, 20), weights(1, 5, 20), *[None] * 5
    parameters = [positive(1), weights(1)] * 2
    yield ms("DynamicQuantizeLSTM", *recurrent, *parameters, hidden_size=5, outputs=3)


FAMILIES = activations, normalisations, products, attention, grouped_attention, packed_weights
COMPUTED = [node for family in (*FAMILIES, integers, nchwc) for node in family()]
DECLINED = list(declined())
