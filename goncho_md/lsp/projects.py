"""A code repository that open documents are checked against, and whether it has changed."""

from __future__ import annotations

from pathlib import Path

from goncho_md.project.tree import UndecidableError
from goncho_md.vault.settings import load_local
from goncho_md.verify.verifier import Verifiers


class Project:
    """`generation` rises with each change that `look` sees. Answers are kept in memory only, so no file is written."""

    def __init__(self, root: Path, vault: Path | None) -> None:
        self.root = root
        self.verifiers = Verifiers(load_local(vault), None)
        self.generation = 0
        self._state: tuple[str, str | None] | None = None
        self.look()

    def look(self) -> None:
        """Many editors watch no files, and a watcher can miss events, so this asks the files themselves."""
        with self.verifiers.at(self.root).run() as verifier:
            try:
                files = verifier.tree.state()
            except UndecidableError:  # there are too many to list, as each check will say
                return
            state = files, verifier.head
        if state != self._state or not files:
            self.generation += 1
        self._state = state
