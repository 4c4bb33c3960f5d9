"""What an import says of itself: that nothing came in and why, and what it masked."""

import json

import pytest
from support import git, put, texts

TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("", "it has no entries"),
        ("[]", "it has no entries"),
        ('{"role": "user", "utterance": "Hi"}', "no text under any of the keys text, content"),
        ('{"text": "Hi"}', "no speaker under any of the keys speaker, name"),
        ('{"role": "user", "content": " "}', "its text is blank"),
        ('{"role": "user", "content": [{"type": "image"}]}', "no block of text"),
        ('[{"mapping": {}}]', "the conversation has no message"),
        ('[{"mapping": {"a": {"mess', "damaged or cut short"),
        ('{"sessionId": "s", "parentUuid": null, "isSidechain": true}', "lines of subagents"),
    ],
)
def test_nothing_imported_is_no_success_and_has_a_reason(run, mem, vault, tmp_path, content, reason):
    report = run("--vault", vault, "import", put(tmp_path, "a.json", content), status=1)
    assert report.startswith("Nothing was imported.") and reason in report


def test_each_masked_item_is_named_without_its_secret(run, mem, vault, tmp_path):
    put(tmp_path, "in/diary.md", "Otters swim. <private>Ana is ill.</private>\n")
    put(tmp_path, "in/earlier.md", "It was [REDACTED token] once.\n")
    messages = [{"sender": "human", "text": "Hello"}, {"sender": "human", "text": f"Use {TOKEN}"}]
    put(tmp_path, "in/conversations.json", json.dumps([{"uuid": "c", "name": TOKEN, "chat_messages": messages}]))
    preview = mem.import_from(tmp_path / "in", dry_run=True)
    assert [(one.kinds, one.characters) for one in preview.masked] == [(("github-token",), 40), (("private",), 30)]
    report = run("--vault", vault, "import", tmp_path / "in")
    assert "Masked 30 characters of diary.md: private" in report and "message 2: github-token" in report
    assert TOKEN not in report + git(vault, "log", "--patch")
    assert "Masked" not in run("--vault", vault, "import", tmp_path / "in")


@pytest.mark.parametrize("half", [rb"\ud83d", rb"\ude00", rb"\u0000", "😀".encode()[:2]])
def test_half_an_emoji_costs_only_itself(mem, tmp_path, half):
    log = b'{"role": "user", "session": "s", "content": "' + "Café ☕ ".encode() + half + b'"}'
    source = put(tmp_path, "log.jsonl", log)
    assert mem.import_from(source).counts == {"message": 1}
    assert texts(mem.sessions.messages("s")) == ["Café ☕ \ufffd"]
    assert mem.import_from(source).duplicates == 1
