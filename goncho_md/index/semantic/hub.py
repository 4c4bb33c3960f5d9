"""Finding a model's files: in a folder, or by name in the Hugging Face cache."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from goncho_md.errors import GonchoError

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
    folder = own_folder(model) or _snapshot(model)
    if folder is None:
        return None
    groups = [runnable(folder, group) for group in wanted]
    found = [next((folder / name for name in group if (folder / name).is_file()), None) for group in groups]
    return None if None in found else [file for file in found if file]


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


def _snapshot(model: str) -> Path | None:
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    cache = Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub")).expanduser()
    stored = cache / f"models--{model.replace('/', '--')}"
    try:
        return stored / "snapshots" / (stored / "refs" / "main").read_text().strip()
    except OSError:
        return None
