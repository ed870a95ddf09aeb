"""Models as people ship them: fused and quantised by ONNX Runtime's own tools, on first use."""

import hashlib
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import cached_assets_path

from tests.support import networks
from tests.support.models import minilm_feed, model_path

_LEVELS = onnxruntime.GraphOptimizationLevel


def deployed_path(name: str) -> Path:
    """The file of one of `RECIPES`, or of a model that they start from."""
    if name not in RECIPES:
        return model_path(name)
    sources = b"".join(Path(file).read_bytes() for file in (__file__, networks.__file__))
    version = f"{onnxruntime.__version__}-{hashlib.sha256(sources).hexdigest()[:8]}"
    path = cached_assets_path("irviz", "tests", version) / f"{name}.onnx"
    if not path.exists():
        source, make = RECIPES[name]
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            make(source and deployed_path(source), draft := Path(folder, path.name))
            draft.replace(path)
    return path


def deployed_feed(name: str, batch: int = 2, length: int = 12, past: int = 0) -> dict:
    """Inputs for the model. The last row of a batch of texts is padded, on the right."""
    rng = np.random.default_rng(0)
    if name.startswith("resnet18"):
        return {"image": _images(rng, batch)}
    declared = _input_dtypes(name)
    if name.startswith("minilm"):
        feed = minilm_feed(batch, length)
    else:
        feed = {
            "input_ids": rng.integers(3, 1000, (batch, length)),
            "attention_mask": np.ones((batch, past + length), np.int64),
        }
        caches = [key for key in declared if key.startswith("past")]
        feed |= {key: rng.standard_normal((batch, 3, past, 64)) for key in caches}
    if batch > 1:
        feed["attention_mask"][-1, -max(length // 3, 1) :] = 0
    return {key: value.astype(declared[key]) for key, value in feed.items()}


def _input_dtypes(name: str) -> dict:
    inputs = onnx.load(deployed_path(name)).graph.input
    return {
        i.name: onnx.helper.tensor_dtype_to_np_dtype(i.type.tensor_type.elem_type) for i in inputs
    }


def _images(rng, batch):
    """Patches of colour at three sizes, which excite a network more like a picture than noise."""
    layers = (
        np.kron(rng.standard_normal((batch, 3, 224 // side, 224 // side)), np.ones((side, side)))
        for side in (56, 16, 4)
    )
    return (sum(layers) / 2).astype(np.float32)


def _written(build, source, target):
    onnx.save(build(), target)


def _optimised(level, source, target):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(str(source), options, providers=["CPUExecutionProvider"])


def _fused(source, target, *, half=False):
    from onnxruntime.transformers.optimizer import optimize_model

    model = optimize_model(str(source), "bert", num_heads=12, hidden_size=384, opt_level=0)
    if half:
        model.convert_float_to_float16(keep_io_types=True)
    model.save_model_to_file(str(target))


def _in_4_bits(source, target):
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    # The quantiser would raise the opset without converting the nodes.
    model, kinds = (
        onnx.version_converter.convert_version(onnx.load(source), 21),
        ("MatMul", "Gather"),
    )
    model.ir_version = 10
    quantizer = MatMulNBitsQuantizer(model, block_size=32, op_types_to_quantize=kinds)
    quantizer.process()
    quantizer.model.save_model_to_file(str(target))


def _dynamically_quantised(source, target):
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(source, target, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})


def _calibrated(form, source, target):
    from onnxruntime import quantization

    class Images(quantization.CalibrationDataReader):
        batches = iter([{"image": _images(np.random.default_rng(1), 4)}])

        def get_next(self):
            return next(self.batches, None)

    quantization.quantize_static(
        source,
        target,
        Images(),
        quant_format=quantization.QuantFormat[form],
        per_channel=True,
        # Without it, processors that lack VNNI saturate their sums of products.
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )


# What each is made from, and how.
RECIPES = {
    "minilm_fused": ("minilm", _fused),
    "minilm_fused_float16": ("minilm", partial(_fused, half=True)),
    "minilm_fused_int8": ("minilm_fused", _dynamically_quantised),
    "minilm_all": ("minilm", partial(_optimised, _LEVELS.ORT_ENABLE_ALL)),
    "minilm_quantized_all": ("minilm_quantized", partial(_optimised, _LEVELS.ORT_ENABLE_ALL)),
    "minilm_4bit": ("minilm", _in_4_bits),
    "resnet18": (None, partial(_written, networks.resnet18)),
    "resnet18_extended": ("resnet18", partial(_optimised, _LEVELS.ORT_ENABLE_EXTENDED)),
    "resnet18_nchwc": ("resnet18", partial(_optimised, _LEVELS.ORT_ENABLE_ALL)),
    "resnet18_qdq": ("resnet18", partial(_calibrated, "QDQ")),
    "resnet18_qdq_all": ("resnet18_qdq", partial(_optimised, _LEVELS.ORT_ENABLE_ALL)),
    "resnet18_qoperator": ("resnet18", partial(_calibrated, "QOperator")),
    "smollm2": (None, partial(_written, networks.smollm2)),
    "smollm2_short": (None, partial(_written, partial(networks.smollm2, 2, 1024))),
    "smollm2_short_4bit": ("smollm2_short", _in_4_bits),
}
