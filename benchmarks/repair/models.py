"""The models, their inputs, and ONNX Runtime's quantisers for them."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import cached_assets_path, hf_hub_download
from tokenizers import Tokenizer

from tests.support.deployed_models import deployed_feed, deployed_path

Feed = dict[str, Any]
# It writes the model with only the nodes `only` quantised, or else with all but the `excluded`.
Quantiser = Callable[[Path, Path, Sequence[str], Sequence[str]], None]

SENTENCES = (
    "The cat sat on the mat because it was warm.",
    "Prices rose by 3.5% in March, and the bank left its rate alone for another month.",
    "How do I reset my password?",
    "She parked the car, locked the door and walked to the station in the rain.",
)
T5_ENCODERS = {"t5-small": "google-t5/t5-small", "flan-t5-small": "google/flan-t5-small"}


@dataclass(frozen=True)
class QuantisedCase:
    """The brute-force loop tries the nodes of the `op_types`, but no MatMul that has no weight."""

    model: str
    op_types: tuple[str, ...]
    quantise: Quantiser

    @property
    def path(self) -> Path:
        return deployed_path(self.model)

    def feed(self) -> Feed:
        if self.model == "resnet18":
            return dict(deployed_feed("resnet18", batch=1))
        feed = tokenised("Xenova/all-MiniLM-L6-v2")
        return feed | {"token_type_ids": np.zeros_like(feed["input_ids"])}

    def candidates(self) -> list[str]:
        graph = onnx.load(self.path).graph
        weights = {weight.name for weight in graph.initializer}
        nodes = [node for node in graph.node if node.op_type in self.op_types]
        return [n.name for n in nodes if n.op_type != "MatMul" or n.input[1] in weights]


def tokenised(repository: str, sentences: Sequence[str] = SENTENCES) -> Feed:
    """The sentences as one padded batch."""
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.enable_padding()
    rows = tokenizer.encode_batch(list(sentences))
    return {
        "input_ids": np.array([row.ids for row in rows]),
        "attention_mask": np.array([row.attention_mask for row in rows]),
    }


def t5_encoder(name: str) -> Path:
    """One of `T5_ENCODERS`, exported on first use."""
    path = cached_assets_path("irviz", "benchmarks") / f"{name}-encoder.onnx"
    if not path.exists():
        import torch
        import transformers

        from benchmarks.exports.models import Flat

        model = transformers.T5EncoderModel.from_pretrained(T5_ENCODERS[name])
        flat = Flat(model, lambda m, ids, mask: m(ids, attention_mask=mask).last_hidden_state)
        feed, axes = tokenised(T5_ENCODERS[name]), {0: "batch", 1: "length"}
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                flat.eval(),
                tuple(map(torch.from_numpy, feed.values())),
                draft := path.with_suffix(".part"),
                dynamo=False,
                opset_version=17,
                input_names=list(feed),
                output_names=["hidden"],
                dynamic_axes=dict.fromkeys([*feed, "hidden"], axes),
            )
        draft.replace(path)
    return path


def _dynamic(source: Path, target: Path, only: Sequence[str], excluded: Sequence[str]) -> None:
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(source, target, ["MatMul"], nodes_to_quantize=only, nodes_to_exclude=excluded)


def _in_4_bits(source: Path, target: Path, only: Sequence[str], excluded: Sequence[str]) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = onnx.load(source)
    excluded = [n.name for n in model.graph.node if n.name not in only] if only else excluded
    quantiser = MatMulNBitsQuantizer(model, block_size=32, nodes_to_exclude=excluded)
    quantiser.process()
    quantiser.model.save_model_to_file(str(target))


def _qdq(
    source: Path,
    target: Path,
    only: Sequence[str],
    excluded: Sequence[str],
    *,
    calibrates_once: bool = False,
) -> None:
    from onnxruntime import quantization

    class Images(quantization.CalibrationDataReader):  # type: ignore[misc]
        batches = iter([deployed_feed("resnet18", batch=4)])

        def get_next(self) -> Feed | None:
            return next(self.batches, None)

    quantization.quantize_static(
        source,
        target,
        Images(),
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_quantize=list(only),
        nodes_to_exclude=list(excluded),
        calibration_cache_path=target.with_name("ranges.json") if calibrates_once else None,
    )


_RESNET_OPS = "Conv", "Gemm", "Add", "GlobalAveragePool"
QUANTISED = {
    "resnet18-qdq": QuantisedCase("resnet18", _RESNET_OPS, _qdq),
    "resnet18-qdq-cached": QuantisedCase(
        "resnet18", _RESNET_OPS, partial(_qdq, calibrates_once=True)
    ),
    "minilm-int8": QuantisedCase("minilm", ("MatMul",), _dynamic),
    "minilm-4bit": QuantisedCase("minilm", ("MatMul",), _in_4_bits),
}
