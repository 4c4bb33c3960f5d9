"""Taking a memory out of belief. That is recorded in its own file, which stays."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from goncho_md.errors import ConflictError, InputError
from goncho_md.model import RETIRED
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.journal import Change
from goncho_md.vault.prose import split_passages
from goncho_md.vault.textfile import TextFile
from goncho_md.write.kinds.cards import off_cards
from goncho_md.write.target import Target
from goncho_md.write.writer import Writer

REVIVED: dict[str, Any] = dict.fromkeys(("status", "retired", "retired_by", "reason"))
"""Setting these keys takes a retirement back."""


def retirement(writer: Writer, status: str, reason: str | None = None) -> dict[str, Any]:
    keys = {"status": status, "retired": dates.stamp(dates.now()), "retired_by": writer.author()}
    return keys | ({"reason": writer.text(reason, "reason", 2000)} if reason else {})


def supersede(
    writer: Writer, replaced: Sequence[Target], by: str, *, since: datetime | None, later: bool = False
) -> tuple[list[str], list[Change]]:
    """The lasting ids of the replaced, and the changes. With `later` they only get those ids, and stay in force."""
    ids = []
    changes = []
    retired = []
    now = dates.now()
    for old in {old.record.path: old for old in replaced}.values():
        if old.record.kind == "transcript":
            raise InputError("A message cannot be superseded. Name it as evidence instead.")
        identity, keys = old.stamped()
        ids.append(identity)
        if not later and old.record.status not in RETIRED:
            ends = min(filter(None, (old.record.valid_until, dates.aware(since or now))))
            # What is replaced from next month on is still believed today.
            if ends <= now:
                keys |= retirement(writer, "superseded") | {"superseded_by": by}
                retired.append(old.record)
            keys["valid_until"] = dates.stamp(ends)
        if keys:
            changes.append(old.edit(keys))
    return ids, changes + off_cards(writer, retired)


def retire_lines(writer: Writer, target: Target, lines: Collection[int], why: str) -> Change:
    """Turn the paragraphs or list items at these lines into comments, which stay in the file and reach no agent."""
    file = TextFile.decode(target.data)
    split = frontmatter.split(file.text)
    text = file.text.split("\n")
    for block in reversed(split_passages(split.body, split.body_line, join=False, whole_blocks=True)):
        end = block.line + block.text.count("\n")
        if any(block.line <= line <= end for line in lines):
            mark = f"{why} on {dates.day(dates.now())} by {writer.author()}"
            text[block.line - 1 : end] = ["<!-- " + f"{mark}\n{block.text}".replace("-->", "--&gt;"), "-->"]
    if text == file.text.split("\n"):
        raise ConflictError(f"What is stale in {target.record.path} is in its header. Correct that in your editor.")
    return Change(target.record.path, target.data, file.encode("\n".join(text)))
