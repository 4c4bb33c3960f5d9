"""A report is used again until something that it read changes."""

import random
import shutil
import time

import pytest
from support import git, put

from goncho_md import Memory, verify_files
from goncho_md.index.cache import reports_cache
from goncho_md.index.code import WordIndex
from goncho_md.project import work_tree
from goncho_md.project.store import Store
from goncho_md.verify.verifier import Inspection, Verifier

FILES = {
    "src/rows.py": "def parse_row(line): ...\n",
    "src/page.py": "WIDTH = 80\n",
    "src/other.py": "",
    "Makefile": "lint:\n\truff\n",
}
LINES = [
    "Rows are read by `parse_row()`.",
    "`WIDTH` in `src/page.py` is `80`.",
    "Run `make lint`.",
    "See `src/other.py`.",
]


def settle():
    """A file that was saved within the clock's last tick is not trusted to stay so."""
    time.sleep(0.04)


@pytest.fixture
def examined(monkeypatch):
    texts = []
    real = Verifier._examine
    monkeypatch.setattr(Verifier, "_examine", lambda self, one: texts.append(one.record.text) or real(self, one))
    return texts


def test_an_edit_makes_again_only_the_reports_that_it_touches(project, examined):
    project.commit(FILES | {"CLAUDE.md": "\n\n".join(LINES)})

    def made_again(files):
        for name, text in files.items():
            put(project.path, name, text)
        settle()
        examined.clear()
        reports = verify_files([project.path / "CLAUDE.md"], project)
        return [text.strip() for text in examined], [report.checks[0].line for report in reports]

    assert made_again({}) == (LINES, [1, 3, 5, 7])
    assert made_again({"src/new.py": "def unrelated(): ...\n"})[0] == []
    assert made_again({"src/page.py": "WIDTH = 90\n"})[0] == [LINES[1]]
    assert made_again({"src/new.py": "def parse_row(): ...\n"})[0] == [LINES[0]]
    assert made_again({"CLAUDE.md": "\n\n".join(["Hello.", *LINES])}) == (["Hello."], [3, 5, 7, 9])


def test_a_survey_reads_whole_only_the_memories_that_an_edit_touches(project, mem, examined, monkeypatch):
    project.commit(FILES)
    ids = [mem.remember(line, root=project).id for line in LINES]
    note = put(mem.path, "profiles/default/notes/undated.md", "See `src/page.py`.\n")
    whole = []
    real = Inspection.report
    monkeypatch.setattr(Inspection, "report", lambda self, one: whole.append(one.text) or real(self, one))

    def survey():
        settle()
        whole.clear()
        examined.clear()
        with Memory.open(mem.path) as fresh:
            reports = fresh.verify(project)
        assert whole == examined
        return reports

    first = survey()
    assert (survey(), whole) == (first, [])
    put(project.path, "src/other.py", "# edited\n")
    assert (survey(), whole) == (first, [LINES[3]])
    note.write_text("---\ncites: [src/never.py]\n---\nSee `src/page.py`.\n")
    verdicts = {report.id: report.verdict for report in survey()}
    assert ([verdicts.pop(one) for one in ids], [*verdicts.values()]) == (
        ["found", "verified", "found", "found"],
        ["stale"],
    )


def test_stored_reports_are_those_of_an_empty_cache(project, mem, tmp_path, monkeypatch):
    project.commit(FILES | {"CLAUDE.md": "\n\n".join(LINES)})
    for line in LINES:
        mem.remember(line, root=project)
    chance = random.Random(7)
    for step in range(10):
        name = chance.choice([*FILES, "lib/rows.py"])
        if chance.random() < 0.3:
            (project.path / name).unlink(missing_ok=True)
        else:
            put(project.path, name, chance.choice([*FILES.values(), "WIDTH = 90\n"]))
        if chance.random() < 0.5:
            project.commit({})
        settle()
        stored = verify_files([project.path / "CLAUDE.md"], project), mem.verify(project)
        with monkeypatch.context() as patch, Memory.open(mem.path) as fresh:
            patch.setattr(Store, "_holds", lambda self, entry: False)
            patch.setattr(Store, "__getitem__", lambda self, key: None)
            assert stored == (verify_files([project.path / "CLAUDE.md"], project), fresh.verify(project)), step


def test_a_pack_that_ran_out_of_time_goes_on_from_there(project, vault, monkeypatch):
    project.commit(FILES | {f"src/step{number}.py": f"STEP = {number}\n" for number in range(100)})
    with Memory.open(vault, create=True) as mem:
        mem.remember(LINES[0], root=project)
    project.commit({"src/rows.py": ""})
    settle()
    now = [0.0]
    real = WordIndex.add
    shutil.rmtree(reports_cache())
    monkeypatch.setattr(work_tree, "_PART", 4)
    monkeypatch.setattr(WordIndex, "add", lambda *args: now.append(now.pop() + 0.03) or real(*args))
    monkeypatch.setattr("goncho_md.project.store.time", type("Clock", (), {"monotonic": lambda: now[0]}))

    def warnings():
        with Memory.open(vault) as mem:
            return [warning.kind for warning in mem.context("rows", root=project).warnings]

    seen = [warnings() for _ in range(7)]
    assert (seen[0], seen[-1]) == (["degraded"], ["stale"])


def test_a_deepened_clone_is_asked_again(project):
    project.commit(FILES | {"CLAUDE.md": LINES[3]})
    project.commit({"src/other.py": None})
    project.commit({})
    folder = project.path.with_name("clone")
    git(project.path, "clone", "--quiet", "--depth=1", project.path.as_uri(), str(folder))
    assert verify_files([folder / "CLAUDE.md"], folder)[0].checks[0].reason == "shallow"
    git(folder, "fetch", "--quiet", "--deepen=2")
    assert verify_files([folder / "CLAUDE.md"], folder)[0].verdict == "stale"


def test_a_note_falls_with_its_heading_in_a_pack_and_in_verify(mem, project):
    project.commit(FILES)
    header = f"---\ncommit: '{git(project.path, 'rev-parse', 'HEAD')}'\n---\n"
    put(mem.path, "profiles/default/notes/rows.md", f"{header}# Using `src/other.py`\n\nAlways pass a timeout.\n")
    project.commit({"src/other.py": None})
    assert [report.verdict for report in mem.verify(project)] == ["stale"]
    assert [warning.kind for warning in mem.context("timeout", root=project).warnings] == ["stale"]


def test_a_purge_reaches_the_stored_reports(mem, project):
    written = mem.remember("The list of `src/quuxley_debts.py` is private.", root=project)
    mem.verify(project)
    verify_files([mem.path / written.path], project)

    def holders():
        files = [*(mem.path / ".goncho").rglob("memo.db*"), *reports_cache().glob("*")]
        return {file.parent for file in files if b"quuxley" in file.read_bytes()}

    assert len(holders()) == 2
    mem.history.purge(written.id)
    assert holders() == set()


def test_a_cache_that_cannot_be_written_costs_only_time(project, tmp_path, monkeypatch):
    project.commit(FILES | {"CLAUDE.md": LINES[3]})
    monkeypatch.setenv("GONCHO_CACHE_DIR", str(put(tmp_path, "a-file", "")))
    assert verify_files([project.path / "CLAUDE.md"], project)[0].verdict == "found"


def test_a_report_from_before_the_first_commit_does_not_outlive_it(mem, tmp_path):
    root = tmp_path / "young"
    put(root, "src/app.py", "WIDTH = 80\n")
    git(root, "init", "--quiet")
    put(mem.path, "profiles/default/claims/a.md", "---\ncreated: 2020-01-01\n---\nRows are read in `src/rows.py`.")
    assert [report.verdict for report in mem.verify(root)] == ["stale"]  # with no history, a plain failure is believed
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--message", "Start")
    assert [report.verdict for report in mem.verify(root)] == ["unchecked"]
