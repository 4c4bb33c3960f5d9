"""`pull`, `push` and `init --from`. Nothing here prompts, and nothing is ever forced."""

from __future__ import annotations

import os
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from goncho_md import files
from goncho_md.errors import ConflictError, GitError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.git.lock import index_lock
from goncho_md.git.repo import Repo
from goncho_md.model import Actor, Exchange
from goncho_md.sync.combine import combine
from goncho_md.sync.edits import commit_edits
from goncho_md.text.secrets import redact
from goncho_md.vault.create import init_repository
from goncho_md.vault.git import checkout, erased
from goncho_md.vault.git.maintenance import maintain
from goncho_md.vault.layout import SETTINGS_FILE, space_of
from goncho_md.vault.settings import Settings, load_local
from goncho_md.vault.store import Store

_NETWORK_TIMEOUT = 600
# A remote that refuses although its branch has not moved is stuck, not busy.
_TRIES_AT_ONE_TIP = 3
_SHA256_DIGITS = 64
_RACED = ("fetch first", "non-fast-forward", "cannot lock", "failed to update")


class Remote:
    """The remote branch that the vault's branch follows."""

    def __init__(self, store: Store, actor: Actor, name: str | None = None) -> None:
        self._store = store
        self._actor = actor
        self._repo = store.committer.repo
        repo = self._repo
        if (store.mode == "manual" or repo.top != store.vault) and not load_local(store.vault).sync_in_code_repository:
            raise PermissionDeniedError(
                "This vault is committed with your code, so use git itself, or set `sync.in_code_repository` in the "
                "machine-local settings."
            )
        if reason := repo.busy():
            raise GitError(f"Cannot sync while {reason}. Finish that first.")
        remotes = repo.text("remote").split()
        followed = repo.ask("config", f"branch.{repo.branch()}.remote")
        self.name = name or followed or ("origin" if "origin" in remotes or not remotes else remotes[0])
        if self.name not in remotes:
            raise NotFoundError(
                f"The vault has no remote {self.name!r}. Add one: git -C {store.vault} remote add origin URL"
            )
        self.ref = repo.upstream(self.name)
        self._tip: str | None = None
        self._label = f"{self.name}/{self.ref.removeprefix('refs/heads/')}"

    def pull(self) -> Exchange:
        store = self._store
        repo = self._repo
        theirs = self._fetch()
        with store.transaction():
            if (edits := commit_edits(store)).deferred:
                raise GitError(edits.problems[-1].message)
            ours = repo.head()
            if theirs is None or (ours and repo.contains(theirs, ours)):
                return Exchange(self._label)
            target = theirs
            clashes = list[str]()
            if ours:
                self._refuse_erased(ours, theirs)
            if ours and not repo.contains(ours, theirs):
                target, clashes = combine(store.committer, ours, theirs, store.named(self._actor), self._label)
            received = self._count(theirs, ours)
            with files.storage_errors("update the vault's files"):
                changes = checkout.move_to(store.committer, store.state, target)
                with suppress(GitError), index_lock(repo, store.state):
                    repo.run("update-ref", f"refs/remotes/{self._label}", theirs)
        memories = (change for change in changes if space_of(change.path.removeprefix(store.committer.prefix)))
        counts = Counter("added" if not old else "changed" if new else "removed" for _, old, new in memories)
        return Exchange(self._label, received, 0, counts["added"], counts["changed"], counts["removed"], tuple(clashes))

    def push(self) -> Exchange:
        """Pull first, and again for as long as other machines get in between."""
        total = Exchange(self._label)
        tried = Counter[str | None]()
        deadline = time.monotonic() + _NETWORK_TIMEOUT
        while True:
            total = _together(total, self.pull())
            head = self._repo.head()
            sent = self._count(head, self._tip) if head else 0
            tried[self._tip] += 1
            may_retry = tried[self._tip] < _TRIES_AT_ONE_TIP and time.monotonic() < deadline
            if not sent or self._send(f"{head}:{self.ref}", may_retry):
                break
            time.sleep(random.uniform(0.1, 0.2) * tried[self._tip])
        maintain(self._store)
        return replace(total, sent=sent)

    def _send(self, refspec: str, may_retry: bool) -> bool:
        try:
            _over_network(self._repo, "push", "--quiet", "--no-verify", "--no-signed", "--", self.name, refspec)
        except GitError as error:
            if may_retry and any(sign in str(error) for sign in _RACED):
                return False
            raise
        return True

    def _fetch(self) -> str | None:
        """No ref is written, so a fetch that is killed leaves no lock behind."""
        repo = self._repo
        listed = _over_network(repo, "ls-remote", "--", self.name, self.ref)
        self._tip = next((line.split()[0] for line in listed.splitlines() if line.endswith(f"\t{self.ref}")), None)
        head = repo.head()
        if self._tip and head and len(self._tip) != len(head):
            raise GitError(
                f"{self._label} and this vault name their objects by different hashes, SHA-1 and SHA-256. Clone it "
                "with `init --from`, and move your memory there with `export` and `import`."
            )
        if self._tip and self._tip in erased.commits(self._store, "HEAD"):
            raise self._still_holds()
        if self._tip and not repo.contains(self._tip):
            _over_network(
                repo, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--refmap=", "--", self.name, self.ref
            )
        return self._tip

    def _refuse_erased(self, ours: str, theirs: str) -> None:
        repo = self._repo
        mine = erased.commits(self._store, ours)
        other = erased.commits(self._store, theirs)
        if mine and not mine.keys().isdisjoint(repo.text("rev-list", theirs, f"^{ours}").split()):
            repo.ask("gc", "--quiet", "--prune=now")  # the fetch brought the erased data back
            raise self._still_holds()
        if other and not other.keys().isdisjoint(repo.text("rev-list", ours, f"^{theirs}").split()):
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

    def _count(self, tip: str, without: str | None) -> int:
        return int(self._repo.text("rev-list", "--count", tip, *([f"^{without}"] if without else [])))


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
            listed = [line.split() for line in _over_network(repo, "ls-remote", "--symref", "--", url).splitlines()]
            if any(len(line[0]) == _SHA256_DIGITS for line in listed):
                files.remove_all(repo.git_dir)
                repo = init_repository(vault, "sha256")
            repo.run("remote", "add", "--", "origin", url)
            if branch := _default_branch(listed):
                repo.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
            repo.run("config", f"branch.{repo.branch()}.remote", "origin")
            repo.run("config", f"branch.{repo.branch()}.merge", f"refs/heads/{repo.branch()}")
            store = Store(vault, Settings())
            Remote(store, Actor("person")).pull()
            if branch and not (vault / SETTINGS_FILE).is_file():
                raise InputError(
                    f"That repository has no {SETTINGS_FILE} at its top. Clone it with git, and use the vault in it."
                )
            maintain(store)
        except BaseException:
            for made in list(vault.iterdir()) if existed else [vault]:
                files.remove_all(made)
            raise


def _default_branch(listed: list[list[str]]) -> str | None:
    """A bare repository's HEAD often names a branch that nobody ever pushed."""
    branches = [line[1] for line in listed if line[1].startswith("refs/heads/") and line[0] != "ref:"]
    wanted = [*(line[1] for line in listed if line[0] == "ref:"), "refs/heads/main", *branches]
    return next((ref.removeprefix("refs/heads/") for ref in wanted if ref in branches), None)


def _over_network(repo: Repo, *args: str) -> str:
    ssh = os.environ.get("GIT_SSH_COMMAND") or repo.ask("config", "core.sshCommand") or "ssh"
    env = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
    if "GIT_SSH" not in os.environ and Path(ssh.split()[0]).stem == "ssh":
        env["GIT_SSH_COMMAND"] = f"{ssh} -o BatchMode=yes -o ConnectTimeout=20"
    try:
        status, output, errors = repo.call(*args, env=env, timeout=_NETWORK_TIMEOUT)
    except TimeoutError:
        status = 1
        output = b""
        errors = "it took too long."
    if status:
        cause = " ".join(line for line in errors.splitlines()[:4] if not line.startswith("hint:"))
        raise GitError(f"Cannot sync with the remote: {redact(cause)} Your writes are safe here. Try again later.")
    return output.decode("utf-8", "replace")
