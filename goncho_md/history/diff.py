"""What changed between two versions, told in memories: for a diff, for an undo's plan, and as one memory's story."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from datetime import datetime
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from goncho_md.git import objects
from goncho_md.git.log import ids as commit_ids
from goncho_md.history.log import Point, commits, life, resolve
from goncho_md.model import RETIRED, WITHHELD, Citation, Commit, Delta, Diff, Record, Step
from goncho_md.read.reader import Reader
from goncho_md.vault import dates, frontmatter
from goncho_md.vault.document import Document, masked, parse
from goncho_md.vault.header import Header
from goncho_md.vault.layout import derived_id, kind_at, space_of
from goncho_md.vault.textfile import text_of

Versions = Mapping[str, tuple[bytes | None, bytes | None]]
"""Files by their paths in the vault, before and after."""

# These are not in the header, or change with every edit.
_UNTOLD = ("text", "line", "hash", "kind", "path", "name", "readable", "fields", "updated", "revision")
# In a longer text, a common line between two changed ones may be shown as changed too. That is far faster.
_EXACT_UP_TO = 1000


def between(reader: Reader, start: Point, end: Point, scope: str | None) -> Diff:
    parted = isinstance(start, str) and "..." in start
    if isinstance(start, str) and ".." in start:
        start, _, end = start.partition("..." if parted else "..")
    old, new = (resolve(reader, point or "HEAD")[0] for point in (start, end))
    base = reader.store.committer.repo.merge_base(old, new) if parted else old
    return told(reader, versions_of(reader, differences(reader, base, new, reader.readable(scope))))


def differences(reader: Reader, old: str | None, new: str, spaces: Sequence[str]) -> list[objects.Difference]:
    """With paths in the vault, which may be a folder of its repository."""
    prefix = reader.store.prefix
    found = objects.differences(reader.store.committer.repo, old, new, [prefix + space for space in spaces])
    return [one._replace(path=one.path.removeprefix(prefix)) for one in found] if prefix else found


def made_by(reader: Reader, commit: str, spaces: Sequence[str]) -> list[objects.Difference]:
    """For a merge, that is what it brought in."""
    return differences(reader, reader.store.committer.repo.commit(f"{commit}^"), commit, spaces)


def versions_of(reader: Reader, changes: Iterable[objects.Difference]) -> Versions:
    prefix = reader.store.prefix
    found = objects.versions(reader.store.committer.repo, [one._replace(path=prefix + one.path) for one in changes])
    return {path.removeprefix(prefix): pair for path, pair in found.items()}


class _Version(NamedTuple):
    """`state` is what must differ for the memory to count as changed. A turn or a held file shows no `header`."""

    delta: Delta
    state: str
    header: Record | None = None


def told(reader: Reader, data: Versions) -> Diff:
    """Files before and after, told in memories. A renamed one keeps its id, and so is no change."""
    before: dict[str, _Version] = {}
    after: dict[str, _Version] = {}
    for path, pair in sorted(data.items()):
        for side, content in zip((before, after), pair, strict=True):
            if content is not None and reader.indexes.folder(space_of(path) or "").holds(path):
                document = reader.shown(parse(path, content))
                side.update(_memories(reader, document) if document else ())
    by_path = {old.delta.path: key for key, old in before.items() if key not in after and old.delta.kind != "message"}
    added = []
    changed = []
    retired = []
    for key, new in after.items():
        old = before.pop(key if key in before else by_path.get(new.delta.path, ""), None)
        if new.delta.status in RETIRED:
            if old and old.delta.status not in RETIRED:
                retired.append(new.delta)
        elif old is None or old.delta.status in RETIRED:
            added.append(new.delta)
        elif new.state != old.state:
            header = _header_changes(old.header, new.header) if old.header and new.header else ()
            changed.append(replace(new.delta, before=old.delta.text, header=header))
    removed = [old.delta for old in before.values() if old.delta.status not in RETIRED]
    return Diff(tuple(added), tuple(changed), tuple(retired), tuple(removed))


def _memories(reader: Reader, document: Document) -> Iterator[tuple[str, _Version]]:
    """Each memory in a file, by its id."""
    record = document.record
    is_held = any(part.held for part in document.parts)
    path = reader.defused(record.path) if is_held else record.path
    if record.kind != "transcript":
        key = reader.defused(record.id) if is_held else record.id
        delta = Delta(key, record.kind, path, WITHHELD if is_held else record.text, record.status, line=record.line)
        yield record.id, _Version(delta, record.hash, None if is_held else record)
    for part in document.parts:
        if part.id:
            text = WITHHELD if part.held else f"{part.speaker}: {part.text}"
            delta = Delta(part.id, "message", path, text, part.status or record.status, line=part.line)
            yield part.id, _Version(delta, part.text)


def _header_changes(before: Record, after: Record) -> tuple[tuple[str, str, str], ...]:
    """Each key whose value differs, with the old value and the new. They come from the parse, so secrets are masked."""
    old = _header(before)
    new = _header(after)
    return tuple((key, old.get(key, ""), new.get(key, "")) for key in old | new if old.get(key) != new.get(key))


def _header(record: Record) -> dict[str, str]:
    values = {
        field.name: _written(getattr(record, field.name)) for field in fields(record) if field.name not in _UNTOLD
    }
    return values | dict(record.fields)


def _written(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_written, value))
    if isinstance(value, Citation):
        return value.target if value.value is None else f"{value.target} = {value.value}"
    if isinstance(value, datetime):
        return dates.stamp(value)
    return "true" if value is True else str(value or "")


class ChangedLine(NamedTuple):
    """`number` is the line's in the newer file. A removed line has none."""

    sign: Literal["-", "+", " "]
    number: int | None
    text: str


def hunks(delta: Delta) -> Iterator[list[ChangedLine]]:
    """Each run of changed lines, with one line of context on either side."""
    old = delta.before.split("\n") if delta.before else []
    new = delta.text.split("\n") if delta.text else []
    for group in SequenceMatcher(None, old, new, autojunk=len(new) > _EXACT_UP_TO).get_grouped_opcodes(1):
        lines = []
        for tag, old_start, old_end, start, end in group:
            if tag != "equal":
                lines += [ChangedLine("-", None, text) for text in old[old_start:old_end]]
            sign: Literal["+", " "] = " " if tag == "equal" else "+"
            lines += [ChangedLine(sign, delta.line + at, new[at]) for at in range(start, end)]
        yield lines


# One memory's story: what each commit did to it, and each decision about it with its reason


class Subject(NamedTuple):
    """One memory: every name that its file has had, and its own id if it is only a part of that file."""

    paths: frozenset[str]
    part: str | None

    @classmethod
    def of(cls, reader: Reader, record: Record, own: Sequence[Commit]) -> Subject:
        parts = parse(record.path, reader.store.read(record.path) or b"").parts if own else ()
        paths = frozenset({record.path, *(path for commit in own for path in commit.paths)})
        return cls(paths, record.id if any(part.id == record.id for part in parts) else None)


def story(reader: Reader, key: str, scope: str | None, limit: int) -> list[Step]:
    """Many decisions change only a file in `review/`, so those commits are put among the memory's own."""
    record = reader.get(key, scope)
    if reader.store.repo is None:
        return []
    own = life(reader, key, scope)
    subject = Subject.of(reader, record, own)
    # A file with no id of its own went by one that was made from its path.
    keys = {record.id} if subject.part else {record.id, *subject.paths, *map(derived_id, subject.paths)}
    found = {commit.sha: commit for commit in [*own, *_decisions(reader, keys)]}
    order = [sha for sha in commit_ids(reader.store.committer.repo) if sha in found] if len(found) > len(own) else found
    return [_step(reader, found[sha], subject, keys) for sha in list(order)[:limit]]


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
    found = commits(reader, reader.readable("all"), saying=keys)
    return [commit for commit in found if any(key in keys for key in commit.ids)]


def _step(reader: Reader, commit: Commit, subject: Subject, keys: Collection[str]) -> Step:
    changes = made_by(reader, commit.sha, reader.readable("all"))
    own = versions_of(reader, (one for one in changes if one.path in subject.paths))
    asked = versions_of(reader, (one for one in changes if one.path not in own and kind_at(one.path).name == "review"))
    others = len(changes) - len(own) - len(asked)
    if subject.part and not asked:
        others = max(others, len(commit.ids) - 1)  # the other turns are in the same file
    (before, was, _), (after, status, reason) = (_state(subject, own, side) for side in (0, 1))
    step = Step(commit, before, after, others=others)
    if was and status and was != status:
        step = replace(step, status=status, reason=reason)
    for path, (old, new) in asked.items():
        answers = [_keys(data) for data in (new, old)]
        is_changed = answers[0].text("resolution") != answers[1].text("resolution")
        if is_changed and _is_about(parse(path, new or old or b"").record, keys):
            answer = next(one for one in answers if one.text("resolution"))  # the old one, if it was taken back
            kind, resolution, reason = (answer.text(key) or "" for key in ("kind", "resolution", "why"))
            step = replace(step, decided=kind, resolution=resolution, reason=reason)
    return step


def _state(subject: Subject, files: Versions, side: int) -> tuple[str | None, str, str]:
    """The memory's text, its status and the reason for that, before the change or after it."""
    for path, pair in files.items():
        if (data := pair[side]) is None:
            continue
        document = parse(path, data)
        if subject.part is None:
            return document.record.text, document.record.status, _keys(data).text("reason") or ""
        for part in document.parts:
            if part.id == subject.part:
                return part.text, part.status or "active", ""
    return None, "", ""


def _keys(data: bytes | None) -> Header:
    return Header(frontmatter.split(masked(text_of(data))).keys)
