"""What goes in a claim's header: what its writer says of it, and what ties it to the project as it is now."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from goncho_md.errors import InputError, PermissionDeniedError
from goncho_md.model import BROKEN, Check, Citation, Record
from goncho_md.model.proofs import Proof, is_given
from goncho_md.read.reader import Root
from goncho_md.text.text import storable
from goncho_md.vault import dates
from goncho_md.vault.header import cite_entry
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import KINDS
from goncho_md.vault.projects import optional_root
from goncho_md.vault.settings import choice
from goncho_md.write.writer import MAX_LABEL, Writer

ORIGINS = ("person", "agent", "tool", "import")
_MAX_WHEN = 500


class Details(TypedDict, total=False):
    """What `remember` takes beside the text. Each may be left out."""

    root: Root
    title: str | None
    when: str | None
    pinned: bool | None
    tags: Sequence[str]
    cites: Sequence[Any]
    proof: Any
    evidence: Sequence[str]
    supersedes: str | Sequence[str] | None
    scope: str | None
    session: str | None
    valid_from: datetime | None
    valid_until: datetime | None
    expires: datetime | None
    origin: str | None
    proposed: bool


class Source(NamedTuple):
    """What only an import or a consolidation can say of a claim."""

    created: datetime | None = None
    layer: str | None = None
    project: str | None = None  # by name, where its folder is not known
    in_bulk: bool = False  # only exact repeats are looked for, and the review queue finds its conflicts


def signposts(writer: Writer, title: str | None, when: str | None = None, pinned: bool | None = None) -> dict[str, Any]:
    """The header keys by which an agent finds a memory. None leaves a key alone, and "" or False removes it."""
    if not isinstance(pinned, bool | None):
        raise InputError(f"pinned is of type {type(pinned).__name__}. Pass True or False.")
    texts = {"title": (title, MAX_LABEL), "when": (when, _MAX_WHEN)}
    keys: dict[str, Any] = {
        name: " ".join(writer.text(text, f"`{name}`", limit).split()) or None
        for name, (text, limit) in texts.items()
        if text is not None
    }
    return keys if pinned is None else keys | {"pinned": pinned or None}


def require_sound(writer: Writer, claim: Details) -> None:
    if unknown := claim.keys() - Details.__optional_keys__:
        raise TypeError(f"remember() got an unexpected keyword argument {min(unknown)!r}")
    for name, time in _times(claim).items():
        if not isinstance(time, datetime):
            raise InputError(f"{name} is of type {type(time).__name__}. Pass a datetime.")
    starts, ends = period_of(claim)
    if claim.get("valid_from") and ends and ends <= starts:
        raise InputError("The claim would end before it starts. Check valid_from, valid_until and expires.")
    if claim.get("scope") == "session" and claim.get("session") is None:
        raise InputError("A claim of scope 'session' needs a session. Name one.")
    if choice("The origin", claim.get("origin") or "agent", ORIGINS) == "person" and not writer.rights.is_person:
        raise PermissionDeniedError(
            "An agent cannot give a claim the origin 'person'. Link the person's message as evidence."
        )


def _times(claim: Mapping[str, Any]) -> dict[str, datetime]:
    return {name: claim[name] for name in ("valid_from", "valid_until", "expires") if claim.get(name) is not None}


def period_of(claim: Details) -> tuple[datetime, datetime | None]:
    times = {name: dates.aware(time) for name, time in _times(claim).items()}
    starts = times.pop("valid_from", None) or dates.now()
    return starts, min(times.values(), default=None)


def header_of(writer: Writer, claim: Details, source: Source) -> dict[str, Any]:
    reader = writer.reader
    session = claim.get("session")
    evidence = writer.labels(claim.get("evidence") or (), "evidence id")
    from_tool = evidence and all(reader.get(key, "all").role == "tool" for key in evidence)
    return {
        **signposts(writer, claim.get("title"), claim.get("when"), claim.get("pinned")),
        "created": dates.stamp(source.created or dates.now()),
        "author": writer.author(),
        "origin": claim.get("origin") or ("tool" if from_tool else None),
        "layer": source.layer,
        "project": reader.projects.name(optional_root(claim.get("root"))) or source.project,
        "peer": reader.peer,
        "session": session and writer.label(session, "session"),
        "scope": "session" if claim.get("scope") == "session" else None,
        "tags": writer.labels(claim.get("tags") or (), "tag"),
        "evidence": evidence,
    } | {name: dates.stamp(time) for name, time in _times(claim).items()}


def lasting_ids(writer: Writer, evidence: Sequence[str], scope: str | None, changes: list[Change]) -> list[str]:
    """Lasting ids for the evidence. A file that has none gets one, in a change that is added to `changes`."""
    ids = []
    for key in evidence:
        target = writer.find(key, "all" if scope == "workspace" else None)
        identity, stamp = target.stamped()
        if key not in (target.record.id, target.record.path) or any(one.path == target.record.path for one in changes):
            identity = key
        elif stamp:
            changes.append(target.edit(stamp))
        ids.append(identity)
    return ids


# What ties a claim to its project


def require_provable(record: Record) -> None:
    if KINDS[record.kind].body != "whole":
        raise InputError(f"{record.path} can say many things, so it takes no proof. Remember the fact as a claim.")


def proofs_of(writer: Writer, asked: object, root: Path | None, record: Record | None = None) -> list[Proof]:
    """The proofs in their stored form. `record` is the memory that they are for, if it is there already."""
    if not is_given(asked):
        return []
    if root is None:
        raise InputError("A proof is part of a project, and no root was given. Name one, or leave the proof out.")
    if record:
        require_provable(record)
        writer.require_of_project(record, root, "Prove")
    return writer.verifiers.at(root).prove(asked)


def masked_cite(writer: Writer, cite: Citation) -> Citation:
    """Its check is shown to the caller, and would repeat a secret."""
    value = cite.value and writer.value(cite.target, storable(cite.value, "cited value"))
    file = cite.file and writer.text(cite.file, "citation")
    return replace(cite, target=writer.text(cite.target, "citation"), file=file, value=value)


def holds(writer: Writer, cite: Citation, root: Path) -> bool:
    if cite.seen:
        return True
    with writer.verifiers.at(root).run() as verifier:
        checks = verifier.ground("", [cite])[1]
    return not any(check.verdict in BROKEN or check.unconfirmed for check in checks)


def regrounded(
    writer: Writer, record: Record, body: str, root: Path | None, is_proved: bool
) -> tuple[dict[str, Any], tuple[Check, ...]]:
    if root is not None and writer.is_of_project(record, root):
        return grounds_of(writer, body, [cite for cite in record.cites if not cite.seen], root, is_proved)
    if record.cites:
        from goncho_md.verify.mentions import still_cited

        if (kept := still_cited(body, record.cites)) != record.cites:
            return {"cites": [cite_entry(cite) for cite in kept]}, ()
    return {}, ()


def grounds_of(
    writer: Writer, text: str, cites: Sequence[Citation], root: Path | None, is_proved: bool
) -> tuple[dict[str, Any], tuple[Check, ...]]:
    """The header keys that tie a claim to the project as it is now, and what its checks say."""
    if root is None:
        return {"cites": [cite_entry(cite) for cite in cites]}, ()
    with writer.verifiers.at(root).run() as verifier:
        held, checks = verifier.ground(text, cites, is_proved=is_proved)
        return verifier.baseline(text) | {"cites": [cite_entry(cite) for cite in held]}, checks
