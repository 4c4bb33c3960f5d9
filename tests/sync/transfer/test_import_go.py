import json
import sqlite3
from contextlib import closing

import pytest
from support import git, put, texts

from goncho_md import InputError, Memory

TOP = '---\ngoncho_memory_format: "1"\ngoncho_memory_contract: "1"\n---\n\n# Goncho Memory\n\n'


def block(identity, text, **keys):
    keys = {"agent_id": "agent:gormes", "workspace_id": "gormes", "scope": "private", "state": "active"} | keys
    header = "".join(f"{key}: {value}\n" for key, value in keys.items())
    return (
        f'<!-- goncho-memory\nmemory_id: {identity}\n{header}created_at: "2026-05-28T20:26:40Z"\n-->\n'
        f"{text}\n<!-- /goncho-memory -->\n\n"
    )


PAGE = (
    TOP
    + block("h1", "Next: rerun billing.", session_id="s-42", peer_id="operator", tags="\n    - handoff")
    + block("m1", "Billing runs nightly.\n-->\nIt is slow.")
    + block("m2", "Billing is manual.", state="tombstoned", tombstoned_at='"2026-06-01T00:00:00Z"')
    + "Billing questions go to Ana.\n"
)
OPEN_TO_ALL = {"Billing runs nightly.\n-->\nIt is slow.", "Billing questions go to Ana."}


def imported(mem, source, **options):
    """Import it once as a preview and twice for real. Only the first real run may write."""
    head = git(mem.path, "rev-parse", "HEAD")
    preview = mem.import_from(source, dry_run=True, **options)
    first, second = mem.import_from(source, **options), mem.import_from(source, **options)
    assert git(mem.path, "rev-parse", "HEAD~1") == head
    assert (preview.counts, second.counts, second.duplicates) == (first.counts, {}, sum(first.counts.values()))
    return first


@pytest.mark.parametrize(
    "data", [PAGE.encode(), PAGE.replace("\n", " \r\n").encode("utf-16"), PAGE[len(TOP) :].encode()]
)
def test_markdown(mem, tmp_path, data):
    result = imported(mem, put(tmp_path, "GONCHO_MEMORY.md", data))
    assert result.counts == {"handoff": 1, "claim": 1, "note": 1}
    assert ["tombstoned" in item.reason for item in result.skipped] == [True]
    (handoff,) = mem.handoffs.load("s-42")
    assert (handoff.peer, f"{handoff.created:%F}") == ("operator", "2026-05-28")
    assert {text.replace(" \n", "\n").strip() for text in texts(mem.for_peer("bo").search("billing"))} == OPEN_TO_ALL


def test_markdown_is_read_in_place_as_a_front_page(mem, vault):
    file = put(vault, mem.front_page, PAGE)
    assert set(texts(mem.for_peer("bo").search("billing"))) == OPEN_TO_ALL
    pack = mem.for_peer("operator").context("billing").text
    assert "rerun billing" in pack and "manual" not in pack and "memory_id" not in pack
    assert file.read_bytes() == PAGE.encode() and mem.status().problems == ()
    assert "rerun" not in json.dumps(mem.for_peer("bo").export())


def test_two_agents_private_items_do_not_mix(mem, vault, tmp_path):
    page = TOP + block("a", "Otters swim.", agent_id="agent:default") + block("b", "Otters bite.", agent_id="agent:vet")
    source = put(tmp_path, "GONCHO_MEMORY.md", page)
    assert "profile vet" in mem.import_from(source).skipped[0].reason
    with Memory.open(vault, actor="person:Pat") as own, Memory.open(vault, "vet") as vet:
        own.import_from(source)
        assert (texts(own.search("otters")), texts(vet.search("otters"))) == (["Otters swim."], ["Otters bite."])


def database(folder, tables):
    with closing(sqlite3.connect(folder / "goncho.db")) as db, db:
        for table, rows in tables.items():
            db.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
            for row in rows:
                db.execute(f"INSERT INTO {table} VALUES ({', '.join(':' + name for name in row)})", row)
    return folder / "goncho.db"


def test_every_table_of_a_database_is_imported_or_reported(mem, tmp_path):
    def turn(number, role, content, session="s1", workspace=None, status="ready"):
        meta = workspace and json.dumps({"goncho": {"workspace_id": workspace}})
        row = {"id": number, "session_id": session, "role": role, "content": content, "ts_unix": 1780000000 + number}
        return row | {"chat_id": "ana", "meta_json": meta, "memory_sync_status": status}

    item = {"agent_id": "agent:gormes", "workspace_id": "w", "peer_id": "ana", "session_key": "s1", "active": 1}
    item |= {"content": "Otters swim.", "tags_json": '["zoo"]', "created_at": 1780000000}
    failure = {"id": "o", "kind": "tool_result", "peer_id": "ana", "session_key": "s3", "output": "no", "success": 0}
    tables = {
        "turns": [
            turn(1, "user", "Hello", workspace="w"),
            turn(2, "assistant", "Hi"),
            turn(3, "user", "Held back", status="skipped"),
            turn(4, "user", "Elsewhere", "s2", workspace="x"),
            turn(5, "assistant", "Also elsewhere", "s2"),
        ],
        "goncho_memory_items": [item, item | {"tags_json": '["handoff"]'}, item | {"active": 0}],
        "goncho_observations": [failure],
        "goncho_actions": [{"title": "Feed"}],
        "turns_fts_data": [{"block": 1}],
    }
    result = imported(mem, database(tmp_path, tables), workspace="w")
    assert result.counts == {"message": 2, "claim": 1, "handoff": 1, "observation": 1}
    assert [item.where for item in result.skipped] == [
        "turns row 3", "turns row 4", "turns row 5", "goncho_memory_items row 3", "goncho_actions (1 row)",
    ]  # fmt: skip
    said = mem.for_peer("ana").sessions.messages("s1")
    assert [(one.speaker, one.text) for one in said] == [("ana", "Hello"), ("assistant", "Hi")]
    assert mem.for_peer("bo").search("hello otters") == []
    data = {"id": 1, "peer_id": "ana", "session_key": "s1", "role": "user", "content": "Hello"}
    assert mem.import_from(put(tmp_path, "go.jsonl", json.dumps({"type": "message", "data": data}))).duplicates == 1


def test_database(mem, tmp_path):
    shared = {"workspace_id": "w", "profile_id": "", "peer_id": "ana", "updated_at": 1780000000}
    said = {"observer_peer_id": "gormes", "session_key": "s1", "status": "processed", "scope": "workspace"}
    slot = {"scope": "profile", "name": "tea", "value": "oolong", "deleted": 0}
    tables = {
        "goncho_conclusions": [
            said | {"content": "Ana keeps otters."},
            said | {"content": "Ana fed otters today.", "scope": "session"},
            said | {"content": "Ana spoils otters.", "observer_peer_id": "bo"},
            said | {"content": "Ana hates otters.", "status": "rejected"},
            said | {"content": "Ana sells otters.", "workspace_id": "elsewhere"},
            said | {"content": None},
        ],
        "goncho_memory_slots": [slot, slot | {"name": "old", "deleted": 1}],
        "goncho_peer_cards": [
            {"observer_peer_id": "gormes", "card_json": '["Lives in Porto"]'},
            {"observer_peer_id": "bo", "card_json": '["Owes me lunch"]'},
        ],
    }
    database(tmp_path, {table: [shared | row for row in rows] for table, rows in tables.items()})
    with pytest.raises(InputError, match="--workspace"):
        mem.import_from(tmp_path / "goncho.db")
    result, ana = imported(mem, tmp_path / "goncho.db", workspace="w"), mem.for_peer("ana")
    assert (result.counts, len(result.skipped)) == ({"claim": 3, "slot": 1, "card": 2}, 4)
    assert texts(ana.search("otters")) == ["Ana keeps otters."]
    assert len(ana.search("otters", session="s1")) == 2
    assert (ana.slots.get("tea").value, ana.peers.card("ana")) == ("oolong", ["Lives in Porto"])
    assert mem.peers.card("ana", observer="bo") == ["Owes me lunch"]
    assert mem.for_peer("cy").search("otters oolong Porto", scope="all") == []


def test_portable_export(mem, tmp_path):
    place = {"workspace_id": "w", "peer_id": "ana", "session_key": "s1", "created_at": 1780000000}
    records = {
        "manifest": {"schema_version": "goncho-portable-v1"},
        "conclusion": place | {"content": "Ana keeps otters."},
        "memory_slot": {"peer": "ana", "name": "tea", "value": "oolong"},
        "message": place | {"id": 1, "role": "user", "content": "Hello"},
        "observation": place | {"id": "o1", "kind": "tool_result", "input": "make", "output": "no", "success": False},
        "review_item": {"id": "r1", "resolution": "accepted"},
        "snapshot": {},
    }
    lines = [json.dumps({"type": kind, "stable_id": kind, "data": data}) for kind, data in records.items()]
    result, ana = imported(mem, put(tmp_path, "go.jsonl", "\n".join(lines))), mem.for_peer("ana")
    assert result.counts == {"claim": 1, "slot": 1, "message": 1, "observation": 1}
    assert [item.where for item in result.skipped] == ["line 6", "line 7"]
    assert set(texts(ana.sessions.messages("s1"))) == {"Hello", "$ make\nno"}
    mem.forget(mem.search("otters")[0].id)
    ana.slots.delete("tea")
    mem.import_from(tmp_path / "go.jsonl")
    assert mem.search("otters oolong") == []
