"""`mem.peers`: who an agent talks to, and what it knows of them."""

from __future__ import annotations

import builtins
from collections.abc import Sequence

from goncho_md.errors import PermissionDeniedError
from goncho_md.model import ABOUT_TAG, Record, Written
from goncho_md.read.reader import Reader
from goncho_md.read.rivals import contradiction
from goncho_md.text.words import subject_terms
from goncho_md.vault.journal import Change
from goncho_md.vault.layout import derived_id, encode_name
from goncho_md.write.kinds.pages import put_page
from goncho_md.write.writer import Writer


class Peers:
    """A card is a short list of facts about a peer. With an `observer`, it is that peer's own view of them."""

    def __init__(self, writer: Writer) -> None:
        self._reader = writer.reader

    def card(self, about: str, *, observer: str | None = None) -> builtins.list[str]:
        """The facts on a peer's card. With `observer`, on the card that this other peer keeps about them."""
        reader = self._holder(about, observer)
        found = reader.within().only("card").records(name=about, peer=reader.peer)
        return [line.removeprefix("- ") for record in found for line in record.text.split("\n") if line.strip()]

    def set_card(self, about: str, facts: Sequence[str], *, observer: str | None = None) -> Written:
        """Replace the facts on a peer's card."""
        reader = self._holder(about, observer)
        writer = Writer(reader)
        listed = [facts] if isinstance(facts, str) else facts
        body = "\n".join(f"- {' '.join(writer.body(fact, 'fact').split())}" for fact in listed)
        keys = {"about": about, "observer": observer if observer != about else None, "status": None}
        identity = derived_id("card", about, reader.peer or "")
        return put_page(writer, "card", identity, name=about, keys=keys, body=body).written()

    def list(self) -> builtins.list[str]:
        """The peers that have any memory that this handle can see."""
        return self._reader.within().surveyed().peers()

    def _holder(self, about: str, observer: str | None) -> Reader:
        encode_name(about, "peer")
        if self._reader.peer not in (None, observer or about):
            raise PermissionDeniedError("That card is another peer's. Pass this peer as `observer` for its own view.")
        return self._reader.acting(peer=observer or about)


def off_cards(writer: Writer, claims: Sequence[Record], still: str = "") -> list[Change]:
    """The changes that take what these claims said off the cards. `still` is what a reworded one says now."""
    ended = [claim for claim in claims if (claim.kind, claim.status) == ("claim", "active")]
    changes = []
    for card in writer.reader.within().only("card").records() if ended else ():
        about = card.fields.get("about", "")
        said = [claim.text for claim in ended if claim.peer in (None, card.peer) and _is_about(claim, about)]
        if said and card.readable and (target := writer.target(card.path)):
            lines = target.body.split("\n")
            gone = [line for line in lines if any(_repeats(line, text, about) for text in said)]
            gone = [line for line in gone if not _repeats(line, still, about) or contradiction(said[0], still)]
            if gone:
                changes.append(target.edit({}, "\n".join(line for line in lines if line not in gone)))
    return changes


def _is_about(claim: Record, peer: str) -> bool:
    if tagged := [tag.removeprefix(ABOUT_TAG) for tag in claim.tags if tag.startswith(ABOUT_TAG)]:
        return peer in tagged
    return claim.peer == peer or not subject_terms(peer).isdisjoint(subject_terms(claim.text))


def _repeats(line: str, text: str, peer: str) -> bool:
    """Whether one has all the words of the other. Of a line such as "City: Paris", the value counts."""
    fact, said = (subject_terms(one) - subject_terms(f"{peer} user") for one in (line.rpartition(": ")[2], text))
    return bool(fact and said) and (fact <= said or said <= fact)
