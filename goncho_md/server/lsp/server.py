"""The protocol: each message, who answers it, and when things are checked.

Checks run on a thread of their own, so the protocol never waits for git or a parser. They start once typing pauses, and
give way between passages to a request or a newer version. While nothing is due, the projects are looked at for changes.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from goncho_md.errors import GonchoError
from goncho_md.server.lsp import completion
from goncho_md.server.lsp import links as keys
from goncho_md.server.lsp.buffer import Buffer, Fix, Mark, Point, Span
from goncho_md.server.lsp.documents import Documents, OpenDocument
from goncho_md.server.lsp.homes import Homes, Options
from goncho_md.server.lsp.links import Linked, linked_at
from goncho_md.text.text import printable


class Server(LanguageServer):
    def __init__(self, options: Options) -> None:
        # Whole texts, because pygls applies a partial change by Python's idea of a line, which is not the protocol's.
        super().__init__("goncho-md", version("goncho-md"), types.TextDocumentSyncKind.Full)
        self.homes = Homes(options)
        self.worker = Worker(self.homes, self._folders, self._publish)
        self.checking: asyncio.Task[None] | None = None
        self.was_shut_down = False
        self._started_in = Path.cwd()

    def _folders(self) -> list[Path]:
        uris = [*(folder.uri for folder in self.workspace.folders.values()), self.workspace.root_uri or ""]
        return [*(Path(path).resolve() for uri in uris if (path := to_fs_path(uri))), self._started_in]

    def _publish(self, buffer: Buffer, marks: list[Mark]) -> None:
        diagnostics = [mark.diagnostic(buffer) for mark in marks]
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(buffer.uri, diagnostics, buffer.version))

    def take(self, uri: str, version: int) -> None:
        source = self.workspace.get_text_document(uri).source
        self.worker.put(Buffer(uri, source, version, self.workspace.position_codec))

    @contextmanager
    def reading(self, document: types.TextDocumentIdentifier) -> Iterator[Buffer]:
        """The product's own errors reach the editor as their message, with no traceback."""
        failed = types.LSPErrorCodes.RequestFailed
        if document.uri not in self.worker.buffers:
            raise JsonRpcException(f"{document.uri} is not open. Send textDocument/didOpen first.", failed)
        try:
            yield self.worker.buffers[document.uri]
        except GonchoError as error:
            raise JsonRpcException(str(error), failed) from error

    def linked(self, buffer: Buffer, point: Point) -> list[Linked]:
        home = self.homes.of(buffer.file)
        return list(linked_at(buffer, home, point)) if home else []


def initialized(ls: Server, params: types.InitializedParams) -> None:
    ls.checking = asyncio.create_task(ls.worker.run())


def shutdown(ls: Server, params: None) -> None:
    ls.was_shut_down = True
    if ls.checking:
        ls.checking.cancel()


def opened(ls: Server, params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
    ls.take(params.text_document.uri, params.text_document.version)


def closed(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    ls.worker.remove(params.text_document.uri)


async def hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    with ls.reading(params.text_document) as buffer:
        point = buffer.point(params.position)
        told = await asyncio.to_thread(_about_memory, ls, buffer, point)
        told = told or await ls.worker.ask(buffer, lambda document: document.checked_at(point))
    if told is None:
        return None
    # Plain text, so that nothing from a file can become a link or an image.
    return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, printable(told[1])), buffer.range(told[0]))


def _about_memory(ls: Server, buffer: Buffer, point: Point) -> tuple[Span, str] | None:
    if links := ls.linked(buffer, point):
        return links[0].span, "\n\n".join(link.told() for link in links)
    home = ls.homes.of(buffer.file)
    return keys.meaning_at(buffer, home and home.path, point)


async def definition(ls: Server, params: types.DefinitionParams) -> list[types.Location]:
    with ls.reading(params.text_document) as buffer:
        point = buffer.point(params.position)
        targets = [link.target for link in await asyncio.to_thread(ls.linked, buffer, point)]
        targets = targets or await ls.worker.ask(buffer, lambda document: document.code_at(point))
    return [target.location(buffer) for target in targets]


async def code_actions(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    if not {"", types.CodeActionKind.QuickFix.value} & set(params.context.only or [""]):
        return []
    lines = params.range.start.line, params.range.end.line
    with ls.reading(params.text_document) as buffer:
        fixes = await ls.worker.ask(buffer, lambda document: document.fixes(*lines))
    return [_action(ls, buffer, fix, params.context, is_first=fix is fixes[0]) for fix in fixes]


def _action(
    ls: Server, buffer: Buffer, fix: Fix, context: types.CodeActionContext, *, is_first: bool
) -> types.CodeAction:
    edits = list(buffer.edits_to(fix.text))
    workspace = ls.client_capabilities.workspace
    if workspace and workspace.workspace_edit and workspace.workspace_edit.document_changes:
        # With the version, the editor refuses the edit if the text has changed meanwhile.
        document = types.OptionalVersionedTextDocumentIdentifier(buffer.uri, buffer.version)
        edit = types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, edits)])
    else:
        edit = types.WorkspaceEdit(changes={buffer.uri: edits})
    ranges = list(map(buffer.range, fix.mends))
    mended = [one for one in context.diagnostics if one.source == "goncho-md" and one.range in ranges]
    return types.CodeAction(fix.title, types.CodeActionKind.QuickFix, mended or None, is_first, edit=edit)


async def complete(ls: Server, params: types.CompletionParams) -> types.CompletionList:
    def answer(buffer: Buffer) -> types.CompletionList:
        home = ls.homes.of(buffer.file)
        return completion.complete(buffer, home, ls.homes.root_of_document(buffer.file), buffer.point(params.position))

    with ls.reading(params.text_document) as buffer:
        return await asyncio.to_thread(answer, buffer)


def serve(options: Options, requests: BinaryIO, answers: BinaryIO) -> bool:
    """Until the editor says to exit, or goes away. Says whether it asked to shut down first."""
    server = Server(options)
    server.feature(types.INITIALIZED)(initialized)
    server.feature(types.SHUTDOWN)(shutdown)
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(opened)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(opened)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(closed)
    server.feature(types.TEXT_DOCUMENT_HOVER)(hover)
    server.feature(types.TEXT_DOCUMENT_DEFINITION)(definition)
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))(
        code_actions
    )
    server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(completion.TRIGGERS))(complete)
    with closing(server.homes), closing(server.worker):
        server.start_io(requests, answers)
    return server.was_shut_down


_T = TypeVar("_T")
_log = logging.getLogger(__name__)

_TYPING_PAUSE = 0.05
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
        self._typed_at = 0.0
        self._waiting = 0
        self._is_closed = False

    def put(self, buffer: Buffer) -> None:
        if self.buffers.pop(buffer.uri, None):  # the last to be edited is the first to be checked
            self._typed_at = time.monotonic()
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
            while (pause := self._typed_at + _TYPING_PAUSE - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            self._edited.clear()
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
