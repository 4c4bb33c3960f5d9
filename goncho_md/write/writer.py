"""The writer: the only way in.

Callers clean their fields with `text`, `label` and `body`, as they need the clean text to look things up. The guarantee
is in `save`: it parses the final bytes with the index's parser, masks what is secret in them, and takes the status from
that parse, whatever the caller did or forgot.

A memory that is there already is changed through `change`, by one of four decisions: `claims.reword`,
`retiring.retire`, `retiring.replace_claim` and `confirm.confirm`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from goncho_md import files
from goncho_md.errors import ConflictError, InputError, NotFoundError, PermissionDeniedError
from goncho_md.model import RETIRED, Check, Conflict, Record, WriteStatus, Written
from goncho_md.read.reader import Reader
from goncho_md.text.secrets import find_secrets, redact
from goncho_md.text.steering import steering
from goncho_md.text.text import MAX_TEXT, one_line, storable
from goncho_md.vault import dates
from goncho_md.vault.document import HARMLESS, Document, masked, masked_kinds, parse, secrets_in
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import KINDS, decode_name, derived_id, kind_at, new_id, slug, space_of
from goncho_md.vault.reviews import enclose, review_file
from goncho_md.vault.store import Transaction
from goncho_md.vault.textfile import TextFile, content_hash, text_of
from goncho_md.write.target import Target, turn_mark

if TYPE_CHECKING:
    from goncho_md.verify.verifier import Verifiers


Decide = Callable[["Writer", Target], "Saved | None"]

FOLDER_SIZE = 1000
MAX_LABEL = 200
_STAMPS = re.compile(r"(?m)^(?:created|updated|retired): .*")


class Writer:
    def __init__(self, reader: Reader, verifiers: Callable[[], Verifiers] | None = None) -> None:
        """Only a write that names a project needs `verifiers`, and they are slow to load."""
        self.reader = reader
        self.rights = reader.rights
        self.store = reader.store
        self._verifiers = verifiers
        self._full: set[str] = set()

    @property
    def verifiers(self) -> Verifiers:
        assert self._verifiers
        return self._verifiers()

    def through(self, reader: Reader) -> Writer:
        """With other rights, or in another vault."""
        return self if reader is self.reader else Writer(reader, self._verifiers)

    def on(self, scope: str | None) -> Writer:
        return self.through(self.reader.on(scope))

    def require_open_policy(self) -> None:
        if self.proposing:
            raise PermissionDeniedError("This profile's policy is `propose`, so only a person can do that.")

    def require_shown(self, what: str, *marks: str) -> None:
        """One of the marks is enough."""
        if self.rights.shown is not None and self.rights.shown.marks.isdisjoint(marks):
            raise ConflictError(f"{what} has changed since it was shown, so nothing was done. Look at it again.")

    def is_of_project(self, record: Record, root: Path) -> bool:
        return record.project in (None, *self.reader.projects.names(root))

    def require_of_project(self, record: Record, root: Path | None, verb: str) -> None:
        if root and not self.is_of_project(record, root):
            raise InputError(f"{record.id} is about the project {record.project!r}. {verb} it in that project.")

    @property
    def proposing(self) -> bool:
        return self.store.settings.policy == "propose" and not self.rights.is_person

    @contextmanager
    def open(self, batch: bool = False) -> Iterator[Transaction]:
        self.reader.require_peer()
        self.reader.require_present()
        if self.store.settings.policy == "read-only" and not self.rights.is_person:
            raise PermissionDeniedError(
                "This profile's policy is `read-only` for agents. A person can change that in goncho.toml."
            )
        with self.store.transaction(batch) as transaction:
            yield transaction

    def author(self) -> str:
        return str(self.store.named(self.rights.actor))

    def text(self, text: object, what: str = "text", limit: int = MAX_TEXT, *, into: Target | None = None) -> str:
        """What a person has marked as harmless in the file that it goes `into` is not masked."""
        harmless = into.document.harmless if into else ()
        return redact(storable(text, what, limit), lambda found: derived_id(found) in harmless)

    def label(self, text: object, what: str) -> str:
        clean = self.text(text, what, MAX_LABEL)
        if not clean.strip():
            raise InputError(f"The {what} is empty. Give one, or leave it out.")
        return clean

    def labels(self, texts: Sequence[str] | str, what: str) -> list[str]:
        listed = [texts] if isinstance(texts, str) else texts
        return list(dict.fromkeys(self.label(text, what).strip() for text in listed))

    def body(self, text: object, what: str = "text", may_be_empty: bool = False, into: Target | None = None) -> str:
        clean = re.sub(r"\A\s*\n", "", self.text(text, what, into=into)).rstrip()
        if not clean and not may_be_empty:
            raise InputError(f"The {what} is empty. Say what should be remembered.")
        return clean

    def value(self, name: str, text: str) -> str:
        """A value that is stored apart from its name. It may be a secret only because of that name."""
        lead = f"{name}: "
        together = redact(lead + text)
        return together.removeprefix(lead) if together.startswith(lead) else redact(text)

    def read(self, path: str) -> bytes | None:
        data, space = self.store.read(path), space_of(path)
        return self.reader.indexes.index(space).recognised(path, data) if data and space else data

    def target(self, path: str) -> Target | None:
        self._require_merged(path)
        data = self.read(path)
        return None if data is None else Target(data, parse(path, data))

    def _require_merged(self, path: str) -> None:
        """Such a file is read as it was before the branch, so a change would act on text that was never shown."""
        if path in self.reader.indexes.unmerged():
            raise ConflictError(
                f"Somebody's unmerged branch has changed {path}. Check out another branch, or read this one and run "
                "`goncho-md trust --branch`."
            )

    def find(self, key: str, scope: str | None, *kinds: str) -> Target:
        path = self.reader.locate(key, scope, *kinds)
        if space_of(path) is None:
            raise PermissionDeniedError(f"{path} is in a mounted folder, which is read-only. Edit it there.")
        if target := self.target(path):
            return target
        raise ConflictError(f"{path} was removed just now. Look for it again.")

    def holding(self, key: str, scope: str | None) -> Writer:
        """This writer, or the team's if the memory is in that vault."""
        team = self.on("workspace")
        try:
            self.reader.locate(key, scope)
        except NotFoundError:
            if team is self or scope == "profile":
                raise
            return team
        return self

    def own(self, key: str, scope: str | None, *kinds: str) -> Target:
        """A memory to change. What all peers share is not one peer's to change."""
        target = self.find(key, scope, *kinds)
        if self.rights.peer is not None and target.record.peer is None:
            raise PermissionDeniedError(f"{target.record.path} is shared by all peers. Change it without a peer.")
        if key not in (target.record.id, target.record.path):
            if target.record.kind != "transcript":
                raise InputError(f"{one_line(key)} is one part of {target.record.path}. Edit the file by hand.")
            target = target._replace(turn=key)
        if target.record.kind != "review":  # a question is shown as its item
            turns = (turn_mark(key, part.text) for part in target.document.parts if part.id == key)
            self.require_shown(target.record.path, target.record.hash, *turns)
        return target

    def change(self, key: str, scope: str | None, decide: Decide, if_hash: str | None = None) -> Written:
        """Hold the vault, find the memory, and let `decide` save what becomes of it. None means that it stays."""
        with self.open() as transaction:
            target = self.own(key, scope)
            target.expect(if_hash)
            saved = decide(self, target)
        if saved is None:
            return Written(target.record.id, target.record.path, "duplicate", transaction.committed)
        return saved.turns([key])[key] if target.turn else saved.written()

    def new_path(self, space: str, kind: str, name: str, identity: str) -> str:
        return self.new_paths(space, kind, {identity: name})[0]

    def new_paths(self, space: str, kind: str, names: Mapping[str, str]) -> list[str]:
        """In this month's folder, or a subfolder of it once it is full: git rewrites a folder's list on each commit."""
        month = f"{space}/{KINDS[kind].place}/{dates.now():%Y-%m}"
        if month not in self._full and self.reader.indexes.index(space).holds_over(FOLDER_SIZE - len(names), month):
            self._full.add(month)
        starts = [f"{month}/{identity[-1]}" if month in self._full else month for identity in names]
        # A filter may encrypt a file's content, and none covers its name.
        is_filtered = self.store.is_filtered(frozenset(f"{start}/{kind}.md" for start in starts))
        stems = ("" if is_filtered or steering(name) else slug(name) for name in names.values())
        return [f"{start}/{stem or kind}-{key}.md" for start, stem, key in zip(starts, stems, names, strict=True)]

    def held(self, document: Document) -> set[str | None]:
        """The ids of the parts that are quarantined. A passage has none."""
        if not (hashes := [part.held for part in document.parts if part.held]):
            return set()
        released = self.reader.indexes.index(space_of(document.record.path) or self.rights.space).approves(hashes)
        return {part.id for part in document.parts if part.held and part.held not in released}

    def save(
        self,
        operation: str,
        summary: str,
        changes: Sequence[Change],
        *,
        ids: Sequence[str] | None = None,
        adds: bool = False,
        asks: bool = False,
        restores: bool = False,
        parsed: Sequence[Document] = (),
        topics: Collection[Hashable] = (),
    ) -> Saved:
        """Make the changes, all or none. The first is the memory that the write is about.

        A write that only `adds` waits for no approval if its kind does not, or if its file says `status: proposed`.
        Nor does one that only `asks` a person something. One that `restores` brings back bytes that git has, which
        stay as they are. `parsed` spares parsing again what the caller has, and counts only for the very same bytes.
        `topics` are for `Index.about`.
        """
        with self.open() as transaction:
            for change in changes:
                self._require_merged(change.path)
            known = {document.record.path: document for document in parsed}
            screened = [self._screened(change, restores, known.get(change.path)) for change in changes]
            subject = screened[0][1]
            documents = [document for change, document in screened if change.before != change.after]
            changes = [change for change, _ in screened if change.before != change.after]
            is_exempt = adds and (not kind_at(subject.record.path).waits or subject.record.status == "proposed")
            waits = bool(changes) and self.proposing and not (is_exempt or asks)
            saved = Saved(
                transaction, screened, {document.record.path: self.held(document) for _, document in screened}, waits
            )
            summary = _screened_summary(summary, subject, saved.held[subject.record.path], operation)
            if waits:
                changes = [proposal for change in changes if (proposal := self._proposal(change, summary))]
            if changes:
                own = subject.record.id
                listed = [own] if ids is None else [key if key == own else redact(key) for key in ids]
                self.store.write(changes, actor=self.rights.actor, operation=operation, summary=summary, ids=listed)
                self._index(changes, documents, topics)
                if shown := self.rights.shown:  # the next of many decisions may be about the same file
                    versions = [(content_hash(old), content_hash(new)) for _, old, new in changes if old and new]
                    shown.marks |= {new for old, new in versions if old in shown.marks}
        return saved

    def save_uncommitted(self, change: Change) -> None:
        """A person's edit of a file that git must not have yet. It is committed later, as one by hand."""
        with self.open(), files.storage_errors(f"write {change.path}"):
            files.replace(self.store.vault / change.path, change.after or b"")

    def _screened(self, change: Change, restores: bool, parsed: Document | None) -> tuple[Change, Document]:
        path, before, after = change
        names = decode_name(path) if before is None else "", self.rights.peer or "", self.rights.actor.name
        if find_secrets("\n".join(names)) and not restores:
            raise InputError("The name of a file, peer, profile or actor looks like a secret. Choose another.")
        space = space_of(path)
        if space and before is None and not restores and self.reader.indexes.index(space).folder.ignores(path):
            raise InputError(f"{path} matches `ignore` in goncho.toml, so it would never be read. Use another name.")
        document = parsed if parsed and parsed.record.hash == content_hash(after or b"") else parse(path, after or b"")
        old = parse(path, before or b"") if document.harmless else document
        if not self.rights.is_person and not set(document.harmless) <= set(old.harmless):
            raise PermissionDeniedError(f"Only a person can add `{HARMLESS}` to {path}. Ask one to.")
        if not (after and document.secrets):
            return change, document
        known = secrets_in(text_of(before))
        if known and self.store.mode == "auto":
            typed = {secret.fingerprint for secret in known}
            for secret in self.store.committer.new_secrets(path, after):
                if secret.fingerprint in typed:
                    raise InputError(
                        f"{path}:{secret.line} holds what looks like a secret, which this write would commit. "
                        "Remove it in your editor first, or decide in `review`."
                    )
        if restores:
            return change, document
        saved = TextFile.decode(after)
        after = saved.encode(masked(saved.text, spared=known))
        clean = parse(path, after)
        if document.record.readable and not clean.record.readable:
            raise InputError(f"A key of {path} holds what looks like a secret, and cannot be masked. Leave it out.")
        return Change(path, before, after), clean

    def _proposal(self, change: Change, summary: str) -> Change | None:
        """The change, held in a review item instead of being made. None if it waits there already."""
        space = space_of(change.path)
        if space is None or change.after is None:
            return change
        text = TextFile.decode(change.after).text
        base = change.before and content_hash(change.before)
        identity = derived_id("proposal", change.path, _STAMPS.sub("", text), base or "")
        asked = self.reader.within(space).only("review").regardless().records(id=identity)
        if asked and not asked[0].fields.get("resolution"):
            return None
        return review_file(
            space,
            new_id() if asked else identity,
            "proposal",
            change.path,
            enclose("An agent proposes this as the file's new content.", text),
            peer=self.rights.peer,
            reason=one_line(redact(f"{self.author()}: {summary}"), 200),
            base=base,
            content=content_hash(change.after),
        )

    def _index(self, changes: Sequence[Change], documents: Sequence[Document], topics: Collection[Hashable]) -> None:
        indexes = self.reader.indexes
        known = {document.record.path: document for document in documents}
        parsed = {path: known.get(path) or parse(path, after or b"") for path, _, after in changes}
        for space in set(filter(None, map(space_of, parsed))):
            own = {path: document for path, document in parsed.items() if space_of(path) == space}
            indexes.index(space).written(own, may_wait=indexes.batches > 0, topics=topics)


def _screened_summary(summary: str, subject: Document, held: Collection[str | None], operation: str) -> str:
    verb, _, words = summary.partition(": ")
    is_clean = not (subject.secrets or subject.harmless or any(one.held for one in subject.parts))
    if is_clean and verb.isalpha() and [words] == [part.text for part in subject.parts]:
        return summary  # it only quotes the memory, which its parse has screened
    return f"Write quarantined text ({operation})" if None in held or steering(summary) else redact(summary)


class Saved(NamedTuple):
    """What became of a write. This is the one place where its status is worked out.

    `files` are as they were stored, and `held` has the ids of each one's quarantined parts. The caller may set the
    rest: `done` is the word for a write that took effect.
    """

    transaction: Transaction
    files: Sequence[tuple[Change, Document]]
    held: Mapping[str, set[str | None]]
    waits: bool
    done: WriteStatus = "active"
    checks: tuple[Check, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def record(self) -> Record:
        return self.files[0][1].record

    def status(self) -> WriteStatus:
        """Of the first file, which is the one that the write is about."""
        if self.record.status not in RETIRED and self.held[self.record.path]:
            return "quarantined"
        if self.waits:
            return "proposed"
        unchanged = all(change.before == change.after for change, _ in self.files)
        if unchanged and self.record.status not in RETIRED:
            return "duplicate"
        return self.done if self.record.status == "active" else self.record.status

    def written(self) -> Written:
        """Ask once the transaction has ended."""
        written = Written(self.record.id, self.record.path, self.status(), self.transaction.committed, self.checks)
        return replace(written, conflicts=self.conflicts, redacted=self._redacted(), warnings=self.warnings)

    def turns(self, ids: Collection[str]) -> dict[str, Written]:
        """The result for each of these messages."""
        results = {}
        wanted = set(ids)
        for change, document in self.files:
            for part in document.parts:
                if part.id and part.id in wanted:
                    status = part.status or ("quarantined" if part.id in self.held[change.path] else "active")
                    redacted = masked_kinds(
                        f"{document.record.session} {part.speaker} {part.role} {part.ref} {part.text}"
                    )
                    committed = self.transaction.committed
                    results[part.id] = Written(
                        part.id, change.path, "proposed" if self.waits else status, committed, redacted=redacted
                    )
        return results

    def _redacted(self) -> tuple[str, ...]:
        """The kinds of the masks on the lines that are new."""
        change, document = self.files[0]
        if not masked_kinds(text := f"{document.record.name}\n{text_of(change.after)}"):
            return ()
        old = set(text_of(change.before).split("\n"))
        return masked_kinds("\n".join(line for line in text.split("\n") if line not in old))
