"""Go Goncho's three formats: `GONCHO_MEMORY.md`, `goncho.db` and the portable export."""

from __future__ import annotations

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from goncho_md.errors import InputError
from goncho_md.sync.transfer.items import Item, skip, table, words
from goncho_md.vault.layout import derived_id
from goncho_md.vault.parts import Block
from goncho_md.write.transcripts import when

TYPES = ("manifest", "conclusion", "memory_slot", "message", "observation", "review_item", "snapshot")

_TABLES = {
    "goncho_conclusions": "conclusion",
    "goncho_memory_slots": "memory_slot",
    "goncho_memory_items": "memory_item",
    "goncho_peer_cards": "card",
    "goncho_observations": "observation",
    "turns": "turn",
}
_DERIVED_TABLE = re.compile(r"^sqlite_|_fts(_|$)")
_BELIEVED = ("", "active", "processed", "pending", "accepted", "verified")
_OBSERVED = {
    "user_prompt": "prompt",
    "assistant_response": "response",
    "tool_call": "tool_call",
    "tool_result": "tool_result",
    "tool_error": "error",
}


def from_markdown(blocks: Sequence[Block]) -> Iterator[Item]:
    return _keep_agents_apart([_block(block) for block in blocks])


def _block(block: Block) -> Item:
    header = block.header
    where = f"line {block.line}"
    more = {"owner": None if header.text("scope") == "shared" else header.text("agent_id")}
    if not block.active:
        return Item("skip", where, "it is tombstoned, or its state cannot be read", more=more)
    tags = header.tags()
    session = header.text("session_id")
    place = header.fence("peer_id"), session, None, header.text("workspace_id")
    at = header.date("created_at")
    if header.problems:
        return Item("skip", where, header.problems[0][1], more=more)
    return Item(_item_kind(tags, session), where, block.text, "", *place, at, more | {"tags": tags})


def _item_kind(tags: Sequence[str], session: str | None) -> str:
    return "handoff" if "handoff" in tags and session else "claim"


def _keep_agents_apart(items: Sequence[Item]) -> Iterator[Item]:
    """Where several agents kept private items in one file, each agent's go to a profile of its own."""
    several = len({item.more.get("owner") for item in items} - {None}) > 1
    for item in items:
        owner = item.more.get("owner")
        yield item._replace(profile=owner.removeprefix("agent:")) if owner and several else item


def keep_views_apart(items: Sequence[Item]) -> Iterator[Item]:
    """What one peer thinks of another stays the observer's. The usual observer is the agent itself."""
    observers = Counter(item.more["observer"] for item in items if item.more.get("observer"))
    observed = {item.peer for item in items if item.more.get("observer")}
    agent = max(observers, key=lambda name: (name not in observed, observers[name]), default=None)
    for item in items:
        observer = item.more.get("observer")
        yield item if observer in (None, agent) else item._replace(peer=observer)


def from_database(file: Path) -> Iterator[Item]:
    try:
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as db:
            db.row_factory = sqlite3.Row
            db.text_factory = lambda data: data.decode(errors="replace")  # Go cuts long texts by bytes
            names = [row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            if not any(name.startswith("goncho_") for name in names):
                raise InputError(f"{file} has none of Go Goncho's tables. Name a goncho.db.")
            for name in names:
                if not _DERIVED_TABLE.search(name):
                    yield from _rows(db, name)
    except sqlite3.Error as error:
        raise InputError(f"{file} cannot be read: {error}. Check that it is a whole goncho.db.") from error


def _rows(db: sqlite3.Connection, name: str) -> Iterator[Item]:
    if name not in _TABLES:
        quoted = name.replace('"', '""')
        if rows := db.execute(f'SELECT count(*) FROM "{quoted}"').fetchone()[0]:
            yield skip(f"{name} ({rows:,} {'row' if rows == 1 else 'rows'})", "that table is not imported")
        return
    numbered = enumerate(db.execute(f"SELECT * FROM {name}"), 1)
    items = [from_record(_TABLES[name], dict(row), f"{name} row {number}") for number, row in numbered]
    yield from _in_sessions_workspace(items) if name == "turns" else _keep_agents_apart(items)


def _in_sessions_workspace(turns: Sequence[Item]) -> Iterator[Item]:
    """Go does not note the workspace of a reply that it gave itself."""
    workspaces = {(turn.peer, turn.session): turn.workspace for turn in turns if turn.workspace}
    for turn in turns:
        yield turn._replace(workspace=turn.workspace or workspaces.get((turn.peer, turn.session)))


def from_record(kind: str, data: Mapping[str, Any], where: str) -> Item:
    try:
        return _record(kind, data, where)
    except (ValueError, TypeError, KeyError) as error:
        return skip(where, f"it is malformed: {error}")


def _record(kind: str, data: Mapping[str, Any], where: str) -> Item:
    peer = words(data.get("peer_id") or data.get("peer"))
    session = words(data.get("session_key"))
    place = peer, session, words(data.get("profile_id")), words(data.get("workspace_id"))
    at = when(data.get("created_at") or data.get("observed_at") or data.get("updated_at"))
    more: dict[str, Any] = {"observer": words(data.get("observer_peer_id"))}
    if kind == "conclusion":
        if (status := str(data.get("status") or "")) not in _BELIEVED:
            return skip(where, f"its status is {status}")
        if not data["content"]:
            return skip(where, "it has no text")
        return Item(
            "claim", where, data["content"], "", *place, at, more | {"confined": data.get("scope") == "session"}
        )
    if kind == "memory_slot":
        if data.get("deleted") or data.get("scope") == "session":
            return skip(
                where, "the slot was deleted" if data.get("deleted") else "a slot cannot be confined to a session here"
            )
        return Item("slot", where, data["value"], data["name"], *place, at)
    if kind == "memory_item":
        more = {"owner": None if data.get("scope") == "shared" else words(data.get("agent_id"))}
        if not data.get("active", True) or data.get("tombstoned_at"):
            return Item("skip", where, "it is tombstoned", more=more)
        tags = [str(tag) for tag in json.loads(data.get("tags_json") or "[]") or ()]
        return Item(_item_kind(tags, session), where, data["content"], "", *place, at, more | {"tags": tags})
    if kind == "turn":
        if (status := data.get("memory_sync_status", "ready")) != "ready":
            return skip(where, f"Go Goncho did not serve it: {data.get('memory_sync_reason') or status}")
        return _record("message", _as_exported(data), where)
    if kind == "card":
        facts = [str(fact) for fact in json.loads(data["card_json"]) or () if str(fact).strip()]
        return Item("card", where, "", peer or "", *place, at, more | {"facts": facts})
    if kind == "message":
        more = {"role": words(data.get("role")), "ref": f"goncho-{data.get('id') or derived_id(json.dumps(data))}"}
        speaker = peer if data.get("role") == "user" else None
        return Item("message", where, data["content"], speaker or str(data.get("role") or peer), *place, at, more)
    if kind == "observation":
        observed = "error" if data.get("success") == 0 else _OBSERVED.get(str(data.get("kind")), "event")
        ref = words(data.get("id")) or derived_id(json.dumps(data, sort_keys=True))
        more = {"kind": observed, "input": words(data.get("input")), "ref": ref}
        return Item("observation", where, str(data.get("output") or ""), "", *place, at, more)
    return skip(
        where, "only a person's own review counts here" if kind == "review_item" else f"a {kind} holds no memory"
    )


def _as_exported(turn: Mapping[str, Any]) -> dict[str, Any]:
    """In the portable export's form, so that a turn is stored once if both are imported."""
    meta = json.loads(turn.get("meta_json") or "{}")
    own = table(meta, "goncho") if isinstance(meta, dict) else {}
    return {
        **turn,
        "session_key": turn.get("session_id"),
        "peer_id": turn.get("chat_id") or own.get("peer_id"),
        "workspace_id": own.get("workspace_id"),
        "created_at": turn.get("ts_unix"),
    }
