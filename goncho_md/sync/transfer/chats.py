"""Chat logs, under the key names that the common exports use."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from goncho_md.errors import InputError
from goncho_md.sync.transfer.items import Item, skip, words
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

HOSTS_OWN = "the host's own lines, reasoning and tool use"
OTHER_BRANCH = "messages on a branch that was not kept"


class ChatLog:
    """An entry is one message, or a conversation with its `messages`. `name` is the session of those that name none."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._seen: Counter[str] = Counter()

    def read(self, entry: Mapping[str, Any], where: str) -> Iterator[Item]:
        fields = _fields(entry)
        if not isinstance(entry.get("messages"), list):
            yield self._message(fields, where)
            return
        session = fields.get("session") or fields.get("ref") or f"{self._name} {where.split()[-1]}"
        shared = {"session": session, "peer": fields.get("peer"), "at": fields.get("at")}
        if not entry["messages"]:
            yield skip(where, "the conversation has no messages")
        for number, said in enumerate(entry["messages"], 1):
            yield self._message(shared | (_fields(said) if isinstance(said, dict) else {}), f"{where} message {number}")

    def _message(self, fields: Mapping[str, Any], where: str) -> Item:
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
