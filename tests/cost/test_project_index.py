"""What a search of a project's code reads, and what `verify` does when nothing has changed."""

import subprocess
import time

import pytest
from support import git, put

from goncho_md import verify_files
from goncho_md.index.cache import reports_cache
from goncho_md.project import past, work_tree
from goncho_md.project.work_tree import WorkTree, snapshot
from goncho_md.verify import documents

FILES = {f"src/step{number}.py": f"def runStep{number}(): ...\n" for number in range(200)}


@pytest.fixture
def loaded(monkeypatch):
    paths = []
    real = WorkTree._load
    monkeypatch.setattr(work_tree, "_PART", 8)
    monkeypatch.setattr(WorkTree, "_load", lambda self, path: paths.append(path) or real(self, path))
    return paths


def holding(root, word):
    time.sleep(0.04)  # files saved within the clock's last tick are read again
    return WorkTree(root).holding(word)


def test_a_new_word_reads_no_file_and_an_edit_only_its_neighbours(project, loaded):
    project.commit(FILES)
    assert holding(project.path, "runStep7") == ["src/step7.py"]
    loaded.clear()
    assert (holding(project.path, "runStep8"), holding(project.path, "runstep8"), loaded) == (["src/step8.py"], [], [])
    put(project.path, "src/step9.py", "runStep8()\n")
    assert holding(project.path, "runStep8") == ["src/step8.py", "src/step9.py"]
    assert (holding(project.path, "runStep9"), 0 < len(loaded) < 40) == ([], True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_words_are_found_however_the_file_was_saved(project, encoding):
    project.commit(FILES)
    (project.path / "a.py").write_bytes("ABCDEFGHIJKLMNOPQRSTUVWXYZ = '--dry-run'\r\n# le café\r\n".encode(encoding))
    found = [holding(project.path, text) for text in ("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "--dry-run", "café", "run-dry")]
    assert found == [["a.py"], ["a.py"], ["a.py"], []]


@pytest.mark.parametrize("kept", [0, 4096])
def test_a_damaged_index_costs_only_time(project, kept):
    project.commit(FILES)
    tree = WorkTree(project.path)
    tree.holding("runStep7")
    tree.refresh()
    [file] = reports_cache().glob("words-*.db")
    data = file.read_bytes()
    file.write_bytes(data[:kept] + b"x" * (len(data) - kept))
    assert holding(project.path, "runStep8") == ["src/step8.py"]


def test_a_file_whose_reports_still_hold_is_not_parsed(project, monkeypatch):
    project.commit(FILES | {"CLAUDE.md": "Start with `runStep7()`.\n"})
    parsed = []
    real = documents.read_document
    monkeypatch.setattr(documents, "read_document", lambda file: parsed.append(file) or real(file))

    def verdicts():
        time.sleep(0.04)
        return [report.verdict for report in verify_files([project.path / "CLAUDE.md"], project)], len(parsed)

    assert verdicts() == verdicts() == (["found"], 1)
    put(project.path, "src/step7.py", "")
    assert verdicts() == verdicts() == (["stale"], 2)
    git(project.path, "checkout", "src")
    put(project.path, "CLAUDE.md", "See `src/step1.py`.\n\nSee `src/step2.py`.\n")
    assert verdicts() == (["found", "found"], 3)


def test_git_lists_the_project_again_only_when_a_name_comes_or_goes(project, monkeypatch):
    project.commit(FILES)
    tree = WorkTree(project.path)
    listings = []
    real = WorkTree._relist
    monkeypatch.setattr(WorkTree, "_relist", lambda self: listings.append(1) or real(self))

    def files():
        time.sleep(0.04)
        tree.store.start()
        tree.refresh()
        return len(tree.files()), tree.holding("saved"), len(listings)

    assert files() == (201, [], 1)
    put(project.path, "src/new.tmp", "saved\n").replace(project.path / "src/step1.py")
    assert files() == (201, ["src/step1.py"], 1)
    put(project.path, "src/new.py", "")
    assert files() == (202, ["src/step1.py"], 2)


def test_a_new_commit_leaves_little_of_the_log_to_read(project, monkeypatch):
    commit = "commit refs/heads/long\ncommitter A <a@example.com> {0} +0000\ndata 0\nM 644 inline a\ndata 4\n{0}\n"
    stream = "".join(commit.format(number) for number in range(1000, 4000))
    subprocess.run(["git", "fast-import", "--quiet"], input=stream.encode(), cwd=project.path, check=True)
    commits = git(project.path, "rev-list", "long").split()
    read = []
    real = past.git.steps
    monkeypatch.setattr(past.git, "steps", lambda *args: (steps := real(*args), read.extend(steps))[0])
    for newest in (5, 0):
        read.clear()
        with snapshot(project.path) as tree:
            assert past.Timeline(tree, commits[newest]).commits == commits[newest:]
    assert 0 < len(read) <= 300
