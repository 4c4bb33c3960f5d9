"""Edits that take back all of our last writes, as an outdated editor buffer does, or a git command that fails.

Only the person knows whether they meant it. So their version stays in place, and the writes wait beside it as a clash.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, takewhile

from goncho_md.git import log
from goncho_md.git.objects import file_at
from goncho_md.git.repo import Repo
from goncho_md.vault.clashes import question
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import space_of
from goncho_md.vault.merge import ClashError, merge
from goncho_md.vault.textfile import text_of

MOST_FILES = 20  # no editor saves more at once
_MOST_WRITES = 100


def clashes(
    repo: Repo, prefix: str, edited: Mapping[str, bytes | None], waiting: Sequence[Change] = ()
) -> dict[str, Change]:
    """For each such file, the review item that has the edit and the writes. Those `waiting` are not commits yet."""
    found = {}
    for path, data in [(path, data) for path, data in edited.items() if data and space_of(path)][:MOST_FILES]:
        newest_first = chain((one for one in reversed(waiting) if one.path == path), _committed(repo, prefix + path))
        if writes := list(takewhile(partial(_takes_back, data), newest_first)):
            both = writes[0].after
            with suppress(ClashError):
                both = merge(writes[-1].before, data, both, side="theirs")
            found[path] = question(path, data, both)
    return found


def _committed(repo: Repo, path: str) -> Iterator[Change]:
    """Our writes since a person last edited the file."""
    for entry in log.entries(repo, [path], limit=_MOST_WRITES):
        if entry.trailer("Goncho-Operation") in ("", "edit"):
            return
        yield Change(path, file_at(repo, f"{entry.id}^", path), file_at(repo, entry.id, path))


def _takes_back(edit: bytes, write: Change) -> bool:
    kept, before, after = (set(text_of(data).splitlines()) for data in (edit, write.before, write.after))
    return bool(before and after - before and kept.isdisjoint(after - before))
