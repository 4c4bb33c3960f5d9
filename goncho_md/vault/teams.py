"""Team vaults: those inside a code repository. One is read only once the user has trusted it, on this machine."""

from __future__ import annotations

from pathlib import Path

from goncho_md import files
from goncho_md.errors import InputError
from goncho_md.git.repo import Repo
from goncho_md.vault.layout import SETTINGS_FILE
from goncho_md.vault.settings import local_folder


def find_team(folder: Path) -> Path | None:
    """The trusted vault of the checkout around a folder. Trust covers all of a repository's worktrees."""
    repo = Repo.around(folder.resolve())
    if repo is None:
        return None
    for git_dir, _, inside in (line.partition("\t") for line in _trusted()):
        vault = repo.top / inside
        if git_dir == str(repo.common_dir) and (vault / SETTINGS_FILE).is_file():
            return None if files.first_link(repo.top, inside) else vault
    return None


def untrusted(folder: Path) -> list[Path]:
    """Vaults near the top of the checkout that could be trusted."""
    repo = Repo.around(folder.resolve())
    if repo is None or find_team(folder):
        return []
    return sorted(file.parent for file in repo.top.glob(f"*/{SETTINGS_FILE}"))


def set_trust(vault: Path, trusted: bool) -> None:
    repo = Repo.around(vault)
    if repo is None or repo.top == vault or not (vault / SETTINGS_FILE).is_file():
        raise InputError(f"{vault} is not a vault inside a code repository. Make one with `goncho-md init memory`.")
    others = [line for line in _trusted() if not line.startswith(f"{repo.common_dir}\t")]
    own = [f"{repo.common_dir}\t{vault.relative_to(repo.top).as_posix()}"] if trusted else []
    with files.storage_errors("save the trusted vaults"):
        files.replace(local_folder() / "trusted.tsv", "".join(f"{line}\n" for line in others + own).encode())


def _trusted() -> list[str]:
    try:
        return (local_folder() / "trusted.tsv").read_text(encoding="utf-8").splitlines()
    except FileNotFoundError:
        return []
