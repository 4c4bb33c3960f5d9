"""Completing header keys and their values, tags, and links."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Kind

from goncho_md.index import graph
from goncho_md.model import Record
from goncho_md.server.lsp import links
from goncho_md.server.lsp.buffer import Buffer, Point, Span
from goncho_md.server.lsp.homes import Home
from goncho_md.server.lsp.links import leads_to, spaces
from goncho_md.text.text import one_line
from goncho_md.vault.layout import space_of, within_space

TRIGGERS = ["[", "(", "#", "/"]
_LIMIT = 100
_WIKILINK = re.compile(r"\[\[([^\[\]|#]*)$")
_PATH = re.compile(r"\]\(([^()\s:#]*)$")
_INLINE_TAG = re.compile(r"(?:(?<=\s)#|^#(?=\w))([\w/-]*)$")
_VALUE = re.compile(rf"""(?:{links.KEY}|^\s*- |[,\[]| #)[\s"'#]*(?P<typed>[^,\[\]"'#]*)$""")
_PLAIN_VALUE = re.compile(r"\w[\w /.+-]*")


class Offer(NamedTuple):
    """`text` takes the place of what was typed."""

    label: str
    text: str
    kind: Kind
    detail: str = ""


def complete(buffer: Buffer, home: Home | None, root: Path | None, point: Point) -> types.CompletionList:
    """`root` is the project, for a file that is no memory."""
    typed, offers = _offers(buffer, home, root, point)
    replaced = buffer.range(Span.on(point.line, point.column - len(typed), point.column))
    wanted = unquote(typed).casefold()
    # The index has chosen the memories, by names that their labels may not show.
    fitting = [offer for offer in offers if offer.kind == Kind.Reference or wanted in unquote(offer.text).casefold()]
    items = [
        types.CompletionItem(
            offer.label,
            kind=offer.kind,
            detail=offer.detail or None,
            sort_text=f"{rank:03}",
            # Some editors keep only the items that start with what was typed, and these may have it anywhere.
            filter_text=offer.text if offer.text.casefold().startswith(wanted) else f"{typed} {offer.label}",
            text_edit=types.TextEdit(replaced, offer.text),
        )
        for rank, offer in enumerate(fitting[:_LIMIT])
    ]
    return types.CompletionList(is_incomplete=True, items=items)


def _offers(buffer: Buffer, home: Home | None, root: Path | None, point: Point) -> tuple[str, list[Offer]]:
    """What has been typed of the thing to complete, and what it could become."""
    before = buffer.lines[point.line][: point.column][-400:]
    if home and (found := _WIKILINK.search(before)):
        is_closed = "]]" in buffer.lines[point.line][point.column :].partition("[[")[0]
        return found[1], list(_wikilinks(home, found[1], "" if is_closed else "]]"))
    if _is_in_header(buffer, point.line):
        return _in_header(buffer, home, point.line, before)
    if found := _PATH.search(before):
        if home:
            return found[1], list(_memory_paths(home, found[1]))
        return found[1], list(_project_paths(buffer.file, root, found[1])) if buffer.file and root else []
    if home and (found := _INLINE_TAG.search(before)):
        return found[1], [offer for offer in _tags(home) if " " not in offer.label]
    return "", []


def _is_in_header(buffer: Buffer, line: int) -> bool:
    """A half-typed key, or a header that is not closed yet, is no header to the parser."""
    rule = buffer.lines[0].rstrip()
    if rule not in ("---", "+++"):
        return line in buffer.header and buffer.split.syntax != "json"
    above = [other.rstrip() for other in buffer.lines[1 : line + 1]]
    is_closed = rule in map(str.rstrip, buffer.lines[line:])
    return line > 0 and rule not in above and (is_closed or "" not in above[:-1])


def _in_header(buffer: Buffer, home: Home | None, line: int, before: str) -> tuple[str, list[Offer]]:
    if re.fullmatch(r"\w*", before):
        sign = " = " if buffer.lines[0].startswith("+") else ": "
        if re.match(links.KEY, buffer.lines[line]):
            sign = ""
        used = {links.key_at(buffer, other) for other in buffer.header or range(line) if other != line}
        meanings = links.meanings(home and home.path)
        return before, [
            Offer(key, key + sign, Kind.Property, text) for key, text in meanings.items() if key not in used
        ]
    key = links.key_at(buffer, line) or ""
    if not (home and (found := _VALUE.search(before))):
        return "", []
    typed = found["typed"]
    if key in links.TAG_KEYS:
        return typed, [offer for offer in _tags(home) if _PLAIN_VALUE.fullmatch(offer.label)]
    if key in links.ID_KEYS:
        return typed, [Offer(_label(one), one.id, Kind.Reference, one.path) for one in _memories(home, typed)]
    return typed, [Offer(value, value, Kind.EnumMember) for value in links.VALUES.get(key, ())]


def _tags(home: Home) -> Iterator[Offer]:
    counts = sum((graph.tag_counts(visible.surveyed()) for visible in home.reader.visible(home.scope)), Counter[str]())
    for tag, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        yield Offer(tag, tag, Kind.Keyword, f"in {count:,} {'file' if count == 1 else 'files'}")


def _memories(home: Home, typed: str) -> Iterator[Record]:
    """Those in force. A transcript is known by no name."""
    for visible in home.reader.visible(home.scope):
        for record in graph.called_like(visible.surveyed(), typed, _LIMIT + 1):
            if record.path != home.path and record.kind != "message":
                yield record


def _label(record: Record) -> str:
    return one_line(record.title or (record.text if record.kind == "claim" else _stem(record.path)))


def _stem(path: str) -> str:
    return posixpath.basename(path).removesuffix(".md")


def _wikilinks(home: Home, typed: str, closing: str) -> Iterator[Offer]:
    """By the file's name, which other editors follow too. Where that would not lead to this file alone, by its path."""
    seen = spaces(home)
    for record in _memories(home, typed):
        ways = _stem(record.path), within_space(record.path).removesuffix(".md"), record.id
        name = next((way for way in ways if leads_to(seen, way) == [record.path]), record.id)
        yield Offer(_label(record), name + closing, Kind.Reference, record.path)


def _memory_paths(home: Home, typed: str) -> Iterator[Offer]:
    for record in _memories(home, _stem(unquote(typed)).strip(".")):
        if space_of(record.path) == space_of(home.path):
            path = posixpath.relpath(record.path, posixpath.dirname(home.path))
            yield Offer(path, _escaped(path), Kind.File, _label(record))


def _project_paths(file: Path, root: Path, typed: str) -> Iterator[Offer]:
    """The entries of the folder that has been typed so far. A path that starts with a slash starts at the root."""
    written = typed[: typed.rfind("/") + 1]
    folder = (root if typed.startswith("/") else file.parent) / unquote(written).lstrip("/")
    if not (os.path.isdir(folder) and os.access(folder, os.R_OK) and folder.resolve().is_relative_to(root)):
        return
    for entry in sorted(folder.iterdir()):
        if entry.name != ".git" and entry != file and entry.name.isprintable():
            name = entry.name + "/" * os.path.isdir(entry)
            yield Offer(name, written + _escaped(name), Kind.Folder if name.endswith("/") else Kind.File)


def _escaped(path: str) -> str:
    """Only what would end or break a Markdown link, so that other scripts stay readable."""
    return re.sub(r"[\s()<>#%?]", lambda found: quote(found[0]), path)
