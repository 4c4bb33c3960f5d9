"""What a review item's card shows, besides the item."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from goncho_md.errors import ConflictError, NotFoundError
from goncho_md.model import Record, ReviewItem
from goncho_md.review.decisions import DECISIONS, Decision
from goncho_md.server.web.visit import Fields, Visit
from goncho_md.vault.layout import space_of
from goncho_md.vault.names import derived_id

_ABOUT_CODE = ("stale", "recheck")


class Side(NamedTuple):
    record: Record
    evidence: list[Record]


class Card(NamedTuple):
    """`fix` is the text of the item's memory once it follows what has moved. `seen` is for `require_seen`."""

    item: ReviewItem
    subject: Side | None
    related: Side | None
    decisions: tuple[Decision, ...]
    is_writable: bool
    fix: str | None
    seen: str


def seen(items: Iterable[ReviewItem]) -> str:
    """What a form says that its page showed."""
    return " ".join(["items", *map(_fingerprint, items)])


def _fingerprint(item: ReviewItem) -> str:
    return derived_id(item.id, item.text, item.related_text or "", item.reason)


def require_seen(visit: Visit, form: Fields, *, whole_memory: bool) -> None:
    """A decision is about what was on the screen. A confirmation or a fix bears on every item of its memory."""
    if "seen" not in form:
        return
    about = form.get("about")
    items = visit.memory.review.list(
        root=visit.root if about else None, about=about, scope=visit.scope, with_rechecks=True
    )
    decided = (item for item in items if (item.kind in _ABOUT_CODE if whole_memory else item.id == form.get("id")))
    if not set(form["seen"].split()).issuperset(map(_fingerprint, decided)):
        raise ConflictError("The memory or the code has changed since this page was loaded, so nothing was done.")


def cards(visit: Visit, items: Sequence[ReviewItem], shown: slice) -> list[Card]:
    @cache
    def side(key: str | None) -> Side | None:
        found = []
        with suppress(NotFoundError):
            found.append(visit.memory.get(key or "", scope="all"))
            for other in found[0].evidence:
                with suppress(NotFoundError):
                    found.append(visit.memory.get(other, scope="all"))
        return Side(found[0], found[1:]) if found else None

    @cache
    def fix(path: str) -> str | None:
        return visit.memory.review.preview_fix(path, visit.require_root(), scope=visit.scope)

    def card(item: ReviewItem) -> Card:
        is_writable = space_of(item.path) is not None
        is_about_code = item.kind in _ABOUT_CODE
        fixed = fix(item.path) if is_writable and item.kind == "stale" else None
        subject = side(item.path if is_about_code else item.subject)
        if fixed and subject and fixed != subject.record.text and item.text in fixed:
            fixed = None  # the move is in another passage
        return Card(
            item,
            subject=subject,
            related=side(item.related),
            decisions=DECISIONS.get(item.kind, ()),
            is_writable=is_writable,
            fix=fixed,
            seen=seen(other for other in items if other.path == item.path),
        )

    return [card(item) for item in items[shown]]
