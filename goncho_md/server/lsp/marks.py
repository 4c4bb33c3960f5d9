"""What is underlined, and how strongly."""

from __future__ import annotations

from pathlib import Path
from typing import Literal, NamedTuple

from lsprotocol import types

from goncho_md.server.lsp.buffer import Buffer, Span
from goncho_md.text.text import printable

Code = Literal["stale", "doubtful", "proof", "recheck", "unchecked", "header", "secret", "held"]

_SEVERITIES: dict[Code, types.DiagnosticSeverity] = {
    "stale": types.DiagnosticSeverity.Error,
    "header": types.DiagnosticSeverity.Error,
    "doubtful": types.DiagnosticSeverity.Warning,
    "proof": types.DiagnosticSeverity.Warning,
    "secret": types.DiagnosticSeverity.Warning,
    "held": types.DiagnosticSeverity.Warning,
    "recheck": types.DiagnosticSeverity.Information,
    "unchecked": types.DiagnosticSeverity.Hint,
}


class Target(NamedTuple):
    """A place in another file. `line` counts from 1, and `before` is the text of that line up to the place."""

    file: Path
    line: int = 1
    before: str = ""

    def location(self, buffer: Buffer) -> types.Location:
        position = types.Position(self.line - 1, buffer.codec.client_num_units(self.before))
        return types.Location(self.file.as_uri(), types.Range(position, position))


class Mark(NamedTuple):
    span: Span
    code: Code
    message: str
    changed: Target | None = None

    def diagnostic(self, buffer: Buffer) -> types.Diagnostic:
        related = self.changed and [types.DiagnosticRelatedInformation(self.changed.location(buffer), "The change")]
        return types.Diagnostic(
            buffer.range(self.span),
            printable(self.message),
            severity=_SEVERITIES[self.code],
            code=self.code,
            source="goncho-md",
            related_information=related or None,
        )
