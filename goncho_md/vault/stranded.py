"""Writes that git took out of the files before they could be committed.

On a detached HEAD or during a rebase, a write waits in the journal. If the person then aborts, stashes or checks out
something else, git puts one of its own versions in the file's place. The journal still has the write, and it is merged
into whatever is there once git is back on a branch.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from goncho_md.git.objects import is_stored
from goncho_md.git.worktree import Filters
from goncho_md.model import Actor
from goncho_md.vault.commits import Committer
from goncho_md.vault.journal import Change, Intent, Journal
from goncho_md.vault.reviews import join

Read = Callable[[str], bytes | None]


def stranded(committer: Committer, read: Read, intents: Sequence[Intent]) -> dict[str, int]:
    """For each file that git has replaced, how many of the intents came before that."""
    written: dict[str, bytes | None] = {}
    found: list[tuple[str, int, bytes | None]] = []
    for number, intent in enumerate(intents):
        for path, before, after in intent.changes:
            if written.get(path, before) != before:
                found.append((path, number, before))
            written[path] = after
    found += [(path, len(intents), now) for path, after in written.items() if (now := read(path)) != after]
    return {path: number for path, number, data in found if _is_from_git(committer, path, data)}


def bring_back(committer: Committer, journal: Journal, read: Read, write: Callable[..., None]) -> None:
    """The caller holds a transaction. If this is cut short, doing it again adds nothing twice."""
    intents = journal.read()[0]
    lost = stranded(committer, read, intents)
    kept = []
    for number, intent in enumerate(intents):
        again = [change for change in intent.changes if number < lost.get(change.path, 0)]
        if changes := [new for change in again for new in _merged(read, change, intent.operation == "slot-append")]:
            write(
                changes,
                actor=Actor.parse(intent.actor),
                operation=intent.operation,
                summary=intent.summary,
                ids=intent.ids,
            )
        kept.append(intent._replace(changes=tuple(change for change in intent.changes if change not in again)))
    if lost:
        journal.rewrite([intent for intent in kept if intent.changes] + journal.read()[0][len(intents) :])


def _is_from_git(committer: Committer, path: str, data: bytes | None) -> bool:
    """Anything else is an edit by hand, made after the write and with the write in sight."""
    repo = committer.repo
    inside = committer.prefix + path
    blob = None if data is None else Filters(repo, [inside]).blob_id(inside, data, len(repo.head() or ""))
    return blob is None or is_stored(repo, blob)


def _merged(read: Read, change: Change, appends: bool) -> list[Change]:
    now = read(change.path)
    data, question = join(change.path, change.before, now, change.after, appends=appends)
    changes = [Change(change.path, now, data)] if data != now else []
    return [*changes, question] if question and read(question.path) is None else changes
