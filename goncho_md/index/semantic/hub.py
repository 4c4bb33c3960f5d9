"""Finding a model's files: in a folder, or by name in the Hugging Face cache."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from goncho_md.errors import GonchoError

# The default models and the multilingual one, at the commits that they are tested with.
REVISIONS = {
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
EMBEDDER_FILES = (
    ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx", "model.safetensors"),
    ("tokenizer.json",),
    ("config.json",),
)
RERANKER_FILES = (("model.safetensors", "onnx/model.onnx", "model.onnx"), ("tokenizer.json",), ("config.json",))


class ModelError(GonchoError):
    """A model is missing or failed. Searches go on without it, and say so."""


class Embedder(Protocol):
    """Turns texts into vectors, for search by meaning. Pass one to `Memory.open(embedder=...)`."""

    @property
    def name(self) -> str:
        """Vectors are cached under this name, so it must change when the model does."""

    def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]: ...


def locate(model: str, wanted: Sequence[Sequence[str]]) -> list[Path] | None:
    """The first that exists of each group of file names, or None if a group has none."""
    for folder in [own] if (own := own_folder(model)) else _snapshots(model):
        groups = [runnable(folder, group) for group in wanted]
        found = [next((folder / name for name in group if (folder / name).is_file()), None) for group in groups]
        if None not in found:
            return [file for file in found if file]
    return None


def own_folder(model: str) -> Path | None:
    """None for a name on the hub."""
    folder = Path(model).expanduser()
    return folder if (folder.is_absolute() or model.startswith(".")) and folder.is_dir() else None


def runnable(folder: Path, names: Sequence[str]) -> Sequence[str]:
    """Only BERT runs from safetensors. For another model they come last, to be refused with the reason."""
    try:
        bert = is_bert(json.loads((folder / "config.json").read_bytes()))
    except (OSError, ValueError, AttributeError):
        bert = False
    return names if bert else sorted(names, key=lambda name: name.endswith(".safetensors"))


def is_bert(config: Mapping[str, object]) -> bool:
    return config.get("model_type") == "bert" and config.get("hidden_act") == "gelu"


def _snapshots(model: str) -> Iterator[Path]:
    """The pinned one, and then the one that was downloaded without a pin."""
    try:
        # The client's own look-up would load its HTTP library, and every search comes here.
        from huggingface_hub.constants import HF_HUB_CACHE
    except ImportError:
        return
    stored = Path(HF_HUB_CACHE, f"models--{model.replace('/', '--')}")
    if model in REVISIONS:
        yield stored / "snapshots" / REVISIONS[model]
    with suppress(OSError):
        yield stored / "snapshots" / (stored / "refs" / "main").read_text().strip()
