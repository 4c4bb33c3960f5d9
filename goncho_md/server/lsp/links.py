"""What is under the cursor in a memory: a key of its header, or a link to another memory."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from goncho_md.index import graph
from goncho_md.index.schema import keys_in
from goncho_md.index.visible import Visible
from goncho_md.model import RETIRED, Record
from goncho_md.server.lsp.buffer import Buffer, Point, Span, Target
from goncho_md.server.lsp.homes import Home
from goncho_md.text.text import one_line
from goncho_md.vault.document import HARMLESS
from goncho_md.vault.layout import kind_at
from goncho_md.vault.textfile import text_of
from goncho_md.verify.checkers.paths import line_of_heading

KEY = r"^([\w-]+) *[:=]+"
"""The start of a line of a header, in YAML, in TOML or as Logseq writes it."""

_KEY = re.compile(KEY)
_ANY_FILE = {
    "cites": "What the text rests on, such as `- file: src/app.py`. Each entry is checked against the code.",
    HARMLESS: "The fingerprints of findings that look like secrets and are none.",
}
_MEMORIES = _ANY_FILE | {
    "id": "What other memories and commands call this one.",
    "proof": "What shows it to be true, such as `- file: app.py` with a `quote:`. A change there asks for a recheck.",
    "title": "It is searched, and a link can name it.",
    "when": "The situations that call for it. It is searched.",
    "aliases": "Other names. They are searched, and a link can name them.",
    "tags": "They are searched, and a search can ask for them.",
    "created": "When it was written. It gives the memory's age.",
    "updated": "When it was last changed. It gives the memory's age.",
    "author": "person:NAME or agent:NAME.",
    "project": "Packs for other projects leave it out.",
    "peer": "Other peers cannot see it.",
    "session": "The session that it came from.",
    "scope": "With `session` as its value, only that session sees it.",
    "status": "Only an active memory reaches an agent.",
    "pinned": "With `true` as its value, it is in every pack.",
    "valid_from": "The date from which it holds.",
    "valid_until": "The date at which it stops holding.",
    "expires": "The date at which it stops holding.",
    "related": "The ids of memories that go with this one.",
    "evidence": "The ids of the messages or memories that it rests on.",
    "supersedes": "The ids of the memories that it replaces.",
    "except_in": "The projects in which a claim for all projects does not hold.",
    "superseded_by": "The id of the memory that replaces it.",
    "conflicts_with": "The ids of the memories that it contradicts.",
    "commit": "The project's commit when it was written or last confirmed. Later changes are compared with that.",
    "branch": "The project's branch when it was written or last confirmed.",
    "folder": "The folder of the project that its paths start from.",
}

VALUES = {"status": ("active", "proposed", *RETIRED), "scope": ("session",), "pinned": ("true", "false")}
TAG_KEYS = ("tags", "tag")
ID_KEYS = ("related", "evidence", "supersedes", "superseded_by", "conflicts_with", "subject", "depends_on")


def meanings(path: str | None) -> dict[str, str]:
    """The keys of the memory at this path, or with none, those that are read in any Markdown file."""
    if path is None:
        return _ANY_FILE
    kind = kind_at(path)
    return dict.fromkeys(kind.keys, f"A key of each {kind.name}.") | _MEMORIES


def lines_of(buffer: Buffer, name: str) -> range:
    """The lines of a key and its value."""
    keys = buffer.split.keys
    first = keys[name].line - 1 if name in keys else 0
    later = [key.line - 1 for key in keys.values() if key.line - 1 > first]
    return range(first, min(later, default=buffer.header.stop))


def key_at(buffer: Buffer, line: int) -> str | None:
    """The key that a line of the header belongs to. It goes by indentation, as a header is seldom valid mid-word."""
    for above in reversed(buffer.lines[: line + 1]):
        if found := _KEY.match(above):
            return found[1].lower()
    return None


def meaning_at(buffer: Buffer, path: str | None, point: Point) -> tuple[Span, str] | None:
    """What the key under the cursor means."""
    found = _KEY.match(buffer.lines[point.line])
    meaning = found and point.column < found.end(1) and meanings(path).get(found[1].lower())
    if found and meaning and point.line in buffer.header:
        return Span.on(point.line, *found.span(1)), meaning
    return None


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
