"""A local model's files: finding them, reading how the model wants to be used, and downloading them.

Only `fetch` and `complete` use the network. This module can be imported without the `semantic` extra.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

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


MODULES = "modules.json"
_PROMPTS = "config_sentence_transformers.json"
_LIMITS = "sentence_bert_config.json"
# In the order in which they are joined, where several are on.
_POOLING_FLAGS = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}
# These name their prefixes only on their model cards. The `instruct` ones take others.
_E5 = re.compile(r"(?i)(?<![a-z0-9])e5-(small|base|large)(?!.*instruct)[^/\\]*[/\\]?$")


class Prefixes(NamedTuple):
    query: str = ""
    passage: str = ""


class Recipe(NamedTuple):
    """The defaults are for a model that says nothing."""

    pooling: tuple[str, ...] = ("mean",)
    pools_prefix: bool = True
    max_tokens: int = 256
    lower_case: bool = False
    prefixes: Prefixes = Prefixes()


def read_recipe(folder: Path) -> Recipe:
    try:
        pooling = _json_in(folder / _pooling_file(folder))
        limits = _json_in(folder / _LIMITS)
        longest = Recipe().max_tokens
        return Recipe(
            pooling=_modes(pooling),
            pools_prefix=bool(pooling.get("include_prompt", True)),
            max_tokens=min(limits.get("max_seq_length") or longest, longest),
            lower_case=bool(limits.get("do_lower_case")),
            prefixes=_prompts(_json_in(folder / _PROMPTS)),
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelError(f"The configuration in {folder} cannot be used: {error}. Download it again.") from error


def recipe_files(folder: Path) -> list[str]:
    """Those that a model may have. Its `MODULES` must be there first."""
    return [_pooling_file(folder), _PROMPTS, _LIMITS]


def documented_prefixes(model: str) -> Prefixes:
    return Prefixes("query: ", "passage: ") if _E5.search(model) else Prefixes()


def _json_in(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.is_file() else {}


def _pooling_file(folder: Path) -> str:
    paths = (module["path"] for module in _json_in(folder / MODULES) if module["type"].endswith(".Pooling"))
    return f"{next(paths, '1_Pooling')}/config.json"


def _modes(config: dict[str, Any]) -> tuple[str, ...]:
    """Newer files name the modes, and older ones have a flag for each."""
    flagged = [mode for mode, flag in _POOLING_FLAGS.items() if config.get(f"pooling_mode_{flag}")]
    named = config.get("pooling_mode") or flagged or "mean"
    modes = (named,) if isinstance(named, str) else tuple(named)
    if unknown := set(modes) - set(_POOLING_FLAGS):
        raise ValueError(f"there is no pooling {min(unknown)!r}")
    return modes


def _prompts(config: dict[str, Any]) -> Prefixes:
    prompts = config.get("prompts") or {}
    default = prompts.get(config.get("default_prompt_name")) or ""
    passage = next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), default)
    return Prefixes(str(prompts.get("query") or default), str(passage))


def fetch(model: str, wanted: Sequence[Sequence[str]]) -> None:
    weights, *others = wanted
    revision = REVISIONS.get(model)
    for group in others:
        folder = _first(model, group, revision).parent
        revision = folder.name  # the branch may move between two files
    # The configuration comes first, as it says which weights can be run.
    _first(model, runnable(folder, weights), revision)


def complete(model: str, files: Sequence[Path]) -> None:
    """Get what lies beside the main files: a graph's external data, and the recipe if there is one."""
    weights, _, config = files
    folder = config.parent
    for location in set(_external_data(weights)):
        _first(model, [(weights.parent.relative_to(folder) / location).as_posix()], folder.name)
    _if_there(model, folder, MODULES)
    read_recipe(folder)  # which refuses a damaged list of modules
    for name in recipe_files(folder):
        _if_there(model, folder, name)


def _if_there(model: str, folder: Path, name: str) -> None:
    # With the snapshot's own revision, the client answers from its cache for a file that it has, or knows is absent.
    with suppress(ModelError):
        _first(model, [name], folder.name)


def _first(model: str, names: Sequence[str], revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    failure = None
    for name in names:
        try:
            return Path(hf_hub_download(model, name, revision=revision))
        except Exception as error:  # noqa: BLE001 - the client passes on those of its HTTP library
            failure = error
    raise ModelError(
        f"The model {model} cannot be downloaded: no {' or '.join(names)} came. Check its name and the network."
    ) from failure


def _external_data(weights: Path) -> Iterator[str]:
    if weights.suffix != ".onnx":
        return
    import onnx

    try:
        tensors = onnx.load(weights, load_external_data=False).graph.initializer
    except Exception as error:  # protobuf's, or the system's
        raise ModelError(f"{weights} cannot be read: {error}. Delete it, and download it again.") from error
    for tensor in tensors:
        yield from (entry.value for entry in tensor.external_data if entry.key == "location")
