"""Where git cannot answer, the caller is told so. It never gets an empty answer in its place."""

import re
import shutil
from itertools import count

import pytest
from git_kinds import configure, since
from support import CHECKOUT, git, put
from vault_checks import NOTES

from goncho_md import GitError, Memory
from goncho_md.files import remove_all
from goncho_md.git.objects import file_at
from goncho_md.git.repo import Repo

TROUBLE = "the disk is on fire"
READS = {
    "log": lambda mem, claim, root: mem.history.log(),
    "life": lambda mem, claim, root: mem.history.log(claim),
    "diff": lambda mem, claim, root: mem.history.diff("before"),
    "why": lambda mem, claim, root: mem.history.why(claim),
    "snapshots": lambda mem, claim, root: mem.history.snapshots(),
    "rollback": lambda mem, claim, root: mem.history.rollback("before", dry_run=True),
    "status": lambda mem, claim, root: mem.status(),
    "verify": lambda mem, claim, root: [
        "stale" if report.verdict == "stale" else report for report in mem.verify(root, id=claim)
    ],
}


@pytest.mark.parametrize("read", READS)
def test_each_failure_of_git_is_told_or_changes_nothing(read, mem, project, monkeypatch):
    project.commit({"src/kiln.py": "def fire_kiln():\n    return 1\n"})
    mem.history.snapshot("before")
    claim = mem.remember("The kiln is lit by `fire_kiln` in `src/kiln.py`.", root=project).id
    put(mem.path, f"{NOTES}/a.md", "By hand.\n")
    project.commit({"src/kiln.py": "def light():\n    return 1\n"})
    real = Repo.call

    def answer(failing):
        """With no cache, and with that call of git failing. Also returns the calls that were made."""
        calls = []

        def call(repo, *args, **options):
            calls.append(args)
            return (128, b"", f"fatal: {TROUBLE}") if len(calls) == failing else real(repo, *args, **options)

        shutil.rmtree(mem.path / ".goncho/cache", ignore_errors=True)
        with monkeypatch.context() as patch:
            patch.setattr(Repo, "call", call)
            try:
                with Memory.open(mem.path) as fresh:
                    return repr(READS[read](fresh, claim, project)), calls
            except GitError as error:
                return str(error), calls

    mem.close()
    right, _ = answer(0)
    for failing in count(1):
        said, calls = answer(failing)
        if len(calls) < failing:
            break
        assert said == right or TROUBLE in said, calls[failing - 1]
    assert failing > 1


@since(2, 36, 1)
@pytest.mark.parametrize("refused", ["vault", "project"])
def test_a_repository_of_another_owner_is_not_an_empty_one(refused, mem, project, home, monkeypatch, run):
    project.commit({"src/kiln.py": "", "CLAUDE.md": "The kiln is lit by `src/kiln.py`.\n"})
    claim = mem.remember("The kiln is lit by `src/kiln.py`.", root=project).id
    configure(home, {"safe.directory": (project.path if refused == "vault" else mem.path).as_posix()})
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    commands = {
        "vault": [["log"], ["diff", "HEAD^"], ["why", claim], ["snapshot", "now"], ["pull"], ["revert", "HEAD"]],
        "project": [["context", "kiln", "--root", project], ["verify", "--root", project]],
    }
    for command in commands[refused]:
        assert "safe.directory" in run("--vault", mem.path, *command, status=2), command


def test_a_damaged_object_is_not_a_missing_file(project):
    project.commit({"a.md": "Otters swim.\n"})
    repo = Repo.around(project.path)
    assert (file_at(repo, "HEAD", "a.md"), file_at(repo, "HEAD", "b.md")) == (b"Otters swim.\n", None)
    blob = git(project, "rev-parse", "HEAD:a.md")
    remove_all(project.path / ".git/objects" / blob[:2] / blob[2:])
    with pytest.raises(GitError):
        file_at(repo, "HEAD", "a.md")


def test_only_the_git_package_starts_git():
    """import-linter keeps GitPython out of the others."""
    sources = {file: file.read_text(encoding="utf-8") for file in (CHECKOUT / "goncho_md").rglob("*.py")}
    starters = [file for file, text in sources.items() if re.search(r"subprocess|os\.(system|popen|exec|spawn)", text)]
    assert {file.parent.name for file in starters if re.search(r'"git[" ]', sources[file])} == {"git"}
    spell_it_out = [file for file, text in sources.items() if re.search(r"repo\.(run|text|output|call|ask)\(", text)]
    assert {file.parent.name for file in spell_it_out} == {"git"}
