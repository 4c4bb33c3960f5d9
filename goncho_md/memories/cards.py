"""`mem.peers`: who an agent talks to, and what it knows of them."""

from __future__ import annotations

import builtins
from collections.abc import Sequence

from goncho_md.access.reader import Reader
from goncho_md.access.writer import Writer
from goncho_md.errors import PermissionDeniedError
from goncho_md.memories.pages import put_page
from goncho_md.model import Written
from goncho_md.vault.names import derived_id, encode_name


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
