"""One file, parsed once into a record for the whole and one entry for each passage or turn."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from goncho_md.errors import InputError
from goncho_md.model import RETIRED, Problem, Record
from goncho_md.model.core import State
from goncho_md.text.data import without_data
from goncho_md.text.patterns import lazy
from goncho_md.text.steering import steering
from goncho_md.vault import frontmatter
from goncho_md.vault.dates import date_in_name
from goncho_md.vault.files import MAX_FILE
from goncho_md.vault.go_blocks import Block, read_blocks
from goncho_md.vault.header import Header
from goncho_md.vault.kinds import KINDS, Kind, kind_at
from goncho_md.vault.layout import within_space
from goncho_md.vault.masking import HARMLESS, Secret, masked, secrets_in
from goncho_md.vault.names import decode_name, derived_id
from goncho_md.vault.passages import cut_to_size, has_content, split_passages
from goncho_md.vault.prose import read_prose
from goncho_md.vault.reviews import APPROVALS, ENCLOSING
from goncho_md.vault.textfile import TextFile, content_hash
from goncho_md.vault.transcript import Turn, read_turns

_DATED_NAME = lazy(r"(\d{4})-(\d\d)-(\d\d)")
_GAP = "<!---->"  # in a comment's place, it keeps the paragraphs around it from being joined
_QUOTED = ("claim", "anchor")
_SECRETS_REPORTED = 20
_SECRET = (
    "This looks like a secret{}, so it is masked in results and kept out of new commits. Remove it, or decide in "
    "`review`. If git has it already, rotate it and `purge`."
)


class Part(NamedTuple):
    """What one hit can be. A turn has its own id, time and status; a passage shares its file's."""

    line: int
    text: str
    heading: str = ""
    id: str | None = None
    speaker: str | None = None
    role: str | None = None
    ref: str | None = None
    at: datetime | None = None
    status: State | None = None
    kind: str | None = None
    peer: str | None = None
    held: str | None = None  # if it tries to steer: the hash that a release must name


class Document(NamedTuple):
    record: Record
    parts: tuple[Part, ...] = ()
    problems: tuple[Problem, ...] = ()
    aliases: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    conflicts_with: tuple[str, ...] = ()
    confined: bool = False
    has_id: bool = False
    secrets: tuple[Secret, ...] = ()
    harmless: tuple[str, ...] = ()
    inline_tags: tuple[str, ...] = ()  # those of the record's tags that are only in its text
    globs: tuple[str, ...] = ()
    description: str = ""


def shown_text(record: Record) -> str:
    """The text of a whole file as an agent gets it: without comments."""
    if record.kind in ("note", "front"):
        return read_prose(record.text).text
    return read_prose(record.text, quoted=True).text if record.kind in _QUOTED else record.text


def _skipped(path: str, reason: str) -> Document:
    """A file that is not read, kept so that it is reported."""
    record = Record(id=derived_id(path), kind="skipped", path=path, line=1, text="", readable=False)
    return Document(record, problems=(Problem(path, 1, reason),))


def parse(path: str, data: bytes | str) -> Document:
    """`data` is the file's bytes, or the reason why they cannot be read."""
    if isinstance(data, str):
        return _skipped(path, data)
    if len(data) > MAX_FILE:
        return _skipped(path, f"The file is over the limit of {MAX_FILE >> 20} MiB and is not read. Split it.")
    try:
        file = TextFile.decode(data)
    except InputError as error:
        return _skipped(path, str(error))
    text = file.text
    secrets = secrets_in(text)
    split = frontmatter.split(masked(text) if secrets else text)
    kind = kind_at(path)
    header = Header(split.keys)
    turns = read_turns(split.body, split.body_line) if kind.body == "turns" else []
    unmarked = kind.body == "turns" and not turns and not header.text("session")
    if unmarked or (kind.needs_id and not header.text("id") and split.error is None):
        kind = KINDS["note"]
    if kind.name == "note":
        header = Header(split.keys, of_note=True)
    elif kind.body == "whole" and split.syntax != "yaml" and not split.body.strip():
        split = split._replace(body_start=0)  # `Deadline:: Friday` is all that it says
    record = _record(path, kind, split, header, content_hash(data))
    labels = _steering_labels(record, header)
    cut = _cut(record, split, turns, labels)
    parts = _with_properties(cut, split, header, labels)
    inline_tags = tuple(tag for tag in cut.tags if tag.casefold() not in map(str.casefold, record.tags))
    record = replace(cut.record, tags=record.tags + inline_tags) if inline_tags else cut.record

    trouble = [split.error] if split.error else header.problems
    if not split.error and (marker := frontmatter.conflict_line(text)):
        trouble.append((marker, "The file has conflict markers. Keep one side."))
    if cut.unclosed:
        trouble.append((cut.unclosed, "This comment is never closed, so the rest of the file is not read. Close it."))
    if file.is_garbled:
        trouble.append((1, "No supported encoding fits this file well, so it may be garbled. Save it as UTF-8."))
    for secret in secrets[:_SECRETS_REPORTED]:
        trouble.append((secret.line, _SECRET.format("" if secret.kind == "secret" else f" ({secret.kind})")))
    return Document(
        record,
        tuple(parts),
        tuple(Problem(path, at, message) for at, message in trouble),
        aliases=header.names("aliases", "alias"),
        related=header.items("related"),
        conflicts_with=header.items("conflicts_with"),
        confined=header.text("scope") == "session",
        has_id=header.text("id") is not None,
        secrets=tuple(secrets),
        harmless=header.items(HARMLESS),
        inline_tags=inline_tags,
        globs=header.globs() if kind.name == "note" else (),
        description=" ".join(filter(None, map(header.text, ("name", "description", "desc", "summary")))),
    )


def _record(path: str, kind: Kind, split: frontmatter.Split, header: Header, hash: str) -> Record:
    body = split.body.strip("\n")
    ends = [end for end in (header.date("valid_until"), header.date("expires")) if end]
    fields = {key: value for key in kind.keys if (value := header.text(key) or ",".join(header.items(key)))}
    unapproved = fields.get("kind") in ENCLOSING and fields.get("resolution") not in APPROVALS
    return Record(
        id=(header.text("id") or derived_id(path)).strip(),
        kind=kind.name,
        path=path,
        line=split.body_line + len(split.body) - len(split.body.lstrip("\n")) if body else 1,
        text=body,
        status="proposed" if unapproved else header.status(strict=kind.body == "whole"),
        title=header.text("title") or "",
        name=decode_name(_stem(path)) if kind.name == "slot" else None,
        tags=header.tags(),
        created=header.date("created", "date") or _date_in(path, kind),
        updated=header.date("updated", "modified"),
        author=header.text("author"),
        origin=header.text("origin"),
        project=header.fence("project"),
        peer=header.fence("peer") if kind.name == "note" else peer_of(path, header),
        session=header.text("session"),
        cites=header.cites(),
        commit=header.text("commit"),
        branch=header.text("branch"),
        folder=header.text("folder"),
        uncommitted=header.items("uncommitted", "\n"),
        evidence=header.items("evidence"),
        supersedes=header.items("supersedes"),
        superseded_by=header.text("superseded_by"),
        valid_from=header.date("valid_from"),
        valid_until=min(ends, default=None),
        revision=header.number("revision", 1),
        pinned=header.flag("pinned"),
        readable=split.error is None,
        hash=hash,
        fields=fields,
    )


class _Cut(NamedTuple):
    """`record` lacks the text of any Go blocks, as each of those has a peer of its own."""

    record: Record
    parts: list[Part]
    tags: tuple[str, ...] = ()
    unclosed: int | None = None


def _cut(record: Record, split: frontmatter.Split, turns: list[Turn], labels: str) -> _Cut:
    if KINDS[record.kind].body == "whole":
        return _whole(record, labels)
    prose = split.body[: turns[0].start] if turns else split.body
    blocks, prose = read_blocks(prose, split.body_line)

    def passages(text: str) -> list[Part]:
        found = split_passages(text, split.body_line, join=record.kind != "front")
        return list(_screened([Part(*passage) for passage in found], labels))

    shown = read_prose(prose, gap=_GAP)
    if shown.text == prose:
        parts = passages(prose)
    else:
        # What is hidden can still try to steer. Then a person must see it as it is written, and a release names that.
        parts = [part for part in passages(prose) if part.held]
        if not labels:
            lines = shown.text.split("\n")
            for part in parts:
                first = part.line - split.body_line
                lines[first : first + part.text.count("\n") + 1] = [""] * (part.text.count("\n") + 1)
            parts = sorted(parts + passages("\n".join(lines)), key=lambda part: part.line)
    parts = [part for part in parts if part.held or has_content(part.text)]
    marked = [*(_turn_part(record.path, turn) for turn in turns), *(_block_part(record.path, one) for one in blocks)]
    record = replace(record, text=prose.strip("\n")) if blocks else record
    unclosed = None if shown.unclosed is None else split.body_line + shown.unclosed
    return _Cut(record, [*parts, *_screened(marked, labels)], shown.tags, unclosed)


def _whole(record: Record, labels: str) -> _Cut:
    if record.kind not in _QUOTED:
        return _Cut(record, list(_screened([Part(record.line, record.text)], labels)))
    if not record.text.strip():
        return _Cut(record, [])
    [part] = _screened([Part(record.line, record.text)], labels)
    shown = read_prose(record.text, quoted=True)
    text = shown.text.strip("\n").rstrip()
    if shown.text != record.text and has_content(text) and not part.held:
        [part] = _screened([Part(record.line + len(shown.text) - len(shown.text.lstrip("\n")), text)], labels)
    return _Cut(record, [part], shown.tags)


def _with_properties(cut: _Cut, split: frontmatter.Split, header: Header, labels: str) -> list[Part]:
    """What a note's header says is one more passage. It comes last, so that the body wins where both match."""
    record = cut.record
    is_own = record.kind == "note" or (record.kind == "front" and split.syntax != "yaml")
    properties = header.properties() if is_own and not (labels or split.error) else []
    if not cut.parts and record.title:
        properties.insert(0, (split.keys["title"].line, record.title))
    elif not cut.parts and is_own and not labels and (properties or record.tags or header.names("aliases", "alias")):
        properties.insert(0, (min(key.line for key in split.keys.values()), _stem(record.path)))
    if not properties:
        return cut.parts or list(_screened([Part(1, "")] if labels else [], labels))
    text = without_data("\n".join(text for _, text in properties))
    pieces = cut_to_size(text.split("\n"), min(line for line, _ in properties), "")
    return [*cut.parts, *_screened([Part(*piece) for piece in pieces], labels)]


def _steering_labels(record: Record, header: Header) -> str:
    """A file's name and header go out with each of its parts, so if they steer, all are held. Otherwise "".

    A release names a hash of this, so the labels that vault format 1 began with come first, and keep their form.
    """
    first = [_stem(record.path), record.id, record.title, record.author, record.project, *record.tags]
    labels = " ".join(filter(None, [*first, *record.fields.values()]))
    everything = decode_name("\n".join([within_space(record.path), *header.values()]))
    if steering(labels):
        return labels
    return everything if steering(everything) else ""


def _screened(parts: list[Part], labels: str) -> Iterator[Part]:
    for part in parts:
        shown = "\n".join(filter(None, [part.heading, part.speaker, part.text]))
        marks = "\n".join(filter(None, [part.role, part.ref, part.peer]))
        if labels or steering(shown):
            yield part._replace(held=content_hash(f"{labels}\n{shown}".encode()))
        elif marks and steering(f"{part.id}\n{marks}"):
            yield part._replace(held=content_hash(f"{marks}\n{shown}".encode()))
        else:
            yield part


def _stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def peer_of(path: str, header: Header) -> str | None:
    """A slot or a transcript is its peer's by its folder alone."""
    folders = within_space(path).split("/")[:-1]
    depth = {"slot": 1, "transcript": 2}.get(kind_at(path).name, len(folders))
    return header.fence("peer") or (decode_name(folders[depth]) if len(folders) > depth else None)


def block_id(path: str, block: Block) -> str:
    return block.header.text("memory_id") or derived_id(path, block.text)


def turn_id(path: str, turn: Turn) -> str:
    return turn.marks.get("id") or derived_id(path, turn.speaker, turn.text)


def _turn_part(path: str, turn: Turn) -> Part:
    marks = turn.marks
    status = next((state for state in RETIRED if state == marks.get("status")), None)
    return Part(
        turn.line,
        turn.text,
        "",
        turn_id(path, turn),
        turn.speaker,
        marks.get("role"),
        marks.get("ref"),
        turn.at,
        status,
        marks.get("kind"),
    )


def _block_part(path: str, block: Block) -> Part:
    header = block.header
    identity = block_id(path, block)
    status: State | None = None if block.active else "forgotten"
    return Part(
        block.line, block.text, id=identity, at=header.date("created_at"), status=status, peer=header.fence("peer_id")
    )


def _date_in(path: str, kind: Kind) -> datetime | None:
    """A claim's name repeats its text, so a date further in is what it is about, not when it was written."""
    if kind.name == "note":
        return date_in_name(path.rpartition(".")[0])
    found = _DATED_NAME.match(_stem(path))
    return date_in_name(found[0]) if found else None
