"""The inputs and attributes of ONNX Runtime's ops, so that it need not be installed.

A node with any other attribute is left to the fallback. A test compares these with its schemas.
"""

from functools import cache
from typing import Any

from onnx import helper
from onnx.defs import OpSchema

MICROSOFT, NCHWC = "com.microsoft.", "com.microsoft.nchwc."

_Kind, _Option = OpSchema.AttrType, OpSchema.FormalParameterOption
INT, INTS, FLOAT, FLOATS, STRING = _Kind.INT, _Kind.INTS, _Kind.FLOAT, _Kind.FLOATS, _Kind.STRING
_OPTIONS = {"?": _Option.Optional, "*": _Option.Variadic}

_SIGNATURES: dict[str, tuple[list[str], list[str], dict[str, Any]]] = {}


def _op(names: str, inputs: str, required: str = "", *, of: str = MICROSOFT, **attrs: Any) -> None:
    """An input may end in "?" or "*". An attribute is given as its default, or else its kind."""
    for name in names.split():
        _SIGNATURES[of + name] = inputs.split(), required.split(), attrs


_WINDOWS: dict[str, Any] = {
    "auto_pad": "NOTSET", "kernel_shape": INTS, "pads": INTS, "strides": INTS,
}  # fmt: skip
_POOL: dict[str, Any] = _WINDOWS | {"ceil_mode": 0, "dilations": INTS}
_CONV: dict[str, Any] = _WINDOWS | {"dilations": INTS, "group": 1}
_ACTIVATED: dict[str, Any] = _CONV | {"activation": STRING, "activation_params": FLOATS}
_PRODUCT: dict[str, Any] = {"alpha": 1.0, "transA": 0, "transB": 0}
_HEADS: dict[str, Any] = {
    "num_heads": INT, "scale": 0.0, "mask_filter_value": -10000.0, "unidirectional": 0,
}  # fmt: skip
_PROJECTED: dict[str, Any] = _HEADS | {"do_rotary": 0, "past_present_share_buffer": 0}
_BLOCKS: dict[str, Any] = {"K": INT, "N": INT, "block_size": INT}

# fmt: off
_op("Gelu", "X")
_op("BiasGelu BiasSplitGelu", "X bias")
_op("FastGelu", "X bias?")
_op("QuickGelu", "X", alpha=1.702)

_op("SimplifiedLayerNormalization", "X scale", of="", axis=-1, epsilon=1e-5, stash_type=1)
_op("SkipLayerNormalization", "input skip gamma beta? bias?", epsilon=1e-12)
_op("SkipSimplifiedLayerNormalization", "input skip gamma bias?", epsilon=1e-12)
_op("EmbedLayerNormalization",
    "input_ids segment_ids? words positions segments? gamma beta mask? position_ids?",
    epsilon=1e-12, mask_index_type=INT)
_op("QEmbedLayerNormalization",
    "input_ids segment_ids? words positions segments? gamma beta mask? "
    "word_scale position_scale segment_scale? gamma_scale beta_scale "
    "word_zero position_zero segment_zero? gamma_zero beta_zero", epsilon=1e-12)

_op("TransposeMatMul", "A B", **_PRODUCT)
_op("FusedMatMul", "A B", transBatchA=0, transBatchB=0, **_PRODUCT)
_op("FusedGemm", "A B C?", beta=1.0, activation=STRING, activation_alpha=FLOAT,
    activation_beta=FLOAT, activation_gamma=FLOAT, **_PRODUCT)
_op("GemmFastGelu", "X W bias?")
_op("FusedConv", "X W B? Z?", **_ACTIVATED)

_op("Attention", "input weights bias? mask_index? past? attention_bias? past_length?", "num_heads",
    qkv_hidden_sizes=INTS, rotary_embedding_dim=0, **_PROJECTED)
_op("QAttention",
    "input weight bias input_scale weight_scale mask_index? input_zero? weight_zero? past?",
    "num_heads", **_PROJECTED)
_op("MultiHeadAttention",
    "query key? value? bias? key_padding_mask? attention_bias? past_key? past_value? "
    "past_length? cache_indirection?", "num_heads", **_HEADS)
_op("GroupQueryAttention",
    "query key? value? past_key? past_value? seqlens_k total_sequence_length cos_cache? "
    "sin_cache? position_ids? attention_bias? head_sink? k_scale? v_scale? q_norm_weight? "
    "k_norm_weight? query_seqlens?", "num_heads kv_num_heads",
    num_heads=INT, kv_num_heads=INT, scale=0.0, softcap=0.0, causal=1, local_window_size=-1,
    do_rotary=0, rotary_interleaved=0, smooth_softmax=-1, qk_output=0, sliding_window_cache=0,
    k_quant_type="NONE", v_quant_type="NONE", kv_cache_bit_width=0, qk_norm_epsilon=1e-6,
    q_norm_epsilon=FLOAT, k_norm_epsilon=FLOAT)
_op("RotaryEmbedding", "input position_ids cos_cache sin_cache",
    interleaved=0, is_packed_batching=0, num_heads=0, rotary_embedding_dim=0, scale=1.0)

_op("MatMulNBits", "A B scales zero_points? g_idx? bias?", "K N block_size",
    bits=4, accuracy_level=0, weight_prepacked=0, **_BLOCKS)
_op("MatMulBnb4", "A B absmax", "K N block_size quant_type",
    quant_type=INT, training_mode=0, transB=1, **_BLOCKS)
_op("GatherBlockQuantized", "data indices scales zero_points?",
    bits=4, block_size=128, gather_axis=0, quantize_axis=1)

_op("QuantizeLinear DequantizeLinear", "x scale zero_point?", axis=INT)
_op("DynamicQuantizeMatMul", "A B b_scale b_zero? bias?")
_op("MatMulIntegerToFloat", "A B a_scale b_scale a_zero? b_zero? bias?")
_op("DynamicQuantizeLSTM",
    "X W R B? sequence_lens? initial_h? initial_c? P? W_scale W_zero R_scale R_zero",
    activations=_Kind.STRINGS, activation_alpha=FLOATS, activation_beta=FLOATS, clip=FLOAT,
    direction="forward", hidden_size=INT, input_forget=0)
_op("QGemm", "A a_scale a_zero B b_scale b_zero C? y_scale? y_zero?", **_PRODUCT)
_op("QLinearConv", "x x_scale x_zero w w_scale w_zero y_scale y_zero B?", channels_last=0, **_CONV)
_op("QLinearAdd QLinearMul", "A a_scale a_zero? B b_scale b_zero? y_scale y_zero?")
_op("QLinearSigmoid", "X x_scale x_zero? y_scale y_zero?")
_op("QLinearLeakyRelu", "X x_scale x_zero? y_scale y_zero?", alpha=0.01)
_op("QLinearSoftmax", "X x_scale x_zero? y_scale y_zero", "opset", axis=-1, opset=INT)
_op("QLinearAveragePool", "X x_scale x_zero? y_scale y_zero?", "kernel_shape",
    ceil_mode=0, channels_last=0, count_include_pad=0, **_WINDOWS)
_op("QLinearGlobalAveragePool", "X x_scale x_zero y_scale y_zero", channels_last=0)
_op("QLinearConcat", "y_scale y_zero inputs*", "axis", axis=INT)
_op("QLinearWhere", "condition X x_scale x_zero Y y_scale y_zero z_scale z_zero")
_op("NhwcMaxPool", "x", "kernel_shape", **_POOL)

_op("ReorderInput", "X", of=NCHWC, channels_last=0)
_op("ReorderOutput", "X", of=NCHWC, channels=0, channels_last=0)
_op("Conv", "X W B? Sum?", of=NCHWC, **_ACTIVATED)
_op("MaxPool", "X", "kernel_shape", of=NCHWC, storage_order=0, **_POOL)
_op("AveragePool", "X", "kernel_shape", of=NCHWC, count_include_pad=0, **_POOL)
_op("GlobalAveragePool GlobalMaxPool", "X", of=NCHWC)
_op("Upsample", "X", of=NCHWC,
    coordinate_transformation_mode="asymmetric", mode="nearest", scales=INTS)
# fmt: on

CONTRIB_OPS = _SIGNATURES.keys()


@cache
def contrib_schema(op_type: str) -> OpSchema:
    """A schema for one of `CONTRIB_OPS`. It says nothing of types, nor of outputs."""
    inputs, required, attributes = _SIGNATURES[op_type]
    domain, _, name = op_type.rpartition(".")
    return OpSchema(
        name,
        domain,
        1,
        inputs=[
            OpSchema.FormalParameter(
                text.rstrip("?*"),
                "tensor(float)",
                param_option=_OPTIONS.get(text[-1], _Option.Single),
            )
            for text in inputs
        ],
        attributes=[
            OpSchema.Attribute(key, value, required=key in required)
            if isinstance(value, _Kind)
            else OpSchema.Attribute(key, helper.make_attribute(key, value))
            for key, value in attributes.items()
        ],
    )
