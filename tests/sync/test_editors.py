"""Mounts, ignore patterns, `status`, `check` and `doctor`."""

import os
import shutil
import subprocess

import pytest
from support import cli, cli_json, git, put, texts
from vault_checks import NOTES, assert_sound, head, read, swap

from goncho_md import Memory
from goncho_md.errors import InputError, NotFoundError, PermissionDeniedError


def test_a_mount_is_searched_read_only_and_local(mem, tmp_path):
    note = put(tmp_path.resolve(), "notes/a.md", "Otters swim.\n")
    put(note.parent, ".obsidian/b.md", "Otters hide.\n")
    before = head(mem)
    mem.mount(note.parent)
    (hit,) = mem.search("otters")
    assert hit.path == note.as_posix()
    with pytest.raises(PermissionDeniedError, match="read-only"):
        mem.forget(hit.id)
    with pytest.raises(PermissionDeniedError, match="mounted"):
        mem.history.purge(hit.id)
    assert mem.history.log(hit.id) == list(mem.history.why(hit.id).commits) == []
    note.write_text("Otters dive.\n")
    assert (texts(mem.search("otters")), mem.sync().committed, head(mem)) == (["Otters dive."], 0, before)
    with Memory.open(mem.path, "other") as other:
        assert other.search("otters") == []
    shutil.rmtree(note.parent)
    assert "is gone" in mem.status().problems[0].message
    assert cli_json("mount", "--remove", note.parent, "--vault", mem.path) == {"mounts": []}


def test_what_cannot_be_mounted(mem, tmp_path):
    for folder, error in ((mem.path / "profiles", InputError), (tmp_path, InputError), (tmp_path / "x", NotFoundError)):
        with pytest.raises(error):
            mem.mount(folder)


def test_ignored_files_and_obsidians_own_are_neither_read_nor_committed(mem):
    swap(mem, "goncho.toml", "# ignore = []", 'ignore = ["drafts/", "*.private.md", "!ok.private.md"]')
    for path in ("drafts/a.md", "b.private.md", "ok.private.md", ".trash/c.md"):
        put(mem.path, f"{NOTES}/{path}", "Otters swim.\n")
    put(mem.path, ".obsidian/workspace.json", "{}")
    with Memory.open(mem.path) as memory:
        memory.sync()
        assert [hit.path for hit in memory.search("otters")] == [f"{NOTES}/ok.private.md"]
        assert (memory.status().uncommitted, memory.status().problems) == ((), ())
    assert git(mem.path, "ls-files", NOTES, ".obsidian") == f"{NOTES}/ok.private.md"


@pytest.mark.parametrize(("resolution", "value"), [("accepted", "first one two three"), ("rejected", "first one")])
def test_the_writes_that_an_outdated_buffer_takes_back_wait_for_review(mem, person, resolution, value):
    slot = mem.slots.set("todo", "zero\none")
    buffer = read(mem, slot.path)
    for line in ("two", "three"):
        mem.slots.append("todo", line)
    put(mem.path, slot.path, buffer.replace("zero", "first"))
    for problems in (mem.status().problems, mem.sync().problems, mem.status().problems):
        assert [problem.path for problem in problems] == [slot.path]
    assert_sound(mem)
    (clash,) = person.review.list()
    person.review.resolve(clash.id, resolution)
    assert (mem.slots.get("todo").value.split(), mem.status().problems) == (value.split(), ())


def test_a_line_that_is_removed_in_a_current_buffer_is_no_clash(mem):
    mem.slots.set("todo", "one")
    swap(mem, mem.slots.append("todo", "two").path, "two\n", "")
    assert (mem.sync().problems, mem.review.list()) == ((), [])


@pytest.mark.parametrize("git_is_busy", [False, True])
def test_they_wait_too_if_an_agent_writes_on_top_at_once(mem, person, git_is_busy):
    slot = mem.slots.set("todo", "zero\none")
    buffer = read(mem, slot.path)
    if git_is_busy:
        put(mem.path, ".git/index.lock", "")
    mem.slots.append("todo", "two")
    put(mem.path, slot.path, buffer.replace("zero\n", ""))
    mem.slots.append("todo", "three")
    (mem.path / ".git/index.lock").unlink(missing_ok=True)
    mem.slots.append("todo", "four")
    assert_sound(mem)
    (clash,) = person.review.list()
    person.review.resolve(clash.id, "accepted")
    assert sorted(mem.slots.get("todo").value.split()) == ["four", "one", "three", "two"]


def test_check_and_status(mem):
    assert cli("check", "--vault", mem.path).returncode == 0
    put(mem.path, f"{NOTES}/bad.md", "---\ntitle: A: B\n---\nText\n")
    done = cli("check", "--vault", mem.path)
    assert (done.returncode, done.stdout.startswith(f"{NOTES}/bad.md:2: ")) == (1, True)
    assert cli_json("status", "--vault", mem.path)["uncommitted"] == [f"{NOTES}/bad.md"]


def test_doctor_repairs_what_is_safe_and_only_when_asked(mem):
    mem.remember("Otters swim.")
    git(mem.path, "rm", "--quiet", ".gitattributes")
    git(mem.path, "add", "--force", str(put(mem.path, ".goncho/cache/old.db", "")))
    git(mem.path, "commit", "--quiet", "--message", "Oops")
    os.utime(litter := put(mem.path, f"{NOTES}/.goncho-0123.tmp", "half"), (0, 0))
    bad = put(mem.path, f"{NOTES}/bad.md", "---\ntitle: A: B\n---\n")
    assert [remedy.fixable for remedy in mem.doctor()] == [True, True, True, False]
    assert litter.exists()
    findings = cli_json("doctor", "--fix", "--vault", mem.path)["findings"]
    assert [finding["fixed"] for finding in findings] == [True, True, True, False]
    assert (len(mem.doctor()), bad.read_text()) == (1, "---\ntitle: A: B\n---\n")


def test_doctor_does_not_mind_a_detached_code_repository(project):
    with Memory.open(project.path / "memory", create=True) as memory:
        git(project, "switch", "--quiet", "--detach")
        assert memory.doctor() == []


def test_loose_objects_are_packed_even_after_a_killed_attempt(mem):
    blobs = "".join(f"blob\ndata 5\n{number:05}\n" for number in range(3500))
    command = ["git", "-c", "fastimport.unpackLimit=9999", "-c", "core.fsync=none", "fast-import", "--quiet"]
    subprocess.run(command, cwd=mem.path, input=blobs.encode(), check=True)
    put(mem.path, ".git/goncho/vault/packing", "")
    put(mem.path, ".git/objects/info/commit-graphs/commit-graph-chain.lock", "")
    assert "needs packing" in mem.doctor()[0].message
    mem.sync()
    assert mem.doctor() == [] and (mem.path / ".git/objects/info/commit-graphs/commit-graph-chain").exists()
    assert_sound(mem)


def test_a_history_that_came_packed_gets_its_graph(mem):
    git(mem.path, "repack", "-adq")
    assert "needs packing" in mem.doctor()[0].message
    mem.sync()
    assert mem.doctor() == [] and (mem.path / ".git/objects/info/commit-graphs/commit-graph-chain").exists()


def test_sync_tells_git_the_times_of_the_files_that_we_committed(mem):
    for number in range(700):
        put(mem.path, f"{NOTES}/a-note-with-a-name-of-common-length-{number}.md", "Otters swim.\n")
    assert mem.sync().committed == 700
    assert "mtime: 0:0" not in git(mem.path, "ls-files", "--debug")
    assert_sound(mem)
