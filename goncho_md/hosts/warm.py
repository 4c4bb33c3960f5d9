"""The handles that a resident process keeps open for its clients. Each answers as a newly opened one would."""

from __future__ import annotations

import copy
import logging
import os
import threading
from pathlib import Path

from goncho_md.hosts import caller
from goncho_md.hosts.caller import DeclinedError
from goncho_md.memory import Memory
from goncho_md.model import Actor
from goncho_md.read.reader import Reader
from goncho_md.read.search.models import Models
from goncho_md.vault.layout import profile_space
from goncho_md.vault.settings import load_local, load_settings
from goncho_md.wiring import Shared, open_vault

_KEPT = 4


class _Handle:
    def __init__(self, reader: Reader, shared: Shared, settings: object) -> None:
        self.reader = reader
        self.shared = shared
        self.settings = settings
        for own in filter(None, (shared, shared.team)):
            own.indexes.is_exact = True
        self.by_words = copy.copy(shared)
        self.by_words.models = Models(shared.store.vault, "lexical", None, may_download=False)
        self._loaded = "lexical"
        self._loading = threading.Lock()

    def has_models(self) -> bool:
        """If not, they are loaded for a later request."""
        mode = self.shared.models.mode()
        if mode in ("lexical", self._loaded):
            return True
        if self._loading.acquire(blocking=False):
            # An exit waits for it, as one in the middle of the model's native code could crash.
            threading.Thread(target=self._load, args=(mode,), daemon=False).start()
        return False

    def _load(self, mode: str) -> None:
        try:
            if mode == "rerank":
                self.shared.models.rerank("memory", ["memory"])
            owner = self.reader.acting(actor=Actor("person"))  # an agent may be refused without a peer
            if Memory(owner, self.shared).recall("memory", explain=False).retrieval == mode:
                self._loaded = mode
        except Exception:
            logging.getLogger(__name__).info("Hooks search by words only", exc_info=True)
        finally:
            self._loading.release()


class WarmHandles:
    """For one vault. A handle is kept for each profile, team and retrieval mode, until a setting changes."""

    def __init__(self, vault: Path) -> None:
        self.vault = vault
        self._kept: dict[object, _Handle] = {}
        self._lock = threading.Lock()

    def open(
        self, vault: Path, profile: str, *, team: Path | None, retrieval: str | None, actor: str, words_will_do: bool
    ) -> Memory:
        """It never waits for a model. Without one it searches by words if those will do, and else declines."""
        if vault.resolve() != self.vault:
            raise DeclinedError("it is for another vault")
        # `open_vault` would fill in a missing mode from the resident's own environment.
        retrieval = retrieval or load_settings(self.vault, profile).retrieval
        reader, shared = open_vault(self.vault, profile, team=team, retrieval=retrieval, actor=actor)
        local = load_local(self.vault)
        settings = local, [(own.store.settings, own.indexes.cache) for own in (shared, shared.team) if own]
        key = profile_space(self.vault, profile), team, retrieval
        with self._lock:
            handle = self._kept.pop(key, None)
            if handle and handle.settings != settings:
                handle.shared.close()
                handle = None
            handle = self._kept[key] = handle or _Handle(reader, shared, settings)
            for oldest in list(self._kept)[:-_KEPT]:
                self._kept.pop(oldest).shared.close()
        # An endpoint's key is not lent.
        has_key = caller.getenv(local.semantic_key_env) == os.environ.get(local.semantic_key_env)
        is_ready = (has_key or retrieval == "lexical") and handle.has_models()
        if not (is_ready or words_will_do):
            raise DeclinedError("the model is not loaded")
        return Memory(handle.reader._replace(rights=reader.rights), handle.shared if is_ready else handle.by_words)

    def close(self) -> None:
        with self._lock:
            while self._kept:
                self._kept.popitem()[1].shared.close()
