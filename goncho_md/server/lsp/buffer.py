"""An editor's text, positions in it, and what is shown there. Others count in Python characters, and lines from 0."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from lsprotocol import types
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec

from goncho_md.text.text import printable
from goncho_md.vault import frontmatter

_BOM = "\ufeff"


class Point(NamedTuple):
    line: int
    column: int


class Span(NamedTuple):
    start: Point
    end: Point

    @classmethod
    def on(cls, line: int, start: int, end: int) -> Span:
        return cls(Point(line, start), Point(line, end))

    def holds(self, point: Point) -> bool:
        return self.start <= point <= self.end


class Buffer:
    """One version of an open document. `text` is as the parser would read it from a file: with LF, and no BOM."""

    def __init__(self, uri: str, source: str, version: int, codec: PositionCodec) -> None:
        self.uri = uri
        self.version = version
        self.codec = codec
        self._source = source

    @cached_property
    def file(self) -> Path | None:
        """None for a buffer that has no place on disk."""
        path = to_fs_path(self.uri)
        return Path(path).resolve() if path else None

    @cached_property
    def lines(self) -> list[str]:
        # Half an emoji cannot be encoded. Its stand-in is as long in every position encoding.
        whole = re.sub("[\ud800-\udfff]", "\ufffd", self._source.removeprefix(_BOM))
        # Not `splitlines`, which also ends a line at a form feed or U+2028. The protocol does not.
        return re.split(r"\r\n|\r|\n", whole)

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def split(self) -> frontmatter.Split:
        return frontmatter.split(self.text)

    @cached_property
    def header(self) -> range:
        """The lines that have the header's keys."""
        start, end = self.split.header_span or (0, 0)
        return range(self.point_at(start).line, self.point_at(end - 1).line + 1) if end > start else range(0)

    def point_at(self, offset: int) -> Point:
        return Point(self.text.count("\n", 0, offset), offset - self.text.rfind("\n", 0, offset) - 1)

    def line_span(self, first: int, last: int | None = None) -> Span:
        """Whole lines, without the spaces around them."""
        first, last = (min(max(line, 0), len(self.lines) - 1) for line in (first, first if last is None else last))
        indent = len(self.lines[first]) - len(self.lines[first].lstrip()) if self.lines[first].strip() else 0
        return Span(Point(first, indent), Point(last, len(self.lines[last].rstrip())))

    def span_in(self, passage: str, first_line: int, start: int, end: int) -> Span:
        """The place of some offsets in a passage that the parser cut from this text."""
        if first_line in self.header:  # such a passage is put together from the header's values
            said = passage[start:end]
            columns = ((line, self.lines[line].find(said)) for line in range(first_line, self.header.stop))
            spans = (Span.on(line, at, at + len(said)) for line, at in columns if at >= 0)
            return next(spans, self.line_span(first_line))
        return Span(self._placed(passage, first_line, start), self._placed(passage, first_line, end, is_end=True))

    def _placed(self, passage: str, first_line: int, offset: int, *, is_end: bool = False) -> Point:
        """A passage's line may be only a part of the buffer's, or have a mask in place of a secret."""
        line = min(first_line + passage.count("\n", 0, offset), len(self.lines) - 1)
        begins = passage.rfind("\n", 0, offset) + 1
        parsed = passage[begins:].partition("\n")[0]
        column = offset - begins
        written = self.lines[line]
        if (shift := written.find(parsed)) >= 0:
            return Point(line, shift + column)
        for was, now, size in SequenceMatcher(None, parsed, written, autojunk=False).get_matching_blocks():
            if column - is_end < was + size:
                return Point(line, now + max(column - was, 0))
        return Point(line, len(written))

    def point(self, position: types.Position) -> Point:
        line = min(position.line, len(self.lines) - 1)
        left = position.character - self._lead(line)
        column = 0
        for char in self.lines[line]:
            if (left := left - self.codec.client_num_units(char)) < 0:
                break
            column += 1
        return Point(line, column)

    def range(self, span: Span) -> types.Range:
        start, end = (
            types.Position(line, self._lead(line) + self.codec.client_num_units(self.lines[line][:column]))
            for line, column in span
        )
        return types.Range(start, end)

    def _lead(self, line: int) -> int:
        return self.codec.client_num_units(_BOM) if line == 0 and self._source.startswith(_BOM) else 0

    def edits_to(self, text: str) -> Iterator[types.TextEdit]:
        """Small edits that turn this text into another, so that the cursor, marks and line ends stay."""
        new = text.split("\n")
        line_end = "\r\n" if "\r\n" in self._source else "\n"
        for kind, first, end, new_first, new_end in SequenceMatcher(None, self.lines, new).get_opcodes():
            if kind == "equal":
                continue
            if end - first == new_end - new_first:
                changed = zip(range(first, end), new[new_first:new_end], strict=True)
                yield from (self._line_edit(line, now) for line, now in changed if now != self.lines[line])
            elif end < len(self.lines):
                lines = "".join(line + line_end for line in new[new_first:new_end])
                yield types.TextEdit(self.range(Span(Point(first, 0), Point(end, 0))), lines)
            else:  # the last line has no line end, so these lines take the one before them
                start = Point(first - 1, len(self.lines[first - 1])) if first else Point(0, 0)
                lines = line_end.join([""] * bool(first) + new[new_first:new_end])
                yield types.TextEdit(self.range(Span(start, self.point_at(len(self.text)))), lines)

    def _line_edit(self, line: int, new: str) -> types.TextEdit:
        start, end, text = difference(self.lines[line], new)
        return types.TextEdit(self.range(Span.on(line, start, end)), text)


def difference(old: str, new: str) -> tuple[int, int, str]:
    """The offsets of the words of `old` that differ, and what takes their place."""
    old_words, new_words = (re.split(r"(\s)", text) for text in (old, new))
    head = _shared_start(old_words, new_words)
    tail = _shared_start(old_words[head:][::-1], new_words[head:][::-1])
    start = len("".join(old_words[:head]))
    kept = len("".join(old_words[len(old_words) - tail :]))
    return start, len(old) - kept, new[start : len(new) - kept]


def _shared_start(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (left, right) in pairs if left != right), min(len(one), len(other)))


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


class Fix(NamedTuple):
    """`text` is the whole buffer afterwards."""

    title: str
    text: str
    mends: Sequence[Span]
