"""Models that run here, on onnxruntime."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from goncho_md.index.semantic.hub import ModelError
from goncho_md.index.semantic.recipe import Prefixes, Recipe, read_recipe
from goncho_md.vault.layout import derived_id
from goncho_md.vault.settings import LocalSettings

_TYPES = {"int64": np.int64, "int32": np.int32, "bool": np.bool_, "float": np.float32, "float16": np.float16}
_POOLINGS: dict[str, Callable[[Any], Any]] = {
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=0) / len(states) ** 0.5,
    "weightedmean": lambda states: np.average(states, axis=0, weights=np.arange(1, len(states) + 1)),
    "lasttoken": lambda states: states[-1],
}


class _Model:
    """Texts run one at a time: in a padded batch, a quantised model's answer would depend on the other texts."""

    _OUTPUTS: tuple[str, ...]  # the first of these that the graph has is read, or else its own first

    def __init__(self, name: str, files: Sequence[Path]) -> None:
        self._weights, self._vocabulary, self._config = files
        self.recipe = read_recipe(self._config.parent)
        self.name = f"{name}/{self._weights.name}/{self._weights.stat().st_size}"

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        try:
            tokenizer = Tokenizer.from_file(str(self._vocabulary))
            tokenizer.padding = None
            tokenizer.truncation = Truncation(self.recipe.max_tokens)
            source: str | bytes = str(self._weights)
            if self._weights.suffix == ".safetensors":
                from goncho_md.index.semantic.bert import build

                source = build(self._weights, self._config)
            session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
        except ModelError:
            raise
        except Exception as error:  # these libraries share no error class
            raise ModelError(
                f"The model at {self._weights.parent} cannot be loaded: {error}. Download it again."
            ) from error
        return tokenizer.compile(), session

    def _run_all(self, inputs: Sequence[str | tuple[str, str]]) -> list[Any]:
        tokenizer, session = self._loaded
        taken = session.get_inputs()
        given = [entry.name for entry in session.get_outputs()]
        output = next((name for name in self._OUTPUTS if name in given), given[0])

        def run(text: str | tuple[str, str]) -> Any:
            try:
                tokens = tokenizer.encode(text)
                return session.run([output], {entry.name: _input(entry, tokens) for entry in taken})[0][0]
            except Exception as error:  # as above
                raise ModelError(f"The model at {self._weights.parent} failed: {error}. Try another.") from error

        if len(inputs) == 1:
            return [run(inputs[0])]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            return list(pool.map(run, inputs))


def _input(entry: Any, tokens: Any) -> Any:
    kind = _TYPES[entry.type.removeprefix("tensor(").removesuffix(")")]
    if entry.name.startswith("past_key_values"):  # a decoder's memory of earlier tokens, of which there are none
        return np.zeros((1, entry.shape[1], 0, entry.shape[3]), kind)
    known = {
        "input_ids": tokens.ids,
        "token_type_ids": tokens.type_ids,
        "attention_mask": tokens.attention_mask,
        "position_ids": range(len(tokens.ids)),
    }
    if entry.name not in known:
        raise ValueError(f"it takes an input that is not known here, {entry.name!r}")
    return np.array([known[entry.name]], kind)


class LocalEmbedder(_Model):
    """Texts come with their prefix. `prefixes` says which to expect, for a model that names none itself."""

    _OUTPUTS = ("sentence_embedding", "last_hidden_state", "token_embeddings")

    def __init__(self, name: str, files: Sequence[Path], prefixes: Prefixes | None = None) -> None:
        super().__init__(name, files)
        self.prefixes = self.recipe.prefixes if any(self.recipe.prefixes) else prefixes or Prefixes()
        method = self.recipe._replace(prefixes=Prefixes())
        # The bare name stands for the mean of the first output, which another graph may not be read by.
        if method != Recipe() or (self._weights.suffix == ".onnx" and name != LocalSettings().semantic_model):
            self.name += f"/{derived_id(repr(tuple(method)))}"

    def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        outputs = self._run_all([text.lower() if self.recipe.lower_case else text for text in texts])
        return [self._pooled(text, states) for text, states in zip(texts, outputs, strict=True)]

    def _pooled(self, text: str, states: Any) -> Any:
        if states.ndim == 1:  # the graph has pooled them itself
            return states
        own = states[min(self._unpooled_tokens(text), len(states) - 1) :]
        return np.concatenate([_POOLINGS[mode](states if mode == "cls" else own) for mode in self.recipe.pooling])

    def _unpooled_tokens(self, text: str) -> int:
        prefix = max((prefix for prefix in self.prefixes if text.startswith(prefix)), key=len, default="")
        if self.recipe.pools_prefix or not prefix:
            return 0
        return len(self._loaded[0].encode(prefix).ids) - 1  # all but the closing token


class Reranker(_Model):
    _OUTPUTS = ("logits",)

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        outputs = [logits.reshape(-1) for logits in self._run_all([(query[:400], text) for text in texts])]
        # With two classes, only the difference between them means anything.
        return [float(logits[1] - logits[0] if len(logits) == 2 else logits[-1]) for logits in outputs]
