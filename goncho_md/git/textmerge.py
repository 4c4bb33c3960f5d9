"""Git's own three-way merge of lines. It needs no repository."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from goncho_md.errors import GitError
from goncho_md.files import storage_errors
from goncho_md.git.repo import Repo

_MOST_CONFLICTS = 127  # a higher status is an error


def merge_lines(base: Sequence[str], ours: Sequence[str], theirs: Sequence[str]) -> list[str] | None:
    """None if git finds a conflict.

    Git gets a number in place of each line, so that nobody's text is left in a temporary file if we are killed.
    """
    from tempfile import TemporaryDirectory

    lines = list(dict.fromkeys([*base, *ours, *theirs]))
    numbers = {line: number for number, line in enumerate(lines)}
    versions = {"ours": ours, "base": base, "theirs": theirs}
    with storage_errors("write a temporary file for git"), TemporaryDirectory() as folder:
        for name, version in versions.items():
            Path(folder, name).write_bytes(b"".join(b"%d\n" % numbers[line] for line in version))
        status, output, errors = Repo.bare(Path(folder)).call("merge-file", "--stdout", *versions)
    if not 0 <= status <= _MOST_CONFLICTS:
        raise GitError(f"git merge-file failed: {errors.strip()}. Mend that and try again.")
    return None if status else [lines[int(number)] for number in output.split()]
