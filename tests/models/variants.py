"""Which models are exported, and in which ways. It imports no PyTorch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Variant:
    model: str  # a function of architectures.py
    attention: str | None = None
    is_dynamic: bool = False
    is_pretrained: bool = False

    @property
    def name(self) -> str:
        shapes = "dynamic" if self.is_dynamic else "static"
        parts = (self.model, self.attention, shapes, "pretrained" * self.is_pretrained)
        return ".".join(filter(None, parts))


_TRANSFORMERS = ("bert", "gpt2", "llama_prefill", "llama_decode", "vit", "whisper_encoder")
_ATTENTION = ("sdpa", "eager")

RANDOM = [
    *(
        Variant(model, attention, is_dynamic)
        for model in _TRANSFORMERS
        for attention in _ATTENTION
        for is_dynamic in (False, True)
    ),
    *(Variant("llama_static_decode", attention) for attention in _ATTENTION),
    Variant("resnet"),
    Variant("resnet", is_dynamic=True),
    Variant("ranking"),
    Variant("train_mlp"),
    Variant("train_cnn"),
    # torch-mlir cannot lower the gradient of sdpa.
    Variant("train_llama", "eager"),
]

QUICK = [
    Variant("train_llama", "eager"),
    Variant("gpt2", "sdpa", is_dynamic=True),
    Variant("bert", "sdpa", is_dynamic=True),
    Variant("llama_static_decode", "sdpa"),
    Variant("ranking"),
]

PRETRAINED = [
    Variant(model, "sdpa", is_dynamic=True, is_pretrained=True) for model in ("gpt2", "bert")
]

BY_NAME = {variant.name: variant for variant in RANDOM + PRETRAINED}
