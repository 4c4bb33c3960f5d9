"""Making a repository, and keeping one of many small commits fast."""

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


def needs_packing(repo: Repo) -> bool:
    """Git spreads loose objects over 256 folders, so one of them is a fair sample.

    A fresh clone is packed, but lacks the graph of changed paths that makes `log ID` quick.
    """
    objects = repo.common_dir / "objects"
    cloned = any(objects.glob("pack/*.pack")) and not (objects / "info/commit-graphs").exists() and not repo.shallow()
    return cloned or len(list(objects.glob("17/*"))) > 8


def pack(repo: Repo, mark: Path) -> None:
    """Unlike `git gc`, this locks no ref and deletes nothing unreachable. The file `mark` exists meanwhile."""
    repo = repo.offline()
    if mark.exists():  # we were killed at it, so this lock is our git's
        (repo.common_dir / "objects/info/commit-graphs/commit-graph-chain.lock").unlink(missing_ok=True)
    mark.touch()
    is_partial = any(name.endswith(".promisor") for name in repo.settings())
    repo.run("repack", "-d", "-q", *([] if is_partial else ["--geometric=2"]))  # git cannot do both
    # `git gc` writes a graph without the changed paths, and git would see no need for another.
    files.remove(repo.common_dir / "objects/info/commit-graph")
    repo.run("commit-graph", "write", "--reachable", "--changed-paths", "--split", "--no-progress")
    mark.unlink()
