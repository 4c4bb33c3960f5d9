"""`doctor` says that all is well only when it is."""

import shutil

from support import git, put, texts
from vault_checks import NOTES, assert_sound, swap

from goncho_md import Memory, Message


def reported(mem):
    paths = [problem.path for problem in mem.status().problems]
    assert len(mem.doctor()) == len(paths)
    return paths


def test_a_note_outside_every_profile_is_moved_into_the_only_one(mem):
    for path in ("Untitled.md", "Security.md", "Daily/today.md", "README.md", ".obsidian/a.md"):
        put(mem.path, path, "Otters swim.\n")
    assert reported(mem) == ["Daily/today.md", "Security.md", "Untitled.md"]
    assert [remedy.fixed for remedy in mem.doctor(fix=True)] == [False, True, True]
    assert {hit.path for hit in mem.search("otters")} == {f"{NOTES}/Untitled.md", f"{NOTES}/Security.md"}
    assert git(mem.path, "status", "--porcelain") == "?? Daily/\n?? README.md"


def test_it_is_not_moved_where_its_profile_is_unknown_or_its_name_is_taken(mem):
    put(mem.path, "a.md", "Otters swim.\n")
    put(mem.path, f"{NOTES}/a.md", "Herons wade.\n")
    assert [remedy.fixable for remedy in mem.doctor(fix=True)] == [False]
    Memory.open(mem.path, "other", create=True).close()
    put(mem.path, "b.md", "Moles dig.\n")
    assert [remedy.fixable for remedy in mem.doctor(fix=True)] == [False, False]


def test_notes_in_a_repository_of_their_own_are_reported(mem):
    put(mem.path, f"{NOTES}/work/deep/a.md", "Otters swim.\n")
    git(mem.path / NOTES / "work", "init", "--quiet")
    assert reported(mem) == [f"{NOTES}/work"]
    git(mem.path / NOTES / "work", "commit", "--quiet", "--allow-empty", "--message", "Begin")
    git(mem.path, "add", "--all")
    git(mem.path, "commit", "--quiet", "--message", "Add all")
    shutil.move(mem.path / NOTES / "work/.git", mem.path.parent / "moved.git")
    assert reported(mem) == [f"{NOTES}/work"]
    git(mem.path, "rm", "--quiet", "--cached", f"{NOTES}/work")
    git(mem.path, "commit", "--quiet", "--message", "Take the notes in")
    mem.sync()
    assert reported(mem) == [] and "deep/a.md" in git(mem.path, "ls-files")


def test_a_note_that_git_ignores_and_a_write_on_another_branch_are_reported(mem):
    ignoring = put(mem.path, f"{NOTES}/.gitignore", "private/\n")
    put(mem.path, f"{NOTES}/private/a.md", "Otters swim.\n")
    assert reported(mem) == [f"{NOTES}/private/a.md"]
    ignoring.unlink()
    git(mem.path, "checkout", "--quiet", "-b", "trial")
    mem.remember("Herons wade.")
    git(mem.path, "checkout", "--quiet", "main")
    assert "only on the branch trial" in mem.status().problems[0].message
    git(mem.path, "merge", "--quiet", "trial")
    assert reported(mem) == []


def test_a_repository_that_git_gc_packed_can_be_put_right(mem):
    git(mem.path, "gc", "--quiet")
    assert [remedy.fixed for remedy in mem.doctor(fix=True)] == [True]


def test_a_moved_vault_gets_its_mounts_back_and_a_copy_does_not(mem, vault, tmp_path):
    mem.mount(put(tmp_path, "notes/a.md", "Otters swim.\n").parent)
    mem.close()
    with Memory.open(shutil.copytree(vault, tmp_path / "copy")) as copy:
        assert reported(copy) == copy.mounts == []
    with Memory.open(vault.rename(tmp_path / "moved")) as moved:
        moved.sync()
        assert reported(moved) == ["."]
        assert [remedy.fixed for remedy in moved.doctor(fix=True)] == [True]
    with Memory.open(tmp_path / "moved") as moved:
        assert texts(moved.search("otters")) == ["Otters swim."]


def test_a_conflicted_copy_of_a_transcript_is_joined(mem):
    file = mem.path / mem.add_messages("chat", [Message("Ana", "one")])[0].path
    before = file.read_bytes()
    mem.add_messages("chat", [Message("Ana", "two")])
    copy = file.rename(file.with_name("chat (Pat's conflicted copy 2026-01-02).md"))
    file.write_bytes(before)
    mem.add_messages("chat", [Message("Ana", "three")])
    assert sorted(reported(mem)) == [one.relative_to(mem.path).as_posix() for one in (copy, file)]
    mem.doctor(fix=True)
    assert (sorted(texts(mem.sessions.messages("chat"))), reported(mem)) == (["one", "three", "two"], [])
    assert_sound(mem)


def test_copies_that_disagree_are_left_to_a_person(mem):
    path = mem.add_messages("chat", [Message("Ana", "one")])[0].path
    copy = path.replace(".md", ".sync-conflict-20260102-101010-ABC.md")
    shutil.copy(mem.path / path, mem.path / copy)
    swap(mem, copy, "> one", "> uno")
    put(mem.path, f"{NOTES}/plan (conflicted copy 2026-01-02).md", "Otters swim.\n")
    put(mem.path, f"{NOTES}/Conflict resolution (draft).md", "Herons wade.\n")
    assert [remedy.fixable for remedy in mem.doctor(fix=True)] == [False, False]


def test_a_front_page_that_is_switched_off_is_reported(mem):
    put(mem.path, mem.front_page, "---\nstatus: rejected\n---\n- Be brief.\n")
    assert reported(mem) == [mem.front_page]
