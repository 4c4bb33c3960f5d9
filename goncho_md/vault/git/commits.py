"""Turning journal entries into commits of exactly their own paths."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from goncho_md.errors import GitError
from goncho_md.git.filters import Filters
from goncho_md.git.lock import index_lock, publish
from goncho_md.git.objects import Blob, file_at
from goncho_md.git.repo import Repo, address
from goncho_md.model import Actor
from goncho_md.text.text import one_line
from goncho_md.vault.git import overwrites
from goncho_md.vault.journal import Intent
from goncho_md.vault.masking import Secret, secrets_in
from goncho_md.vault.settings import load_local
from goncho_md.vault.textfile import text_of

APPENDED = "Goncho-Appended"
"""The trailer of a batch that names a slot to which it only added lines."""

_FOR_HEAD_TO_MOVE = 0.05
_SCRATCH_REF = b"refs/goncho/import"
_LISTED = 50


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


def hand_edit(files: dict[str, bytes | None], person: Actor, at: int) -> Draft:
    names = list(files)
    verb = "Remove" if all(data is None for data in files.values()) else "Edit"
    subject = f"{verb} {names[0].rpartition('/')[2]}" if len(names) == 1 else f"{verb} {len(names)} files"
    return Draft(person, message(subject, person, "edit", details=names), at, files)


class Committer:
    """Commits with plumbing: no hooks, and nothing that the user has staged."""

    def __init__(self, repo: Repo, vault: Path, state: Path) -> None:
        self.repo = repo._replace(may_fetch=True)  # a vault that is a partial clone still has a whole history
        self.prefix = "" if vault == repo.top else vault.relative_to(repo.top).as_posix() + "/"
        self.signs = load_local(vault).git_sign
        self._state = state

    def filters(self, paths: Iterable[str]) -> Filters:
        return Filters(self.repo, {self.prefix + path for path in paths})

    def person(self) -> Actor:
        return Actor("person", self.repo.user()[0])

    def blobs(self, commit: str | None, paths: Sequence[str]) -> dict[str, str]:
        """The object id of each path that the commit has."""
        if not commit or not paths:
            return {}
        asked = b"".join(os.fsencode(f"{commit}:{self.prefix}{path}") + b"\n" for path in paths)
        answers = self.repo.run("cat-file", "--batch-check=%(objectname)", stdin=asked).split(b"\n")
        return {path: line.decode() for path, line in zip(paths, answers, strict=False) if b" " not in line}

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
        position = self.repo.position()
        if reason := self.repo.busy(position):
            raise GitError(f"git is busy, as {reason}")
        return position.commit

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
            group = list(grouped)
            edits: dict[str, bytes | None] = {}
            files: dict[str, bytes | None] = {}
            for change in (change for intent in group for change in intent.changes):
                since = landed.get(change.path, -1)
                if (
                    2 * position > since
                    and latest.get(change.path, ...) != change.before
                    and not self.new_secrets(change.path, change.before)
                ):
                    edits[change.path] = change.before
                if 2 * position + 1 > since:
                    files[change.path] = change.after
                latest[change.path] = change.after
                position += 1
            if edits:
                edit = hand_edit(edits, self.person(), group[0].at)
                edit.message += overwrites.trailers(overwrites.overwritten(self.repo, self.prefix, edits))
                drafts.append(edit)
            if files:
                drafts.append(Draft(Actor.parse(group[0].actor), _message_of(group), group[-1].at, files))
        return drafts

    def _commit(self, drafts: Sequence[Draft], head: str | None, scratch: Path) -> str:
        tip, entries = self.write_objects(drafts, [head] if head else [])
        self.repo.run(
            "update-index", "--add", "-z", "--index-info", stdin=entries, env={"GIT_INDEX_FILE": str(scratch)}
        )
        if reason := self.repo.under_way():  # since we looked
            raise GitError(f"git is busy, as {reason}")
        # The index goes first: if the ref went first and we died, the user's next commit would delete the memory.
        publish(self.repo, scratch)
        self.move_head(tip, head)
        return tip

    def move_head(self, tip: str, old: str | None) -> None:
        identity = {"GIT_COMMITTER_NAME": "goncho-md", "GIT_COMMITTER_EMAIL": "goncho-md@goncho.invalid"}
        self.repo.run("update-ref", "-m", "goncho-md", "HEAD", tip, old or "", env=identity)

    def write_objects(self, drafts: Sequence[Draft], parents: Sequence[str]) -> tuple[str, bytes]:
        """Store a chain of commits without moving any ref. Returns its tip, and index entries for its files."""
        filters = self.filters(path for draft in drafts for path in draft.files)
        stream: list[bytes] = []
        final: dict[str, bytes | None] = {}
        for number, draft in enumerate(drafts, 1):
            files = {self.prefix + path: data for path, data in draft.files.items()}
            is_filtered = not filters.drivers.keys().isdisjoint(files)
            who = f"{self._identity(draft.actor)} {draft.at} {time.strftime('%z', time.localtime(draft.at))}"
            stream += [b"commit %s\nmark :%d\n" % (_SCRATCH_REF, number), f"author {who}\ncommitter {who}\n".encode()]
            stream.append(_data((_without_words(draft.message) if is_filtered else draft.message).encode()))
            if number == 1:
                stream += [f"{'merge' if at else 'from'} {parent}\n".encode() for at, parent in enumerate(parents)]
            for path, blob in sorted(draft.blobs.items(), key=lambda item: item[1] is not None):
                stream.append((f"M {blob.mode} {blob.id} " if blob else "D ").encode() + _quoted(path) + b"\n")
            stream += [_file_command(filters, path, data) for path, data in files.items()]
            stream.append(b"\nget-mark :%d\n" % number)
            final |= files
        stream.append(b"reset %s\n\ndone\n" % _SCRATCH_REF)
        made = self.repo.run("fast-import", "--quiet", "--done", stdin=b"".join(stream)).decode().split()
        tip = self._signed(made, parents) if self.signs else made[-1]
        entries = [
            (f"0 {'0' * len(tip)}" if data is None else f"100644 {filters.blob_id(path, data, len(tip))}")
            + f"\t{path}\0"
            for path, data in sorted(final.items())
        ]
        return tip, os.fsencode("".join(entries))

    def _signed(self, commits: Sequence[str], parents: Sequence[str]) -> str:
        """fast-import cannot sign, so each commit is made again. Its committer is the user, whose key it is."""
        names = ("AUTHOR_NAME", "AUTHOR_EMAIL", "AUTHOR_DATE", "COMMITTER_NAME", "COMMITTER_EMAIL")
        for commit in commits:
            *author, text = self.repo.text("log", "-1", "--format=%an%x00%ae%x00%aI%x00%B", commit).split("\0")
            env = {f"GIT_{name}": value for name, value in zip(names, [*author, *self.repo.user()], strict=True)}
            options = [word for parent in parents for word in ("-p", parent)]
            try:
                made = self.repo.run(
                    "commit-tree", "-S", *options, f"{commit}^{{tree}}", stdin=f"{text}\n".encode(), env=env
                )
            except GitError as error:
                raise GitError(f"`git.sign` is on, and the commit cannot be signed. {error}") from error
            parents = [made.decode().strip()]
        return parents[0]

    def _identity(self, actor: Actor) -> str:
        if actor.kind == "person" and actor.name in ("", self.repo.user()[0]):
            return "{} <{}>".format(*self.repo.user())
        return f"{actor.name if actor.kind == 'person' else actor} <{address(actor)}>"


def _file_command(filters: Filters, path: str, data: bytes | None) -> bytes:
    if data is None:
        return b"D %s\n" % _quoted(path)
    if path in filters.drivers:
        return b"M 100644 %s %s\n" % (filters.blob_id(path, data, 0, store=True).encode(), _quoted(path))
    return b"M 100644 inline %s\n%s" % (_quoted(path), _data(data))


def _without_words(text: str) -> str:
    """A filter may encrypt the files, and no filter covers a message. The trailers hold only ids and names."""
    return "Change memories\n\n" + text.rpartition("\n\n")[2]


def _message_of(group: Sequence[Intent]) -> str:
    first = group[0]
    ids = [item for intent in group for item in intent.ids]
    if len(group) == 1:
        return message(first.summary, Actor.parse(first.actor), first.operation, ids)
    summaries = [intent.summary for intent in group]
    appended = {intent.changes[0].path for intent in group if intent.operation == "slot-append"}
    appended -= {change.path for intent in group if intent.operation != "slot-append" for change in intent.changes}
    trailers = "".join(f"{APPENDED}: {one_line(path, 500)}\n" for path in sorted(appended))
    return message(f"Write {len(group)} changes", Actor.parse(first.actor), "batch", ids, summaries) + trailers


def _data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)


def _quoted(path: str) -> bytes:
    return b'"%s"' % os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
