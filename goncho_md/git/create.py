"""Making a repository."""

from __future__ import annotations

from pathlib import Path

from goncho_md import files
from goncho_md.git.repo import Repo


def init_repository(folder: Path, object_format: str = "sha1") -> Repo:
    """Build the repository aside and move it in, so that nobody ever sees half of one.

    The format is pinned, since vaults that were made apart can only merge if they have the same one.
    """
    import tempfile

    aside = Path(tempfile.mkdtemp(prefix=".goncho-", suffix=".tmp", dir=folder))
    try:
        repo = Repo(aside, aside / ".git", aside / ".git")
        repo.require_version()
        repo.run("init", "--quiet", "--initial-branch=main", f"--object-format={object_format}")
        try:
            (aside / ".git").rename(folder / ".git")
        except OSError:
            if not (folder / ".git" / "HEAD").exists():
                raise
    finally:
        files.remove_all(aside)
    return Repo(folder, folder / ".git", folder / ".git")
