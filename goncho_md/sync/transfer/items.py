"""What an import reads, whatever its format, and chat logs under the key names that the common exports use."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from types import MappingProxyType
from typing import Any, NamedTuple

from goncho_md.errors import InputError
from goncho_md.text.text import UNSTORABLE
from goncho_md.vault.layout import derived_id
from goncho_md.write.transcripts import when

# Without case, spaces or underscores, and the preferred name first.
_KEYS = {
    "text": ("text", "content", "message", "body"),
    "speaker": ("speaker", "name", "author", "sender", "from", "user", "role"),
    "role": ("role",),
    "ref": ("ref", "uuid", "id"),
    "session": ("session", "sessionid", "sessionkey", "conversationid"),
    "peer": ("peer", "peerid"),
    "at": ("at", "timestamp", "ts", "createdat", "time", "date"),
}
_SPOKEN = ("text", "Text", "input_text", "output_text", "audio_transcription", "voice_note")
EXPORT_FORMAT = "goncho-md-1"
HOSTS_OWN = "the host's own lines, reasoning and tool use"
OTHER_BRANCH = "messages on a branch that was not kept"


class Item(NamedTuple):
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
    more: Mapping[str, Any] = MappingProxyType({})


def skip(where: str, reason: str) -> Item:
    return Item("skip", where, reason)


def leave_out(what: str) -> Item:
    return Item("left_out", "", what)


def mended(item: Item) -> Item:
    """A host that cuts a text short can cut an emoji in half. That, or a NUL, must not cost the whole text."""
    name = _mended(item.name) if item.kind == "message" else item.name
    more = {key: _mended(value) for key, value in item.more.items()}
    return item._replace(text=_mended(item.text), name=name, session=_mended(item.session), more=more)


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


class ChatLog:
    """An entry is one message, or a conversation with its `messages`. `name` is the session of those that name none."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._seen: Counter[str] = Counter()

    def read(self, entry: Mapping[str, Any], where: str) -> Iterator[Item]:
        fields = _fields(entry)
        if not isinstance(entry.get("messages"), list):
            yield self.message(fields, where)
            return
        session = fields.get("session") or fields.get("ref") or f"{self._name} {where.split()[-1]}"
        shared = {"session": session, "peer": fields.get("peer"), "at": fields.get("at")}
        if not entry["messages"]:
            yield skip(where, "the conversation has no messages")
        for number, said in enumerate(entry["messages"], 1):
            yield self.message(shared | (_fields(said) if isinstance(said, dict) else {}), f"{where} message {number}")

    def message(self, fields: Mapping[str, Any], where: str) -> Item:
        text = spoken_text(fields.get("text"))
        speaker = fields.get("speaker")
        speaker = _fields(speaker).get("speaker") if isinstance(speaker, dict) else speaker
        if not text.strip():
            return skip(where, _why_no_text(fields.get("text")))
        if not speaker:
            return skip(where, f"it has no speaker under any of the keys {', '.join(_KEYS['speaker'])}")
        try:
            at = when(fields.get("at"))
        except InputError as error:
            return skip(where, str(error))
        session = words(fields.get("session")) or self._name
        peer = words(fields.get("peer"))
        # With no id of its own it is known by what it says, and by how often that was said, not by its line.
        said = derived_id(session, peer or "", str(speaker), text, str(at and at.timestamp()))
        self._seen[said] += 1
        more = {"role": words(fields.get("role")), "ref": words(fields.get("ref")) or f"{said}-{self._seen[said]}"}
        return Item("message", where, text, str(speaker), peer, session, at=at, more=more)


def _fields(entry: Mapping[str, Any]) -> dict[str, Any]:
    inner = entry["message"] if isinstance(entry.get("message"), dict) else {}
    plain = {re.sub(r"[\s_-]", "", key).lower(): value for key, value in {**entry, **inner}.items()}
    return {
        field: found[0]
        for field, names in _KEYS.items()
        if (found := [plain[name] for name in names if plain.get(name) not in (None, "")])
    }


def _why_no_text(content: object) -> str:
    if content is None:
        return f"it has no text under any of the keys {', '.join(_KEYS['text'])}"
    if isinstance(content, str):
        return "its text is blank"
    return "its content is not a string, and has no block of text"


def spoken_text(content: object) -> str:
    """A chat message's content is a string, or a list of strings and blocks."""
    if isinstance(content, list):
        said = [block for block in content if is_spoken(block)]
        return "\n".join(block if isinstance(block, str) else str(block["text"]) for block in said)
    return str(content) if type(content) in (str, int, float) else ""


def is_spoken(block: object) -> bool:
    """Not reasoning, a tool's call or result, or a picture. Gemini's blocks have no type."""
    if not isinstance(block, dict):
        return isinstance(block, str)
    kind = block.get("type") or block.get("content_type") or "text"
    return kind in _SPOKEN and block.get("text") is not None and not block.get("thought")
