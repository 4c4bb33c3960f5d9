"""Telling what a source is, and reading it into items."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from goncho_md import files
from goncho_md.errors import NotFoundError, StorageError
from goncho_md.sync.transfer import chat_files, go_goncho
from goncho_md.sync.transfer.items import Item, skip
from goncho_md.vault import folder as sources
from goncho_md.vault import frontmatter
from goncho_md.vault.document import parse
from goncho_md.vault.layout import derived_id
from goncho_md.vault.parts import read_blocks
from goncho_md.vault.prose import without_block
from goncho_md.vault.textfile import TextFile


def read_source(source: Path) -> Iterator[Item]:
    if source.is_dir():
        for inside, reason in sources.survey(source):
            if reason in (None, sources.NOT_A_NOTE) and chat_files.holds_chats(source / inside):
                yield from chat_files.read_in_folder(source, inside)
            elif reason:
                yield skip(inside, reason)
            else:
                yield from _document(source, inside, f"{source.resolve().name}/{inside}")
        return
    if not source.is_file():
        raise NotFoundError(f"{source} does not exist. Name a file or a folder to import.")
    with files.storage_errors(f"read {source}"), source.open("rb") as opened:
        start = opened.read(16)
    if start == b"SQLite format 3\0":
        yield from go_goncho.from_database(source)
    elif source.name.lower().endswith(sources.NOTES):
        real = source.resolve()
        yield from _document(real.parent, real.name, f"{real.parent.name}/{source.name}")
    else:
        yield from chat_files.read_file(source)


def _document(folder: Path, inside: str, name: str) -> Iterator[Item]:
    try:
        data = files.read_bytes(folder, inside) or b""
    except StorageError as error:
        yield skip(inside, str(error))
        return
    document = parse("note.md", data)
    record = document.record
    if record.kind == "skipped":
        yield skip(inside, document.problems[0].message)
        return
    file = TextFile.decode(data)
    text = without_block(file.text)  # what was published is in the team's vault already
    if file.is_garbled:
        yield skip(inside, "no supported encoding fits it well, so save it as UTF-8")
        return
    split = frontmatter.split(text)
    blocks, prose = read_blocks(split.body, split.body_line)
    if blocks:
        yield from (replace(item, where=f"{inside} {item.where}") for item in go_goncho.from_markdown(blocks))
        text = re.sub(r"\n{3,}", "\n\n", prose).strip("\n") + "\n"
    if split.error:
        yield skip(inside, f"its header cannot be read at line {split.error[0]}: {split.error[1]}")
    elif record.status != "active":
        yield skip(inside, f"its status is {record.status}")
    elif _has_prose(prose) if blocks else document.parts or prose.strip():
        more = {"project": record.project, "source": derived_id(str((folder / inside).resolve()))}
        yield Item("note", inside, text, name, record.peer, more=more)
    elif not blocks:
        yield skip(inside, "it is empty")


def _has_prose(text: str) -> bool:
    return any(line.strip() and not line.startswith("#") for line in text.split("\n"))
