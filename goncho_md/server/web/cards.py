"""What a review item's card shows, besides the item."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from goncho_md.errors import NotFoundError
from goncho_md.model import Record, ReviewItem
from goncho_md.review.decisions import DECISIONS, Decision
from goncho_md.server.web.visit import Visit
from goncho_md.vault.layout import space_of


class Side(NamedTuple):
    record: Record
    evidence: list[Record]


class Card(NamedTuple):
    """`fix` is the text of the item's memory once it follows what has moved."""

    item: ReviewItem
    subject: Side | None
    related: Side | None
    decisions: tuple[Decision, ...]
    is_writable: bool
    fix: str | None


def cards(visit: Visit, items: Sequence[ReviewItem]) -> list[Card]:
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
        is_about_code = item.kind in ("stale", "recheck")
        return Card(
            item,
            subject=side(item.path if is_about_code else item.subject),
            related=side(item.related),
            decisions=DECISIONS.get(item.kind, ()),
            is_writable=is_writable,
            fix=fix(item.path) if is_writable and item.kind == "stale" else None,
        )

    return [card(item) for item in items]
