"""Whatever a person does with git, an acknowledged write is readable, or `status` says where it went."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from rebuilt import both_indexes
from support import git, put, texts
from vault_checks import assert_sound

from goncho_md import ConflictError, InputError, Memory, Message, NotFoundError
from goncho_md.vault.commits import Committer

STOP_AT_FIRST = "import sys; t = open(sys.argv[1]).read(); open(sys.argv[1], 'w').write(t.replace('pick', 'edit', 1))"


def try_git(mem, *args):
    return subprocess.run(["git", *args], cwd=mem.path, capture_output=True).returncode == 0


def start_rebase(mem):
    return try_git(mem, "-c", f'sequence.editor="{sys.executable}" -c "{STOP_AT_FIRST}"', "rebase", "-i", "HEAD~2")


def start_merge(mem):
    side = git(mem.path, "commit-tree", "-p", "HEAD~1", "-m", "Side", "HEAD~1^{tree}")
    return try_git(mem, "merge", "--no-commit", "--no-ff", side)


def detach(mem):
    return try_git(mem, "checkout", "HEAD~2")


WAYS_BACK = {
    start_rebase: [
        ["rebase --abort"],
        ["stash -u", "rebase --continue"],
        ["reset --hard", "clean -fd", "rebase --abort"],
    ],
    start_merge: [["merge --abort"], ["reset --hard"], ["add --all", "commit --no-edit"]],
    detach: [
        ["checkout main", "checkout -f main"],
        ["stash -u", "checkout main"],
        ["add --all", "commit -m Mine", "checkout main"],
    ],
}


class Person(RuleBasedStateMachine):
    """Writes arrive while a person leaves the branch, stashes, and comes back by one way or another."""

    def __init__(self, template):
        super().__init__()
        self.mem = Memory.open(shutil.copytree(template, Path(tempfile.mkdtemp(dir=template.parent), "vault")))
        self.written = {}
        self.away = None
        self.unchecked = []

    @rule(kinds=st.lists(st.sampled_from(["claim", "line", "message", "note"]), min_size=1, max_size=3))
    def write(self, kinds):
        for kind in kinds:
            word = "zq" + "".join("bcdfghjklm"[int(digit)] for digit in str(len(self.written))) + "z"
            if kind == "message":
                (result,) = self.mem.add_messages("chat", [Message("Ana", word)])
            elif kind == "note":
                result = self.mem.notes.put(word, word)
            else:
                result = self.mem.remember(word) if kind == "claim" else self.mem.slots.append("todo", word)
            self.written[word] = result.path
            self.unchecked.append(word)

    @precondition(lambda self: not self.away)
    @rule(how=st.sampled_from(list(WAYS_BACK)))
    def leave(self, how):
        self.mem.sync()
        assert how(self.mem)
        self.away = how
        self.unchecked = []  # an old commit lacks the newer writes, and the person asked for that

    @precondition(lambda self: self.away in (detach, start_rebase))
    @rule()
    def stash(self):
        try_git(self.mem, "stash", "-u")

    @precondition(lambda self: self.away)
    @rule(way=st.integers(0, 2))
    def come_back(self, way):
        for command in WAYS_BACK[self.away][way]:
            try_git(self.mem, *command.split())
        self.away = None

    @invariant()
    def each_write_is_readable_or_reported(self):
        reported = {problem.path for problem in self.mem.status().problems}
        assert [
            word for word in self.unchecked if not self.mem.search(word) and self.written[word] not in reported
        ] == []
        kept, rebuilt = both_indexes(self.mem)
        assert kept == rebuilt

    def teardown(self):
        with self.mem:
            if self.away:
                self.come_back(0)
            self.mem.sync()
            assert [
                word for word in self.written if [hit.text.count(word) for hit in self.mem.search(word)] != [1]
            ] == []
            assert "Edit" not in git(self.mem.path, "log", "--format=%s")
            assert self.mem.status().problems == ()
            assert_sound(self.mem)


def test_every_acknowledged_write_is_readable_or_reported(mem):
    for text in ("Otters swim.", "Herons wade."):
        mem.remember(text)
    mem.close()
    run_state_machine_as_test(lambda: Person(mem.path), settings=settings(max_examples=15, stateful_step_count=12))


def test_a_value_set_on_an_old_commit_clashes_with_the_newer_one(mem):
    for value in ("v1", "v2", "v3"):
        path = mem.slots.set("plan", value).path
    detach(mem)
    mem.slots.set("plan", "v9")
    git(mem.path, "checkout", "--quiet", "--force", "main")
    mem.sync()
    assert (mem.slots.get("plan").value, [problem.path for problem in mem.status().problems]) == ("v3", [path])
    mem.review.resolve(path, "accepted")
    assert mem.slots.get("plan").value == "v9"


def test_a_write_outside_a_sparse_checkout_is_refused(mem):
    path = mem.slots.append("todo", "one", scope="workspace").path
    git(mem.path, "status")  # git leaves a file in place until it has seen that it is unchanged
    git(mem.path, "sparse-checkout", "set", "profiles")
    with pytest.raises(ConflictError, match="sparse-checkout add"):
        mem.slots.append("todo", "two", scope="workspace")
    assert [problem.path for problem in mem.status().problems] == [path]
    assert mem.remember("Otters swim.").committed


def test_a_write_to_an_ignored_path_is_refused(mem, vault):
    put(vault, "goncho.toml", 'format = 1\nignore = ["drafts/"]\n')
    with Memory.open(vault) as again, pytest.raises(InputError, match="`ignore`"):
        again.notes.put("drafts/plan", "Otters swim.")


def test_a_handle_on_a_moved_vault_makes_no_new_one(mem, vault):
    mem.remember("Otters swim.")
    mem.close()
    vault.rename(vault.with_name("moved"))
    for call in (lambda: mem.remember("Herons wade."), lambda: mem.search("otters"), mem.sync):
        with pytest.raises(NotFoundError, match="no longer at"):
            call()
    assert not vault.exists()


@pytest.mark.parametrize(("old", "new"), [("set PATH first", "SET PATH FIRST"), ("Run a  b.", "Run a b.")])
def test_a_correction_of_case_or_spacing_counts(mem, old, new):
    first = mem.remember(old)
    second = mem.remember(new, supersedes=first.id)
    assert (second.status, texts(mem.search("", kind="claim"))) == ("active", [new])
    assert mem.remember(new, supersedes=first.id).id == second.id


def test_a_checkout_that_comes_between_a_write_and_its_commit_loses_nothing(mem, monkeypatch):
    mem.slots.set("todo", "one")
    mem.remember("Otters swim.")
    write_objects = Committer.write_objects

    def overtaken(committer, *arguments):
        git(mem.path, "update-ref", "--no-deref", "HEAD", "HEAD")
        return write_objects(committer, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Committer, "write_objects", overtaken)
        assert not mem.slots.append("todo", "two").committed
    git(mem.path, "checkout", "--quiet", "--force", "main")
    mem.sync()
    assert mem.slots.get("todo").value == "one\ntwo"
