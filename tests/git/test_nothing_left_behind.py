"""Pulls that fail and pushes that are not whole. Every acknowledged line arrives, or is named."""

import os
import shlex
import sys

import pytest
from git_kinds import configure
from support import git, put, texts
from vault_checks import NOTES, assert_sound, head, read

from goncho_md import ConflictError, GitError, Memory

NOTE = f"{NOTES}/plan.md"
posix = pytest.mark.skipif(os.name == "nt", reason="it needs shell scripts or links")


@pytest.mark.parametrize(
    ("attribute", "encoding"),
    [("text eol=crlf", "utf-8"), ("working-tree-encoding=UTF-16LE-BOM", "utf-16")],
)
def test_files_that_git_converts_are_pulled_and_merged(laptop, remote, tmp_path, attribute, encoding):
    put(laptop.path, ".gitattributes", read(laptop, ".gitattributes") + f"/{NOTES}/*.md {attribute}\n")
    put(laptop.path, NOTE, "one\n\ntwo\n\nthree\n".encode(encoding))
    git(laptop.path, "add", "--all")
    git(laptop.path, "commit", "--quiet", "--message", "Convert")
    laptop.push()
    git(tmp_path, "clone", "--quiet", remote, "desktop")
    with Memory.open(tmp_path / "desktop") as desktop:
        for memory, old, new in ((laptop, "one", "uno"), (desktop, "three", "tres")):
            text = (memory.path / NOTE).read_bytes().decode(encoding)
            put(memory.path, NOTE, text.replace(old, new).encode(encoding))
            assert memory.push().clashes == ()
        laptop.pull()
        for memory in (laptop, desktop):
            words = (memory.path / NOTE).read_text(encoding).split()
            assert (words[0], words[-1]) == ("uno", "tres")
            assert_sound(memory)


@posix
@pytest.mark.parametrize("with_the_rule", [False, True])
def test_a_pull_whose_filter_fails_drops_no_line(laptop, desktop, home, with_the_rule):
    down = home / "down"
    smudge = f"test ! -e {shlex.quote(str(down))} && cat"
    configure(home, {"filter.box.clean": "cat", "filter.box.smudge": smudge, "filter.box.required": "true"})
    laptop.slots.append("log", "first")
    laptop.push()
    put(laptop.path, ".gitattributes", read(laptop, ".gitattributes") + f"/{NOTES}/** filter=box\n")
    git(laptop.path, "commit", "--quiet", "--all", "--message", "Filter")
    if not with_the_rule:
        laptop.push()
    desktop.pull()
    put(laptop.path, NOTE, "Order the glaze.\n")
    laptop.slots.append("log", "laptop")
    laptop.push()
    down.touch()
    with pytest.raises(GitError, match="box"):
        desktop.pull()
    desktop.slots.append("log", "desktop")
    down.unlink()
    desktop.pull()
    assert sorted(desktop.slots.get("log").value.split()) == ["desktop", "first", "laptop"]
    assert read(desktop, NOTE) == "Order the glaze.\n"
    assert_sound(desktop)


@posix
def test_a_write_during_a_git_pull_that_fails_comes_back(laptop, desktop, home, monkeypatch):
    desktop.remember("Herons wade.")
    desktop.push()
    laptop.remember("Otters swim.")
    write = shlex.join([sys.executable, "-m", "goncho_md", "--vault", str(laptop.path), "remember", "Walruses dive."])
    put(home, "bin/git-merge-failing", f"#!/bin/sh\n{write}\nexit 2\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home / 'bin'}:{os.environ['PATH']}")
    with pytest.raises(Exception, match="exit status"):
        git(laptop.path, "pull", "--no-rebase", "--no-edit", "--strategy=failing", "origin", "main")
    assert laptop.search("walruses") or laptop.status().problems
    laptop.pull()
    assert sorted(texts(laptop.search("herons otters walruses"))) == ["Herons wade.", "Otters swim.", "Walruses dive."]
    assert_sound(laptop)


def hidden_by(flag):
    def edit(vault):
        git(vault, "update-index", flag, NOTE)
        put(vault, NOTE, "Walruses dive.\n")

    return edit


def nested(vault):
    git(put(vault, f"{NOTES}/plan/a.md", "Walruses dive.\n").parent, "init", "--quiet")


def ignored(vault):
    put(vault, f"{NOTES}/.gitignore", "plan-*\n")
    put(vault, f"{NOTES}/plan-b.md", "Walruses dive.\n")


WITHHELD = {
    "secret": lambda vault: put(vault, NOTE, "Walruses dive.\n\n    DB_PASSWORD=" + "hunter2" + "x9Qk\n"),
    "markers": lambda vault: put(vault, NOTE, "<<<<<<< HEAD\nWalruses dive.\n=======\nThey swim.\n>>>>>>> other\n"),
    "stray": lambda vault: put(vault, "plan.md", "Walruses dive.\n"),
    "ignored": ignored,
    "nested": nested,
    "assume-unchanged": hidden_by("--assume-unchanged"),
    "skip-worktree": hidden_by("--skip-worktree"),
}


@pytest.mark.parametrize("why", WITHHELD)
def test_a_push_sends_the_rest_and_names_what_it_leaves(laptop, remote, why):
    put(laptop.path, NOTE, "Order the glaze.\n")
    laptop.sync()
    WITHHELD[why](laptop.path)
    laptop.remember("Otters swim.")
    with pytest.raises(ConflictError, match=r"not sent.*plan"):
        laptop.push()
    assert git(remote, "rev-parse", "main") == head(laptop)
    assert any("plan" in problem.path for problem in laptop.status().problems)
