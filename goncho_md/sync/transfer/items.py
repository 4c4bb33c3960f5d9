"""What an import reads, whatever its format."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from goncho_md.text.text import UNSTORABLE


@dataclass(frozen=True, slots=True)
class Item:
    """`kind` is claim, slot, card, handoff, message, observation, note, file, skip or left_out.

    `where` names its place in the source. `name` is a slot's or a note's name, a speaker, or a path. A skip's `text` is
    the reason. What is left out is only counted, as every chat has much of it, and its `text` says what it is.
    """

    kind: str
    where: str
    text: str
    name: str = ""
    peer: str | None = None
    session: str | None = None
    profile: str | None = None
    workspace: str | None = None
    at: datetime | None = None
    more: Mapping[str, Any] = field(default_factory=dict)


def skip(where: str, reason: str) -> Item:
    return Item("skip", where, reason)


def leave_out(what: str) -> Item:
    return Item("left_out", "", what)


def mended(item: Item) -> Item:
    """A host that cuts a text short can cut an emoji in half. That, or a NUL, must not cost the whole text."""
    name = _mended(item.name) if item.kind == "message" else item.name
    more = {key: _mended(value) for key, value in item.more.items()}
    return replace(item, text=_mended(item.text), name=name, session=_mended(item.session), more=more)


def _mended(value: Any) -> Any:
    if isinstance(value, list):
        return [_mended(one) for one in value]
    return UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else value


def table(entry: Mapping[str, Any], key: str) -> dict[str, Any]:
    value = entry.get(key)
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def words(value: object) -> str | None:
    return None if value is None or value == "" else str(value)
