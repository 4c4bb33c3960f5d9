"""What is believed of a vault that came with a clone. A `goncho.toml` proves nothing, since it arrives with any.

The user's own vault has a mark in its git directory. A team's, inside a code repository, is listed once it is trusted.
"""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from goncho_md import files
from goncho_md.errors import InputError
from goncho_md.git import log, objects
from goncho_md.git.repo import Repo, content
from goncho_md.vault.layout import FRONT_PAGE, PROFILES, PROJECTS, SETTINGS_FILE, WORKSPACE, derived_id, state_folder
from goncho_md.vault.settings import load_settings, local_folder

_LOOK_EVERY = 0.5


def own_vault(folder: Path, for_host: bool = False) -> Path | None:
    """The user's own vault around a folder. A host is never given one that is committed with somebody's code."""
    for vault in (folder, *folder.parents):
        repo = Repo.around(vault) if (vault / SETTINGS_FILE).is_file() else None
        if repo is None or (for_host and vault != repo.top) or not _is_own(repo, vault):
            continue
        # Whoever keeps a profile in the team's vault has been using it as their own.
        if vault != find_team(vault) or any(file.name != FRONT_PAGE for file in (vault / PROFILES).rglob("*.md")):
            return vault
    return None


def mark_own(vault: Path) -> None:
    if (repo := Repo.around(vault)) and not (_state(repo, vault) / "own").exists():
        with suppress(OSError):  # a vault that cannot be written to can still be named
            files.replace(_state(repo, vault) / "own", b"")


def _is_own(repo: Repo, vault: Path) -> bool:
    if (_state(repo, vault) / "own").exists():
        return True
    # Releases up to 0.2 left no mark. They left a lock file wherever they wrote, which may be a stranger's clone.
    was_written = (_state(repo, vault) / "lock").exists()
    if not (was_written or vault == repo.top):
        return False
    maker, operation = log.added_by(repo, repo.prefix(vault) + SETTINGS_FILE)
    if log.was_cloned(repo):
        is_own = was_written and maker in ("", repo.user()[1])
    else:
        is_own = was_written or (operation == "init" and not repo.remotes())
    if is_own:
        mark_own(vault)
    return is_own


def _state(repo: Repo, vault: Path) -> Path:
    return state_folder(repo.common_dir, repo.prefix(vault))


def find_team(folder: Path) -> Path | None:
    """The trusted vault of the checkout around a folder. Trust covers all of a repository's worktrees."""
    repo = Repo.around(folder.resolve())
    if repo is None:
        return None
    for git_dir, _, inside in (line.partition("\t") for line in _trusted()):
        vault = repo.top / inside
        if git_dir == str(repo.common_dir) and (vault / SETTINGS_FILE).is_file():
            return None if files.first_link(repo.top, inside) or Repo.around(vault) != repo else vault
    return None


def untrusted(folder: Path) -> list[Path]:
    """Vaults near the top of the checkout that could be trusted."""
    repo = Repo.around(folder.resolve())
    if repo is None or find_team(folder):
        return []
    found = [file.parent for pattern in (SETTINGS_FILE, f"*/{SETTINGS_FILE}") for file in repo.top.glob(pattern)]
    return sorted(vault for vault in found if vault != repo.top or not _is_own(repo, vault))


def team_of(folder: Path, named: str | None = None) -> Path | None:
    """The vault that is committed with this code, trusted or not. Of several, it is the named or the trusted one."""
    from goncho_md.git import worktree

    repo = Repo.around(folder)
    if repo is None:
        return None
    listed = (repo.top / path for path in worktree.tracked(repo) if path.endswith(f"/{SETTINGS_FILE}"))
    near = (*repo.top.glob(SETTINGS_FILE), *repo.top.glob(f"*/{SETTINGS_FILE}"))
    places = {file.parent for file in (*listed, *near) if file.is_file() and file.resolve() == file}
    with_memory = (place for place in places if (place / WORKSPACE).is_dir() or (place / PROJECTS).is_dir())
    found = [place for place in with_memory if Repo.around(place) == repo and load_settings(place).commit != "auto"]
    if named and Path(named).expanduser().resolve() in found:
        return Path(named).expanduser().resolve()
    return find_team(folder) or (found[0] if len(found) == 1 else None)


def set_trust(vault: Path, trusted: bool) -> None:
    repo = Repo.around(vault)
    if (
        repo is None
        or not (vault / SETTINGS_FILE).is_file()
        or (repo.top == vault and trusted and _is_own(repo, vault))
    ):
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


class Unmerged:
    """What others have changed in a team's vault, on a branch that is checked out here and is not merged yet.

    Such a file is read as it was before the branch. So it can pin, release, retire and set nothing, whoever it names as
    its author. The user's own commits and edits are read as they are.
    """

    def __init__(self, repo: Repo, vault: Path) -> None:
        self._repo = repo
        self._folder = repo.prefix(vault).removesuffix("/")
        self._accepted = repo.common_dir / "goncho" / "accepted"
        # It spares a short-lived process all but one question to git.
        self._clear = repo.git_dir / "goncho" / f"merged-{derived_id(self._folder)}"
        self._looked = "", 0.0
        self._found: tuple[str, dict[str, bytes | None]] = "", {}

    def files(self) -> dict[str, bytes | None]:
        """By vault path, the bytes to read in place of each such file. None if the branch has added it."""
        checkout = log.last_checkout(self._repo)
        if self._looked[0] != checkout or time.monotonic() >= self._looked[1]:
            heads, refs = log.checked_out(self._repo)
            accepted = content(self._accepted).split()
            version = derived_id(refs, *heads, *accepted)
            if version != self._found[0]:
                self._found = version, {} if content(self._clear) == version else self._find(heads, accepted, version)
            self._looked = checkout, time.monotonic() + _LOOK_EVERY
        return self._found[1]

    def _find(self, heads: list[str], accepted: list[str], version: str) -> dict[str, bytes | None]:
        tips = log.default_tips(self._repo) if heads else []
        found: dict[str, objects.Blob | None] = {}
        for head in heads if tips else ():
            found = log.unmerged(self._repo, head, tips + accepted, self._folder) | found
        if not found:
            with suppress(OSError):
                files.replace(self._clear, version.encode())
            return {}
        data = objects.contents(self._repo, found.items())
        skipped = len(self._folder) + bool(self._folder)
        return {path[skipped:]: data[blob.id] if blob and blob.regular else None for path, blob in found.items()}

    def accept(self) -> None:
        """Believe what is checked out now, and nothing that is added to the branch later."""
        heads, _ = log.checked_out(self._repo)
        with files.storage_errors("save the accepted branches"):
            files.replace(self._accepted, "\n".join(dict.fromkeys([*content(self._accepted).split(), *heads])).encode())

    def withdraw(self) -> None:
        with files.storage_errors("save the accepted branches"):
            self._accepted.unlink(missing_ok=True)
