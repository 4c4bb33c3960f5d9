"""`pull`, `push` and `init --from`, and the commit that joins two histories.

Nothing here prompts, and nothing is ever forced. A clash keeps our lines in place and theirs for review.
"""

from __future__ import annotations

import logging
import os
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from goncho_md import files
from goncho_md.errors import ConflictError, GitError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.git import checkout, log, objects, remotes, rewriting
from goncho_md.git.commits import index_lock, init_repository
from goncho_md.git.objects import Blob
from goncho_md.git.repo import Repo
from goncho_md.model import Actor, Exchange, Problem
from goncho_md.sync.edits import commit_edits
from goncho_md.vault import erased
from goncho_md.vault.commits import APPENDED, Committer, Draft, message
from goncho_md.vault.create import maintain, packing_lock
from goncho_md.vault.layout import SETTINGS_FILE, space_of
from goncho_md.vault.merge import renames
from goncho_md.vault.reviews import join
from goncho_md.vault.settings import Settings, load_local
from goncho_md.vault.store import Store

# A remote that refuses although its branch has not moved is stuck, not busy.
_TRIES_AT_ONE_TIP = 3
_MOST_TRIES_WAITED = 30
_SHA256_DIGITS = 64
Sides = tuple[Blob | None, Blob | None, Blob | None]
"""A file's versions: the base, ours and theirs."""


class Remote:
    """The remote branch that the vault's branch follows. `withheld` has the edits that a pull could not commit."""

    def __init__(self, store: Store, actor: Actor, name: str | None = None) -> None:
        self._store = store
        self._actor = actor
        self._repo = store.committer.repo.offline()  # or asking whether it has a commit would fetch it
        repo = self._repo
        if (store.mode == "manual" or repo.top != store.vault) and not load_local(store.vault).sync_in_code_repository:
            raise PermissionDeniedError(
                "This vault is committed with your code, so use git itself, or set `sync.in_code_repository` in the "
                "machine-local settings."
            )
        if reason := repo.busy():
            raise GitError(f"Cannot sync while {reason}. Finish that first.")
        known = repo.remotes()
        self.name = name or repo.followed_remote() or ("origin" if "origin" in known or not known else known[0])
        if self.name not in known:
            raise NotFoundError(
                f"The vault has no remote {self.name!r}. Add one: git -C {store.vault} remote add origin URL"
            )
        self.ref = repo.upstream(self.name)
        self.withheld: list[Problem] = []
        self._lock = erased.exchange_lock(store)
        self._tip: str | None = None
        self._label = f"{self.name}/{self.ref.removeprefix('refs/heads/')}"

    def pull(self) -> Exchange:
        with self._lock:
            return self._pull()

    def _pull(self) -> Exchange:
        store = self._store
        repo = self._repo
        theirs = self._fetch()
        with store.transaction():
            if (edits := commit_edits(store)).deferred:
                raise GitError(edits.problems[-1].message)
            self.withheld = edits.withheld
            ours = repo.head()
            base = ours and theirs and repo.merge_base(ours, theirs)
            if theirs is None or theirs == base:
                return Exchange(self._label)
            target = theirs
            clashes = list[str]()
            if ours:
                self._refuse_erased(ours, theirs)
            if ours and ours != base:
                target, clashes = _combine(store.committer, base, ours, theirs, store.named(self._actor), self._label)
            received = len(log.ids(repo, theirs, ours))
            with files.storage_errors("update the vault's files"):
                changes = checkout.move_to(store.committer.repo, store.state, target, store.committer.merge_into_edited)
                with suppress(GitError), index_lock(repo, store.state):
                    remotes.note_tip(repo, self.name, theirs)
        memories = (change for change in changes if space_of(change.path.removeprefix(store.committer.prefix)))
        counts = Counter("added" if not old else "changed" if new else "removed" for _, old, new in memories)
        return Exchange(self._label, received, 0, counts["added"], counts["changed"], counts["removed"], tuple(clashes))

    def push(self) -> Exchange:
        """Pull first, and again for as long as other machines get in between.

        The waits are random, and their bound doubles from the time that a try takes. Its limit follows that time too:
        under a fixed one, a crowd keeps a slow server so busy that hardly a push gets through.
        """
        total = Exchange(self._label)
        tried = Counter[str | None]()
        deadline = time.monotonic() + remotes.PATIENCE
        longest = 0.0
        while True:
            with self._lock:
                began = time.monotonic()
                total = _together(total, self.pull())
                head = self._repo.head()
                sent = len(log.ids(self._repo, head, self._tip)) if head and head != self._tip else 0
                tried[self._tip] += 1
                may_retry = tried[self._tip] < _TRIES_AT_ONE_TIP and time.monotonic() < deadline
                if not (head and sent) or self._send(head, may_retry):
                    break
            took = time.monotonic() - began
            longest = min(2 * max(longest, took), _MOST_TRIES_WAITED * took, remotes.PATIENCE / 2)
            told = {"rejections": tried.total(), "wait": random.uniform(0, longest)}
            logging.getLogger(__name__).info("The push was overtaken. Waiting %(wait).1f s.", told, extra=told)
            time.sleep(told["wait"])
        maintain(self._store)
        return replace(total, sent=sent)

    def _send(self, commit: str, may_retry: bool) -> bool:
        try:
            remotes.push(self._repo, self.name, commit, self.ref)
        except remotes.OvertakenError:
            if may_retry:
                return False
            raise
        return True

    def _fetch(self) -> str | None:
        repo = self._repo
        replaced = erased.commits(self._store, "HEAD")
        listed = remotes.list_refs(repo, self.name, only=None if replaced else self.ref)
        if replaced:
            erased.note_listing(self._store, self.name, listed)
        self._tip = listed.get(self.ref)
        head = repo.head()
        if self._tip and head and len(self._tip) != len(head):
            raise GitError(
                f"{self._label} and this vault name their objects by different hashes, SHA-1 and SHA-256. Clone it "
                "with `init --from`, and move your memory there with `export` and `import`."
            )
        if self._tip in replaced:
            raise self._still_holds()
        if self._tip and self._tip != head and not (repo.commit(self._tip) and repo.contains(self._tip)):
            remotes.fetch(repo, self.name, self.ref)
        return self._tip

    def _refuse_erased(self, ours: str, theirs: str) -> None:
        repo = self._repo
        mine = erased.commits(self._store, ours)
        other = erased.commits(self._store, theirs)
        if mine and not mine.keys().isdisjoint(log.ids(repo, theirs, ours)):
            with packing_lock(self._store):
                rewriting.drop_unreachable(repo)  # the fetch brought the erased data back
            raise self._still_holds()
        if other and not other.keys().isdisjoint(log.ids(repo, ours, theirs)):
            raise ConflictError(
                f"Memories were purged from {self._label}, and this clone still holds them. Set up a new one with "
                "`goncho-md init --from`, copy over any file that you never pushed, and delete this one."
            )

    def _still_holds(self) -> ConflictError:
        """Replacing the remote's branch is safe only if this clone had every commit on it."""
        held = f"{self._label} still holds history that was purged here, so it is not merged."
        if self._tip and erased.commits(self._store, "HEAD").get(self._tip):
            return ConflictError(f"{held} Replace it yourself: {erased.push_command(self._repo, self.name, self._tip)}")
        return ConflictError(
            f"{held} It also has commits that this clone never pulled, and a forced push would lose them. Make a new "
            "clone with `goncho-md init --from`, repeat the purge there, and copy over any file that you never pushed."
        )


def _together(first: Exchange, then: Exchange) -> Exchange:
    sums = {name: getattr(first, name) + getattr(then, name) for name in ("received", "added", "changed", "removed")}
    return replace(first, clashes=first.clashes + then.clashes, **sums)


def clone_vault(vault: Path, url: str) -> None:
    if (vault / SETTINGS_FILE).is_file():
        raise InputError(
            f"{vault} is a vault already. To merge the two, run `git -C {vault} remote add origin URL`, then `pull`."
        )
    if vault.exists() and (not vault.is_dir() or any(vault.iterdir())):
        raise InputError(f"{vault} is not empty. Choose a new folder.")
    url = str(Path(url).resolve()) if os.path.exists(url) else url
    with files.storage_errors(f"create {vault}"):
        existed = vault.exists()
        vault.mkdir(parents=True, exist_ok=True)
        try:
            repo = init_repository(vault)
            branch, tip = remotes.main_branch(repo, url) or ("main", "")
            if len(tip) == _SHA256_DIGITS:
                files.remove_all(repo.git_dir)
                repo = init_repository(vault, "sha256")
            remotes.follow(repo, url, branch)
            store = Store(vault, Settings())
            Remote(store, Actor("person")).pull()
            if tip and not (vault / SETTINGS_FILE).is_file():
                raise InputError(
                    f"That repository has no {SETTINGS_FILE} at its top. Clone it with git, and use the vault in it."
                )
            maintain(store)
        except BaseException:
            for made in list(vault.iterdir()) if existed else [vault]:
                files.remove_all(made)
            raise


def _combine(
    committer: Committer, base: str | None, ours: str, theirs: str, actor: Actor, source: str
) -> tuple[str, list[str]]:
    """The merge commit, and the paths that clashed. No ref or file is changed."""
    repo = committer.repo
    prefix = committer.prefix
    taken, both = _sort_out(repo, base, ours, theirs)
    data = objects.contents(repo, ((path, blob) for path, sides in both.items() for blob in sides))
    draft = Draft(actor, message(f"Merge {source}", actor, "merge"), int(time.time()), blobs=taken)
    clashes = []
    for path, sides in both.items():
        if not path.startswith(prefix) or not all(blob.regular for blob in sides if blob):
            raise ConflictError(f"Both sides changed {path}, which is not a memory. Merge with git.")
        old_data, our_data, their_data = (data[blob.id] if blob else None for blob in sides)
        inside = path.removeprefix(prefix)
        appends = old_data is None and _only_appends(committer, inside, [ours, theirs], base)
        draft.files[inside], question = join(inside, old_data, our_data, their_data, appends=appends)
        if question:
            clashes.append(inside)
            draft.files[question.path] = question.after
    return committer.write_objects([draft], [ours, theirs])[0], clashes


def _sort_out(repo: Repo, base: str | None, ours: str, theirs: str) -> tuple[dict[str, Blob | None], dict[str, Sides]]:
    """The files that only they changed, and those that both did, each under the path where it ends up."""
    mine, other = ({change.path: change for change in objects.differences(repo, base, tip)} for tip in (ours, theirs))
    for one, two in ((mine, other), (other, mine)):
        folders = {str(folder) for path, _, new in one.values() if new for folder in PurePosixPath(path).parents}
        if path := next((path for path, _, new in two.values() if new and path in folders), None):
            raise ConflictError(f"{path} is a file in one clone and a folder in the other. Rename it here, and retry.")
    taken = {path: change.new for path, change in other.items() if path not in mine}
    both = {
        path: (change.old, mine[path].new, change.new)
        for path, change in other.items()
        if path in mine and mine[path].new != change.new
    }
    if base and any(None in sides[1:] for sides in both.values()):
        for old, new in renames(repo, base, ours).items():
            if old in both and new not in other:
                both[new] = both[old][0], mine[new].new, both.pop(old)[2]
        for old, new in renames(repo, base, theirs).items():
            if old in both and new in taken:
                both[new] = (both[old][0], both.pop(old)[1], taken.pop(new))
                taken[old] = None
    return taken, both


def _only_appends(committer: Committer, path: str, tips: list[str], base: str | None) -> bool:
    """Whether nobody ever set this slot."""
    return all(
        entry.trailer("Goncho-Operation") == "slot-append" or path in entry.trailers.get(APPENDED, ())
        for entry in log.entries(committer.repo, [committer.prefix + path], tips=tips, without=base, every_change=True)
    )
