"""Fake credentials are put together at run time, so that no line here looks like one."""

from support import git, put

from goncho_md import Memory, Message

BODY = "q7Zk" * 10
TOKEN = "gh" + "p_" + BODY


def test_a_secret_reaches_no_file_name_commit_or_index(vault):
    text = f"{TOKEN} opens the otter gate"
    with Memory.open(vault, create=True) as mem:
        claim = mem.remember(text, tags=[TOKEN], session=TOKEN)
        assert claim.redacted == mem.update(claim.id, f"{text} too").redacted == ("github-token",)
        mem.add_messages(TOKEN, [Message(TOKEN, f"I prefer {text}", ref=TOKEN)])
        for _ in range(3):
            mem.observe("s", "error", text, tool=TOKEN, input=text)
        mem.observe("s", "event", "x" * 16_360 + f" {TOKEN}", id=TOKEN)
        mem.slots.set(TOKEN, text)
        mem.add_anchor(text, instead=text)
        mem.feedback(claim.id, "helped", note=text)
        mem.consolidate()
        mem.review.resolve(mem.review.list()[0].id, "rejected", reason=text)
        mem.forget(claim.id, reason=text)
    files = [file for file in vault.rglob("*") if file.is_file()]
    everything = [git(vault, "log", "--all", "--patch").encode(), *map(bytes, files), *(f.read_bytes() for f in files)]
    assert not [data for data in everything if b"q7zk" in data.lower()]


def test_a_secret_typed_by_hand_is_reported_masked_and_not_committed(mem, vault):
    file = put(vault, "profiles/default/a.md", f"Otters swim.\nThe otter gate takes {TOKEN}\n")
    put(vault, "profiles/default/b.md", "Badgers dig.\n")
    assert [(problem.path, problem.line) for problem in mem.sync().problems] == [("profiles/default/a.md", 2)]
    shown = repr([mem.search("otter"), mem.context("otter"), mem.get("profiles/default/a.md"), mem.status()])
    assert "REDACTED" in shown and BODY not in shown and TOKEN in file.read_text()
    assert git(vault, "status", "--porcelain") == "?? profiles/default/a.md"


def test_naming_the_edges_of_a_key_hides_no_turn(mem):
    begin, end = (f"-----{edge} OPENSSH PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
    said = [f"Mine starts with {begin} is that right?", "The host is walrus.internal.", f"It ends with {end} too."]
    mem.add_messages("s", [Message("ana", text) for text in said])
    assert [message.text for message in mem.sessions.messages("s")] == said
