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
