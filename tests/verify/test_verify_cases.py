"""The cases in `cases/`: one for each record of each table, and one for each kind of thing that documents say."""

import re
import tomllib
from pathlib import Path

import pytest

from goncho_md import verify_files
from goncho_md.model import BROKEN
from goncho_md.project import manifests
from goncho_md.project.runners import RUNNERS
from goncho_md.project.source import LANGUAGES, language_of


def load(name):
    return tomllib.loads((Path(__file__).with_name("cases") / f"{name}.toml").read_text("utf-8"))


TABLES = {name: load(name) for name in ("languages", "manifests", "runners")}
CLAIMS = [pair for table in TABLES.values() for group in table.values() for pair in group.items()]
DOCUMENTS = load("documents")


@pytest.mark.parametrize(("claim", "files"), CLAIMS, ids=[f"{next(iter(files))} {claim}" for claim, files in CLAIMS])
def test_it_holds_until_it_is_changed(around_a_change, claim, files):
    before, after = around_a_change(claim, files, number="9.8")
    assert before == {"ok"}
    assert after & {"changed", "missing"}


def test_each_record_has_a_case():
    for name, language in LANGUAGES.items():
        assert {language_of(path) for files in TABLES["languages"][name].values() for path in files} == {language}
    assert TABLES["runners"].keys() == RUNNERS.keys()
    paths = [path for group in TABLES["manifests"].values() for files in group.values() for path in files]
    assert set(map(manifests.FILES.lookup, paths)) == set(manifests.MANIFESTS)


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_is_reported_on_exactly_these_lines(project, name):
    case = DOCUMENTS[name]

    def half(number):
        marked = re.compile(r"«(.*?)\|(.*?)»", re.DOTALL)
        return {path: marked.sub(lambda found: found[number], text) for path, text in case["files"].items()}

    def reported():
        checks = [check for report in verify_files([project.path / "NOTES.md"], project) for check in report.checks]
        stale = {check.line for check in checks if check.verdict in BROKEN}
        return sorted(stale), sorted({check.line for check in checks if check.doubtful} - stale)

    project.commit(half(1) | {"NOTES.md": case["doc"]})
    assert reported()[0] == []
    project.commit(half(2) | dict.fromkeys(case.get("gone", ())))
    for folder in {(project.path / path).parent for path in case.get("gone", ())}:
        if not any(folder.iterdir()):
            folder.rmdir()
    assert reported() == (case.get("stale", []), case.get("doubtful", []))
