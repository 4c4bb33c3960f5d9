"""Each line of sentences.txt, remembered and hand-written, before and after the project changes."""

import os
from pathlib import Path

import pytest
from support import Project, git, put
from two_versions import AFTER, BEFORE

from goncho_md import Memory, verify_files
from goncho_md.model import BROKEN

SECTIONS = Path(__file__).with_name("sentences.txt").read_text("utf-8").split("\n## ")[1:]
TABLE = {kind: sentences for kind, *sentences in (section.strip().split("\n") for section in SECTIONS)}
SENTENCES = [sentence for sentences in TABLE.values() for sentence in sentences]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """For each sentence: what its writer was told, and its remembered and hand-written reports before and after."""
    folder = tmp_path_factory.mktemp("sentences")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("GONCHO_", "GIT_"))]:
            patch.delenv(name)
        settings = "[user]\nname = Pat\nemail = pat@example.com\n[init]\ndefaultBranch = main\n"
        patch.setenv("GIT_CONFIG_GLOBAL", str(put(folder, "gitconfig", settings)))
        patch.setenv("GONCHO_CONFIG_DIR", str(folder))
        patch.setenv("GONCHO_CACHE_DIR", str(folder))
        project = Project(folder / "shop")
        project.commit(BEFORE)
        git(project, "tag", "v1.0.0")
        texts = [sentence.replace("{root}", str(project)) for sentence in SENTENCES]
        notes = put(folder, "notes.md", "".join(f"- {text}\n" for text in texts))
        with Memory.open(folder / "vault", create=True, retrieval="lexical") as mem:
            with mem.batch():
                told = [mem.remember(text, root=project) for text in texts]

            def reports():
                remembered = {report.id: report for report in mem.verify(project)}
                written = {report.line: report for report in verify_files([notes], project)}
                return [(remembered[claim.id], written.get(line)) for line, claim in enumerate(told, 1)]

            before = reports()
            project.commit(AFTER)
            put(project, "migrations/__pycache__/left.pyc", "")
            return dict(zip(SENTENCES, zip(told, before, reports(), strict=True), strict=True))


def verdicts(reports):
    said = (report.verdict if report else "unchecked" for report in reports)
    return ["holds" if verdict in ("found", "verified") else verdict for verdict in said]


@pytest.mark.parametrize("sentence", TABLE["holds"])
def test_what_still_holds_is_found(seen, sentence):
    _, before, after = seen[sentence]
    assert verdicts(before + after) == ["holds"] * 4, (before[0].checks, after[1] and after[1].checks)


@pytest.mark.parametrize("sentence", TABLE["breaks"])
def test_what_no_longer_holds_is_stale(seen, sentence):
    _, before, after = seen[sentence]
    expected = ["holds", "holds", "stale", "stale"]
    assert verdicts(before + after) == expected, (before[0].checks, after[1] and after[1].checks)


@pytest.mark.parametrize("sentence", TABLE["quiet"])
def test_what_asserts_nothing_false_raises_no_alarm(seen, sentence):
    told, before, after = seen[sentence]
    assert "stale" not in verdicts(before + after), after[0].checks
    assert not [check for check in told.checks if check.verdict in BROKEN]


@pytest.mark.parametrize("sentence", TABLE["wrong"])
def test_what_was_never_true_is_not_found(seen, sentence):
    told, before, _ = seen[sentence]
    assert "holds" not in verdicts(before), before[0].checks
    assert [check for check in told.checks if check.verdict in BROKEN], told.checks
