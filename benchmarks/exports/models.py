"""Six pretrained models, each taking and giving plain tensors, with small inputs."""

from collections.abc import Callable
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

Example = tuple[Any, tuple[Any, ...]]


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        stride = width // inputs
        self.conv1, self.bn1 = (
            nn.Conv2d(inputs, width, 3, stride, 1, bias=False),
            nn.BatchNorm2d(width),
        )
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        self.act1, self.act2 = nn.ReLU(inplace=True), nn.ReLU(inplace=True)
        shortcut = nn.Conv2d(inputs, width, 1, stride, bias=False), nn.BatchNorm2d(width)
        self.downsample = nn.Sequential(*shortcut if stride > 1 else ())

    def forward(self, x: Any) -> Any:
        y = self.conv1(x)
        y = self.bn1(y)
        y = self.act1(y)
        y = self.conv2(y)
        y = self.bn2(y)
        y += self.downsample(x)
        return self.act2(y)


class ResNet18(nn.Module):
    """With the names of timm's weights, since timm itself needs torchvision."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.act1, self.pool, self.fc = nn.ReLU(), nn.MaxPool2d(3, 2, 1), nn.Linear(512, 1000)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(ResidualBlock(max(width // 2, 64), width), ResidualBlock(width, width))
            for width in (64, 128, 256, 512)
        )

    def forward(self, x: Any) -> Any:
        x = self.conv1(x)
        x = self.bn1(x)
        x = self.pool(self.act1(x))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(x.mean((2, 3)))


class Flat(nn.Module):
    """The exporters take no cache object, so `call` goes between it and its tensors."""

    def __init__(self, model: Any, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *tensors: Any) -> Any:
        return self.call(self.model, *tensors)


def resnet18() -> Example:
    model = ResNet18()
    model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    return model.eval(), (torch.randn(1, 3, 64, 64),)


def vit() -> Example:
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    embeddings = model.vit.embeddings
    embeddings.position_embeddings = nn.Parameter(embeddings.position_embeddings[:, :5].clone())
    embeddings.image_size = embeddings.patch_embeddings.image_size = 32, 32
    return Flat(model, lambda m, image: m(image).logits).eval(), (torch.randn(1, 3, 32, 32),)


def minilm() -> Example:
    model = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    flat = Flat(model, lambda m, ids, mask: m(ids, attention_mask=mask).last_hidden_state)
    return flat.eval(), _padded_batch()


def distilgpt2() -> Example:
    def step(model: Any, ids: Any, *past: Any) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        return model(ids, past_key_values=cache).logits, *_tensors_of(cache)

    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    with torch.no_grad():
        past = _tensors_of(model(_tokens(1, 5)).past_key_values)
    return Flat(model, step).eval(), (_tokens(1, 3), *(each.contiguous() for each in past))


def t5() -> Example:
    def call(model: Any, ids: Any, mask: Any, targets: Any) -> Any:
        return model(ids, attention_mask=mask, decoder_input_ids=targets, use_cache=False).logits

    model = transformers.AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small")
    return Flat(model, call).eval(), (*_padded_batch(), _tokens(2, 3))


def whisper() -> Example:
    def call(model: Any, features: Any, ids: Any, mask: Any) -> Any:
        return model(
            features, decoder_input_ids=ids, decoder_attention_mask=mask, use_cache=False
        ).logits

    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    encoder, model.config.max_source_positions = model.model.encoder, 16
    encoder.embed_positions = nn.Embedding.from_pretrained(
        encoder.embed_positions.weight[:16].clone()
    )
    return Flat(model, call).eval(), (torch.randn(2, 80, 32), *_padded_batch())


def _tokens(*shape: int) -> Any:
    return torch.randint(1000, 20000, shape)


def _padded_batch() -> tuple[Any, Any]:
    return _tokens(2, 7), (torch.arange(7) < torch.tensor([[7], [4]])).long()


def _tensors_of(cache: Any) -> list[Any]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


MODELS: dict[str, Callable[[], Example]] = {
    "ResNet-18": resnet18,
    "MiniLM": minilm,
    "Whisper-tiny": whisper,
    "distilgpt2": distilgpt2,
    "T5-small": t5,
    "ViT-base": vit,
}
