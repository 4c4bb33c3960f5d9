"""What is in the vault or was written to it, and yet no push would carry."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from goncho_md.git.repo import Repo, literal
from goncho_md.model import Problem
from goncho_md.vault.folder import Folder
from goncho_md.vault.git import erased
from goncho_md.vault.store import Store


def unshared(store: Store, spaces: Sequence[str]) -> Iterator[Problem]:
    repo = store.committer.repo
    prefix = store.committer.prefix
    places = [literal(prefix + space) for space in spaces]
    folders = [Folder(store.vault, space, store.settings.ignore) for space in spaces]
    for path in _listed(repo, prefix, "--others", "--ignored", "--exclude-standard", "--", *places):
        if any(folder.holds(path) for folder in folders):
            yield Problem(
                path, 1, "Git ignores this, so it is never committed. Add it to `ignore`, or mend .gitignore."
            )
    for entry in _listed(repo, "", "--stage", "--", *places):
        path = entry.partition("\t")[2].removeprefix(prefix)
        if entry.startswith("160000") and not (store.vault / path / ".git").exists():
            remedy = "Run `git rm --cached` on it, and commit that."
            yield Problem(path, 1, f"Git takes this folder for another repository, and commits none of it. {remedy}")
    if repo.top == store.vault and repo.branch() and repo.head():
        yield from _on_other_branches(repo, places)
        yield from _purged_on_one_side(store, repo)


def _listed(repo: Repo, prefix: str, *options: str) -> list[str]:
    return [path.removeprefix(prefix) for path in repo.text("ls-files", "-z", *options).split("\0") if path]


def _on_other_branches(repo: Repo, places: Sequence[str]) -> Iterator[Problem]:
    for branch in repo.text("for-each-ref", "--no-merged=HEAD", "--format=%(refname)", "refs/heads").split():
        only_there = ["--right-only", "--cherry-pick", "--grep=^Goncho-Operation:", f"HEAD...{branch}", "--", *places]
        if repo.text("rev-list", "-1", *only_there):
            name = branch.removeprefix("refs/heads/")
            yield Problem(".", 1, f"Some writes are only on the branch {name}. Merge it, or delete it.")


def _purged_on_one_side(store: Store, repo: Repo) -> Iterator[Problem]:
    for remote in repo.text("remote").split():
        theirs = repo.commit(f"refs/remotes/{remote}/{repo.upstream(remote).removeprefix('refs/heads/')}")
        purged = erased.commits(store, theirs).keys() - erased.commits(store, "HEAD").keys() if theirs else set()
        if purged and not purged.isdisjoint(repo.text("rev-list", "HEAD").split()):
            yield Problem(".", 1, f"This clone holds what was purged from {remote}. `pull` says what to do.")
