"""A stored claim's neighbours: those that it may replace, and those that may have replaced it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from goncho_md.index import candidates
from goncho_md.index.hub import ModelError
from goncho_md.index.neighbours import Near, nearest, records_of
from goncho_md.index.visible import Visible
from goncho_md.model import Record
from goncho_md.model.core import are_read_together
from goncho_md.read.search.models import Models

_SHORT = 130
# Long claims say several things, so two touch on one subject far more often than one replaces the other.
_CLOSE_IF_SHORT = 0.3
_CLOSE_IF_LONG = 0.5


def neighbours(
    spaces: Sequence[Visible], claim: Record, models: Models | None, since: float | None = None
) -> list[Near]:
    """Without `models`, by words alone."""
    likenesses = []
    for visible in spaces if models and models.mode() != "lexical" else ():
        if models and (number := candidates.number_of(visible.regardless(), claim.path)):
            with suppress(ModelError):  # a search says why
                likenesses = models.compare_stored([one.index for one in spaces], visible.index, number)
    # A change often shares no word with what it replaces, but both matter on the same occasions.
    words = f"{claim.title} {claim.when} {claim.text}"
    return [near for near in nearest(spaces, words, likenesses, since=since) if near.path != claim.path]


def newer(spaces: Sequence[Visible], claim: Record, models: Models | None) -> list[Record]:
    """The close ones that are no older. Dates have whole seconds, so two of one second may be in either order."""
    if claim.created is None:
        return []
    since = (claim.updated or claim.created).timestamp()
    close = (
        near
        for near in neighbours(spaces, claim, models, since)
        if near.score > (_CLOSE_IF_SHORT if max(len(claim.text), len(near.text)) <= _SHORT else _CLOSE_IF_LONG)
    )
    return [other for other in records_of(close) if are_read_together(claim, other)]
