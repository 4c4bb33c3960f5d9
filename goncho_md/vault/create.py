"""Making a vault or completing one, without harming what is already there, and keeping its repository fast."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from goncho_md import files
from goncho_md.errors import GitError, InputError
from goncho_md.git import commits, worktree
from goncho_md.git.commits import index_size, init_repository, refresh_index
from goncho_md.git.repo import Repo
from goncho_md.model import Actor
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import FRONT_PAGE, PROFILES, SETTINGS_FILE, WORKSPACE, find_vault, profile_space, template
from goncho_md.vault.projects import Projects
from goncho_md.vault.settings import Settings, load_settings
from goncho_md.vault.store import Store
from goncho_md.vault.textfile import Composed, TextFile

if TYPE_CHECKING:
    from filelock import BaseFileLock
_INDEX_GROWTH = 64 * 1024


def create_vault(vault: Path, profile: str, actor: Actor, repairing: Store | None = None) -> None:
    """Safe to repeat, and to run from several processes at once."""
    space = profile_space(vault, profile)
    if (outer := find_vault(vault)) and outer != vault:
        raise InputError(f"{vault} is inside the vault {outer}. Use that one, or choose another folder.")
    if outer and (vault / space).is_dir() and Repo.around(vault) and not repairing:
        return
    with files.storage_errors(f"create {vault}"):
        vault.mkdir(parents=True, exist_ok=True)
        repo = Repo.around(vault)
        if repo is None or (repo.top != vault and _ignored(repo, vault)):
            repo = init_repository(vault)
    with_code = not outer and (repo.top != vault or _holds_code(repo))
    store = repairing or Store(
        vault, load_settings(vault) if outer else Settings(commit="manual" if with_code else "auto")
    )
    with store.transaction():
        settings = template("goncho.toml").replace("{commit}", store.mode)
        wanted = {f"{space}/{FRONT_PAGE}": template(FRONT_PAGE), SETTINGS_FILE: settings}
        changes = missing_git_files(store)
        changes += [Change(path, None, Composed.of(text)) for path, text in wanted.items() if store.read(path) is None]
        # Recorded now, or the first claims on two branches would each add the file, and could conflict.
        if with_code:
            changes += Projects(vault).registration(repo.top)
        if changes:
            summary = f"Set up the profile {profile}" if outer else "Create the vault"
            store.write(changes, actor=actor, operation="init", summary=summary)


def missing_git_files(store: Store) -> list[Change]:
    changes = (_extend(store, f".{name}", template(name)) for name in ("gitignore", "gitattributes"))
    return [change for change in changes if change]


def _ignored(repo: Repo, vault: Path) -> bool:
    """A repository that ignores the whole folder could never hold its history."""
    return worktree.is_ignored(repo, vault.relative_to(repo.top).as_posix())


def _holds_code(repo: Repo) -> bool:
    ours = (".", f"{PROFILES}/", f"{WORKSPACE}/", SETTINGS_FILE, "README", "LICENSE")
    return any(not path.startswith(ours) for path in worktree.tracked(repo))


def _extend(store: Store, path: str, lines: str) -> Change | None:
    before = store.read(path)
    old = TextFile.decode(before or b"")
    if lines.split("\n")[0] in old.text:
        return None
    return Change(path, before, old.encode((old.text.rstrip("\n") + "\n\n" if old.text else "") + lines))


def maintain(store: Store) -> None:
    """A repository that holds code too is its owner's to look after. What fails now is tried again next time."""
    if store.repo and store.repo.top == store.vault and store.mode == "auto":
        with suppress(GitError, OSError):
            _refresh_index(store, store.repo)
            if commits.needs_packing(store.repo):
                pack(store)


def packing_lock(store: Store) -> BaseFileLock:
    """Apart from the vault's lock, so that writers need not wait for a repack."""
    from filelock import FileLock

    return FileLock(store.state / "packing.lock")


def pack(store: Store) -> None:
    with suppress(TimeoutError), packing_lock(store).acquire(timeout=0):
        commits.pack(store.committer.repo, store.state / "packing")


def _refresh_index(store: Store, repo: Repo) -> None:
    """Our commits put no file times in git's index, so until this each `git status` reads those files again."""
    note = store.state / "refreshed"
    size = index_size(repo)
    last = note.read_text() if note.exists() else ""
    if abs(size - int(last if last.isdecimal() else 0)) > _INDEX_GROWTH and not repo.busy():
        with store.transaction():
            refresh_index(repo, store.state)
        note.write_text(str(size))
