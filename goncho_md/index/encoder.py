"""Running a model: any embedder as searches use it, and the models that run here, on onnxruntime."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from goncho_md.index.hub import Embedder, ModelError, Prefixes, Recipe, is_bert, read_recipe
from goncho_md.index.remote import RefusedTextsError
from goncho_md.vault.layout import derived_id
from goncho_md.vault.settings import LocalSettings


class Encoder:
    """Texts get their prefixes, and vectors are checked and of length one.

    `is_default` says that this is the model on whose cosines the thresholds were chosen.
    """

    def __init__(self, embedder: Embedder, prefixes: Prefixes, is_default: bool = False) -> None:
        self._embedder = embedder
        self.prefixes = prefixes
        self.is_default = is_default
        self.name = embedder.name
        # The query's prefix is left out, as no stored vector depends on it.
        self.cache_name = f"{self.name} {prefixes.passage!r}" if prefixes.passage else self.name

    def queries(self, texts: Sequence[str]) -> Any:
        return self._embed(self.prefixes.query, texts)

    def passages(self, texts: Sequence[str]) -> Any:
        return self._embed(self.prefixes.passage, texts)

    def accepted(self, texts: Mapping[int, str]) -> tuple[dict[int, Any], dict[int, str]]:
        """By key, the vectors of the passages that the model takes, and its reasons for refusing the others."""
        try:
            return dict(zip(texts, self.passages(list(texts.values())), strict=True)), {}
        except RefusedTextsError as error:
            if len(error.results) != len(texts):  # a host's wrapper sent other texts than ours
                raise
            results = dict(zip(texts, error.results, strict=True))
        reasons = {key: result for key, result in results.items() if isinstance(result, str)}
        taken = {key: result for key, result in results.items() if key not in reasons}
        vectors = self._normalized(lambda: list(taken.values()), len(taken)) if taken else []
        return dict(zip(taken, vectors, strict=True)), reasons

    def _embed(self, prefix: str, texts: Sequence[str]) -> Any:
        return self._normalized(lambda: self._embedder.embed([prefix + text for text in texts]), len(texts))

    def _normalized(self, embed: Callable[[], object], count: int) -> Any:
        try:
            vectors = np.asarray(embed(), np.float32)
        except ModelError:
            raise
        except Exception as error:  # a host's embedder can fail in any way, and search must go on
            raise ModelError(f"The embedder {self.name} failed: {error!r}. Check it.") from error
        if vectors.ndim != 2 or len(vectors) != count or not vectors.size or not np.isfinite(vectors).all():
            raise ModelError(f"The embedder {self.name} did not give one vector for each text. Check it.")
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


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
                source = _bert_graph(self._weights, self._config)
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


def _bert_graph(weights_file: Path, config_file: Path) -> bytes:
    """For a model that is published only as safetensors, so that no torch is needed.

    It takes one unpadded sequence, and gives a score if the model has a classifier, else each token's state.
    """
    from onnx import TensorProto, helper
    from safetensors.numpy import load_file

    config = json.loads(config_file.read_bytes())
    if not is_bert(config):
        raise ModelError(f"{weights_file.parent} is not a BERT model. Export it to ONNX, as model.onnx.")
    weights = {name.removeprefix("bert."): array for name, array in load_file(weights_file).items()}
    graph = _Graph(weights, config)
    scores = "classifier.weight" in weights
    positions = graph.op(
        "Slice",
        graph.weight("embeddings.position_embeddings.weight"),
        graph.ints(0),
        graph.op("Shape", "input_ids", start=1),
    )
    words = graph.op("Gather", graph.weight("embeddings.word_embeddings.weight"), "input_ids")
    segments = graph.op("Gather", graph.weight("embeddings.token_type_embeddings.weight"), "token_type_ids")
    state = graph.norm(graph.op("Add", words, segments), positions, "embeddings")
    for layer in range(config["num_hidden_layers"]):
        # A classifier reads only the first token, so the last layer need not compute the others.
        first_only = scores and layer == config["num_hidden_layers"] - 1
        asking = graph.op("Slice", state, graph.ints(0), graph.ints(1), graph.ints(1)) if first_only else state
        state = graph.layer(asking, state, f"encoder.layer.{layer}")
    if scores:
        state = graph.dense(graph.op("Tanh", graph.dense(state, "pooler.dense")), "classifier")
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
        for name in ("input_ids", "token_type_ids")
    ]
    output = helper.make_tensor_value_info(state, TensorProto.FLOAT, [1, None, None])
    whole = helper.make_graph(graph.nodes, "bert", inputs, [output], graph.constants)
    versions = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    return bytes(helper.make_model(whole, opset_imports=versions, ir_version=9).SerializeToString())


class _Graph:
    def __init__(self, weights: dict[str, Any], config: dict[str, Any]) -> None:
        self._weights = weights
        self._config = config
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        from onnx import helper

        self.nodes.append(helper.make_node(kind, inputs, [f"n{len(self.nodes)}"], **attributes))
        return f"n{len(self.nodes) - 1}"

    def constant(self, array: Any) -> str:
        from onnx import numpy_helper

        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), f"c{len(self.constants)}"))
        return f"c{len(self.constants) - 1}"

    def ints(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def weight(self, name: str) -> str:
        return self.constant(self._weights[name].astype(np.float32))

    def dense(self, source: str, name: str) -> str:
        """In 7-bit integers: nearly twice as fast, and 8 bits can overflow on processors without VNNI."""
        matrix = self._weights[f"{name}.weight"].astype(np.float32).T
        scale = np.maximum(np.abs(matrix).max(axis=0), 1e-9) / np.float32(63)
        parts = self.constant(np.round(matrix / scale).astype(np.int8)), self.constant(scale.astype(np.float32))
        return self.op("DynamicQuantizeMatMul", source, *parts, "", self.weight(f"{name}.bias"), domain="com.microsoft")

    def norm(self, one: str, other: str, name: str) -> str:
        scale, bias = (self.weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return self.op(
            "LayerNormalization", self.op("Add", one, other), scale, bias, epsilon=self._config["layer_norm_eps"]
        )

    def layer(self, asking: str, state: str, name: str) -> str:
        sources = {"query": asking, "key": state, "value": state}
        parts = [self.dense(source, f"{name}.attention.self.{part}") for part, source in sources.items()]
        attended = self.op(
            "MultiHeadAttention", *parts, num_heads=self._config["num_attention_heads"], domain="com.microsoft"
        )
        state = self.norm(self.dense(attended, f"{name}.attention.output.dense"), asking, f"{name}.attention.output")
        widened = self.op("Gelu", self.dense(state, f"{name}.intermediate.dense"))
        return self.norm(self.dense(widened, f"{name}.output.dense"), state, f"{name}.output")
