"""Each line of sentences.txt, remembered and hand-written, before and after the project changes."""

import os
from pathlib import Path

import pytest
from support import Project, git, put
from two_versions import AFTER, BEFORE

from goncho_md import Memory, verify_files
from goncho_md.model import BROKEN

SECTIONS = Path(__file__).with_name("sentences.txt").read_text("utf-8").split("\n## ")[1:]
HEADINGS = {one: heading for heading, *lines in (section.strip().split("\n") for section in SECTIONS) for one in lines}
SENTENCES = list(HEADINGS)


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


@pytest.mark.parametrize("sentence", SENTENCES)
def test_each_sentence_has_its_verdicts(seen, sentence):
    told, before, after = seen[sentence]
    kind, _, expected = HEADINGS[sentence].partition(": ")
    verdicts = [report.verdict if report else "unchecked" for report in before + after]
    assert verdicts == expected.split(), (before[0].checks, after[0].checks)
    assert any(check.verdict in BROKEN for check in told.checks) == (kind == "wrong"), told.checks
