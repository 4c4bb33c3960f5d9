"""Appending to transcripts: messages, what an agent's loop was seen to do, and feedback on memories."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path
from typing import Any

from goncho_md.errors import InputError, PermissionDeniedError
from goncho_md.model import Message, Written
from goncho_md.text.secrets import redacted_start
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.dates import parse_date
from goncho_md.vault.document import Document, parse
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import KINDS, derived_id, encode_name, new_id
from goncho_md.vault.settings import choice
from goncho_md.vault.textfile import TextFile, content_hash
from goncho_md.vault.transcript import Turn, render_turn
from goncho_md.write.pages import propose_anchor
from goncho_md.write.writer import Writer

# An append rewrites one segment, so its size bounds the cost.
SEGMENT_TURNS = 100
SEGMENT_SIZE = 128 * 1024

FIELD_BYTES = 16 * 1024
_ROLES = {"prompt": "user", "response": "assistant"}
_OBSERVED = ("prompt", "response", "tool_call", "tool_result", "error", "event")

_OBSERVED_AS = {
    "user_prompt": "prompt",
    "assistant_response": "response",
    "pre_tool_use": "tool_call",
    "post_tool_use": "tool_result",
    "tool_failure": "error",
    **dict.fromkeys(("session_start", "compact", "subagent_start", "subagent_stop", "stop", "session_end"), "event"),
}


def add_messages(
    writer: Writer, session: str, messages: Iterable[Message], scope: str | None, root: Path | None = None
) -> list[Written]:
    return _add_turns(writer, session, [_turn(writer, message) for message in messages], scope=scope, root=root)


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


def capture(writer: Writer, event: Mapping[str, Any], root: Path | None) -> Written:
    name = choice("The event", str(event.get("event") or event.get("kind") or event.get("type")), tuple(_OBSERVED_AS))
    session = event.get("session_key") or event.get("session_id")
    peer = str(event.get("peer_id") or event.get("peer") or "") or writer.reader.peer
    if not session:
        raise InputError("The event has no `session_key`. Name its session.")
    if writer.reader.peer not in (None, peer):
        raise PermissionDeniedError("The event is another peer's. Capture it on a handle with no peer.")
    kind = "error" if name == "post_tool_use" and event.get("success") is False else _OBSERVED_AS[name]
    said = [as_text(event[key]) for key in ("content", "summary", "output", "error") if event.get(key)]
    text = "\n".join([name.replace("_", " ")] * (kind == "event") + said)
    call = as_text(event["input"]) if event.get("input") else None
    fenced = writer.through(writer.reader.acting(peer=peer))
    at = when(event.get("observed_at"))
    return observe(
        fenced, str(session), kind, text, tool=event.get("tool_name"), input=call, key=event.get("id"), at=at, root=root
    )


def when(value: object) -> datetime | None:
    """Unix seconds, milliseconds or nanoseconds, or a written date."""
    if value in (None, "", 0):
        return None
    if isinstance(value, datetime):
        return value
    if isinstance(value, str) and re.fullmatch(r"[0-9]{9,19}(\.[0-9]*)?", value.strip()) and len(value) not in (12, 14):
        value = float(value)  # 12 and 14 digits are a date and a time run together
    if isinstance(value, int | float) and 0 < value < 1e19:
        return datetime.fromtimestamp(next(value / scale for scale in (1, 1e3, 1e6, 1e9) if value / scale < 1e10), UTC)
    if isinstance(value, str):
        return parse_date(value)
    raise InputError(f"{value!r:.40} is not a time. Use Unix seconds or ISO 8601.")


def as_text(value: object) -> str:
    """A shell tool's input is its command. Other structures are JSON."""
    if isinstance(value, Mapping) and isinstance(value.get("command"), str):
        value = value["command"]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def observe(
    writer: Writer,
    session: str,
    kind: str,
    text: str,
    *,
    tool: str | None = None,
    input: str | None,
    key: str | None,
    at: datetime | None,
    root: Path | None = None,
) -> Written:
    choice("The kind of an observation", kind, _OBSERVED)
    if not isinstance(at, datetime | None):
        raise InputError(f"The time is of type {type(at).__name__}. Pass a datetime.")
    call = _bounded(writer, input or "")
    said = _bounded(writer, text)
    role = _ROLES.get(kind, "tool")
    speaker = writer.label(tool, "tool") if tool else role
    marks = {"id": new_id(), "role": role, "kind": kind}
    # With no id and no time, the same words are a second event: a call can fail twice in the same way.
    if key or at:
        same = derived_id(kind, speaker, call, said, dates.stamp(at)) if at else ""
        marks["ref"] = writer.label(key or same, "observation id")
    body = "\n".join(filter(None, [call and f"$ {call}", said]))
    with writer.open(batch=True) as transaction:
        turn = Turn(speaker, body, at or dates.now(), marks)
        (written,) = _add_turns(writer, session, [turn], root=root, by_ref=True)
        if kind == "error" and call and written.status == "active":
            propose_anchor(writer, speaker, call, said, root)
    return replace(written, committed=transaction.committed)


def _bounded(writer: Writer, text: str) -> str:
    if isinstance(text, str):
        text = redacted_start(text, FIELD_BYTES + 1).encode("utf-8", "replace").decode().replace("\0", "\ufffd")
    clean = writer.text(text, "observation").encode()
    return (
        clean.decode() if len(clean) <= FIELD_BYTES else clean[: FIELD_BYTES - 10].decode(errors="ignore") + " … [cut]"
    )


def feedback(writer: Writer, ids: Sequence[str], outcome: str, note: str | None) -> list[Written]:
    """One entry for each memory, in a log that merges like a transcript."""
    choice("The outcome", outcome, ("helped", "harmed"))
    if not ids:
        raise InputError("There is nothing to give feedback on. Pass a pack with items, or a memory's id.")
    with writer.open(batch=True) as transaction:
        known = [writer.reader.get(key, "all").id for key in dict.fromkeys(ids)]
        text = writer.text(note or outcome, "note", 2000)
        now = dates.now()
        turns = [Turn(writer.author(), text, now, {"id": new_id(), "role": outcome, "ref": key}) for key in known]
        results = _add_turns(writer, "feedback", turns, kind="outcome")
    return [replace(result, committed=transaction.committed) for result in results]


def _add_turns(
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
    topics = [("session", session, writer.rights.peer)]
    with writer.open() as transaction:
        projects = writer.reader.projects
        header = {"session": session, "peer": writer.rights.peer, "project": projects.name(root)}
        # Only the search for a retry needs a current index. Segments are read from the disk.
        visible = writer.reader.within(space, fresh=may_repeat).regardless()
        places: dict[object, tuple[str, str]] = {}  # the id and the path under which each is stored
        new: dict[object, Turn] = {}
        keys = []
        with visible.index.about(topics):
            for turn in turns:
                ref = turn.marks.get("ref") if may_repeat else None
                text = None if by_ref else turn.text
                keys.append(key := (ref, text) if ref else turn.marks["id"])
                if ref and (stored := visible.turns_with_ref(ref, session, text)):
                    places[key] = stored[0].id, stored[0].path
                else:
                    new.setdefault(key, turn)
            segments = list(_appended(writer, space, KINDS[kind].place, header, [*map(render_turn, new.values())]))
        ids = [turn.marks["id"] for turn in new.values()]
        paths = [change.path for change, _, count in segments for _ in range(count)]
        places |= zip(new, zip(ids, paths, strict=True), strict=True)
        summary = f"Add {'a message' if len(ids) == 1 else f'{len(ids)} messages'} to {session}"
        changes = [*(change for change, _, _ in segments), *projects.registration(root)]
        parsed = [document for _, document, _ in segments]
        saved = ids and writer.save("messages", summary, changes, ids=ids, adds=True, parsed=parsed, topics=topics)
    added = saved.turns(ids) if saved else {}
    return [
        added.get(turn.marks["id"]) or Written(*places[key], "duplicate", transaction.committed)
        for turn, key in zip(turns, keys, strict=True)
    ]


def _appended(
    writer: Writer, space: str, place: str, header: Mapping[str, Any], turns: Sequence[str]
) -> Iterator[tuple[Change, Document, int]]:
    """The files that these turns go to, `name.md`, then `name~002.md` and so on, and how many each takes."""
    session, peer = header["session"], header["peer"]
    folder = f"{space}/{place}/{dates.now():%Y-%m}" + (f"/{encode_name(peer, 'peer')}" if peer else "")
    index = writer.reader.indexes.index(space)
    number = max(index.segment_count(session, peer, folder), 1)
    while turns:
        path = f"{folder}/{encode_name(session, 'session')}{f'~{number:03}' if number > 1 else ''}.md"
        number += 1
        before = writer.read(path)
        try:
            file = TextFile.decode(before) if before else TextFile(frontmatter.compose(header, ""))
            room = turns[: max(SEGMENT_TURNS - file.text.count("\n## "), 0)]
            sizes = accumulate(map(len, room), initial=len(before or b""))
            taken = [turn for turn, size in zip(room, sizes, strict=False) if size < SEGMENT_SIZE]
            after = file.encode(file.text.removesuffix("\n") + "\n" + "".join(taken))
        except InputError:
            if before is None:
                raise
            continue  # it is no text, or its encoding cannot hold the new turns
        if taken:
            document = parse(path, after, index.earlier(path, content_hash(before)) if before else None)
            record = document.record
            is_ours = record.status == "active" and all(getattr(record, key) == header[key] for key in header)
            if before is None or (is_ours and record.readable and not document.problems):
                yield Change(path, before, after), document, len(taken)
                turns = turns[len(taken) :]
