"""A code repository that open documents are checked against, and whether it has changed."""

from __future__ import annotations

from pathlib import Path

from goncho_md.files import read_bytes
from goncho_md.project.tree import LOCK_FILE, UndecidableError
from goncho_md.vault.settings import load_local
from goncho_md.verify.audit.lock import Lock
from goncho_md.verify.verifier import Verifiers


class Project:
    """`generation` rises with each change that `look` sees. Answers are kept in memory only, so no file is written."""

    def __init__(self, root: Path, vault: Path | None) -> None:
        self.root = root
        self.verifiers = Verifiers(load_local(vault), None)
        self.generation = 0
        self._state: object = None
        self._lock: Lock | None = None
        self.look()

    @property
    def lock(self) -> Lock:
        self._lock = self._lock or Lock(self.root)
        return self._lock

    def look(self) -> None:
        """Many editors watch no files, and a watcher can miss events, so this asks the files themselves."""
        with self.verifiers.at(self.root).run() as verifier:
            try:
                files = verifier.tree.state()
            except UndecidableError:  # there are too many to list, as each check will say
                return
            state = files, verifier.head, read_bytes(self.root, LOCK_FILE)
        if state != self._state or not files:
            self.generation += 1
            self._lock = None
        self._state = state
