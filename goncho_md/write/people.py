"""`mem.peers` and `mem.sessions`: who an agent talks to and what it knows of them, and where they talk."""

from __future__ import annotations

import builtins
from collections.abc import Sequence

from goncho_md.errors import ConflictError, InputError, PermissionDeniedError
from goncho_md.model import Record, Session, Written
from goncho_md.read.reader import Reader
from goncho_md.text.text import one_line
from goncho_md.vault.layout import derived_id, encode_name, members_of
from goncho_md.write.pages import put_page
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


class Sessions:
    """A user has chats, and a chat has sessions. A search that names a registered session stays in its chat."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._reader = writer.reader

    def register(
        self,
        session: str,
        *,
        chat: str | None = None,
        user: str | None = None,
        parent: str | None = None,
        peers: Sequence[str] = (),
    ) -> Session:
        """Peers can be added later; the rest is set once. A child is in its parent's chat unless it names another."""
        writer = self._writer
        session = writer.label(session, "session")
        with writer.open():
            known = self.get(session)
            above = self.get(parent) if parent else None
            given = {"chat": chat, "user": user, "parent": parent}
            for name, value in given.items():
                if value and getattr(known, name) not in (None, value):
                    raise ConflictError(
                        f"The session {one_line(session)!r} has the {name} {getattr(known, name)!r} already. Start "
                        "a new session."
                    )
            if parent and session in (parent, *self.lineage(parent)):
                raise InputError(f"The session {one_line(session)!r} would be its own ancestor. Name another parent.")
            inherited = {"chat": above.chat, "user": above.user} if above else {}
            members = list(dict.fromkeys([*known.peers, *writer.labels(peers, "peer")]))
            keys = {name: getattr(known, name) or value or inherited.get(name) for name, value in given.items()}
            header = {"session": session, **keys, "peers": [encode_name(peer, "peer") for peer in members]}
            identity = derived_id("session", session, self._reader.peer or "")
            put_page(writer, "session", identity, name=session, keys=header, body="")
        return self.get(session)

    def get(self, session: str) -> Session:
        """What is registered about a session. One that is not registered has only its id."""
        found = self._reader.within().only("session").records(session=session)
        return _session(found[0]) if found else Session(session)

    def list(self) -> builtins.list[Session]:
        """The registered ones."""
        return [_session(record) for record in self._reader.within().only("session").records()]

    def lineage(self, session: str) -> builtins.list[str]:
        """Its parent, that one's parent, and so on."""
        line = [session]
        while (parent := self.get(line[-1]).parent) and parent not in line:
            line.append(parent)
        return line[1:]

    def messages(self, session: str) -> builtins.list[Record]:
        """The session's messages, the oldest first."""
        return self._reader.within(session=session).records(session=session, own_id=True, order="oldest")


def _session(record: Record) -> Session:
    chat, user, parent = map(record.fields.get, ("chat", "user", "parent"))
    return Session(record.session or "", chat, user, parent, members_of(record), record.created)
