import re

import pytest

from goncho_md import verify_files


@pytest.fixture
def check(project, tmp_path):
    """The checks of a hand-written text, against the project as it is now."""

    def run(text, root=project, **options):
        notes = tmp_path / "notes.md"
        notes.write_text(text, "utf-8")
        return [check for report in verify_files([notes], root, **options) for check in report.checks]

    return run


@pytest.fixture
def around_a_change(project, check):
    """A claim's verdicts before and after each «marked» part of the files becomes `number`, or another name."""

    def verdicts(claim, files, number):
        project.commit({path: re.sub("[«»]", "", text) for path, text in files.items()})
        before = {found.verdict for found in check(claim)}
        project.commit(
            {path: re.sub(r"«(\d)?.*?»", lambda m: number if m[1] else "Zed", text) for path, text in files.items()}
        )
        return before, {found.verdict for found in check(claim)}

    return verdicts
