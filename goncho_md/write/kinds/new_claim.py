"""A claim as a caller gives it, and the header that it is stored with."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from goncho_md.errors import InputError, PermissionDeniedError
from goncho_md.model import Citation
from goncho_md.vault import dates
from goncho_md.vault.settings import choice
from goncho_md.write.writer import MAX_LABEL, Writer

ORIGINS = ("person", "agent", "tool", "import")
_TIMES = ("valid_from", "valid_until", "expires")
_MAX_WHEN = 500


def signposts(writer: Writer, title: str | None, when: str | None, pinned: bool | None) -> dict[str, Any]:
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


class NewClaim(NamedTuple):
    text: str
    root: Path | None = None
    scope: str | None = None
    title: str | None = None
    when: str | None = None
    pinned: bool | None = None
    tags: Sequence[str] = ()
    cites: Sequence[Citation] = ()
    proof: object = None
    evidence: Sequence[str] = ()
    supersedes: Sequence[str] = ()
    session: str | None = None
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    expires: datetime | None = None
    origin: str | None = None
    layer: str | None = None
    proposed: bool = False
    created: datetime | None = None
    project: str | None = None  # by name, where its folder is not known
    in_bulk: bool = False  # only exact repeats are looked for, and the review queue finds its conflicts

    @property
    def starts(self) -> datetime:
        return dates.aware(self.valid_from or dates.now())

    @property
    def ends(self) -> datetime | None:
        return min((dates.aware(end) for end in (self.valid_until, self.expires) if end), default=None)

    def check(self, writer: Writer) -> None:
        for name in _TIMES:
            if not isinstance(getattr(self, name), datetime | None):
                raise InputError(f"{name} is of type {type(getattr(self, name)).__name__}. Pass a datetime.")
        if self.valid_from and self.ends and self.ends <= self.starts:
            raise InputError("The claim would end before it starts. Check valid_from, valid_until and expires.")
        if self.scope == "session" and self.session is None:
            raise InputError("A claim of scope 'session' needs a session. Name one.")
        if self.origin and choice("The origin", self.origin, ORIGINS) == "person" and not writer.rights.is_person:
            raise PermissionDeniedError(
                "An agent cannot give a claim the origin 'person'. Link the person's message as evidence."
            )

    def header(self, writer: Writer) -> dict[str, Any]:
        reader = writer.reader
        evidence = writer.labels(self.evidence, "evidence id")
        from_tool = evidence and all(reader.get(key, "all").role == "tool" for key in evidence)
        return {
            **signposts(writer, self.title, self.when, self.pinned),
            "created": dates.stamp(self.created or dates.now()),
            "author": writer.author(),
            "origin": self.origin or ("tool" if from_tool else None),
            "layer": self.layer,
            "project": reader.projects.name(self.root) or self.project,
            "peer": reader.peer,
            "session": self.session and writer.label(self.session, "session"),
            "scope": "session" if self.scope == "session" else None,
            "tags": writer.labels(self.tags, "tag"),
            "evidence": evidence,
        } | {name: dates.stamp(time) for name in _TIMES if (time := getattr(self, name))}
