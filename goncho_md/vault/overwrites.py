"""Edits that take back all of our last write, as an outdated editor buffer does, or a git command that it raced with.

The write stays in history. The edit's commit names it in a trailer, so that `status` can say where it went.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta

from goncho_md.git import log
from goncho_md.git.objects import file_at
from goncho_md.git.repo import Repo
from goncho_md.text.text import one_line
from goncho_md.vault import dates
from goncho_md.vault.textfile import text_of

_TRAILER = "Goncho-Overwrote"
MOST_CHECKED = 20
_BY_A_PERSON = ("", "edit", "revert", "rollback", "repair")


def overwritten(repo: Repo, prefix: str, edited: Mapping[str, bytes | None]) -> dict[str, str]:
    """Maps each such file to the commit of the write."""
    found = {}
    for path in [path for path, data in edited.items() if data][:MOST_CHECKED]:
        last = log.last_change(repo, prefix + path)
        if last is None or last.trailer("Goncho-Operation") in ("", "edit"):
            continue
        before, after = (file_at(repo, version, prefix + path) for version in (f"{last.id}^", last.id))
        added = set(text_of(after).splitlines()) - set(text_of(before).splitlines())
        if before and added and added.isdisjoint(text_of(edited[path]).splitlines()):
            found[path] = last.short_id
    return found


def trailers(found: Mapping[str, str]) -> str:
    return "".join(f"{_TRAILER}: {commit} {one_line(path, 500)}\n" for path, commit in found.items())


def recent(repo: Repo, prefix: str) -> dict[str, str]:
    """Those of the past day, until a person changes the file again. An agent's next write mends nothing."""
    found: dict[str, str] = {}
    for edit in log.entries(repo, since=dates.now() - timedelta(days=1), saying=[f"{_TRAILER}:"], limit=MOST_CHECKED):
        for commit, _, path in (note.partition(" ") for note in edit.trailers.get(_TRAILER, ())):
            since = log.entries(repo, [prefix + path], without=edit.id)
            if not any(entry.trailer("Goncho-Operation") in _BY_A_PERSON for entry in since):
                found.setdefault(path, commit)
    return found
