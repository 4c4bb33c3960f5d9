"""What is in the vault or was written to it, and yet no push would carry."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from goncho_md.errors import ConflictError
from goncho_md.git import log, rewriting, worktree
from goncho_md.model import Problem
from goncho_md.read.reader import Reader
from goncho_md.sync.edits import uncommitted
from goncho_md.sync.health.strays import outside_profiles
from goncho_md.vault import erased, layout
from goncho_md.vault.folder import Folder
from goncho_md.vault.store import Store

_NAMED = 10


def require_all_sent(reader: Reader, withheld: Sequence[Problem]) -> None:
    """After a push. `withheld` has the edits that it would not commit."""
    store = reader.store
    spaces = layout.spaces(store.vault)
    if store.mode == "manual":
        left = [Problem(path, 1, "It is not committed. Commit it with git.") for path in uncommitted(store)]
    else:
        left = [*withheld, *_passed_over(store, spaces), *_nested(store, spaces)]
        left += [stray.problem for stray in outside_profiles(reader)]
    if not left:
        return
    own = (None, *reader.readable("all")) if reader.peer is None and not store.settings.require_peer else ()
    named = [problem for problem in left if reader.rights.is_person or layout.space_of(problem.path) in own][:_NAMED]
    lines = reader.defused([str(problem) for problem in named])
    lines += [f"`goncho-md status` names the other {len(left) - len(named)}."] if len(left) > len(named) else []
    raise ConflictError(" ".join(["The rest is on the remote, but some notes were not sent.", *lines]))


def unshared(store: Store, spaces: Sequence[str]) -> Iterator[Problem]:
    repo = store.committer.repo
    yield from _passed_over(store, spaces)
    if repo.top == store.vault and (position := repo.position()).branch and position.commit:
        for branch in log.branches_with_more(repo, spaces, "Goncho-Operation"):
            yield Problem(".", 1, f"Some writes are only on the branch {branch}. Merge it, or delete it.")


def _passed_over(store: Store, spaces: Sequence[str]) -> Iterator[Problem]:
    repo = store.committer.repo
    places = [store.prefix + space for space in spaces]
    folders = [Folder(store.vault, space, store.settings.ignore) for space in spaces]
    for path in (name.removeprefix(store.prefix) for name in worktree.ignored(repo, places)):
        if any(folder.holds(path) for folder in folders):
            message = "Git ignores this, so it is never committed. Add it to `ignore`, or mend .gitignore."
            yield Problem(path, 1, message)
    marked = (name.removeprefix(store.prefix) for name in worktree.overlooked(repo, places))
    notes = {path: store.read(path) for path in marked if any(folder.holds(path) for folder in folders)}
    for path in store.committer.differing(notes) if notes else ():
        remedy = "Run `git update-index` on it with `--no-assume-unchanged`, and then with `--no-skip-worktree`."
        yield Problem(path, 1, f"Git is told to overlook this file, so its edits are not committed. {remedy}")
    for path in (name.removeprefix(store.prefix) for name in worktree.submodules(repo, places)):
        if not (store.vault / path / ".git").exists():
            remedy = "Run `git rm --cached` on it, and commit that."
            yield Problem(path, 1, f"Git takes this folder for another repository, and commits none of it. {remedy}")


def _nested(store: Store, spaces: Sequence[str]) -> Iterator[Problem]:
    """Git lists another repository as one folder."""
    for name in worktree.changed(store.committer.repo, [store.prefix + space for space in spaces]):
        path = name.removeprefix(store.prefix).rstrip("/")
        folder = Folder(store.vault, layout.space_of(f"{path}/") or path, store.settings.ignore)
        if (store.vault / path / ".git").exists() and folder.scan(path):
            yield Problem(path, 1, "This folder has a .git of its own. Move that away, or `mount` the folder instead.")


def unpurged(store: Store) -> Iterator[Problem]:
    """Where the history that a purge replaced is known to be still."""
    repo = store.committer.repo
    replaced = erased.commits(store, "HEAD")
    if replaced and not replaced.keys().isdisjoint(rewriting.ancestors(repo, rewriting.refs(repo).values())):
        yield Problem(".", 1, "Git has brought purged history back into this clone. Run that purge again.")
    for remote in repo.remotes():
        for ref, commit in erased.still_on(store, remote).items():
            if ref != repo.upstream(remote):
                remedy = "Delete or replace it there, and `pull` to look again."
            elif replaced[commit]:
                remedy = f"Replace it: {erased.push_command(repo, remote, commit)}"
            else:
                remedy = "`pull` says what to do."
            yield Problem(".", 1, f"The remote {remote} still holds what was purged, in {ref}. {remedy}")
        theirs = repo.commit(repo.tracking_ref(remote))
        purged = erased.commits(store, theirs).keys() - replaced.keys() if theirs else set()
        if purged and not purged.isdisjoint(log.ids(repo)):
            yield Problem(".", 1, f"This clone holds what was purged from {remote}. `pull` says what to do.")
