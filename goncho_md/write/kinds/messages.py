"""Appending turns to transcripts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from goncho_md.errors import InputError
from goncho_md.model import Message, Record, Written
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import KINDS, encode_name, new_id, space_of
from goncho_md.vault.parts import Part, turn_id
from goncho_md.vault.textfile import TextFile
from goncho_md.vault.transcript import Said, Turn, read_turns, render_heading, render_turn, without_quotes
from goncho_md.write.kinds.retiring import retirement
from goncho_md.write.target import Target
from goncho_md.write.writer import Writer

# An append rewrites and re-reads one segment, so its size bounds the cost.
SEGMENT_TURNS = 100
SEGMENT_SIZE = 128 * 1024


def add_messages(
    writer: Writer, session: str, messages: Iterable[Message], scope: str | None, root: Path | None = None
) -> list[Written]:
    return add_turns(writer, session, [_turn(writer, message) for message in messages], scope=scope, root=root)


def add_turns(
    writer: Writer,
    session: str,
    turns: Sequence[Turn],
    *,
    scope: str | None = None,
    root: Path | None = None,
    by_ref: bool = False,
    kind: str = "transcript",
) -> list[Written]:
    """A turn whose `ref` and text the session already has is a retry, and is not stored again.

    With `by_ref`, the same `ref` is enough. With `root`, the turns belong to that project.
    """
    session = writer.label(session, "session")
    space = writer.reader.writable(scope)
    may_repeat = kind == "transcript" and any("ref" in turn.marks for turn in turns)
    with writer.open() as transaction:
        # Only the search for a retry needs a current index. Segments are read from the disk.
        visible = writer.reader.within(space).regardless() if may_repeat else None
        projects = writer.reader.projects
        segments = _Segments(writer, space, session, KINDS[kind].place, projects.name(root))
        places: dict[object, tuple[str, str]] = {}
        keys = []
        for turn in turns:
            ref = turn.marks.get("ref") if may_repeat else None
            text = None if by_ref else turn.text
            keys.append(key := (ref, text) if ref else turn.marks["id"])
            if key not in places:
                stored = visible.turns_with_ref(ref, session, text) if visible and ref else []
                places[key] = (stored[0].id, stored[0].path) if stored else (turn.marks["id"], segments.append(turn))
        ids = [turn.marks["id"] for turn, key in zip(turns, keys, strict=True) if places[key][0] == turn.marks["id"]]
        summary = f"Add {'a message' if len(ids) == 1 else f'{len(ids)} messages'} to {session}"
        changes = [*segments.changes(), *projects.registration(root)]
        saved = writer.save("messages", summary, changes, ids=ids, adds=True) if ids else None
    added = saved.turns(ids) if saved else {}
    return [
        added.get(turn.marks["id"]) or Written(*places[key], "duplicate", transaction.committed)
        for turn, key in zip(turns, keys, strict=True)
    ]


def forget_turn(target: Target, key: str) -> Change:
    saved = TextFile.decode(target.data)
    path = target.record.path
    parts = frontmatter.split(saved.text)
    body = parts.body
    for turn in reversed(read_turns(body, 1)):
        if turn_id(path, turn) == key:
            heading = render_heading(turn._replace(marks={"id": key, **turn.marks, "status": "forgotten"}))
            body = body[: turn.start] + heading + body[(body + "\n").index("\n", turn.start) :]
    return Change(path, target.data, saved.encode(saved.text[: parts.body_start] + body))


def drawn_from(writer: Writer, transcript: Record, turns: Sequence[Part]) -> list[Change]:
    """The changes that take these turns out of our summaries and handoffs, and drop the claims proposed from them."""
    if not (turns and transcript.session):
        return []
    said = [Said(turn.speaker or "", turn.text) for turn in turns]
    visible = writer.reader.within(space_of(transcript.path)).only("summary", "handoff", "claim").regardless()
    changes = []
    for record in visible.records(session=transcript.session, peer=transcript.peer):
        target = writer.target(record.path)
        if target is None or not record.readable:
            continue
        if record.kind != "claim":
            file = TextFile.decode(target.data)
            changes.append(Change(record.path, target.data, file.encode(without_quotes(file.text, said))))
        elif (
            record.status == "proposed"
            and "layer" in record.fields
            and any((turn.id,) == record.evidence for turn in turns)
        ):
            changes.append(target.edit(retirement(writer, "forgotten")))
    return changes


def _turn(writer: Writer, message: Message) -> Turn:
    if not isinstance(message, Message) or not isinstance(message.at, datetime | None):
        raise InputError("A message is not as expected. Pass Message(speaker, text), with a datetime or None as `at`.")
    marks = {"id": new_id()}
    marks |= {
        name: writer.label(str(value), name)
        for name in ("role", "ref")
        if (value := getattr(message, name)) not in (None, "")
    }
    return Turn(
        writer.label(message.speaker, "speaker"), writer.text(message.text, "message"), message.at or dates.now(), marks
    )


class _Segments:
    """The files that a session's new turns go to: `name.md`, then `name~002.md` and so on."""

    def __init__(self, writer: Writer, space: str, session: str, place: str, project: str | None) -> None:
        self._project = project
        self._writer = writer
        self._session = session
        self._folder = f"{space}/{place}/{dates.now():%Y-%m}"
        if peer := writer.rights.peer:
            self._folder += f"/{encode_name(peer, 'peer')}"
        self._name = encode_name(session, "session")
        self._files: dict[str, tuple[bytes | None, list[str]]] = {}
        index = writer.reader.indexes.index(space)
        self._number = max(index.segment_count(session, peer, self._folder) - 1, 0)
        self._path = ""
        self._turns = SEGMENT_TURNS
        self._size = 0

    def append(self, turn: Turn) -> str:
        while self._turns >= SEGMENT_TURNS or self._size >= SEGMENT_SIZE:
            self._next()
        text = render_turn(turn)
        self._files[self._path][1].append(text)
        self._turns = self._turns + 1
        self._size = self._size + len(text)
        return self._path

    def _next(self) -> None:
        self._number += 1
        self._path = f"{self._folder}/{self._name}{f'~{self._number:03}' if self._number > 1 else ''}.md"
        target = self._writer.target(self._path)
        peer = self._writer.reader.peer
        if target is None:
            self._turns = self._size = 0
        else:
            record = target.record
            ours = (
                (record.session, record.peer, record.project, record.status)
                == (self._session, peer, self._project, "active")
                and record.readable
                and not target.document.problems
            )
            self._turns = len(target.document.parts) if ours else SEGMENT_TURNS
            self._size = len(target.data)
        self._files[self._path] = target.data if target else None, []

    def changes(self) -> list[Change]:
        keys = {"session": self._session, "peer": self._writer.reader.peer, "project": self._project}
        header = frontmatter.compose(keys, "")
        changes = []
        for path, (before, added) in self._files.items():
            saved = TextFile.decode(before) if before and added else TextFile(header)
            if added:
                changes.append(
                    Change(path, before, saved.encode(saved.text.removesuffix("\n") + "\n" + "".join(added)))
                )
        return changes
