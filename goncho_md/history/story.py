"""One memory's history, step by step: what each commit did to it, and each decision about it with its reason."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from goncho_md.git import objects
from goncho_md.git.log import ids as commit_ids
from goncho_md.history import log, undo
from goncho_md.model import Commit, Record, Step
from goncho_md.read.reader import Reader
from goncho_md.vault import frontmatter
from goncho_md.vault.document import masked, parse
from goncho_md.vault.header import Header
from goncho_md.vault.layout import derived_id, kind_at
from goncho_md.vault.textfile import text_of


class _Version(NamedTuple):
    text: str
    status: str
    reason: str = ""


def story(reader: Reader, record: Record, life: Sequence[Commit], limit: int) -> list[Step]:
    """`life` has the commits that changed the memory's file. Many decisions change only a file in `review/`."""
    subject = undo.subject_of(reader, record, life)
    # A file with no id of its own went by one that was made from its path.
    keys = {record.id} if subject.part else {record.id, *subject.paths, *map(derived_id, subject.paths)}
    commits = {commit.sha: commit for commit in [*life, *_decisions(reader, keys)]}
    order = list(commits)
    if len(order) > len(life):
        order = [sha for sha in commit_ids(reader.store.committer.repo) if sha in commits]
    return [_step(reader, commits[sha], subject, keys) for sha in order[:limit]]


def _decisions(reader: Reader, keys: Collection[str]) -> list[Commit]:
    """The commits that made a decision about the memory, took one back or made it again."""
    questions = (
        question for space in reader.readable("all") for question in reader.within(space).questions(open_only=False)
    )
    items = {question.id for question in questions if _is_about(question, keys)}
    items |= {commit.ids[0] for commit in _naming(reader, keys) if commit.operation == "resolve"}
    return [commit for commit in _naming(reader, items) if commit.operation in ("resolve", "revert")]


def _is_about(question: Record, keys: Collection[str]) -> bool:
    return any(question.fields.get(side) in keys for side in ("subject", "related"))


def _naming(reader: Reader, keys: Collection[str]) -> list[Commit]:
    if not keys:
        return []
    found = log.commits(reader, reader.readable("all"), saying=keys)
    return [commit for commit in found if any(key in keys for key in commit.ids)]


def _step(reader: Reader, commit: Commit, subject: undo.Subject, keys: Collection[str]) -> Step:
    committer = reader.store.committer
    changes = {
        change.path.removeprefix(committer.prefix): change
        for change in undo.differences(reader, commit.sha, reader.readable("all"))
    }
    own = [path for path in changes if path in subject.paths]
    asked = [path for path in changes if path not in own and kind_at(path).name == "review"]
    data = objects.versions(committer.repo, [changes[path] for path in [*own, *asked]])
    versions = {path.removeprefix(committer.prefix): pair for path, pair in data.items()}
    before, after = (_version(subject, {path: versions[path][side] for path in own}) for side in (0, 1))
    answers = [answer for path in asked if (answer := _answer(path, *versions[path], keys))]
    others = len(changes) - len(own) - len(asked)
    if subject.part and not asked:
        others = max(others, len(commit.ids) - 1)  # the other turns are in the same file
    step = Step(commit, before.text if before else None, after.text if after else None, others=others)
    if before and after and before.status != after.status:
        step = replace(step, status=after.status, reason=after.reason)
    for answer in answers:
        kind, resolution, reason = (answer.text(key) or "" for key in ("kind", "resolution", "why"))
        step = replace(step, decided=kind, resolution=resolution, reason=reason)
    return step


def _version(subject: undo.Subject, files: dict[str, bytes | None]) -> _Version | None:
    """The memory as it is in these files, if it is there."""
    for path, data in files.items():
        if data is None:
            continue
        document = parse(path, data)
        if subject.part is None:
            return _Version(document.record.text, document.record.status, _header(data).text("reason") or "")
        for part in document.parts:
            if part.id == subject.part:
                return _Version(part.text, part.status or "active")
    return None


def _header(data: bytes | None) -> Header:
    return Header(frontmatter.split(masked(text_of(data))).keys)


def _answer(path: str, before: bytes | None, after: bytes | None, keys: Collection[str]) -> Header | None:
    """The header of a question about the memory, if this change answered it or took the answer back."""
    if not _is_about(parse(path, after or before or b"").record, keys):
        return None
    old = _header(before)
    new = _header(after)
    if old.text("resolution") == new.text("resolution"):
        return None
    return new if new.text("resolution") else old
