"""Claims, batches and messages: what a write does to files and history."""

from datetime import datetime, timedelta, timezone

import pytest
from support import git, put, texts

from goncho_md import ConflictError, InputError, Memory, Message, NotFoundError, PermissionDeniedError

HOME = "profiles/default"


def commits(mem):
    return int(git(mem.path, "rev-list", "--count", "HEAD"))


def test_a_claim_is_one_file_and_one_commit(mem):
    claim = mem.remember("Tests run nightly.", tags=["ci", "a: b"])
    assert (claim.status, claim.committed) == ("active", True)
    assert git(mem.path, "show", "--name-only", "--format=") == claim.path
    assert git(mem.path, "status", "--porcelain") == ""
    record = mem.get(claim.id)
    assert (record.text, record.tags, record.author) == ("Tests run nightly.", ("ci", "a: b"), "agent:default")


def test_a_repeat_is_not_stored_twice(mem):
    first, before = mem.remember("Otters hold hands."), commits(mem)
    again = mem.remember(" Otters  hold\nhands. ")
    assert (again.id, again.status, commits(mem)) == (first.id, "duplicate", before)
    mem.forget(first.id)
    assert mem.remember("Otters hold hands.").id != first.id


def test_update_and_compare_and_swap(mem):
    claim = mem.remember("Otters hold hands.")
    seen = mem.get(claim.id).hash
    mem.update(claim.id, "Seals bark.", if_hash=seen)
    with pytest.raises(ConflictError):
        mem.update(claim.id, "Herons wait.", if_hash=seen)
    assert mem.search("otters") == []
    assert [(hit.id, hit.revision) for hit in mem.search("seals")] == [(claim.id, 2)]


def test_forgetting_leaves_a_tombstone(mem):
    claim = mem.remember("Otters hold hands.")
    mem.forget(claim.id, reason="Wrong: they do not")
    before = commits(mem)
    mem.forget(claim.id)
    assert (mem.search("otters"), mem.get(claim.id).status, commits(mem)) == ([], "forgotten", before)
    assert 'reason: "Wrong: they do not"' in (mem.path / claim.path).read_text()
    with pytest.raises(NotFoundError):
        mem.forget("nothing")


def test_retirement_is_recorded_in_the_retired_file(mem):
    old = mem.remember("We deploy on Monday.")
    new = mem.remember("We deploy on Friday.", supersedes=old.id)
    assert (texts(mem.search("deploy")), mem.get(old.id).superseded_by) == (["We deploy on Friday."], new.id)
    (mem.path / new.path).unlink()
    assert mem.search("deploy") == []


def test_naming_a_successor_by_hand_retires_a_claim(mem):
    put(mem.path, f"{HOME}/claims/a.md", "---\nsuperseded_by: b\n---\nOtters hold hands.\n")
    assert mem.search("otters") == []


def test_a_claim_is_recalled_only_while_it_is_valid(mem):
    mem.remember("Otters then.", expires=datetime(2001, 1, 1))
    mem.remember("Otters later.", valid_from=datetime(2999, 1, 1))
    mem.remember("Otters now.", valid_from=datetime(2001, 1, 1))
    assert texts(mem.search("otters")) == ["Otters now."]


def test_the_first_reference_stamps_a_lasting_id(mem):
    file = put(mem.path, f"{HOME}/note.md", "Otters hold hands.\n")
    claim = mem.remember("They are social.", evidence=[mem.search("otters")[0].id])
    file.rename(file.with_name("renamed.md"))
    assert mem.get(mem.get(claim.id).evidence[0]).text == "Otters hold hands."


def test_reading_never_writes(mem, project):
    mem.remember("See `README.md` on otters.", root=project)
    put(mem.path, f"{HOME}/claims/bare.md", "Otters live in `gone/away.py`.")
    put(mem.path, f"{HOME}/broken.md", "---\ntitle: A: B\n---\nOtters.")

    def state():
        return commits(mem), {file: file.read_bytes() for file in (mem.path / "profiles").rglob("*.md")}

    before = state()
    mem.search("otters"), mem.recall("otters"), mem.context("otters", root=project), mem.verify(project), mem.status()
    assert state() == before


def test_a_hand_edit_is_committed_as_the_persons_before_an_agent_changes_it(mem):
    claim = mem.remember("Otters hold hands.")
    put(mem.path, claim.path, (mem.path / claim.path).read_text().replace("hands", "paws"))
    mem.update(claim.id, "Otters swim.")
    assert git(mem.path, "log", "-1", "--format=%an", "HEAD~") == "Pat"
    assert "paws" in git(mem.path, "show", f"HEAD~:{claim.path}")


def test_a_batch_is_one_commit_and_reads_its_own_writes(mem):
    before = commits(mem)
    with mem.batch():
        claim = mem.remember("Otters hold hands.")
        with mem.batch():
            mem.slots.set("a", "one")
        mem.slots.append("a", "two")
        mem.add_messages("chat", [Message("Ana", "Hello")])
        assert (mem.search("otters")[0].id, mem.remember("Otters hold hands.").status) == (claim.id, "duplicate")
    assert (commits(mem), git(mem.path, "status", "--porcelain")) == (before + 1, "")


def test_a_batch_that_raises_commits_what_it_wrote(mem):
    with pytest.raises(InputError), mem.batch():
        claim = mem.remember("Otters hold hands.")
        mem.remember("")
    assert git(mem.path, "show", "--name-only", "--format=") == claim.path


def test_a_newer_format_is_read_but_not_written(mem):
    mem.remember("Otters hold hands.")
    put(mem.path, "goncho.toml", "format = 2\n")
    with Memory.open(mem.path) as newer:
        assert len(newer.search("otters")) == 1
        with pytest.raises(PermissionDeniedError, match="Upgrade"):
            newer.remember("Seals bark.")


def test_messages_are_a_readable_transcript(mem):
    at = datetime(2026, 5, 26, 14, tzinfo=timezone(timedelta(hours=2)))
    first, second = mem.add_messages(
        "standup", [Message("Ana", "Otters\nswim.", at, "user", "m1"), Message("Bo", "Yes")]
    )
    assert first.path == second.path
    shown = f"## Ana · 2026-05-26T14:00:00+02:00 <!-- id={first.id} role=user ref=m1 -->\n> Otters\n> swim.\n"
    assert shown in (mem.path / first.path).read_text(encoding="utf-8")
    hit = mem.search("otters")[0]
    assert (hit.id, hit.ref, hit.speaker, hit.role, hit.created, hit.line) == (first.id, "m1", "Ana", "user", at, 6)


def test_a_long_message_is_one_hit(mem):
    text = "# Otters\n\n- Otters swim.\n\n" * 2000
    mem.add_messages("chat", [Message("Ana", text)])
    assert texts(mem.search("otters")) == [text]


def test_equal_messages_are_kept_but_a_retry_is_not(mem):
    turns = [Message("Ana", "Yes"), Message("Ana", "Yes"), Message("Ana", "Yes", ref="m1")]
    assert len({written.id for written in mem.add_messages("chat", turns)}) == 3
    assert [written.status for written in mem.add_messages("chat", turns)] == ["active", "active", "duplicate"]


def test_a_long_session_is_cut_into_segments(mem):
    written = mem.add_messages("chat", [Message("Ana", f"Turn {number}") for number in range(230)])
    written += mem.add_messages("chat", [Message("Ana", "The last turn")])
    assert len({result.path for result in written}) == 3
    assert texts(mem.context(session="chat").items)[-2:] == ["Turn 229", "The last turn"]


def test_a_message_can_be_forgotten_but_not_changed(mem):
    first, second = mem.add_messages("chat", [Message("Ana", "Otters swim."), Message("Bo", "Otters dive.")])
    with pytest.raises(InputError):
        mem.update(first.id, "Other words.")
    mem.forget(first.id)
    assert [hit.id for hit in mem.search("otters")] == [second.id]


def test_one_bad_message_stores_none(mem):
    with pytest.raises(InputError):
        mem.add_messages("chat", [Message("Ana", "Otters swim."), Message("", "Who?")])
    assert (mem.search("otters"), mem.add_messages("chat", [])) == ([], [])
