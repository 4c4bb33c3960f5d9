"""A fact that was corrected or removed is still in the conversations that it came from. They are served without it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from goncho_md.errors import GitError
from goncho_md.git import log, objects
from goncho_md.index.visible import Visible, drawn_from, ended, sessions_of
from goncho_md.model import RETIRED, Record
from goncho_md.read.reader import Reader
from goncho_md.text.echoes import Fact, without
from goncho_md.text.text import same_text_key
from goncho_md.vault.layout import derived_id
from goncho_md.vault.textfile import text_of

KINDS = ("message", "handoff", "summary")
"""Those that repeat what was said."""

_LOOKED_FOR_EVERYWHERE = 200
_R = TypeVar("_R", bound=Record)


class Withdrawn:
    def __init__(self, reader: Reader, spaces: Sequence[Visible]) -> None:
        self._reader = reader
        self._spaces = spaces
        self._facts: dict[str, Fact] = {}

    def left_of(self, record: _R) -> tuple[_R, Record | None]:
        """What may be served of it, which can be no text, and a claim that was taken out."""
        text, cause = record.text, None
        for claim, loosely in self._repeated_in(record) if record.kind in KINDS else ():
            if (left := without(text, [self._fact(claim)], loosely)) != text:
                text, cause = left, claim
        for visible in self._spaces if record.kind == "message" else ():
            for claim in drawn_from(visible, record.id):
                if (left := without(text, [Fact.unlike(claim.text)], loosely=True)) != text and self._is_edited(claim):
                    text, cause = left, claim
        return (replace(record, text=text, hash="") if cause else record), cause

    def _repeated_in(self, record: Record) -> Iterator[tuple[Record, bool]]:
        """The claims that it may repeat, and whether it may do so in other words."""
        saved = record.fields.get("saved", "").split(",")
        # An agent or a tool may have had it from memory. A person who says it later speaks for themselves.
        is_secondhand = record.kind == "handoff" or record.role in ("assistant", "tool")
        for number, claim in enumerate(self._ended):
            is_its_source = record.session and record.session in self._sessions[claim.id]
            if record.id in claim.evidence or claim.id in saved or (is_its_source and record.kind != "message"):
                yield claim, True
            elif claim.peer not in (None, record.peer):
                continue
            elif (is_its_source and not _is_said_again(claim, record)) or (
                (is_secondhand or _is_said_before(claim, record)) and number < _LOOKED_FOR_EVERYWHERE
            ):
                yield claim, False

    def _fact(self, claim: Record) -> Fact:
        if claim.id not in self._facts:
            by = claim.superseded_by
            successors = (one for visible in self._spaces if by for one in visible.regardless().records(id=by))
            correction = " ".join(one.text for one in successors if one.status not in RETIRED)
            self._facts[claim.id] = Fact.of(claim.text, correction)
        return self._facts[claim.id]

    def _is_edited(self, claim: Record) -> bool:
        """An edit by hand raises no revision, so git is asked once what the claim first said."""
        store, memo = self._reader.store, self._reader.indexes.memo
        if claim.revision > 1 or store.repo is None:
            return claim.revision > 1
        key = f"first words {claim.id} {claim.path}"
        if memo.get(key) is None:
            from goncho_md.vault import frontmatter

            path = store.committer.prefix + claim.path
            try:
                commit = log.last_added(store.repo, path)
                first = objects.file_at(store.repo, commit, path) if commit else None
            except GitError:
                return True  # the claim itself is served either way
            if first is None:  # where the user commits, a saved claim can be edited long before that
                return store.mode == "manual"
            memo[key] = derived_id(same_text_key(frontmatter.split(text_of(first)).body))
        return bool(memo.get(key) != derived_id(same_text_key(claim.text)))

    @cached_property
    def _ended(self) -> list[Record]:
        return [claim for visible in self._spaces for claim in ended(visible)]

    @cached_property
    def _sessions(self) -> dict[str, set[str | None]]:
        """Those in which each claim was saved, or that have its evidence."""
        turns = {turn for claim in self._ended for turn in claim.evidence}
        of_turn = ChainMap(*(sessions_of(visible, turns) for visible in self._spaces))
        return {claim.id: {claim.session, *map(of_turn.get, claim.evidence)} for claim in self._ended}


def _is_said_again(claim: Record, record: Record) -> bool:
    return bool(claim.valid_until and record.created and record.created.replace(microsecond=0) > claim.valid_until)


def _is_said_before(claim: Record, record: Record) -> bool:
    """An agent seldom names the message that it saves a claim from."""
    return bool(claim.created and record.created and record.created < claim.created)
