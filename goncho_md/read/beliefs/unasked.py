"""Conflicts that no write has met: among claims that came by hand, by a pull, or from a team."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from goncho_md.index import visible as listing
from goncho_md.index.cache import Memo
from goncho_md.index.visible import Visible
from goncho_md.model import Record
from goncho_md.model.core import are_read_together
from goncho_md.read.beliefs.compare import contradiction, may_contradict
from goncho_md.read.beliefs.rivals import rivals
from goncho_md.vault.layout import derived_id

_JUST_NOW = datetime.max.replace(tzinfo=UTC)


class Unasked(NamedTuple):
    """`id` is that of the review item, should somebody decide on it."""

    id: str
    new: Record
    old: Record
    reason: str


def unasked_conflicts(
    spaces: Sequence[Visible], memo: Memo, dated: Callable[[Record], datetime | None], about: str | None = None
) -> Iterator[Unasked]:
    """`dated` gives the date of a claim that states none. One that has none at all was saved just now.

    With the id of a claim as `about`, no other is compared anew.
    """
    shelves = [visible.only("claim") for visible in spaces]
    versions = {key: hash for shelf in shelves for key, hash in listing.versions(shelf).items()}

    @cache
    def claims(key: str) -> list[Record]:
        return [claim for shelf in shelves for claim in shelf.records(id=key) or shelf.records(part=key)][-1:]

    questions = [question.fields for visible in spaces for question in visible.questions(open_only=False)]
    asked = {frozenset((fields.get("subject"), fields.get("related"))) for fields in questions}
    for identity, others in _suspects(spaces, versions, claims, memo, about).items():
        for other in others:
            pair = frozenset((identity, other))
            if len(pair) < 2 or pair in asked or other not in versions or not (claims(identity) and claims(other)):
                continue
            asked.add(pair)
            old, new = sorted(
                (claims(key)[0] for key in pair), key=lambda one: (one.created or dated(one) or _JUST_NOW, one.path)
            )
            if are_read_together(new, old) and (
                reason := contradiction(new.text, old.text) or contradiction(old.text, new.text)
            ):
                yield Unasked(derived_id("conflict", new.id, old.id), new, old, reason)


def _suspects(
    spaces: Sequence[Visible],
    versions: dict[str, str],
    claims: Callable[[str], list[Record]],
    memo: Memo,
    about: str | None,
) -> dict[str, list[str]]:
    """The ids that each claim seems to contradict. A wording is compared once, since one that comes later finds it."""
    rights = spaces[0].view.rights
    names = [visible.index.folder.space for visible in spaces]
    key = f"rivals {rights.peer} {spaces[0].view.projects} {names}"
    known = memo.get(key) or {}
    found: dict[str, list[str]] = {}
    likely = None
    # Reading every claim once costs as much as searching for the neighbours of a tenth of them.
    if about is None and 10 * sum(f"{one} {version}" not in known for one, version in versions.items()) > len(versions):
        likely = may_contradict({text for one in spaces for text in listing.texts(one.only("claim"))})
    for identity, version in versions.items():
        if (name := f"{identity} {version}") in known:
            found[name] = known[name]
        elif about in (None, identity):
            texts = [claim.text for claim in claims(identity) if likely is None or claim.text in likely]
            found[name] = [other.id for text in texts for one in spaces for other, _ in rivals(one, text)[1]]
    if found != known:
        memo[key] = found
    return {name.rpartition(" ")[0]: others for name, others in found.items() if others}
