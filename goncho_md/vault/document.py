"""One file, parsed once into a record for the whole and one entry for each passage or turn, with secrets masked."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from goncho_md.errors import InputError
from goncho_md.files import MAX_FILE
from goncho_md.model import Problem, Record, State
from goncho_md.text.patterns import lazy
from goncho_md.text.secrets import find_secrets
from goncho_md.text.steering import steering
from goncho_md.vault import frontmatter
from goncho_md.vault.dates import date_in_name
from goncho_md.vault.header import Header
from goncho_md.vault.layout import (
    APPROVALS,
    ENCLOSING,
    KINDS,
    Kind,
    decode_name,
    derived_id,
    kind_at,
    stem_of,
    within_space,
)
from goncho_md.vault.parts import Part, cut_body, with_properties
from goncho_md.vault.prose import read_prose, without_block
from goncho_md.vault.textfile import TextFile, content_hash
from goncho_md.vault.transcript import cut_at_turns, read_turns

_DATED_NAME = lazy(r"(\d{4})-(\d\d)-(\d\d)")
_DESCRIPTIONS = ("name", "description", "desc", "summary")
_SECRETS_REPORTED = 20
_PRIVATE = (
    "This is marked as private, so it is masked in results, and a change to the file in a vault is not committed."
)
_SECRET = (
    "This looks like a secret{}, so it is masked in results and kept out of new commits. Remove it, or decide in "
    "`review`. If git has it already, rotate it and `purge`."
)

_CODE = lazy(r"(?ms)^(```|~~~).*?^\1")
# A section, or a line of a list or a table.
_STATUS = lazy(
    r"(?im)^(?:#{1,6} +status:? *\n((?:(?!#).*\n?){1,8})|[-*|> ]{0,6}status[*]{0,2} {0,40}[:|](.*))",
)
_PAST = lazy(r"(?im)^[\W_]{0,40}(super[sc]eded|replaced|deprecated|rejected)[*_]{0,2} *(?:$|by\b|on\b|[^\w\s])")
_DECISION = lazy(r"(?im)^#{1,6} +decision\b")
HARMLESS = "not_secret"
"""The header key that lists the fingerprints of findings that a person has called harmless."""
_PASSES = 6


class Earlier(NamedTuple):
    """What the index has of a sound transcript that is being appended to. `clues` tell the languages of its turns."""

    hash: str
    turns: int
    clues: frozenset[str]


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
    is_utf8: bool = False
    earlier: Earlier | None = None  # if set, `parts` begins with the last of those turns


def _skipped(path: str, reason: str) -> Document:
    """A file that is not read, kept so that it is reported."""
    record = Record(id=derived_id(path), kind="skipped", path=path, line=1, text="", readable=False)
    return Document(record, problems=(Problem(path, 1, reason),))


def parse(path: str, data: bytes | str, earlier: Earlier | None = None) -> Document:
    """`data` is the file's bytes, or the reason why they cannot be read. `earlier` turns are not screened again."""
    if isinstance(data, str):
        return _skipped(path, data)
    if len(data) > MAX_FILE:
        return _skipped(path, f"The file is over the limit of {MAX_FILE >> 20} MiB and is not read. Split it.")
    try:
        file = TextFile.decode(data)
    except InputError as error:
        return _skipped(path, str(error))
    text = file.text
    skipped = earlier.turns - 1 if earlier else 0
    secrets = secrets_in(text, skipped)
    kind = kind_at(path)
    shown = masked(text) if secrets else text
    split = frontmatter.split(without_block(shown) if kind.name == "note" else shown)
    header = Header(split.keys)
    turns = read_turns(split.body, split.body_line, skipped) if kind.body == "turns" else []
    unmarked = kind.body == "turns" and not turns and not header.text("session")
    if unmarked or (kind.needs_id and not header.text("id") and split.error is None):
        kind = KINDS["note"]
    if kind.name == "note":
        header = Header(split.keys, of_note=True)
    elif kind.body == "whole" and split.syntax != "yaml" and not split.body.strip():
        split = split._replace(body_start=0)  # `Deadline:: Friday` is all that it says
    record = _record(path, kind, split, header, content_hash(data))
    labels = _steering_labels(record, header)
    cut = cut_body(record, split, turns, labels)
    parts = with_properties(cut, split, header, labels)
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
        message = _SECRET.format("" if secret.kind == "secret" else f" ({secret.kind})")
        trouble.append((secret.line, _PRIVATE if secret.kind == "private" else message))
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
        description=" ".join(read_prose(text).text for text in map(header.text, _DESCRIPTIONS) if text),
        is_utf8=file.encoding == "utf-8" and not file.is_garbled,
        earlier=earlier,
    )


def _record(path: str, kind: Kind, split: frontmatter.Split, header: Header, hash: str) -> Record:
    body = split.body.strip("\n")
    ends = [end for end in (header.date("valid_until"), header.date("expires")) if end]
    fields = {key: value for key in kind.keys if (value := header.text(key) or ",".join(header.items(key)))}
    unapproved = fields.get("kind") in ENCLOSING and fields.get("resolution") not in APPROVALS
    proof, reworded = header.proof(body) if kind.body == "whole" else ((), False)
    status: State = "proposed" if unapproved else header.status(strict=kind.body == "whole")
    if (kind.name, status) == ("note", "active") and _is_past_decision(body, header.text("status")):
        status = "superseded"
    return Record(
        id=(header.text("id") or derived_id(path)).strip(),
        kind=kind.name,
        path=path,
        line=split.body_line + len(split.body) - len(split.body.lstrip("\n")) if body else 1,
        text=body,
        status=status,
        title=header.text("title") or "",
        when=header.text("when") or "",
        name=decode_name(stem_of(path)) if kind.name == "slot" else None,
        tags=header.tags(),
        created=header.date("created", "date", "date created") or _date_in(path, kind),
        updated=header.date("updated", "modified", "date modified", "lastmod"),
        author=header.text("author"),
        origin=header.text("origin"),
        project=header.fence("project"),
        peer=header.fence("peer") if kind.name == "note" else peer_of(path, header),
        session=header.text("session"),
        cites=header.cites(),
        proof=proof,
        reworded=reworded,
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


def _steering_labels(record: Record, header: Header) -> str:
    """A file's name and header go out with each of its parts, so if they steer, all are held. Otherwise "".

    A release names a hash of this, so the labels that vault format 1 began with come first, and keep their form.
    """
    first = [stem_of(record.path), record.id, record.title, record.author, record.project, *record.tags]
    labels = " ".join(filter(None, [*first, *record.fields.values()]))
    everything = decode_name("\n".join([within_space(record.path), *header.values()]))
    if steering(labels):
        return labels
    return everything if steering(everything) else ""


def peer_of(path: str, header: Header) -> str | None:
    """A slot or a transcript is its peer's by its folder alone."""
    folders = within_space(path).split("/")[:-1]
    depth = {"slot": 1, "transcript": 2}.get(kind_at(path).name, len(folders))
    return header.fence("peer") or (decode_name(folders[depth]) if len(folders) > depth else None)


def _date_in(path: str, kind: Kind) -> datetime | None:
    """A claim's name repeats its text, so a date further in is what it is about, not when it was written."""
    if kind.name == "note":
        return date_in_name(path.rpartition(".")[0].removesuffix("/index"))  # Hugo names the folder of a page
    found = _DATED_NAME.match(stem_of(path))
    return date_in_name(found[0]) if found else None


def _is_past_decision(body: str, status: str | None) -> bool:
    """A decision record says in its text when it no longer holds. `status` is the header's.

    A file with several statuses holds several decisions, and none speaks for it.
    """
    text = _CODE.sub("", body) if re.search(r"(?i)status", body) else ""
    stated = [status] if status else ["".join(found) for found in _STATUS.findall(text)]
    found = _PAST.search(stated[0]) if len(stated) == 1 else None
    # A note on a library or a job application has these words too.
    return bool(found and (found[1].lower().startswith("super") or _DECISION.search(body)))


class Secret(NamedTuple):
    start: int
    end: int
    line: int
    kind: str
    fingerprint: str


def secrets_in(text: str, clean_turns: int = 0) -> list[Secret]:
    """The header and each turn are read apart, so that no finding can run from one into the next."""
    if not find_secrets("".join(cut_at_turns(text)[clean_turns + 1 :]) if clean_turns else text):
        return []
    split = frontmatter.split(text)
    harmless = Header(split.keys).items(HARMLESS)
    turns = [split.body_start + turn.start for turn in read_turns(split.body, 1)]
    secrets = []
    line = 1
    counted = 0
    for first, last in pairwise([0, *(split.header_span or ()), split.body_start, *turns, len(text)]):
        piece = text[first:last]
        for start, end, kind in find_secrets(piece):
            line += text.count("\n", counted, first + start)
            counted = first + start
            secrets.append(Secret(first + start, first + end, line, kind, derived_id(piece[start:end])))
    return [secret for secret in secrets if secret.fingerprint not in harmless]


def mask(text: str, secrets: Sequence[Secret]) -> str:
    """Each line keeps its number. A mask in the header has no brackets, so that the header stays valid YAML."""
    body_start = frontmatter.split(text).body_start
    pieces = []
    at = 0
    for start, end, _, kind, _ in secrets:
        label = f"REDACTED {kind}" if start < body_start else f"[REDACTED {kind}]"
        pieces += [text[at:start], label, "\n" * text.count("\n", start, end)]
        at = end
    return "".join(pieces) + text[at:]


def masked(text: str, spared: Sequence[Secret] = ()) -> str:
    """A mask can lay bare a secret that was run together with the one before it, so this looks again."""
    known = {secret.fingerprint for secret in spared}
    for _ in range(_PASSES):
        if not (secrets := [secret for secret in secrets_in(text) if secret.fingerprint not in known]):
            break
        text = mask(text, secrets)
    return text


def masked_kinds(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"REDACTED ([a-z][\w-]*)", text)))
