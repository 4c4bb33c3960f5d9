"""What cannot be seen is unknown, and a package's document speaks for that package."""

import os
import sys

import pytest
from support import Project, git, put

from goncho_md import verify_files

ROWS = {"lib/rows.py": "def parse_row(line):\n    return line\n", "app/main.py": "def run_app(): ...\n"}


def verdicts(root, name="CLAUDE.md"):
    return [report.verdict for report in verify_files([root / name], root)]


def clone(project, *options):
    folder = project.path.with_name("clone")
    git(project.path, "config", "uploadpack.allowFilter", "true")
    git(project.path, "clone", "--quiet", *options, project.path.as_uri(), str(folder))
    return folder


def add_submodule(project, tmp_path, files):
    inner = Project(tmp_path / "engine")
    inner.commit(files)
    git(project.path, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", inner.path.as_uri(), "engine")
    project.commit({})


def test_a_sparse_checkout_is_read_from_git(project):
    doc = "See `lib/rows.py`.\n\nSee `lib/`.\n\nUse `parse_row(line)`.\n\n`WIDTH` in `lib/page.py` is `80`.\n"
    doc += "\nSee `lib/old.py`.\n"
    project.commit(ROWS | {"lib/page.py": "WIDTH = 80\n", "lib/old.py": "", "CLAUDE.md": doc})
    project.commit({"lib/page.py": "WIDTH = 90\n", "lib/old.py": None})
    whole = verdicts(project.path)
    git(project.path, "sparse-checkout", "set", "app")
    assert not (project.path / "lib").exists()
    assert verdicts(project.path) == whole == ["found", "found", "found", "stale", "stale"]


def test_a_sparse_and_partial_clone_does_not_know_what_it_lacks(project):
    project.commit(
        ROWS | {"app/old.py": "", "CLAUDE.md": "Use `run_app()`.\n\nSee `lib/rows.py`.\n\nSee `app/old.py`.\n"}
    )
    project.commit({"app/main.py": "", "lib/start.py": ROWS["app/main.py"], "app/old.py": None})
    folder = clone(project, "--filter=blob:none", "--sparse")
    git(folder, "sparse-checkout", "set", "app")
    project.path.rename(project.path.with_name("away"))
    assert "stale" not in verdicts(folder)[:-1]
    assert verdicts(folder)[-2:] == ["found", "stale"]


def test_a_partial_clone_knows_more_once_it_has_fetched_more(project):
    project.commit(ROWS | {"CLAUDE.md": "Rows are read by `parse_row` in `lib/rows.py`.\n"})
    project.commit({"lib/rows.py": "WIDTH = 1\n"})
    folder = clone(project, "--filter=blob:none")
    away = project.path.rename(project.path.with_name("away"))
    assert verdicts(folder) == ["unchecked"]
    away.rename(project.path)
    git(folder, "show", "HEAD^:lib/rows.py")
    assert verdicts(folder) == ["stale"]


def test_a_submodule_is_searched_or_else_unknown(mem, project, tmp_path):
    project.commit(ROWS | {"CLAUDE.md": "Use `parse_row()`.\n\nSee `engine/rows.py`.\n\nUse `run_app()`.\n"})
    project.commit({"lib/rows.py": None})
    add_submodule(project, tmp_path, {"rows.py": ROWS["lib/rows.py"], "Makefile": "spin:\n"})
    mem.remember("Start it with `make spin`.", root=project)
    for proof in (
        {"folder": "engine"},
        {"search": "def parse_row"},
        {"file": "engine/rows.py", "quote": "return line"},
    ):
        mem.remember(f"Rows are read by `parse_row()`, as {next(reversed(proof))} shows.", root=project, proof=[proof])
    assert verdicts(project.path) == ["found"] * 3
    git(project.path, "submodule", "deinit", "--quiet", "engine")
    assert verdicts(project.path) == ["unchecked", "unchecked", "found"]
    assert {(report.verdict, report.recheck) for report in mem.verify(project)} == {("unchecked", None)}


def test_a_submodule_that_has_not_changed_hides_nothing(project, tmp_path):
    add_submodule(project, tmp_path, {"other.py": ""})
    project.commit(ROWS | {"CLAUDE.md": "Use `parse_row()`.\n\nThere is no `old_reader()` function.\n"})
    project.commit({"lib/rows.py": ""})
    git(project.path, "submodule", "deinit", "--quiet", "engine")
    assert verdicts(project.path) == ["stale", "unchecked"]


@pytest.mark.parametrize(("lines", "verdict"), [(20_000, "found"), (130_000, "unchecked")])
def test_a_name_that_moved_to_a_large_file_is_not_gone(project, lines, verdict):
    project.commit(ROWS | {"CLAUDE.md": "Use `parse_row()`.\n"})
    project.commit({"lib/rows.py": "", "lib/all.py": f"# {'padding ' * 4}\n" * lines + ROWS["lib/rows.py"]})
    assert verdicts(project.path) == [verdict]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf_8_is_never_written(mem, project):
    odd = os.fsdecode(b"lib/caf\xe9.py")
    project.commit(ROWS | {"CLAUDE.md": "See `lib/rows.py`.\n"})
    project.commit({"lib/rows.py": None, odd: ROWS["lib/rows.py"]})
    [report] = verify_files([project.path / "CLAUDE.md"], project)
    assert (report.verdict, report.checks[0].moved_to) == ("stale", None)
    mem.remember("Rows are read by `parse_row()`.", root=project)
    mem.remember("There is one reader.", root=project, proof=[{"search": "def parse_row"}, {"folder": "lib"}])
    assert sorted(report.verdict for report in mem.verify(project)) == ["found", "verified"]


def package(name, script="build", react="18.0.0", code="export function loadConfig() {}\n"):
    manifest = f'{{"scripts": {{"{script}": "tsc"}}, "dependencies": {{"react": "{react}"}}}}'
    return {f"packages/{name}/package.json": manifest, f"packages/{name}/src/config.ts": code}


@pytest.mark.parametrize(
    ("line", "change"),
    [
        ("Settings are in `src/config.ts`.", {"packages/a/src/config.ts": None}),
        ("Run `npm run build` first.", package("a", script="make")),
        ("We use `react` 18.", package("a", react="19.0.0")),
        ("Call `loadConfig()` first.", package("a", code="")),
        ("@../README.md", {"packages/a/README.md": None}),
    ],
)
def test_a_namesake_in_another_package_is_no_stand_in(project, line, change):
    name = "packages/a/.claude/CLAUDE.md"
    project.commit(package("a") | package("b") | {"packages/a/README.md": "", name: f"{line}\n"})
    assert verdicts(project.path, name) in (["found"], ["verified"])
    project.commit(change)
    assert verdicts(project.path, name) == ["stale"]


def test_a_package_may_speak_of_another(project):
    doc = "Call `loadConfig()` first.\n\nRun `npm run lint`.\n"
    project.commit(package("a") | package("b", script="lint", code="") | {"packages/a/CLAUDE.md": doc})
    project.commit(package("a", code="") | package("b", script="lint"))
    assert verdicts(project.path, "packages/a/CLAUDE.md") == ["found", "found"]


def test_a_folder_stands_for_its_rules_of_any_ending(project):
    for name in ("a.md", "b.mdc"):
        put(project.path, f".cursor/rules/{name}", "See `README.md`.\n")
    assert verdicts(project.path, ".cursor/rules") == ["found", "found"]
