"""The stored claims that a text repeats or contradicts, and the conflicts that are still open."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from goncho_md.index.neighbours import nearest, records_of
from goncho_md.index.visible import Visible
from goncho_md.model import Record
from goncho_md.read.beliefs.compare import contradiction, same_statement
from goncho_md.vault.layout import derived_id

_NEAREST = 12


def rivals(visible: Visible, text: str) -> tuple[list[Record], list[tuple[Record, str]]]:
    """Claims that say the same, and claims that contradict it, each with the reason."""
    found = nearest([visible], text, rough=True)[:_NEAREST]
    same = [near for near in found if same_statement(text, near.text)]
    reasons = [(near, contradiction(text, near.text)) for near in found if near not in same]
    return records_of(same), [(claim, why) for near, why in reasons if why for claim in records_of([near])]


def wording_of(new: Record, old: Record) -> str:
    """A judge's finding holds for these words only."""
    return derived_id(new.text, old.text)


def open_conflicts(spaces: Sequence[Visible]) -> Iterator[tuple[Record, Record, Record]]:
    """Each question with its newer and older claim. One ends by itself when either claim is retired or rewritten."""
    for visible in spaces:
        for question in visible.questions():
            if question.fields.get("kind") != "conflict":
                continue
            new, old = (
                [claim for space in spaces for claim in space.unfiltered().records(id=question.fields.get(key, ""))]
                for key in ("subject", "related")
            )
            if not (new and old):
                continue
            if question.fields.get("judged") == wording_of(new[0], old[0]) or contradiction(new[0].text, old[0].text):
                yield question, new[0], old[0]
