"""The table of kinds: where each kind of memory is kept, how it is read, and who may add one."""

from __future__ import annotations

from typing import Literal, NamedTuple

from goncho_md.errors import InputError
from goncho_md.model import Record
from goncho_md.vault.layout import FRONT_PAGE, within_space
from goncho_md.vault.names import decode_name

EXCEPT_IN = "except_in"
"""The key for the projects in which a claim for all projects does not hold."""


class Kind(NamedTuple):
    """`place` is a folder or a file at the top of a space, and `keys` are the header keys that only this kind has.

    One that `waits` needs a person's approval under the policy `propose`. One that `needs_id` is a plain note without
    an `id`, since a person's own notes may be in a folder that happens to have its name. One that `tells_of_past` is
    left out of packs once it is stale, but nobody is asked to repair it.
    """

    name: str
    place: str
    body: Literal["whole", "passages", "turns"] = "whole"
    keys: tuple[str, ...] = ()
    searched: bool = True
    waits: bool = True
    needs_id: bool = False
    tells_of_past: bool = False


AUDIT_KEYS = ("audit", "audit_reason", "audit_fix", "audit_for")
_REVIEW_KEYS = ("kind", "subject", "related", "reason", "content", "base", "judged", "resolution", "resolved_by")
_TABLE = (
    Kind("claim", "claims", keys=("layer", "reinforced", EXCEPT_IN, "confirmed", "confirmed_by", *AUDIT_KEYS)),
    Kind("note", "notes", "passages"),
    Kind("slot", "slots"),
    Kind("front", FRONT_PAGE, "passages"),
    Kind("anchor", "anchors", keys=("instead",)),
    Kind("handoff", "handoffs", keys=("checkout", "machine", "slight", "saved"), tells_of_past=True),
    Kind("card", "peers", keys=("observer", "about"), needs_id=True),
    Kind("action", "actions", keys=("state", "depends_on"), needs_id=True),
    Kind("image", "images", needs_id=True),
    Kind("transcript", "evidence", "turns", waits=False),
    Kind(
        "summary",
        "summaries",
        keys=("layer", "extracted_through", "parked"),
        waits=False,
        needs_id=True,
        tells_of_past=True,
    ),
    Kind("outcome", "outcomes", "turns", searched=False, waits=False),
    Kind("session", "sessions", keys=("chat", "user", "parent", "peers"), searched=False, waits=False, needs_id=True),
    Kind("review", "review", keys=_REVIEW_KEYS, searched=False, needs_id=True),
    Kind("synonyms", "synonyms.md", "passages", searched=False),
)
KINDS = {kind.name: kind for kind in _TABLE}
ALSO_CALLED = {"message": "transcript", "observation": "transcript"}
_BY_PLACE = {kind.place: kind for kind in _TABLE}


def kind_at(path: str) -> Kind:
    """What a file is, going by its place alone."""
    top, in_folder, _ = within_space(path).partition("/")
    return _BY_PLACE.get(top if in_folder else top.rpartition(".")[0] + ".md", KINDS["note"])


def kind_named(name: str) -> Kind:
    if kind := KINDS.get(ALSO_CALLED.get(name, name)):
        return kind
    searched = [kind.name for kind in _TABLE if kind.searched and kind.body != "turns"]
    raise InputError(f"There is no kind {name!r:.60}. Use one of: message, {', '.join(searched)}.")


def members_of(session: Record) -> tuple[str, ...]:
    return tuple(decode_name(peer) for peer in session.fields.get("peers", "").split(",") if peer)
