"""One file, parsed once into a record for the whole and one entry for each passage or turn."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from goncho_md.errors import InputError
from goncho_md.model import RETIRED, Problem, Record
from goncho_md.vault import frontmatter
from goncho_md.vault.header import Header
from goncho_md.vault.layout import FRONT_PAGE, within_shelf
from goncho_md.vault.names import decode_name, derived_id
from goncho_md.vault.passages import split_passages
from goncho_md.vault.textfile import TextFile, content_hash
from goncho_md.vault.transcript import Turn, read_turns

MAX_FILE = 8 * 1024 * 1024

_KINDS = {"claims": "claim", "slots": "slot", "evidence": "transcript", "anchors": "anchor"}
_TOP_FILES = {FRONT_PAGE: "front", "synonyms.md": "synonyms"}
_ONE_PASSAGE = ("claim", "slot", "anchor")
_DATED_NAME = re.compile(r"(\d{4})-(\d\d)-(\d\d)")


@dataclass(frozen=True, slots=True)
class Part:
    """What one hit can be. A turn has its own id, time and status; a passage shares its file's."""

    line: int
    text: str
    heading: str = ""
    id: str | None = None
    speaker: str | None = None
    role: str | None = None
    ref: str | None = None
    at: datetime | None = None
    status: str | None = None


@dataclass(frozen=True, slots=True)
class Document:
    record: Record
    parts: tuple[Part, ...] = ()
    problems: tuple[Problem, ...] = ()
    aliases: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    conflicts_with: tuple[str, ...] = ()
    confined: bool = False
    has_id: bool = False


def skipped(path: str, reason: str) -> Document:
    """A file that is not read, kept so that it is reported."""
    record = Record(id=derived_id(path), kind="skipped", path=path, line=1, text="", readable=False)
    return Document(record, problems=(Problem(path, 1, reason),))


def parse(path: str, data: bytes) -> Document:
    if len(data) > MAX_FILE:
        return skipped(path, f"The file is over the limit of {MAX_FILE >> 20} MiB and is not read. Split it.")
    try:
        text = TextFile.decode(data).text
    except InputError as error:
        return skipped(path, str(error))
    split = frontmatter.split(text)
    header = Header(split.keys)
    folders = within_shelf(path).split("/")
    stem = folders.pop().rpartition(".")[0]
    kind = _KINDS.get(folders[0], "note") if folders else _TOP_FILES.get(f"{stem}.md", "note")
    turns = read_turns(split.body, split.body_line) if kind == "transcript" else []
    if kind == "transcript" and not turns and not header.text("session"):
        kind = "note"
    body = split.body.strip("\n")
    line = split.body_line + len(split.body) - len(split.body.lstrip("\n"))
    peer_folder = {"slot": 1, "transcript": 2}.get(kind, len(folders))
    ends = [end for end in (header.date("valid_until"), header.date("expires")) if end]
    record = Record(
        id=(header.text("id") or derived_id(path)).strip(),
        kind=kind,
        path=path,
        line=line if body else 1,
        text=body,
        status=header.status(strict=kind in _ONE_PASSAGE),
        title=header.text("title") or "",
        name=decode_name(stem) if kind == "slot" else None,
        tags=header.tags(),
        created=header.date("created", "date") or _date_in(stem),
        updated=header.date("updated", "modified"),
        author=header.text("author"),
        origin=header.text("origin"),
        project=header.fence("project"),
        peer=header.fence("peer") or (decode_name(folders[peer_folder]) if len(folders) > peer_folder else None),
        session=header.text("session"),
        cites=header.cites(),
        commit=header.text("commit"),
        branch=header.text("branch"),
        folder=header.text("folder"),
        evidence=header.items("evidence"),
        supersedes=header.items("supersedes"),
        superseded_by=header.text("superseded_by"),
        valid_from=header.date("valid_from"),
        valid_until=min(ends, default=None),
        revision=header.number("revision", 1),
        pinned=header.flag("pinned"),
        readable=split.error is None,
        hash=content_hash(data),
    )
    if kind in _ONE_PASSAGE:
        parts = [Part(line, body)] if body.strip() or kind == "slot" else []
    else:
        prose = split.body[: turns[0].start] if turns else split.body
        parts = [Part(p.line, p.text, p.heading) for p in split_passages(prose, split.body_line, join=kind != "front")]
        parts += [_turn_part(path, turn) for turn in turns]
    if not parts and record.title:
        parts = [Part(split.keys["title"].line, record.title)]
    trouble = [split.error] if split.error else header.problems
    if not split.error and (marker := frontmatter.conflict_line(text)):
        trouble.append((marker, "The file has conflict markers. Keep one side."))
    return Document(
        record,
        tuple(parts),
        tuple(Problem(path, at, message) for at, message in trouble),
        aliases=header.items("aliases") + header.items("alias"),
        related=header.items("related"),
        conflicts_with=header.items("conflicts_with"),
        confined=header.text("scope") == "session",
        has_id=header.text("id") is not None,
    )


def turn_id(path: str, turn: Turn) -> str:
    return turn.marks.get("id") or derived_id(path, turn.speaker, turn.text)


def _turn_part(path: str, turn: Turn) -> Part:
    marks = turn.marks
    status = marks.get("status") if marks.get("status") in RETIRED else None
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
    )


def _date_in(name: str) -> datetime | None:
    found = _DATED_NAME.match(name)
    try:
        return datetime(int(found[1]), int(found[2]), int(found[3]), tzinfo=UTC) if found else None
    except ValueError:
        return None
