"""The only code that changes memory files: lock, journal, replace, commit."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from goncho_md import files
from goncho_md.errors import ConflictError, GitError, LimitError, NotFoundError, PermissionDeniedError, StorageError
from goncho_md.files import MAX_FILE
from goncho_md.git.repo import Repo, login_name
from goncho_md.model import Actor
from goncho_md.vault.journal import Change, Intent, Journal
from goncho_md.vault.layout import CACHE, new_id, state_folder
from goncho_md.vault.settings import FORMAT, Settings

if TYPE_CHECKING:
    from filelock import BaseFileLock

    from goncho_md.vault.commits import Committer

_NOT_SET_UP = "The filter `{}` of .gitattributes is not set up here. Set it up, as with `git-crypt unlock`."
TIMEOUT = 120


@dataclass(slots=True)
class Transaction:
    """`committed` is known once the outermost transaction has ended."""

    batch: bool
    group: str = field(default_factory=new_id)
    unflushed: set[Path] = field(default_factory=set)
    filtered: dict[frozenset[str], bool] = field(default_factory=dict)
    committed: bool = False


class Store:
    def __init__(self, vault: Path, settings: Settings) -> None:
        self.vault = vault
        self.settings = settings
        self.repo = Repo.around(vault)
        self.prefix = self.repo.prefix(vault) if self.repo else ""
        self.state = state_folder(self.repo.git_dir, self.prefix) if self.repo else vault / CACHE / "state"
        self.mode = (
            "manual" if self.repo is None else settings.commit or ("auto" if self.repo.top == vault else "manual")
        )
        self.journal = Journal(self.state / "journal")
        self.waiting_on: str | None = None
        self.away = self.state / "away"
        """It is there while the journal has writes that were made with git off its branch, or in mid-operation."""
        self.lock = VaultLock(self.state)
        self._current: Transaction | None = None

    @cached_property
    def committer(self) -> Committer:
        from goncho_md.vault.commits import Committer

        if self.repo is None:
            raise GitError(f"{self.vault} is not in a git repository. Run `goncho-md init` on it.")
        return Committer(self.repo, self.vault, self.state)

    def require_in_place(self) -> None:
        """Going on would make a new folder where the vault was, and write there."""
        if not self.vault.is_dir() or (self.repo and not self.repo.exists()):
            raise NotFoundError(f"The vault is no longer at {self.vault}. Open it again where it is now.")

    def require_unlocked(self, space: str) -> str | None:
        """Encrypted files must not pass for an empty memory. If they read as text, it returns a warning."""
        from goncho_md.git.worktree import not_set_up

        filters = not_set_up(self.repo, self.prefix + space) if self.repo else {}
        notes = {path.removeprefix(self.prefix): name for path, name in filters.items() if path.endswith(".md")}
        for path, name in notes.items():
            if (self.read(path) or b"").startswith(b"\0"):
                raise GitError(f"{self.vault} is locked. {_NOT_SET_UP.format(name)}")
        return next((f"Some files may still be encrypted. {_NOT_SET_UP.format(name)}" for name in notes.values()), None)

    def is_filtered(self, paths: frozenset[str]) -> bool:
        """Whether git passes any of these through a filter. A batch asks once."""
        known = self._current.filtered if self._current else {}
        if paths not in known:
            known[paths] = bool(self.repo and self.committer.filters(paths).drivers)
        return known[paths]

    def named(self, actor: Actor) -> Actor:
        if actor.name:
            return actor
        return self.committer.person() if self.repo else Actor("person", login_name())

    @contextmanager
    def transaction(self, batch: bool = False) -> Iterator[Transaction]:
        """Exclude other writers, and commit what was written on the way out, error or not."""
        if self.settings.format > FORMAT:
            raise PermissionDeniedError(
                f"The vault has format {self.settings.format}, and this release writes {FORMAT}. Upgrade goncho-md."
            )
        if self._current and self.lock.is_held:
            yield self._current
            return
        self.require_in_place()
        with self.lock.take():
            with files.storage_errors("recover the journal"):
                self._recover()
                with suppress(GitError):
                    self._finish_checkout()
            self._current = current = Transaction(batch)
            try:
                self._bring_back_stranded()
                yield current
            finally:
                self._current = None
                self.require_in_place()
                with files.storage_errors("flush the vault to disk"):
                    files.flush_all(current.unflushed)
                current.committed = self.commit_pending()

    def read(self, path: str) -> bytes | None:
        return files.read_bytes(self.vault, path)

    def write(
        self, changes: Sequence[Change], *, actor: Actor, operation: str, summary: str, ids: Sequence[str] = ()
    ) -> None:
        """Change files, all or none. Raises `ConflictError` if one no longer holds its `before`."""
        for change in changes:
            if max(len(change.before or b""), len(change.after or b"")) > MAX_FILE:
                raise LimitError(f"{change.path} would pass the limit of {MAX_FILE >> 20} MiB. Split it.")
        with self.transaction() as current, files.storage_errors("write to the vault"):
            intent = Intent(
                str(self.named(actor)), operation, summary, tuple(ids), tuple(changes), current.group, int(time.time())
            )
            self.require_in_place()
            self._expect(changes)
            self._require_checked_out([change.path for change in changes if change.before is None])
            size = self.journal.size()
            targets = [self.vault / change.path for change in changes]
            staged: dict[Path, Path] = {}
            try:
                for change, target in zip(changes, targets, strict=True):
                    if change.after is not None:
                        # A new file in a batch can be flushed at its end. A replacement cannot: it risks the old text.
                        durable = not current.batch or change.before is not None
                        staged[target] = files.stage(target, change.after, None if durable else current.unflushed)
                self.journal.append(intent, durable=not current.batch)
                self._expect(changes)  # editors ignore our lock
                _put_in_place(changes, targets, staged)
            except BaseException:
                self.journal.truncate(size)
                for file in staged.values():
                    file.unlink(missing_ok=True)
                raise
            current.unflushed.update(target.parent for target in targets)
            if current.batch:
                current.unflushed.update(targets, [self.journal.file])
            self.journal.mark_done()

    def _require_checked_out(self, paths: Sequence[str]) -> None:
        """Outside a sparse checkout, a file that seems new may be one that git has, and the write would replace it."""
        if paths and (hidden := self.outside_checkout(paths)):
            raise ConflictError(
                f"{hidden[0]} is outside this clone's sparse checkout. Add its folder with `git sparse-checkout add`."
            )

    def outside_checkout(self, places: Sequence[str]) -> list[str]:
        """The files at or under these places that git has, but keeps off the disk."""
        from goncho_md.git.worktree import outside_sparse_checkout

        if self.repo is None:
            return []
        hidden = outside_sparse_checkout(self.repo, [self.prefix + place for place in places])
        return [path.removeprefix(self.prefix) for path in hidden]

    def _bring_back_stranded(self) -> None:
        if self.away.exists() and not self.committer.repo.busy():
            from goncho_md.vault.commits import bring_back

            with files.storage_errors("bring back the writes that git set aside"):
                bring_back(self.committer, self.journal, self.read, self.write)
                self.away.unlink()

    def _expect(self, changes: Sequence[Change]) -> None:
        for change in changes:
            if self.read(change.path) != change.before:
                raise ConflictError(f"{change.path} changed while it was being written. Read it again and retry.")

    def _recover(self) -> list[Intent]:
        """Finish a write that was cut short, and return all that await a commit."""
        intents, end = self.journal.read()
        self.journal.truncate(end)
        if intents and not intents[-1].done:
            for change in intents[-1].changes:
                target = self.vault / change.path
                for litter in target.parent.glob(".goncho-*.tmp"):
                    litter.unlink()
                with suppress(StorageError):
                    if self.read(change.path) == change.before:
                        _set(target, change.after)
            self.journal.mark_done()
        return intents

    def _finish_checkout(self) -> None:
        from goncho_md.git import checkout

        if self.mode == "auto" or checkout.is_unfinished(self.state):
            checkout.finish(self.committer.repo, self.state, self.committer.merge_into_edited)

    def commit_pending(self) -> bool:
        """Commit what the journal holds. If git will not, the files are safe and a later call tries again."""
        self.waiting_on = None
        try:
            self._finish_checkout()
            if self.mode == "manual":
                self.journal.truncate()
                return False
            if self.journal.size():
                if reason := self.committer.repo.busy() if self.away.exists() else self.committer.repo.under_way():
                    self.waiting_on = f"git is busy, as {reason}"
                    self.away.touch()
                elif self.away.exists():
                    self.waiting_on = "git came back to its branch just now"  # the next transaction sorts that out
                else:
                    self._replay()
        except (GitError, OSError) as error:
            self.waiting_on = str(error)
        if self.waiting_on:
            import logging

            logging.getLogger(__name__).info("Commits wait: %s", self.waiting_on)
        return self.waiting_on is None

    def _replay(self) -> None:
        try:
            self.committer.replay(self._recover())
        except GitError:
            self.away.touch()  # whoever holds git may be about to replace the files
            raise
        if reason := self.committer.repo.busy():
            self.waiting_on = f"git is busy, as {reason}"
            self.away.touch()  # a rebase that has just begun may not have seen this commit, and would drop it
        else:
            self.journal.truncate()


def _put_in_place(changes: Sequence[Change], targets: Sequence[Path], staged: Mapping[Path, Path]) -> None:
    """If one file refuses, as an open one does on Windows, those before it are put back."""
    with ExitStack() as undo:
        for change, target in zip(changes, targets, strict=True):
            if change.after is None:
                files.remove(target)
            else:
                files.swap(staged[target], target)
            undo.callback(_set, target, change.before)
        undo.pop_all()


def _set(file: Path, data: bytes | None) -> None:
    if data is None:
        files.remove(file)
    else:
        files.replace(file, data)


class VaultLock:
    """Threads queue in order. The next process holds a turnstile, or a busy one would take the lock straight back."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self._queue: list[int] = []
        self._moved = threading.Condition()
        self._owner: int | None = None

    @cached_property
    def _file_locks(self) -> list[BaseFileLock]:
        from filelock import FileLock

        return [FileLock(self._state / name, thread_local=False) for name in ("turnstile", "lock")]

    @property
    def is_held(self) -> bool:
        """By this thread."""
        return self._owner == threading.get_ident()

    @contextmanager
    def take(self) -> Iterator[None]:
        if self.is_held:
            yield
            return
        with ExitStack() as held:
            with files.storage_errors("lock the vault"):
                try:
                    self._wait(held, time.monotonic() + TIMEOUT)
                except TimeoutError:
                    raise ConflictError(
                        f"Other writers have held the vault for {TIMEOUT} s. Try again when they are done."
                    ) from None
            self._owner = threading.get_ident()
            try:
                yield
            finally:
                self._owner = None

    def _wait(self, held: ExitStack, deadline: float) -> None:
        me = threading.get_ident()
        with self._moved:
            self._queue.append(me)
            held.callback(self._leave, me)
            if not self._moved.wait_for(lambda: self._queue[0] == me, _left(deadline)):
                raise TimeoutError
        self._state.mkdir(parents=True, exist_ok=True)
        turnstile, processes = self._file_locks
        with turnstile.acquire(_left(deadline), poll_interval=0.01):
            held.enter_context(processes.acquire(_left(deadline), poll_interval=0.002))

    def _leave(self, thread: int) -> None:
        with self._moved:
            self._queue.remove(thread)
            self._moved.notify_all()


def _left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0)
