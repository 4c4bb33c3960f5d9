"""Turning journal entries into commits of exactly their own paths, even if git has replaced the files meanwhile."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from goncho_md import files
from goncho_md.errors import GitError
from goncho_md.git import commits, objects
from goncho_md.git.commits import index_lock, publish, set_entries
from goncho_md.git.objects import Blob, Difference, file_at, is_stored
from goncho_md.git.repo import Repo, address
from goncho_md.git.worktree import Filters, raw_id
from goncho_md.model import Actor
from goncho_md.text.text import one_line
from goncho_md.vault import reviews
from goncho_md.vault.document import Secret, secrets_in
from goncho_md.vault.journal import Change, Intent, Journal
from goncho_md.vault.reviews import join
from goncho_md.vault.settings import load_local
from goncho_md.vault.textfile import text_of

APPENDED = "Goncho-Appended"
"""The trailer of a batch that names a slot to which it only added lines."""

_FOR_HEAD_TO_MOVE = 0.05
_LISTED = 50
Read = Callable[[str], bytes | None]


@dataclass(slots=True)
class Draft:
    """A commit to be: vault paths with their bytes, or None to remove them."""

    actor: Actor
    message: str
    at: int
    files: dict[str, bytes | None] = field(default_factory=dict)
    blobs: Mapping[str, Blob | None] = field(default_factory=dict)  # already stored, by path in the repository


def message(subject: str, actor: Actor, operation: str, ids: Iterable[str] = (), details: Sequence[str] = ()) -> str:
    lines = [f"- {one_line(detail, 100)}" for detail in details[:_LISTED]]
    if len(details) > _LISTED:
        lines.append(f"- and {len(details) - _LISTED} more")
    trailers = [f"Goncho-Actor: {actor}", f"Goncho-Operation: {operation}"]
    if listed := " ".join(one_line(item, 80).replace(" ", "_") for item in dict.fromkeys(ids)):
        trailers.append(f"Goncho-Ids: {listed}")
    return "\n\n".join(filter(None, [one_line(subject), "\n".join(lines), "\n".join(trailers)])) + "\n"


class Committer:
    """Commits with plumbing: no hooks, and nothing that the user has staged."""

    def __init__(self, repo: Repo, vault: Path, state: Path) -> None:
        self.repo = repo._replace(may_fetch=True)  # a vault that is a partial clone still has a whole history
        self.prefix = repo.prefix(vault)
        self.signs = load_local(vault).git_sign
        self._vault = vault
        self._state = state

    def filters(self, paths: Iterable[str]) -> Filters:
        return Filters(self.repo, {self.prefix + path for path in paths})

    def person(self) -> Actor:
        return Actor("person", self.repo.user()[0])

    def blobs(self, commit: str | None, paths: Sequence[str]) -> dict[str, str]:
        """The object id of each path that the commit has."""
        found = objects.ids_at(self.repo, commit, [self.prefix + path for path in paths]) if commit else {}
        return {path.removeprefix(self.prefix): blob for path, blob in found.items()}

    def differing(self, contents: dict[str, bytes | None]) -> dict[str, bytes | None]:
        """Those of the contents that the last commit does not hold."""
        in_head = self.blobs(self.repo.head(), list(contents))
        filters = self.filters(contents)
        ids = {
            path: None if data is None else filters.blob_id(self.prefix + path, data, len(in_head.get(path, "")))
            for path, data in contents.items()
        }
        return {path: data for path, data in contents.items() if ids[path] != in_head.get(path)}

    def new_secrets(self, path: str, data: bytes | None) -> list[Secret]:
        """Those that committing this version would add to git."""
        secrets = secrets_in(text_of(data))
        stored = file_at(self.repo, "HEAD", self.prefix + path) if secrets else None
        known = {secret.fingerprint for secret in secrets_in(text_of(stored))} if stored else ()
        return [secret for secret in secrets if secret.fingerprint not in known]

    def hand_edit(self, edited: dict[str, bytes | None], at: int, waiting: Sequence[Change] = ()) -> Draft:
        """If it takes back a write, the clash that keeps that write is saved and goes into the same commit."""
        names = list(edited)
        verb = "Remove" if all(data is None for data in edited.values()) else "Edit"
        subject = f"{verb} {names[0].rpartition('/')[2]}" if len(names) == 1 else f"{verb} {len(names)} files"
        draft = Draft(self.person(), message(subject, self.person(), "edit", details=names), at, dict(edited))
        for path, _, data in reviews.clashes(self.repo, self.prefix, edited, waiting).values():
            if data and not (self._vault / path).exists():
                files.replace(self._vault / path, data)
                draft.files[path] = data
        return draft

    def replay(self, intents: Sequence[Intent]) -> None:
        with index_lock(self.repo, self._state) as scratch:
            head = self._head_if_free()
            if not (drafts := self._drafts(intents, head)):
                return
            # A checkout changes the files and lets go of the index before it moves HEAD. Until then, its work looks
            # like an edit by hand.
            if len(drafts) > len({intent.group for intent in intents}):
                time.sleep(_FOR_HEAD_TO_MOVE)
            self._commit(drafts, head, scratch)

    def commit(self, drafts: Sequence[Draft]) -> str:
        with index_lock(self.repo, self._state) as scratch:
            return self._commit(drafts, self._head_if_free(), scratch)

    def _head_if_free(self) -> str | None:
        if reason := self.repo.busy():
            raise GitError(f"git is busy, as {reason}")
        return self.repo.head()

    def _drafts(self, intents: Sequence[Intent], head: str | None) -> list[Draft]:
        changes = [change for intent in intents for change in intent.changes]
        # Asking about thousands of new files in a batch is slow. They are in HEAD together or not at all.
        old = {change.path for change in changes if change.before is not None}
        firsts = {next(group).changes[0].path for _, group in groupby(intents, lambda intent: intent.group)}
        in_head = self.blobs(head, sorted(old | firsts))
        if any(path in in_head for path in firsts - old):
            in_head = self.blobs(head, sorted({change.path for change in changes}))
        # A crash after the commit, or a person's own commit, may have put some versions in HEAD already.
        landed: dict[str, int] = {}
        filters = self.filters(change.path for change in changes)
        for position, change in enumerate(changes):
            for version, data in ((2 * position, change.before), (2 * position + 1, change.after)):
                if change.path not in landed and filters.is_blob(
                    self.prefix + change.path, data, in_head.get(change.path)
                ):
                    landed[change.path] = version
        drafts: list[Draft] = []
        latest: dict[str, bytes | None] = {}
        position = 0
        for _, grouped in groupby(intents, lambda intent: (intent.group, intent.actor)):
            group, start = list(grouped), position
            edits: dict[str, bytes | None] = {}
            written: dict[str, bytes | None] = {}
            for change in (change for intent in group for change in intent.changes):
                since = landed.get(change.path, -1)
                if (
                    2 * position > since
                    and latest.get(change.path, ...) != change.before
                    and not self.new_secrets(change.path, change.before)
                ):
                    edits[change.path] = change.before
                if 2 * position + 1 > since:
                    written[change.path] = change.after
                latest[change.path] = change.after
                position += 1
            if edits:
                drafts.append(self.hand_edit(edits, group[0].at, changes[:start]))
            if written:
                drafts.append(Draft(Actor.parse(group[0].actor), _message_of(group), group[-1].at, written))
        return drafts

    def _commit(self, drafts: Sequence[Draft], head: str | None, scratch: Path) -> str:
        tip, entries = self.write_objects(drafts, [head] if head else [])
        set_entries(self.repo, scratch, entries, len(tip))
        if reason := self.repo.under_way():  # since we looked
            raise GitError(f"git is busy, as {reason}")
        # The index goes first: if the ref went first and we died, the user's next commit would delete the memory.
        publish(self.repo, scratch)
        commits.move_head(self.repo, tip, head)
        return tip

    def write_objects(self, drafts: Sequence[Draft], parents: Sequence[str]) -> tuple[str, dict[str, Blob | None]]:
        """Store a chain of commits without moving any ref. Returns its tip, and the last version of each file."""
        filters = self.filters(path for draft in drafts for path in draft.files)
        chain = []
        final: dict[str, Blob | bytes | None] = {}
        for draft in drafts:
            stored = {
                self.prefix + path: _as_stored(filters, self.prefix + path, data) for path, data in draft.files.items()
            }
            text = draft.message if filters.drivers.keys().isdisjoint(stored) else _without_words(draft.message)
            chain.append(commits.NewCommit(self._identity(draft.actor), draft.at, text, {**draft.blobs, **stored}))
            final |= stored
        made = commits.store(self.repo, chain, parents)
        try:
            tip = commits.signed(self.repo, made, parents) if self.signs else made[-1]
        except GitError as error:
            raise GitError(f"`git.sign` is on, and the commit cannot be signed. {error}") from error
        return tip, {
            path: Blob("100644", raw_id(content, len(tip))) if isinstance(content, bytes) else content
            for path, content in sorted(final.items())
        }

    def merge_into_edited(self, change: Difference) -> None:
        """A file that was saved while git's version of it changed gets both changes. They count as a hand edit."""
        if not change.path.startswith(self.prefix):
            return
        path = change.path.removeprefix(self.prefix)
        base, theirs = objects.versions(self.repo, [change])[change.path]
        data, question = join(path, base, files.read_bytes(self._vault, path), theirs, appends=False)
        if question and question.after:
            files.replace(self._vault / question.path, question.after)
        if data is not None:
            files.replace(self._vault / path, data)

    def _identity(self, actor: Actor) -> str:
        if actor.kind == "person" and actor.name in ("", self.repo.user()[0]):
            return "{} <{}>".format(*self.repo.user())
        return f"{actor.name if actor.kind == 'person' else actor} <{address(actor)}>"


def _as_stored(filters: Filters, path: str, data: bytes | None) -> Blob | bytes | None:
    is_converted = data is not None and filters.converts(path, data)
    return Blob("100644", filters.blob_id(path, data or b"", 0, store=True)) if is_converted else data


def _without_words(text: str) -> str:
    """A filter may encrypt the files, and no filter covers a message. The trailers hold only ids and names."""
    return "Change memories\n\n" + text.rpartition("\n\n")[2]


def _message_of(group: Sequence[Intent]) -> str:
    first = group[0]
    ids = [item for intent in group for item in intent.ids]
    if len(group) == 1:
        return message(first.summary, Actor.parse(first.actor), first.operation, ids)
    summaries = [intent.summary for intent in group]
    if all(intent.operation == "resolve" for intent in group):
        return message(f"Decide {len(group)} items", Actor.parse(first.actor), "resolve", ids, summaries)
    appended = {intent.changes[0].path for intent in group if intent.operation == "slot-append"}
    appended -= {change.path for intent in group if intent.operation != "slot-append" for change in intent.changes}
    trailers = "".join(f"{APPENDED}: {one_line(path, 500)}\n" for path in sorted(appended))
    subject = f"Write {len(group)} changes ({', '.join(dict.fromkeys(intent.operation for intent in group))})"
    return message(subject, Actor.parse(first.actor), "batch", ids, summaries) + trailers


def stranded(committer: Committer, read: Read, intents: Sequence[Intent]) -> dict[str, int]:
    """For each file that git has replaced, how many of the intents came before that.

    On a detached HEAD or during a rebase, a write waits in the journal. If the person then aborts, stashes or checks
    out something else, git puts one of its own versions in the file's place.
    """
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
    """Merge those writes into whatever is there now, in the caller's transaction. A second try adds nothing twice."""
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
