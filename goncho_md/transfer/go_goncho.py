"""Go Goncho's three formats: `GONCHO_MEMORY.md`, `goncho.db` and the portable export."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from goncho_md.errors import InputError
from goncho_md.transfer.items import Item, skip, when, words
from goncho_md.vault.frontmatter import Split
from goncho_md.vault.go_blocks import read_blocks

TYPES = ("manifest", "conclusion", "memory_slot", "message", "observation", "review_item", "snapshot")

_TABLES = {"goncho_conclusions": "conclusion", "goncho_memory_slots": "memory_slot", "goncho_peer_cards": "card"}
_BELIEVED = ("", "active", "processed", "pending", "accepted", "verified")
_OBSERVED = {
    "user_prompt": "prompt",
    "assistant_response": "response",
    "tool_call": "tool_call",
    "tool_result": "tool_result",
    "tool_error": "error",
}


def from_markdown(split: Split) -> Iterator[Item]:
    for block in read_blocks(split.body, split.body_line)[0]:
        header, where = block.header, f"line {block.line}"
        if not block.active:
            yield skip(where, "it is tombstoned, or its state cannot be read")
            continue
        tags, session = header.tags(), header.text("session_id")
        kind = "handoff" if "handoff" in tags and session else "claim"
        peer, workspace = header.fence("peer_id"), header.text("workspace_id")
        yield Item(
            kind, where, block.text, "", peer, session, None, workspace, header.date("created_at"), {"tags": tags}
        )


def from_database(file: Path) -> Iterator[Item]:
    try:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as db:
            db.row_factory = sqlite3.Row
            tables = [
                row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'") if row[0] in _TABLES
            ]
            if not tables:
                raise InputError(f"{file} has none of Go Goncho's tables. Name a goncho.db.")
            for table in tables:
                for number, row in enumerate(db.execute(f"SELECT * FROM {table}"), 1):
                    yield from_record(_TABLES[table], dict(row), f"{table} row {number}")
    except sqlite3.Error as error:
        raise InputError(f"{file} cannot be read: {error}. Check that it is a whole goncho.db.") from error


def from_record(kind: str, data: Mapping[str, Any], where: str) -> Item:
    try:
        return _record(kind, data, where)
    except (ValueError, TypeError, KeyError) as error:
        return skip(where, f"it is malformed: {error}")


def _record(kind: str, data: Mapping[str, Any], where: str) -> Item:
    peer, session = words(data.get("peer_id") or data.get("peer")), words(data.get("session_key"))
    place = peer, session, words(data.get("profile_id")), words(data.get("workspace_id"))
    at = when(data.get("created_at") or data.get("observed_at") or data.get("updated_at"))
    if kind == "conclusion":
        if (status := str(data.get("status") or "")) not in _BELIEVED:
            return skip(where, f"its status is {status}")
        return Item("claim", where, data["content"], "", *place, at, {"confined": data.get("scope") == "session"})
    if kind == "memory_slot":
        if data.get("deleted") or data.get("scope") == "session":
            return skip(
                where, "the slot was deleted" if data.get("deleted") else "a slot cannot be confined to a session here"
            )
        return Item("slot", where, data["value"], data["name"], *place, at)
    if kind == "card":
        return Item("card", where, "", "", *place, at, {"facts": [str(fact) for fact in json.loads(data["card_json"])]})
    if kind == "message":
        more = {"role": words(data.get("role")), "ref": f"goncho-{data['id']}" if "id" in data else None}
        speaker = peer if data.get("role") == "user" else None
        return Item("message", where, data["content"], speaker or str(data.get("role") or peer), *place, at, more)
    if kind == "observation":
        observed = "error" if data.get("success") is False else _OBSERVED.get(str(data.get("kind")), "event")
        more = {"kind": observed, "input": words(data.get("input")), "ref": words(data.get("id"))}
        return Item("observation", where, str(data.get("output") or ""), "", *place, at, more)
    return skip(
        where, "only a person's own review counts here" if kind == "review_item" else f"a {kind} holds no memory"
    )
