"""Evidence that is not conversation: observations, and feedback on whether a memory helped or harmed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from goncho_md.errors import InputError
from goncho_md.model import Written
from goncho_md.text.secrets import redacted_start
from goncho_md.vault import dates
from goncho_md.vault.layout import derived_id, new_id
from goncho_md.vault.settings import choice
from goncho_md.vault.transcript import Turn
from goncho_md.write.kinds.anchors import propose_anchor
from goncho_md.write.kinds.messages import add_turns
from goncho_md.write.writer import Writer

KINDS = ("prompt", "response", "tool_call", "tool_result", "error", "event")
FIELD_BYTES = 16 * 1024
_ROLES = {"prompt": "user", "response": "assistant"}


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
    choice("The kind of an observation", kind, KINDS)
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
        (written,) = add_turns(writer, session, [turn], root=root, by_ref=True)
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
        results = add_turns(writer, "feedback", turns, kind="outcome")
    return [replace(result, committed=transaction.committed) for result in results]
