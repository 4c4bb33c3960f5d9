"""What others have changed in a team's vault, on a branch that is checked out here and is not merged yet.

Such a file is read as it was before the branch. So it can pin, release, retire and set nothing, whoever it names as
its author. The user's own commits and edits are read as they are.
"""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from goncho_md import files
from goncho_md.git import objects, provenance
from goncho_md.git.repo import Repo
from goncho_md.vault.layout import derived_id

_LOOK_EVERY = 0.5


class Unmerged:
    def __init__(self, repo: Repo, vault: Path) -> None:
        self._repo = repo
        self._folder = "" if vault == repo.top else vault.relative_to(repo.top).as_posix()
        self._accepted = repo.common_dir / "goncho" / "accepted"
        # It spares a short-lived process all but one question to git.
        self._clear = repo.git_dir / "goncho" / f"merged-{derived_id(self._folder)}"
        self._looked = "", 0.0
        self._found: tuple[str, dict[str, bytes | None]] = "", {}

    def files(self) -> dict[str, bytes | None]:
        """By vault path, the bytes to read in place of each such file. None if the branch has added it."""
        checkout = provenance.last_checkout(self._repo)
        if self._looked[0] != checkout or time.monotonic() >= self._looked[1]:
            heads, refs = provenance.checked_out(self._repo)
            accepted = _text(self._accepted).split()
            version = derived_id(refs, *heads, *accepted)
            if version != self._found[0]:
                self._found = version, {} if _text(self._clear) == version else self._find(heads, accepted, version)
            self._looked = checkout, time.monotonic() + _LOOK_EVERY
        return self._found[1]

    def _find(self, heads: list[str], accepted: list[str], version: str) -> dict[str, bytes | None]:
        tips = provenance.default_tips(self._repo) if heads else []
        found: dict[str, objects.Blob | None] = {}
        for head in heads if tips else ():
            found = provenance.unmerged(self._repo, head, tips + accepted, self._folder) | found
        if not found:
            with suppress(OSError):
                files.replace(self._clear, version.encode())
            return {}
        data = objects.contents(self._repo, found.items())
        skipped = len(self._folder) + bool(self._folder)
        return {path[skipped:]: data[blob.id] if blob and blob.regular else None for path, blob in found.items()}

    def accept(self) -> None:
        """Believe what is checked out now, and nothing that is added to the branch later."""
        heads, _ = provenance.checked_out(self._repo)
        with files.storage_errors("save the accepted branches"):
            files.replace(self._accepted, "\n".join(dict.fromkeys([*_text(self._accepted).split(), *heads])).encode())

    def withdraw(self) -> None:
        with files.storage_errors("save the accepted branches"):
            self._accepted.unlink(missing_ok=True)


def _text(file: Path) -> str:
    return file.read_text(errors="replace") if file.exists() else ""
