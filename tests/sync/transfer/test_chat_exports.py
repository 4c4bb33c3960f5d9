"""ChatGPT's and claude.ai's exports. The shapes are those of real ones."""

import io
import json
import random
import zipfile

import pytest
from support import put

from goncho_md import InputError, LimitError
from goncho_md.sync.transfer import readers
from goncho_md.sync.transfer.items import HOSTS_OWN, OTHER_BRANCH
from goncho_md.sync.transfer.readers import read_json, read_source

START = 1780000000
NO_PARENT = "00000000-0000-4000-8000-000000000000"


def node(parent, role, *parts, kind="text", at=None, **more):
    content = {"content_type": kind, "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "create_time": at, "content": content, **more}}


def turn(key, parent, sender, second, *blocks, **more):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    at = f"2026-01-05T10:00:{second:02}Z"
    return {"uuid": key, "parent_message_uuid": parent, "sender": sender, "created_at": at, "content": content, **more}


PICTURE = {"content_type": "image_asset_pointer", "asset_pointer": "sediment://file_1"}
VOICE = {"content_type": "audio_transcription", "text": "Which glaze?"}
CITED = '\ue200entity\ue202["product","Celadon",0]\ue201.\ue200cite\ue202turn0search1\ue201【7†source】'
CHATGPT = {
    "id": "c1",
    "title": "Glazes",
    "create_time": START,
    "current_node": "kept",
    "mapping": {
        "kept": node("found", "assistant", CITED, at=START + 3),
        "dropped": node("asked", "assistant", "Tenmoku.", at=START + 60),
        "root": {"message": None, "parent": None},
        "profile": node("root", "user", kind="user_editable_context"),
        "hidden": node("profile", "user", "Be brief.", metadata={"is_visually_hidden_from_conversation": True}),
        "asked": node("hidden", "user", PICTURE, VOICE, kind="multimodal_text", at=START + 5),
        "thought": node("asked", "assistant", kind="thoughts"),
        "call": node("thought", "assistant", "search(glaze)", recipient="web"),
        "found": node("call", "tool", "4711"),
    },
}
CLAUDE = {
    "uuid": "c2",
    "name": "Glazes",
    "chat_messages": [
        turn("a", NO_PARENT, "human", 1, "Which clay?"),
        turn("b", "a", "assistant", 2, "Porcelain."),
        turn("c", NO_PARENT, "human", 3, "Which glaze?", files=[{"file_name": "pot.png"}]),
        turn("d", "c", "assistant", 4, {"type": "thinking"}, {"type": "tool_use"}, "Celadon.", text="Hm. Celadon."),
    ],
}
KEPT = [("user", "Which glaze?"), ("assistant", "Celadon.")]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def said(items):
    return [(item.name, item.text) for item in items if item.kind == "message"]


def skipped(items):
    return {item.where: item.text for item in items if item.kind == "skip"}


@pytest.mark.parametrize(
    ("conversation", "session", "own", "others"), [(CHATGPT, "c1", 5, 1), (CLAUDE, "c2", 2, 2)], ids=["gpt", "claude"]
)
def test_what_was_said_on_the_kept_branch_is_imported_once(mem, tmp_path, conversation, session, own, others):
    result = mem.import_from(put(tmp_path, "a.zip", zipped({"conversations.json": json.dumps([conversation])})))
    assert [(one.speaker, one.text) for one in mem.sessions.messages(session)] == KEPT
    assert result.left_out == {HOSTS_OWN: own, OTHER_BRANCH: others, "attached files and pictures": 1}
    renamed = put(tmp_path, "later.json", json.dumps([conversation | {"title": "Pots", "name": "Pots"}]))
    assert (mem.import_from(renamed).duplicates, result.skipped) == (2, ())


def test_a_named_leaf_wins_and_an_export_with_no_parents_is_one_line():
    first = [("user", "Which clay?"), ("assistant", "Porcelain.")]
    assert said(read_json(json.dumps(CLAUDE | {"current_leaf_message_uuid": "b"}), "c")) == first
    flat = [message | {"parent_message_uuid": None} for message in CLAUDE["chat_messages"]]
    assert said(read_json(json.dumps(CLAUDE | {"chat_messages": flat}), "c")) == first + KEPT


@pytest.mark.parametrize("form", ["folder", "zip", "zip in a zip"])
def test_a_split_export_in_each_form(tmp_path, form):
    members = {
        "export/conversations-000.json": json.dumps([CHATGPT]),
        "export/conversations-001.json": json.dumps([CHATGPT | {"id": "c3"}], indent=1),
        "export/conversations-002.json": "Not found",
        "export/shared_conversations.json": "[]",
    }
    if form == "folder":
        for name, content in members.items():
            source = put(tmp_path, name, content).parent
    else:
        inner = zipped(members | {"__MACOSX/._conversations.json": "\0"})
        source = put(tmp_path, "a.zip", inner if form == "zip" else zipped({"Activity/Conversations__1.zip": inner}))
    items = list(read_source(source))
    assert said(items) == KEPT * 2
    assert [where.split("/")[-1] for where in skipped(items)] == ["conversations-002.json", "shared_conversations.json"]


def test_what_is_not_understood_is_not_blamed_on_a_branch_or_the_host():
    mapping = {"a": node(None, "user", "Which clay?"), "c": node("lost", "user", "Which glaze?")}
    novel = turn("a", None, "assistant", 1, "Celadon.", {"type": "hologram"})
    items = list(read_json(json.dumps([{"mapping": mapping, "current_node": "c"}, {"chat_messages": [novel]}]), "c"))
    assert said(items) == KEPT
    assert skipped(items) == {
        "entry 1, 1 of its messages": "the export has no link from the kept branch to them",
        "entry 2 message 1": "its content of the type hologram is not read",
    }


def test_claudes_memory_becomes_notes(mem, tmp_path):
    memory = [{"conversations_memory": "Ana fires pots.", "project_memories": {"p": "The shop sells pots."}}]
    source = put(tmp_path, "a.zip", zipped({"conversations.json": "[]", "memories.json": json.dumps(memory)}))
    assert (mem.import_from(source).counts, len(mem.search("pots"))) == ({"note": 2}, 2)


def test_a_zip_that_cannot_be_read_says_why(tmp_path, monkeypatch):
    def read(data):
        return list(read_source(put(tmp_path, "a.zip", data)))

    export = {"conversations.json": json.dumps([CHATGPT])}
    with pytest.raises(InputError, match="damaged or cut short"):
        read(zipped(export)[:-30])
    with pytest.raises(InputError, match="no conversations"):
        read(zipped({"note.md": "Otters swim."}))
    deep = zipped({"conversations.zip": zipped({"conversations.zip": zipped(export)})})
    changed = zipped(export, zipfile.ZIP_STORED).replace(b"Tenmoku", b"Shino..")
    for data, reason in [(deep, "two deep"), (changed, "damaged"), (zipped(export, zipfile.ZIP_BZIP2), "Deflate")]:
        (given,) = skipped(read(data)).values()
        assert reason in given
    monkeypatch.setattr(readers, "MAX_JSON", 100)
    assert "limit for a JSON file" in skipped(read(zipped(export)))["conversations.json"]
    monkeypatch.setattr(readers, "MAX_UNZIPPED", 100)
    with pytest.raises(LimitError, match="one by one"):
        read(zipped(export))


@pytest.mark.parametrize("indent", [None, 2])
def test_an_export_that_was_cut_short_keeps_its_whole_conversations(indent):
    text = json.dumps([CHATGPT, CLAUDE], indent=indent)
    for end in range(text.index('"uuid"'), len(text) - 3, 37):
        items = list(read_json(text[:end], "c"))
        assert (said(items), list(skipped(items))) == (KEPT, ["entry 2 and any after it"])


def test_any_tree_gives_the_path_to_its_current_node():
    chance = random.Random(1)
    for _ in range(100):
        paths = {"0": ["0"]}
        for key in map(str, range(1, 12)):
            paths[key] = [*chance.choice(list(paths.values())), key]
        keys = chance.sample(list(paths), len(paths))
        mapping = {key: node([None, *paths[key]][-2], "user", key, at=START + chance.randrange(9)) for key in keys}
        items = read_json(json.dumps({"mapping": mapping, "current_node": keys[0]}), "c")
        messages = [item for item in items if item.kind == "message"]
        assert [item.text for item in messages] == paths[keys[0]]
        assert [item.at for item in messages] == sorted(item.at for item in messages)


def test_a_value_of_the_wrong_type_anywhere_is_imported_around_or_reported():
    def damaged(value):
        if chance.random() < 0.05:
            return chance.choice([None, 7, 1e300, True, "", "kept", [], [None], {}, {"text": []}])
        if isinstance(value, dict):
            return {key: damaged(one) for key, one in value.items()}
        return [damaged(one) for one in value] if isinstance(value, list) else value

    chance = random.Random(2)
    for _ in range(400):
        items = list(read_json(json.dumps([damaged(chance.choice([CHATGPT, CLAUDE])), CLAUDE]), "c"))
        assert said(items)[-2:] == KEPT
        assert all(isinstance(item.text, str) and item.text for item in items)


@pytest.mark.parametrize("form", ["zip", "folder", "inner folder"])
def test_claudes_memory_files_are_imported_and_what_is_not_is_named(mem, tmp_path, form):
    kept = [
        {"path": "/topics/glaze.md", "content": "Ana glazes pots."},
        {"path": "/topics/glaze.md", "content": "Bo glazes pots too."},
        {"path": "../../memory.md", "content": "Pots dry for a week."},
        {"content": "The kiln holds nine pots."},
        {"path": "/empty.md"},
    ]
    memory = json.dumps({"account_uuid": "a", "memory_files": kept, "project_memories": ["Pots."], "dreams": "Pots."})
    put(tmp_path, "export/memories/a.json", memory)
    zip_file = put(tmp_path, "a.zip", zipped({"memories/a.json": memory}))
    source = {"zip": zip_file, "folder": tmp_path / "export", "inner folder": tmp_path / "export/memories"}[form]
    result = mem.import_from(source)
    assert (result.counts, len(mem.search("pots"))) == ({"note": 4}, 4)
    assert [one.where.split()[-1] for one in result.skipped] == ["files/empty", "project_memories", "dreams"]
    assert mem.import_from(source).duplicates == 4
