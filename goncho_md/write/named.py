"""What a program keeps under a name of its own choosing: `mem.slots` for values, and `mem.notes` for whole notes."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Unpack

from goncho_md.errors import ConflictError, InputError, NotFoundError
from goncho_md.index.visible import Match
from goncho_md.model import WITHHELD, Note, Record, Slot, Written
from goncho_md.text.text import one_line
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.document import masked
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import decode_name, encode_name, new_id
from goncho_md.vault.textfile import Composed, text_of
from goncho_md.write.retiring import REVIVED, retire, retirement
from goncho_md.write.target import Target
from goncho_md.write.writer import Writer

Name = str | Sequence[str]
"""A note's: `"a/b"`, or its parts, which may then hold any character."""

_DEEPEST = 12
_REVIVED = REVIVED | dict.fromkeys(("superseded_by", "valid_until", "expires"))


class Slots:
    """A peer's own slot hides a shared one of the same name, and a peer's writes go to its own.

    `if_hash` makes a write conditional on the slot's `hash` being as the caller last saw it.
    """

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._reader = writer.reader

    def get(self, name: str, *, scope: str | None = None) -> Slot:
        """The slot of this name. Raises `NotFoundError` if there is none."""
        found = self._visible(scope, name=self._writer.label(name, "slot name"))
        if not found:
            raise _no_slot(name)
        return found[0]

    def list(self, *, scope: str | None = None) -> builtins.list[Slot]:
        """Every slot that this handle can see."""
        return self._visible(scope)

    def set(
        self, name: str, value: str, *, pinned: bool | None = None, if_hash: str | None = None, scope: str | None = None
    ) -> Slot:
        """Create the slot, or replace its value."""
        return self._write("set", name, value, pinned=pinned, if_hash=if_hash, scope=scope)

    def create(self, name: str, value: str, *, pinned: bool | None = None, scope: str | None = None) -> Slot:
        """Like `set`, but only if the slot does not exist."""
        return self._write("create", name, value, pinned=pinned, scope=scope)

    def replace(self, name: str, value: str, *, if_hash: str | None = None, scope: str | None = None) -> Slot:
        """Like `set`, but only if the slot exists."""
        return self._write("replace", name, value, if_hash=if_hash, scope=scope)

    def append(self, name: str, text: str, *, if_hash: str | None = None, scope: str | None = None) -> Slot:
        """Add a line, creating the slot if need be."""
        return self._write("append", name, text, if_hash=if_hash, scope=scope)

    def delete(self, name: str, *, if_hash: str | None = None, scope: str | None = None) -> Slot:
        """Leave a tombstone. Setting the slot again continues its revisions."""
        return self._write("delete", name, "", if_hash=if_hash, scope=scope)

    def _visible(self, scope: str | None, **match: Unpack[Match]) -> builtins.list[Slot]:
        match["shared_or"] = self._reader.peer
        slots: dict[str, Slot] = {}
        for visible in self._reader.visible(scope):
            for record in sorted(visible.only("slot").records(**match), key=lambda record: record.peer is None):
                slots.setdefault(record.name or "", _slot(record))
        return [slots[name] for name in sorted(slots)]

    def _write(
        self,
        action: Literal["set", "create", "replace", "append", "delete"],
        name: str,
        value: str,
        *,
        pinned: bool | None = None,
        if_hash: str | None = None,
        scope: str | None,
    ) -> Slot:
        writer = self._writer.on(scope)
        peer = self._reader.peer
        name = writer.label(name, "slot name")
        text = writer.value(name, writer.body(value, "value", may_be_empty=action != "append"))
        space = self._reader.writable(scope)
        with writer.open() as transaction:
            path, own = slot_file(writer, space, name, peer)
            live = _live(own)
            shared = slot_file(writer, space, name, None)[1] if peer and not live and action != "delete" else None
            seen = live or _live(shared)
            if action == "create" and live:
                raise ConflictError(f"The slot {one_line(name)!r} exists already. Use set to replace its value.")
            if seen is None and action in ("replace", "delete"):
                raise _no_slot(name)
            if if_hash is not None and seen is None:
                raise ConflictError(f"The slot {one_line(name)!r} is gone. Read it again and retry.")
            if seen:
                seen.expect(if_hash)
            if seen and action in ("append", "delete"):
                text = "\n".join(filter(None, [seen.body, text]))
            keys: dict[str, Any] = {"updated": dates.stamp(dates.now()), "author": writer.author()}
            if pinned is not None:
                keys["pinned"] = pinned
            if own is None:
                keys = {"id": new_id(), "peer": peer, "pinned": bool(seen and seen.record.pinned)} | keys
                change = Change(path, None, Composed.of(frontmatter.compose(keys, text)))
            else:
                keys |= own.stamped()[1] | {"revision": own.record.revision + 1}
                if action == "delete":
                    keys |= retirement(writer, "forgotten")
                elif not live:
                    keys |= _REVIVED
                change = own.edit(keys, text)
            verb = {"append": "Append to"}.get(action, action.capitalize())
            saved = writer.save(f"slot-{action}", f"{verb} the slot {name}", [change])
        slot = replace(_slot(saved.record), status=saved.status(), committed=transaction.committed)
        return replace(slot, value=WITHHELD) if slot.status == "quarantined" and not writer.rights.is_person else slot


def slot_file(writer: Writer, space: str, name: str, peer: str | None) -> tuple[str, Target | None]:
    """Where a slot is, under whatever file name a person gave it, or else where it would go."""
    known = writer.reader.within(space).only("slot").regardless().records(name=name, peer=peer)
    folder = f"{space}/slots/{encode_name(peer, 'peer')}" if peer else f"{space}/slots"
    path = known[0].path if known else f"{folder}/{encode_name(name, 'slot name')}.md"
    target = writer.target(path)
    if target and not known and not _is_named(writer, target, peer):
        raise ConflictError(f"{path} is another slot's file. Choose another name, or move that file.")
    return path, target


def _live(target: Target | None) -> Target | None:
    if target is None or target.record.status != "active":
        return None
    return None if dates.has_expired(target.record) else target


def _is_named(writer: Writer, target: Target, peer: str | None) -> bool:
    """Where the disk ignores case, a path can open a file that a person named differently."""
    file = writer.store.vault / target.record.path
    return target.record.peer == peer and any(entry.name == file.name for entry in file.parent.iterdir())


def _slot(record: Record) -> Slot:
    same = {name: getattr(record, name) for name in ("revision", "hash", "id", "path", "status", "pinned", "peer")}
    return Slot(record.name or "", record.text if record.status == "active" else "", **same)


def _no_slot(name: str) -> NotFoundError:
    return NotFoundError(f"No slot {one_line(name)!r} here. `slot list` shows the names.")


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
                change = Change(path, None, Composed.of(header + body))
            elif (old.record.status, old.own_tags, old.text) == ("active", labels, old.head + body):
                change = old.unchanged()
            else:
                edited = text_of(old.edit(keys | REVIVED).after)
                change = old.rewritten(edited[: frontmatter.split(edited).body_start] + body)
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
        return self._writer.change(self.get(name).path, "profile", retire)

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
