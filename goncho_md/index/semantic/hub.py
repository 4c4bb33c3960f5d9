"""Finding a model's files: in a folder, or by name in the Hugging Face cache. Only `fetch` uses the network."""

from __future__ import annotations

import os
from collections.abc import Sequence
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
    @property
    def name(self) -> str:
        """Vectors are cached under this name, so it must change when the model does."""

    def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]: ...


def locate(model: str, wanted: Sequence[Sequence[str]]) -> list[Path] | None:
    """The first that exists of each group of file names, or None if a group has none."""
    folder = Path(model).expanduser()
    if not (folder.is_absolute() or model.startswith(".")) or not folder.is_dir():
        home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
        cache = (
            Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub")).expanduser()
            / f"models--{model.replace('/', '--')}"
        )
        try:
            folder = cache / "snapshots" / (cache / "refs" / "main").read_text().strip()
        except OSError:
            return None
    found = [next((folder / name for name in group if (folder / name).is_file()), None) for group in wanted]
    return None if None in found else [file for file in found if file]


def fetch(model: str, wanted: Sequence[Sequence[str]]) -> None:
    from huggingface_hub import hf_hub_download

    for group in wanted:
        for name in group:
            try:
                hf_hub_download(model, name)
                break
            except Exception as error:  # the client passes on those of its HTTP library
                if name == group[-1]:
                    raise ModelError(
                        f"The model {model} cannot be downloaded. Check its name and the network."
                    ) from error
