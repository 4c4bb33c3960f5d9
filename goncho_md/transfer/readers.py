"""Telling what a source is, and reading it into items."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from goncho_md.errors import InputError, NotFoundError, StorageError
from goncho_md.transfer import go_goncho
from goncho_md.transfer.items import Item, skip, when, words
from goncho_md.vault import files, frontmatter
from goncho_md.vault.document import parse
from goncho_md.vault.names import derived_id
from goncho_md.vault.textfile import TextFile

EXPORT_FORMAT = "goncho-md-1"
_TEXT = (".md", ".markdown", ".mdc", ".txt", ".cursorrules")


def read_source(source: Path) -> Iterator[Item]:
    if source.is_dir():
        for file in sorted(source.rglob("*")):
            inside = file.relative_to(source)
            if not (file.is_dir() and not file.is_symlink()) and not any(part.startswith(".") for part in inside.parts):
                yield from _document(source, inside.as_posix(), f"{source.resolve().name}/{inside.as_posix()}")
        return
    if not source.is_file():
        raise NotFoundError(f"{source} does not exist. Name a file or a folder to import.")
    with files.storage_errors(f"read {source}"), source.open("rb") as opened:
        start = opened.read(16)
    if start == b"SQLite format 3\0":
        yield from go_goncho.from_database(source)
    elif source.name.lower().endswith(_TEXT):
        real = source.resolve()
        yield from _document(real.parent, real.name, f"{real.parent.name}/{source.name}")
    else:
        yield from _json_lines(source)


def _document(folder: Path, inside: str, name: str) -> Iterator[Item]:
    try:
        data = files.read_bytes(folder, inside) or b"" if inside.lower().endswith(_TEXT) else None
    except StorageError as error:
        yield skip(inside, str(error))
        return
    document = parse("note.md", data or b"")
    record = document.record
    if data is None or record.kind == "skipped":
        yield skip(inside, "it is not Markdown or text" if data is None else document.problems[0].message)
        return
    split = frontmatter.split(TextFile.decode(data).text)
    if "goncho_memory_format" in split.keys:
        yield from (replace(item, where=f"{inside} {item.where}") for item in go_goncho.from_markdown(split))
    elif not record.readable or record.status != "active" or document.confined or not split.body.strip():
        yield skip(inside, "it is empty, retired or confined to a session, or its header cannot be read")
    else:
        title = f"# {record.title}\n\n" if record.title and not split.body.lstrip().startswith("#") else ""
        more = {"tags": record.tags, "project": record.project, "aliases": document.aliases}
        yield Item("note", inside, title + split.body, name.removesuffix(".md"), record.peer, more=more)


def _json_lines(source: Path) -> Iterator[Item]:
    with files.storage_errors(f"read {source}"):
        lines = TextFile.decode(source.read_bytes()).text.split("\n")
    understood = False
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            entry = json.loads(line)
            item = (
                _entry(entry, f"line {number}", source.stem, number)
                if isinstance(entry, dict)
                else skip(f"line {number}", "it is not a JSON object")
            )
            understood |= isinstance(entry, dict)
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            item = skip(f"line {number}", f"it cannot be read: {error}")
        if item:
            yield item
    if not understood:
        raise InputError(
            f"{source} is in no format that can be imported. Use Markdown, text, JSON Lines or a goncho.db."
        )


def _entry(entry: dict[str, Any], where: str, stem: str, number: int) -> Item | None:
    kind = entry.get("type")
    if kind == "manifest":
        return None
    if kind == "file":
        return Item("file", where, entry["text"], entry["path"], more={"workspace": entry.get("scope") == "workspace"})
    if kind in go_goncho.TYPES and isinstance(entry.get("data"), dict):
        return go_goncho.from_record(kind, entry["data"], where)
    said = entry | entry["message"] if isinstance(entry.get("message"), dict) else entry

    def first(*names: str) -> Any:
        return next((said[name] for name in names if said.get(name) not in (None, "")), None)

    text, speaker = spoken_text(first("text", "content", "message")), first("speaker", "name", "author", "role")
    if not text or not speaker:
        return skip(where, "it has no text, or no speaker or role")
    more = {"role": words(first("role")), "ref": words(first("ref", "uuid", "id")) or derived_id(stem, str(number))}
    session = words(first("session", "session_id", "sessionId", "session_key", "conversation_id")) or stem
    at = when(first("at", "timestamp", "created_at", "time", "date"))
    return Item("message", where, text, str(speaker), words(first("peer", "peer_id")), session, at=at, more=more)


def spoken_text(content: object) -> str:
    """A chat message's content is a string, or a list of typed blocks."""
    if isinstance(content, list):
        return "\n".join(
            str(block.get("text", "")) for block in content if isinstance(block, dict) and block.get("type") == "text"
        )
    return content if isinstance(content, str) else ""
