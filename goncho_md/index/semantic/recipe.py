"""How a model wants to be used, as the files of sentence-transformers in its folder say."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from goncho_md.index.semantic.hub import ModelError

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
