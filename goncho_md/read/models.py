"""The models that a retrieval mode needs, loaded on first use. A search never downloads one."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from goncho_md.index import hub
from goncho_md.index.hub import Embedder, ModelError, Prefixes, documented_prefixes
from goncho_md.index.space import Index, Progress
from goncho_md.vault.settings import LocalSettings, load_local

if TYPE_CHECKING:
    from goncho_md.index.encoder import Encoder, Reranker
    from goncho_md.index.scale import Calibration, Scales
    from goncho_md.index.vectors import Likeness, Vectors

# A search embeds this many waiting passages itself, so that what was just written is found by meaning too.
_INLINE = 32
_BATCH = 64


class Models:
    """`may_download` is for a mode that the caller chose. One from `goncho.toml` must not cause a download."""

    def __init__(self, vault: Path, mode: str, embedder: Embedder | None, may_download: bool) -> None:
        self._vault = vault
        self._mode = mode
        self._embedder = embedder
        self._may_download = may_download
        self._reranker: Reranker | None = None
        self._vectors: dict[str, tuple[Index, Vectors]] = {}
        self._lock = threading.RLock()

    @cached_property
    def _local(self) -> LocalSettings:
        return load_local(self._vault)

    def mode(self) -> str:
        if self._mode != "auto":
            return self._mode
        own = self._embedder or self._local.semantic_url
        there = own or (hub.locate(self._local.semantic_model, hub.EMBEDDER_FILES) and find_spec("onnxruntime"))
        return "hybrid" if there else "lexical"

    def compare(self, indexes: Sequence[Index], query: str) -> tuple[list[Likeness], list[str]]:
        """The query's likeness to each index's passages, and warnings of passages that have no vector."""
        stores = [self._store(index) for index in indexes]
        from goncho_md.index.remote import hurried
        from goncho_md.index.scale import Scales

        warnings = []
        with hurried():
            waiting = sum(map(_catch_up_a_little, stores))
            vector = self._encoder.queries([query])[0]
            try:
                scales = self._scales(stores)
            except ModelError as error:
                scales = Scales()
                warnings.append(f"The model is not calibrated yet, so unrelated passages may be shown. {error}")
        if waiting:
            warnings.append(f"{waiting:,} passages have no vector yet, so only their words count. Run `sync`.")
        if refusals := [reason for store in stores for reason in store.refusals()]:
            warnings.append(
                f"The model refused {len(refusals):,} of the passages, so only their words count. {refusals[0]} "
                "Shorten them, or raise the server's limit and run `sync`."
            )
        return [store.compare(vector, scales.query) for store in stores], warnings

    def compare_stored(self, indexes: Sequence[Index], own: Index, passage: int) -> list[Likeness]:
        """The same for a passage of the index `own`. Nothing, if that has no vector."""
        from goncho_md.index.remote import hurried

        with hurried():
            for index in {own, *indexes}:
                _catch_up_a_little(self._store(index))
            vector = self._store(own).of(passage)
            if vector is None:
                return []
            scale = self._scales([self._store(own)]).passage
        return [self._store(index).compare(vector, scale) for index in indexes]

    def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        with self._lock:
            if self._reranker is None:
                files = self._files(self._local.semantic_reranker, hub.RERANKER_FILES)
                from goncho_md.index.encoder import Reranker

                self._reranker = Reranker(self._local.semantic_reranker, files)
        return self._reranker.score(query, texts)

    def prepare(self) -> None:
        """Download what the mode needs."""
        wanted: dict[str, Sequence[Sequence[str]]]
        wanted = {} if self._embedder or self._local.semantic_url else {self._local.semantic_model: hub.EMBEDDER_FILES}
        if self._mode == "rerank":
            wanted |= {self._local.semantic_reranker: hub.RERANKER_FILES}
        for model, files in wanted.items() if self._may_download and self._mode in ("hybrid", "rerank") else ():
            if not hub.own_folder(model):
                _download(model, files)

    def catch_up(self, index: Index, progress: Progress | None = None, once: bool = False) -> int:
        """Embed what is waiting, or with `once` one batch of it. Returns how many are left.

        Only a full run asks again for what was refused, or waits long for a busy server.
        """
        if self.mode() == "lexical" or not index.meta()["passages"]:
            return 0
        store = self._store(index)
        from goncho_md.index.remote import hurried

        if not once:
            store.forget_refusals()
        left = total = store.missing()
        while left:
            with hurried() if once else nullcontext():
                left = store.fill(_INLINE if once else _BATCH)
            if progress:
                progress("Embedding", total - left, total)
            if once:
                return left
        store.prune()
        with hurried() if once else nullcontext():
            self._scales([store])  # so that no search has to
        return 0

    @cached_property
    def _encoder(self) -> Encoder:
        from goncho_md.index.encoder import Encoder

        if self._embedder is not None:
            return Encoder(self._embedder, Prefixes())
        local = self._local
        model = local.semantic_model
        known = documented_prefixes(model)
        prefixes = Prefixes(local.semantic_query_prefix or known.query, local.semantic_passage_prefix or known.passage)
        if local.semantic_url:
            from goncho_md.index.remote import OpenAIEmbedder

            return Encoder(OpenAIEmbedder(local.semantic_url, model, os.environ.get(local.semantic_key_env)), prefixes)
        files = self._files(model, hub.EMBEDDER_FILES)
        from goncho_md.index.encoder import LocalEmbedder

        embedder = LocalEmbedder(model, files, prefixes)
        return Encoder(embedder, embedder.prefixes, model == LocalSettings().semantic_model and not any(prefixes))

    @cached_property
    def _calibration(self) -> Calibration:
        from goncho_md.index.scale import Calibration

        return Calibration(self._encoder)

    def _scales(self, stores: Sequence[Vectors]) -> Scales:
        widest = max(stores, key=lambda store: store.width)
        return self._calibration.scales(widest.database, widest.width)

    def _files(self, model: str, wanted: Sequence[Sequence[str]]) -> list[Path]:
        _require("onnxruntime")
        if files := hub.locate(model, wanted):
            return files
        raise ModelError(
            f"The model {model} is not on this machine. Run `goncho-md --retrieval {self.mode()} sync` to get it."
        )

    def _store(self, index: Index) -> Vectors:
        with self._lock:
            known = self._vectors.get(index.folder.space)
            if known is None or known[0] is not index:
                _require("numpy")
                from goncho_md.index.vectors import Vectors

                self.close(keep=3)
                known = self._vectors[index.folder.space] = index, Vectors(index, self._encoder)
            return known[1]

    def close(self, keep: int = 0) -> None:
        with self._lock:
            while len(self._vectors) > keep:
                self._vectors.pop(next(iter(self._vectors)))[1].database.close()


def _catch_up_a_little(store: Vectors) -> int:
    """Returns how many passages still have no vector."""
    missing = store.missing()
    return store.fill(_INLINE) if 0 < missing <= _INLINE else missing


def _download(model: str, wanted: Sequence[Sequence[str]]) -> None:
    if not hub.locate(model, wanted):
        _require("huggingface_hub")
        hub.fetch(model, wanted)
    defaults = LocalSettings()
    files = hub.locate(model, wanted)
    # The default models have nothing more to get, and so need no network once they are here.
    if files and model not in (defaults.semantic_model, defaults.semantic_reranker):
        _require("huggingface_hub")
        hub.complete(model, files)


def _require(package: str) -> None:
    if not find_spec(package):
        remedy = "Install goncho-md[semantic]."
        if package == "onnxruntime":
            remedy += " If you have, onnxruntime has no build for this Python, so use Python 3.13."
        raise ModelError(f"Searching by meaning needs the `semantic` extra. {remedy}")
