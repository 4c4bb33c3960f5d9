"""An editor for tests: pytest-lsp's client, which checks each answer against the protocol, and a real server."""

import asyncio
import re
import threading
from itertools import count

import pytest_lsp
from lsprotocol import types
from support import COMMAND, eventually

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def units(text, encoding):
    codec, size = _CODECS[encoding]
    return len(text.encode(codec)) // size


def offset_of(text, position, encoding):
    """As the protocol defines it, with none of the server's code."""
    codec, size = _CODECS[encoding]
    start = [0, *(found.end() for found in re.finditer(r"\r\n|\r|\n", text))][position.line]
    return start + len(text[start:].encode(codec)[: position.character * size].decode(codec))


def applied(text, edits, encoding):
    spans = [(*(offset_of(text, at, encoding) for at in (one.range.start, one.range.end)), one) for one in edits]
    for start, end, edit in reversed(spans):
        text = text[:start] + edit.new_text + text[end:]
    return text


class Editor:
    def __init__(self, pretends_to_be, folder, *options, encoding=None, env=None):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.published = {}
        self.client = pytest_lsp.LanguageClient()
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda sent: self.published.update({sent.uri: sent})
        )
        capabilities = pytest_lsp.client_capabilities(pretends_to_be)
        if encoding:
            capabilities.general.position_encodings = [encoding]
        self.call(self.client.start_io, *COMMAND, "lsp", *map(str, options), cwd=folder, env=env)
        started = self.call(self.client.initialize_session, types.InitializeParams(capabilities))
        self.encoding = started.capabilities.position_encoding
        self.versions = count(1)
        self.buffers = []

    def call(self, method, *args, **options):
        async def on_the_loop():
            result = method(*args, **options)
            return await result if result is not None else None

        return asyncio.run_coroutine_threadsafe(on_the_loop(), self._loop).result(60)

    def open(self, file, text=None):
        """With `text`, the buffer differs from the file, which need not exist."""
        text = file.read_text(encoding="utf-8") if text is None else text
        self.buffers.append(Open(self, file if isinstance(file, str) else file.as_uri(), text))
        return self.buffers[-1]

    def close_all(self):
        while self.buffers:
            self.call(self.client.text_document_did_close, types.DidCloseTextDocumentParams(self.buffers.pop().name))

    def quit(self):
        """Returns the server's exit status."""
        self.call(self.client.shutdown_session)
        self.call(self.client.stop)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        return self.client._server.returncode


class Open:
    """A buffer. A place in it is given as text, with `|` where the cursor is."""

    def __init__(self, editor, uri, text):
        self._editor = editor
        self._client = editor.client
        self.name = types.TextDocumentIdentifier(uri)
        self.text = text
        self.version = next(editor.versions)
        item = types.TextDocumentItem(uri, "markdown", self.version, text)
        editor.call(self._client.text_document_did_open, types.DidOpenTextDocumentParams(item))

    def type(self, text):
        self.text = text
        self.version = next(self._editor.versions)
        change = types.DidChangeTextDocumentParams(
            types.VersionedTextDocumentIdentifier(self.version, self.name.uri),
            [types.TextDocumentContentChangeWholeDocument(text)],
        )
        self._editor.call(self._client.text_document_did_change, change)

    def diagnostics(self):
        def of_this_version():
            sent = self._editor.published.get(self.name.uri)
            return sent if sent and sent.version == self.version else None

        return eventually(of_this_version).diagnostics

    def marks(self):
        """The code of each diagnostic, and the text that it underlines."""
        return [(one.code, self.covered(one.range)) for one in self.diagnostics()]

    def shows(self, *marks):
        """The first diagnostics of a version may be only a part, or from before the code changed."""
        try:
            eventually(lambda: self.marks() == list(marks))
        except AssertionError:
            raise AssertionError(f"It shows {self.marks()}") from None
        return [one.message for one in self.diagnostics()]

    def covered(self, span):
        return self.text[slice(*(offset_of(self.text, at, self._editor.encoding) for at in (span.start, span.end)))]

    def position(self, place):
        before = self.text[: self.text.index(place.replace("|", "")) + place.index("|")]
        lines = re.split(r"\r\n|\r|\n", before)
        return types.Position(len(lines) - 1, units(lines[-1], self._editor.encoding))

    def hover(self, place):
        asked = types.HoverParams(self.name, self.position(place))
        answer = self._editor.call(self._client.text_document_hover_async, asked)
        return answer and answer.contents.value

    def jumps(self, place):
        asked = types.DefinitionParams(self.name, self.position(place))
        found = self._editor.call(self._client.text_document_definition_async, asked)
        return [(one.uri, one.range.start.line, one.range.start.character) for one in found or ()]

    def fixes(self, place):
        """The text that each action would leave, by its title."""
        at = self.position(place)
        asked = types.CodeActionParams(self.name, types.Range(at, at), types.CodeActionContext([]))
        actions = self._editor.call(self._client.text_document_code_action_async, asked)
        return {one.title: applied(self.text, self._edits(one.edit), self._editor.encoding) for one in actions}

    def _edits(self, edit):
        if edit.changes:
            return edit.changes[self.name.uri]
        (change,) = edit.document_changes
        assert (change.text_document.uri, change.text_document.version) == (self.name.uri, self.version)
        return change.edits

    def completions(self, text):
        """Types the text, and gives the line that each item would leave."""
        self.type(text.replace("|", ""))
        at = self.position(text)
        answer = self._editor.call(self._client.text_document_completion_async, types.CompletionParams(self.name, at))
        results = (applied(self.text, [item.text_edit], self._editor.encoding) for item in answer.items)
        return [result.split("\n")[at.line] for result in results]
