"""Running `hook` and `search` for other processes. `goncho_md/handover.py` is the client, and has the protocol.

What a thread can have of its own, each request brings along: see `Client`. What belongs to the whole process, such as
the time zone and the home folder, must be the same on both sides. On any difference or error the resident sends no
answer, and the client does the work, and reports the error, itself.
"""

from __future__ import annotations

import copy
import io
import logging
import marshal
import os
import socket
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from goncho_md import handover
from goncho_md.cli import cli
from goncho_md.errors import GonchoError
from goncho_md.hosts import caller
from goncho_md.hosts.caller import Client, DeclinedError
from goncho_md.memory import Memory
from goncho_md.model import Actor
from goncho_md.read.models import Models
from goncho_md.read.reader import Reader
from goncho_md.vault import spool
from goncho_md.vault.layout import profile_space
from goncho_md.vault.settings import load_local, load_settings
from goncho_md.wiring import Shared, open_vault

_TICK = 1.0
_MOST_AT_ONCE = 16
_KEPT = 4
# Where settings, models and the default vault are looked for, and what an unset variable stands for.
_PLACES = {
    "HOME": "~",
    "XDG_CONFIG_HOME": "~/.config",
    "XDG_DATA_HOME": "~/.local/share",
    "XDG_CACHE_HOME": "~/.cache",
    "GONCHO_CONFIG_DIR": "",
    "HF_HOME": "",
    "HF_HUB_CACHE": "",
    "HUGGINGFACE_HUB_CACHE": "",
}
_log = logging.getLogger(__name__)


@contextmanager
def answering(memory: Memory) -> Iterator[None]:
    """Answer clients of this vault meanwhile. `memory` lends them nothing: it only says what to warm up."""
    resident = _Resident(memory)
    thread = threading.Thread(target=resident.run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        resident.stop()
        thread.join(10)


class _Resident:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._handles = _WarmHandles(memory.path)
        self._address = ""
        self._stopped = threading.Event()
        self._room = threading.Semaphore(_MOST_AT_ONCE)
        self._code: dict[str, int] = {}

    def run(self) -> None:
        try:
            self._code = _changed_at(Path(handover.__file__).parent.rglob("*.py"))
            while not self._stopped.is_set():
                with self._listening() as listener:
                    self._accept(listener)
        except OSError as error:
            _log.info("Hooks and searches are not answered here: %s", error)
        finally:
            self._handles.close()

    def stop(self) -> None:
        self._stopped.set()
        if sys.platform != "win32":
            with suppress(OSError), socket.socket(socket.AF_UNIX) as waker:
                waker.settimeout(_TICK)
                waker.connect(self._address)

    @contextmanager
    def _listening(self) -> Iterator[socket.socket]:
        """Raises `OSError` where there is no private channel, as for a path too long for a socket."""
        if sys.platform == "win32":
            raise OSError("Python has no Unix sockets on Windows")
        folder = handover.meeting_place(create=True)
        name = f"{handover.socket_prefix(str(self._memory.path))}{time.time_ns() // 10**6:x}-{os.getpid()}.sock"
        self._address = f"{folder}/{name}"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self._address)
            try:
                listener.listen()
                listener.settimeout(_TICK)
                yield listener
            finally:
                Path(self._address).unlink(missing_ok=True)

    def _accept(self, listener: socket.socket) -> None:
        """Until stopped, or until a cleaner of temporary files has taken the socket."""
        is_warm = False
        while not self._stopped.is_set() and os.path.exists(self._address):
            try:
                connection, _ = listener.accept()
            except TimeoutError:
                # Clients ask the oldest resident, so the others need not hold a model.
                if not is_warm and handover.residents(str(self._memory.path))[:1] == [self._address]:
                    is_warm = True
                    threading.Thread(target=self._warm_up, daemon=True).start()
                continue
            if self._room.acquire(blocking=False):
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()
            else:
                connection.close()

    def _warm_up(self) -> None:
        own = self._memory
        team = own.team.path if own.team else None
        retrieval = os.environ.get("GONCHO_RETRIEVAL")
        with suppress(GonchoError):
            memory = self._handles.open(
                own.path, own.profile, team=team, retrieval=retrieval, actor="person", words_will_do=True
            )
            memory.context("memory")

    def _serve(self, connection: socket.socket) -> None:
        with closing(connection):
            try:
                connection.settimeout(_TICK)
                request = marshal.loads(handover.receive(connection))
                connection.sendall(handover.AWAKE)
                self._require_alike(request)
                connection.sendall(marshal.dumps(self._answer(request)))
            except Exception:  # noqa: BLE001 - the client meets the same error, and reports it
                _log.debug("A request is left to its client", exc_info=True)
            finally:
                self._room.release()

    def _require_alike(self, request: Mapping[str, Any]) -> None:
        if request["installation"] != handover.INSTALLATION or _changed_at(self._code) != self._code:
            raise DeclinedError("it is of another version")
        if sys.platform != "win32":
            time.tzset()  # the machine may have travelled
        if request["zone"] != handover.time_zone():
            raise DeclinedError("it is in another time zone")
        if _surroundings(request["environ"], request["folder"]) != _surroundings(os.environ, ""):
            raise DeclinedError("it has other settings")
        if handover.command_and_vault(request["words"])[0] not in ("hook", "search"):
            raise DeclinedError("it is another command")

    def _answer(self, request: Mapping[str, Any]) -> tuple[bytes, list[tuple[str, bytes, int]]]:
        """Each request has a new thread, so these variables end with it."""
        printed = io.StringIO()
        given = io.BytesIO(request["input"])
        appends = spool.Appends()
        spool.withheld.set(appends)
        caller.client.set(
            Client(Path(request["folder"]), request["environ"], given, printed, request["colour"], self._handles.open)
        )
        # Click would print help on our own standard output, which may carry MCP.
        with cli.make_context("goncho-md", request["words"], help_option_names=[]) as context:
            cli.invoke(context)
        return printed.getvalue().encode("utf-8", "replace"), appends.in_order()


class _Handle:
    def __init__(self, reader: Reader, shared: Shared, settings: object) -> None:
        self.reader = reader
        self.shared = shared
        self.settings = settings
        for own in filter(None, (shared, shared.team)):
            own.indexes.is_brief = True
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
        except Exception:  # noqa: BLE001 - a model may fail in any way, and words will do
            _log.info("Hooks search by words only", exc_info=True)
        finally:
            self._loading.release()


class _WarmHandles:
    """One for each profile, team and retrieval mode, until a setting changes. Each answers as a new one would."""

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
            for own in filter(None, (handle.shared, handle.shared.team)):
                own.indexes.asked_at = time.monotonic()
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


def _changed_at(files: Iterable[str | Path]) -> dict[str, int]:
    """An upgrade or a pull changes the code on disk, and not the code that is loaded."""
    return {str(file): os.stat(file).st_mtime_ns for file in files}


def _surroundings(environ: Mapping[str, str], folder: str) -> dict[str, str]:
    places = {name: environ.get(name) or default for name, default in _PLACES.items()}
    found = {name: os.path.join(folder, os.path.expanduser(place)) for name, place in places.items() if place}
    return found | {name: value for name, value in environ.items() if name.startswith("GIT_CONFIG")}
