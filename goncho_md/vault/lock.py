"""The vault's lock, among threads and among processes."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from goncho_md import files
from goncho_md.errors import ConflictError

if TYPE_CHECKING:
    from filelock import BaseFileLock

TIMEOUT = 120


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
