"""When things are checked. The work is on a thread of its own, so the protocol never waits for git or a parser.

Checking starts once typing pauses, and gives way between passages to a request or a newer version. While nothing is
due, the projects are looked at for changes, about once a second.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from goncho_md.errors import GonchoError
from goncho_md.server.lsp.buffer import Buffer, Mark
from goncho_md.server.lsp.documents import Documents, OpenDocument
from goncho_md.server.lsp.homes import Homes

_T = TypeVar("_T")
_log = logging.getLogger(__name__)

_TYPING_PAUSE = 0.15
_SHOW_EVERY = 0.5
_LOOK_EVERY = 1.0
_IDLE_SHARE = 0.03  # of one core, which a large repository keeps to by being looked at less often


class Worker:
    """`folders` gives the editor's own, and `publish` shows marks. Call it from the event loop only."""

    def __init__(
        self, homes: Homes, folders: Callable[[], list[Path]], publish: Callable[[Buffer, list[Mark]], None]
    ) -> None:
        self.buffers: dict[str, Buffer] = {}
        self._documents = Documents(homes)
        self._editor_folders = folders
        self._publish = publish
        self._shown: dict[str, tuple[Buffer, list[Mark]]] = {}
        self._thread = ThreadPoolExecutor(1, "checks")
        self._edited = asyncio.Event()
        self._waiting = 0
        self._is_closed = False

    def put(self, buffer: Buffer) -> None:
        self.buffers.pop(buffer.uri, None)  # the last to be edited is the first to be checked
        self.buffers[buffer.uri] = buffer
        self._edited.set()

    def remove(self, uri: str) -> None:
        self._shown.pop(uri, None)
        if buffer := self.buffers.pop(uri, None):
            self._publish(buffer, [])

    async def ask(self, buffer: Buffer, question: Callable[[OpenDocument], _T]) -> _T:
        """It is answered as soon as the passage that is being checked is done."""
        self._waiting += 1
        try:
            return await self._about(buffer, question)
        finally:
            self._waiting -= 1

    async def _about(self, buffer: Buffer, question: Callable[[OpenDocument], _T]) -> _T:
        editor = self._editor_folders()
        buffers = list(self.buffers.values())

        def answer() -> _T:
            of_open_files = sorted({one.file.parent for one in buffers if one.file})
            return question(self._documents.of(buffer, [*editor, *of_open_files]))

        return await asyncio.wrap_future(self._thread.submit(answer))

    async def run(self) -> None:
        next_look = 0.0
        while True:
            while self._edited.is_set():
                self._edited.clear()
                await asyncio.sleep(_TYPING_PAUSE)
            if not await self._check_all():
                continue
            with suppress(TimeoutError):
                await asyncio.wait_for(self._edited.wait(), max(next_look - time.monotonic(), 0))
            if time.monotonic() >= next_look:
                spent = await asyncio.wrap_future(self._thread.submit(self._look, list(self.buffers)))
                next_look = time.monotonic() + max(_LOOK_EVERY, spent / _IDLE_SHARE)

    def _look(self, uris: list[str]) -> float:
        """Returns the processor time that it took."""
        began = time.thread_time()
        try:
            self._documents.look(uris)
        except (GonchoError, OSError):  # the next check of each document will say what is wrong
            _log.debug("A project cannot be looked at", exc_info=True)
        return time.thread_time() - began

    async def _check_all(self) -> bool:
        """Says whether it got through without an edit."""
        for buffer in reversed(list(self.buffers.values())):
            is_done = False
            show_at = time.monotonic() + _SHOW_EVERY
            while not is_done and self.buffers.get(buffer.uri) is buffer:
                marks, is_done = await self._step(buffer, show_at)
                if self._edited.is_set() and not is_done:
                    return False
                if is_done or time.monotonic() >= show_at:
                    self._show(buffer, marks)
                    show_at = time.monotonic() + _SHOW_EVERY
            if self._edited.is_set():
                return False
        return True

    async def _step(self, buffer: Buffer, until: float) -> tuple[list[Mark], bool]:
        def must_pause() -> bool:
            return self._waiting > 0 or self._edited.is_set() or self._is_closed or time.monotonic() >= until

        try:
            return await self._about(buffer, lambda opened: opened.marks(must_pause))
        except GonchoError as error:
            cause = str(error)
        except Exception as error:  # noqa: BLE001 (one document's trouble must not end the checks of all)
            if self._shown.get(buffer.uri, (None,))[0] is not buffer:  # once, and not at every look
                _log.exception("%s cannot be checked", buffer.uri)
            cause = f"{type(error).__name__}: {error}. The server's log says where. Please report it."
        return [Mark(buffer.line_span(0), "unchecked", f"Not checked: {cause}")], True

    def _show(self, buffer: Buffer, marks: list[Mark]) -> None:
        if self.buffers.get(buffer.uri) is buffer and self._shown.get(buffer.uri) != (buffer, marks):
            self._shown[buffer.uri] = buffer, marks
            self._publish(buffer, marks)

    def close(self) -> None:
        self._is_closed = True
        self._thread.shutdown(cancel_futures=True)
