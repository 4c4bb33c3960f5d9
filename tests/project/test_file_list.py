"""The stored list of a project's files, and what a checker may ask of it."""

import time
from pathlib import Path

import pytest
from support import git, put

from goncho_md import Finding, Memory, verify_files


@pytest.mark.parametrize("rules", ["personal", "named", "renamed", "ignoring itself"])
def test_a_file_is_seen_once_no_rule_ignores_it(project, tmp_path, monkeypatch, rules):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    project.commit({"CLAUDE.md": "There is no `src/out.py`.\n", "src/app.py": ""})
    put(project, "src/out.py", "")
    file = Path(project, "src/.gitignore") if rules == "ignoring itself" else tmp_path / "settings/git/ignore"
    if "named" in rules:
        git(project, "config", "core.excludesFile", str(file := tmp_path / "mine"))
    put(file.parent, file.name, ".gitignore\nout.py\n")
    time.sleep(0.1)  # nothing is stored about what has only just changed

    def verdicts():
        return [report.verdict for report in verify_files([Path(project, "CLAUDE.md")], project)]

    assert "stale" not in verdicts()
    if rules == "renamed":
        git(project, "config", "core.excludesFile", str(tmp_path / "other"))
    else:
        file.write_text(".gitignore\n")
    assert verdicts() == ["stale"]


def test_a_checker_finds_the_files_that_mention_a_text(project, tmp_path):
    class Tickets:
        kinds = ("ticket",)

        def check(self, citation, tree):
            return Finding("ok") if tree.mentioning(citation.target, (".py",)) else Finding("changed", "It is gone.")

    project.commit({"app.py": "# see xOPS-12\n", "notes.txt": "OPS-12"})
    with Memory.open(tmp_path / "own", create=True, checkers=[Tickets()]) as memory:
        memory.remember("Deploys wait.", root=project, cites=[{"ticket": "OPS-12"}])
        assert [report.verdict for report in memory.verify(project)] == ["found"]
        project.commit({"app.py": ""})
        assert [report.verdict for report in memory.verify(project)] == ["stale"]
