"""Feedback: whether a memory helped or harmed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from goncho_md.errors import InputError
from goncho_md.model import Written
from goncho_md.vault import dates
from goncho_md.vault.names import new_id
from goncho_md.vault.settings import choice
from goncho_md.vault.transcript import Turn
from goncho_md.write.kinds.messages import add_turns
from goncho_md.write.writer import Writer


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
