"""`mem.notes`: whole notes that a program keeps under a name of its own choosing."""

from __future__ import annotations

import builtins
from collections.abc import Sequence

from goncho_md.errors import InputError, NotFoundError
from goncho_md.model import Note, Written
from goncho_md.text.text import one_line
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.document import masked
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import decode_name, encode_name, new_id
from goncho_md.vault.textfile import TextFile, text_of
from goncho_md.write.kinds.retiring import REVIVED, retirement
from goncho_md.write.target import Target
from goncho_md.write.writer import Writer

Name = str | Sequence[str]
"""`"a/b"`, or its parts, which may then hold any character."""

_DEEPEST = 12


class Notes:
    """The text is stored exactly, under a header of ours, so it can set no key. Each peer has its own folder."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._reader = writer.reader
        peer = self._reader.peer
        self._top = f"{self._reader.rights.space}/notes" + (f"/@{encode_name(peer, 'peer')}" if peer else "")

    def put(self, name: Name, text: str, *, tags: Sequence[str] = ()) -> Written:
        """Create the note, or replace its text and tags."""
        writer = self._writer
        path = self._path(name) + ".md"
        now = dates.stamp(dates.now())
        labels = writer.labels(tags, "tag")
        with writer.open():
            old = writer.target(path)
            body = writer.text(text, into=old)
            keys = {"updated": now, "author": writer.author(), "tags": labels}
            if old is None:
                header = frontmatter.compose({"id": new_id(), "created": now, "peer": self._reader.peer} | keys, "")
                change = Change(path, None, (header + body).encode())
            elif (old.record.status, _header_tags(old), _body(old.data)) == ("active", labels, body):
                change = Change(path, old.data, old.data)
            else:
                file = TextFile.decode(old.edit(keys | REVIVED).after or b"")
                change = Change(
                    path, old.data, file.encode(file.text[: frontmatter.split(file.text).body_start] + body)
                )
            saved = writer.save("note", f"Write the note {path.removeprefix(self._top)[1:]}", [change])
        return saved.written()

    def get(self, name: Name) -> Note:
        """A note with quarantined text in it is not given out."""
        found = self._read(self._reader.within().regardless().paths_named(self._path(name) + ".md"))
        if not found:
            raise NotFoundError(
                f"No note {one_line(name if isinstance(name, str) else '/'.join(name))!r} here. It may be quarantined."
            )
        return found[0]

    def list(self, under: Name = ()) -> builtins.list[Note]:
        """The notes in a folder, or all of them."""
        top = self._path(under) if under else self._top
        return self._read(self._reader.within().regardless().paths_under(top))

    def delete(self, name: Name) -> Written:
        """Leaves a tombstone."""
        writer = self._writer
        with writer.open():
            note = self.get(name)
            change = writer.own(note.path, "profile").edit(retirement(writer, "forgotten"))
            saved = writer.save("forget", f"Forget {note.id}", [change])
        return saved.written()

    def _read(self, paths: Sequence[str]) -> builtins.list[Note]:
        """A note is given out whole, so the reader must be able to see all of it."""
        notes = []
        for target in filter(None, map(self._writer.target, paths)):
            record = target.record
            is_own = (record.kind, record.peer, record.status) == ("note", self._reader.peer, "active")
            if is_own and self._reader.shows_whole(target.document):
                name = tuple(map(decode_name, record.path[len(self._top) + 1 : -3].split("/")))
                text = frontmatter.split(masked(text_of(target.data))).body
                notes.append(Note(name, text, record.id, record.path, record.created, record.updated))
        return notes

    def _path(self, name: Name) -> str:
        parts = name.strip("/").split("/") if isinstance(name, str) else list(name)
        if not 0 < len(parts) <= _DEEPEST:
            raise InputError(f"A note's name has 1 to {_DEEPEST} parts. Use fewer folders.")
        return "/".join(
            [self._top, *(encode_name(self._writer.label(part, "note name"), "note name") for part in parts)]
        )


def _header_tags(target: Target) -> list[str]:
    return [tag for tag in target.record.tags if tag not in target.document.inline_tags]


def _body(data: bytes) -> str:
    return frontmatter.split(TextFile.decode(data).text).body
