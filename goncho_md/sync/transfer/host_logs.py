"""Claude Code's, Codex's and Gemini CLI's logs. Only what the user and the assistant said is read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from goncho_md.sync.transfer.items import (
    HOSTS_OWN,
    OTHER_BRANCH,
    ChatLog,
    Item,
    leave_out,
    spoken_text,
    table,
    tables,
)
from goncho_md.sync.transfer.typed import typed

Entries = Iterable[tuple[str, dict[str, Any]]]
"""Each with its place in the log."""

_NOT_SAID = ("isMeta", "isCompactSummary", "isApiErrorMessage", "isVisibleInTranscriptOnly")
_CODEX_ROLES = {
    "UserMessage": "user",
    "AgentMessage": "assistant",
    "user_message": "user",
    "agent_message": "assistant",
}
_GEMINI_ROLES = {"user": "user", "gemini": "assistant"}
_GEMINIS_OWN = ("Please continue.", "System: Please continue.", "Got it. Thanks for the additional context!")
_SUBAGENT = "lines of subagents, whose user is another agent"


class _Line(NamedTuple):
    """It has no `role` if it is the host's own."""

    where: str
    role: str | None
    text: str
    at: object
    session: object
    ref: object = None


Host = Callable[[Entries], Iterator[_Line | Item]]


def host_of(entries: Iterable[dict[str, Any]]) -> Host | None:
    for entry in entries:
        kind = entry.get("type")
        if kind in ("session_meta", "event_msg", "response_item") and "payload" in entry:
            return _codex
        if entry.get("record_type") == "state":  # its first versions
            return _codex
        if "sessionId" in entry and "projectHash" in entry:
            return _gemini
        is_message = kind in ("user", "assistant") and "content" in table(entry, "message")
        if (is_message or "parentUuid" in entry) and ("sessionId" in entry or "parent_tool_use_id" in entry):
            return _claude_code
        if kind in ("summary", "file-history-snapshot") and ("leafUuid" in entry or "snapshot" in entry):
            return _claude_code
    return None


def read_entries(host: Host, entries: Entries, name: str) -> Iterator[Item]:
    chat = ChatLog(name)
    last = None
    for line in host(entries):
        if isinstance(line, Item):
            yield line
            continue
        text = typed(line.text) if line.role == "user" else line.text.strip()
        if not (line.role and text):
            yield leave_out(HOSTS_OWN)
        elif (line.role, text) == last:  # some versions of Codex log a message in both of their forms
            yield leave_out("repeats of the message before")
        else:
            last = (line.role, text)
            yield chat.message(line._asdict() | {"speaker": line.role, "text": text, "at": line.at or None}, line.where)


def _claude_code(entries: Entries) -> Iterator[_Line | Item]:
    for where, entry in entries:
        if entry.get("isSidechain") or entry.get("parent_tool_use_id"):
            yield leave_out(_SUBAGENT)
            continue
        message = table(entry, "message")
        queued = table(entry, "attachment")
        role = entry["type"] if entry.get("type") in ("user", "assistant") else None
        content = message.get("content")
        if queued.get("type") == "queued_command" and queued.get("commandMode") == "prompt":  # typed during a turn
            role = "user"
            content = queued.get("prompt")
        is_hosts = table(entry, "origin").get("kind", "human") != "human" or message.get("model") == "<synthetic>"
        if is_hosts or any(entry.get(flag) for flag in _NOT_SAID):
            role = None
        session = entry.get("sessionId") or entry.get("session_id")
        yield _Line(where, role, spoken_text(content), entry.get("timestamp"), session, entry.get("uuid"))


def _codex(entries: Entries) -> Iterator[_Line | Item]:
    """Its events are what the screen showed. What it sent to the model also has our packs as the user's words.

    So that is read only in the logs of its first versions, which have no events.
    """
    session = None
    at = None
    is_subagent = False
    has_events = False
    sent = []
    for where, entry in entries:
        payload = table(entry, "payload") or entry
        at = entry.get("timestamp") or at
        if entry.get("type") in ("session_meta", None):
            is_subagent = is_subagent or "subagent" in table(payload, "source")
            session = session or payload.get("id")
        has_events = has_events or entry.get("type") == "event_msg"
        said = table(payload, "item") if payload.get("type") == "item_completed" else payload
        text = spoken_text(said.get("content") or said.get("message"))
        if is_subagent:
            yield leave_out(_SUBAGENT)
        elif said.get("type") == "message" and said.get("role") in ("user", "assistant"):
            sent.append(_Line(where, said["role"], text, at, session))
        else:
            role = _CODEX_ROLES.get(str(said.get("type"))) if entry.get("type") == "event_msg" else None
            yield _Line(where, role, text, at, session)
    yield from (leave_out(HOSTS_OWN) if has_events else line for line in sent)


def _gemini(entries: Entries) -> Iterator[_Line | Item]:
    """A message is logged again each time that it changes. Older versions keep one object with all `messages`."""
    header: dict[str, Any] = {}
    lines: dict[str, _Line] = {}
    for where, entry in entries:
        if "projectHash" in entry:
            header = entry
        if (back_to := str(entry.get("$rewindTo"))) in lines:
            while back_to in lines:
                _, undone = lines.popitem()
                yield leave_out(OTHER_BRANCH if undone.role else HOSTS_OWN)
        inner = [(f"{where} message {n}", one) for n, one in enumerate(tables(entry.get("messages")), 1)]
        for place, message in inner or [(where, entry)]:
            role = _GEMINI_ROLES.get(str(message.get("type")))
            text = spoken_text(message.get("displayContent") or message.get("content"))
            ref = message.get("id")
            line = _Line(place, role, text, message.get("timestamp"), header.get("sessionId"), ref)
            lines[str(ref or place)] = line._replace(role=None) if text in _GEMINIS_OWN else line
    yield from (leave_out(_SUBAGENT) if header.get("kind") == "subagent" else line for line in lines.values())
