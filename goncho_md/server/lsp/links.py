"""Links from one memory to another: wiki links, Markdown links, and ids in the header."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from goncho_md.index import graph
from goncho_md.index.schema import keys_in
from goncho_md.index.visible import Visible
from goncho_md.model import Record
from goncho_md.server.lsp.buffer import Buffer, Point, Span, Target
from goncho_md.server.lsp.homes import Home
from goncho_md.server.lsp.keys import ID_KEYS, KEY, key_at
from goncho_md.text.text import one_line
from goncho_md.vault.textfile import text_of
from goncho_md.verify.checkers.paths import line_of_heading

_LINK = re.compile(r"\[\[[^\[\]\n]{1,400}\]\]|\[[^\[\]\n]{0,400}\]\([^()\n]{1,400}\)")
_SECTION = re.compile(r"(?:^\[\[[^#|]*|\]\([^#]*)#([^|\])>]+)")
_ID = re.compile(r"""[^\s,\[\]"'-][^,\[\]"']*(?<!\s)""")


class Linked(NamedTuple):
    span: Span
    record: Record
    target: Target

    def told(self) -> str:
        record = self.record
        return f"{record.kind.capitalize()} {record.id}, {record.status}: {record.path}\n{one_line(record.text, 400)}"


def spaces(home: Home) -> list[Visible]:
    """A link may lead to a retired memory too. Held text is left out, as everywhere."""
    return [visible.in_history() for visible in home.reader.visible(home.scope)]


def leads_to(seen: Sequence[Visible], name: str) -> list[str]:
    """The paths of the memories that a wiki link with this name means."""
    return [record.path for visible in seen for record in graph.called(visible, keys_in(f"[[{name}]]", ""))]


def linked_at(buffer: Buffer, home: Home, point: Point) -> Iterator[Linked]:
    line = buffer.lines[point.line]
    link = _around(_LINK, line, point.column)
    is_id = point.line in buffer.header and key_at(buffer, point.line) in ID_KEYS
    value = _around(_ID, re.sub(KEY, _blank, line), point.column) if is_id else None
    if not (found := link or value):
        return
    keys = keys_in(link[0] if link else f"[[{found[0]}]]", home.path)
    section = link and _SECTION.search(link[0])
    for visible in spaces(home):
        for record in graph.called(visible, keys) or visible.records(part=found[0]):
            heading = section and line_of_heading(_saved(visible, record), section[1])
            target = Target(Path(visible.index.folder.locate(record.path)), heading or record.line)
            yield Linked(Span.on(point.line, *found.span()), record, target)


def _saved(visible: Visible, record: Record) -> str:
    data = visible.index.folder.read(record.path)
    return text_of(data) if isinstance(data, bytes) else ""


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _around(pattern: re.Pattern[str], line: str, column: int) -> re.Match[str] | None:
    return next((found for found in pattern.finditer(line) if found.start() <= column < found.end()), None)
