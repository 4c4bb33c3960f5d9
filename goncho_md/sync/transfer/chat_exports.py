"""The conversations in ChatGPT's and claude.ai's exports, and what claude.ai remembers.

A conversation is a tree: editing a question or asking for another answer starts a branch. Only the kept one is read.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from goncho_md.errors import InputError
from goncho_md.sync.transfer.items import (
    HOSTS_OWN,
    OTHER_BRANCH,
    Item,
    is_spoken,
    leave_out,
    skip,
    spoken_text,
    table,
    tables,
    words,
)
from goncho_md.text.secrets import redact
from goncho_md.text.text import one_line
from goncho_md.vault.layout import derived_id
from goncho_md.write.transcripts import when

_ATTACHED = "attached files and pictures"
_CHATGPTS_OWN = ("thoughts", "reasoning_recap", "user_editable_context", "model_editable_context", "system_error")
_CLAUDES_OWN = ("thinking", "tool_use", "tool_result", "token_budget")
_NO_PARENT = "00000000-0000-4000-8000-000000000000"
_MEMORIES = {"conversations_memory": object, "project_memories": dict, "memory_files": list}
_CLAUDE_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}
# ChatGPT's page turns these into links and cards. An entity's mark holds words of the sentence.
_ENTITY = re.compile('\ue200(?:entity|product)\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_CITATION = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]|【[\\d:]+†[^【】]*】")
_NOT_CLAUDES_ANSWER = re.compile(
    r"```\nThis block is not supported on your current device yet\.\n```|<antThinking>[^<]*</antThinking>"
)


class _Node(NamedTuple):
    """`role` is None for the host's own. `left_out` says what else it holds. `unread` is a type that we do not know."""

    parent: str | None
    at: datetime | None
    role: str | None = None
    text: str = ""
    left_out: tuple[str, ...] = ()
    unread: str | None = None


def is_conversation(entry: Mapping[str, Any]) -> bool:
    return isinstance(entry.get("mapping"), dict) or isinstance(entry.get("chat_messages"), list)


def read_conversation(entry: Mapping[str, Any], where: str) -> Iterator[Item]:
    title = words(entry.get("title") or entry.get("name"))
    where = f'{where} "{one_line(redact(title), 40)}"' if title else where
    if isinstance(entry.get("mapping"), dict):
        nodes = {key: _chatgpt_node(table(entry["mapping"], key)) for key in entry["mapping"]}
    else:
        nodes = _claude_nodes(tables(entry["chat_messages"]))
    if not any(node.role for node in nodes.values()):
        yield skip(where, "the conversation has no message from the user or the assistant")
        return
    at = _time(entry.get("create_time") or entry.get("created_at"))
    # Never the title alone, which can be changed between two exports.
    session = words(entry.get("conversation_id") or entry.get("id") or entry.get("uuid"))
    session = session or derived_id(str(at or title), min(nodes))
    kept = _branch(nodes, words(entry.get("current_node") or entry.get("current_leaf_message_uuid")))
    others = [key for key in nodes.keys() - kept if nodes[key].role]
    if others and nodes[kept[0]].parent is not None:
        yield skip(f"{where}, {len(others):,} of its messages", "the export has no link from the kept branch to them")
    else:
        yield from (leave_out(OTHER_BRANCH) for _ in others)
    number = 0
    for key in kept:
        node = nodes[key]
        yield from map(leave_out, node.left_out)
        if node.role is None:
            continue
        # Messages are listed by time, and an answer can be stamped earlier than its question.
        at = max(at, node.at) if at and node.at and number else node.at or at
        number += 1
        place = f"{where} message {number}"
        if node.text.strip():
            more = {"role": node.role, "ref": key}
            yield Item("message", place, node.text.strip(), node.role, session=session, at=at, more=more)
        elif not (node.left_out or node.unread):
            yield leave_out("empty messages")
        if node.unread:
            yield skip(place, f"its content of the type {one_line(node.unread, 40)} is not read")


def _branch(nodes: Mapping[str, _Node], leaf: str | None) -> list[str]:
    """From the first message to `leaf`. If the export names none, to the one that was written last."""
    if leaf not in nodes:
        parents = {node.parent for node in nodes.values()}
        leaves = [key for key in reversed(list(nodes)) if key not in parents] or list(nodes)
        leaf = max(leaves, key=lambda key: at.timestamp() if (at := nodes[key].at) else 0)
    path: dict[str, None] = {}
    while leaf is not None and leaf in nodes and leaf not in path:
        path[leaf] = None
        leaf = nodes[leaf].parent
    return list(reversed(path))


def _chatgpt_node(node: Mapping[str, Any]) -> _Node:
    message = table(node, "message")
    parent = words(node.get("parent"))
    at = _time(message.get("create_time"))
    if not message:
        return _Node(parent, at)
    role = table(message, "author").get("role")
    content = table(message, "content")
    metadata = table(message, "metadata")
    kind = content.get("content_type") or "text"
    if (
        role not in ("user", "assistant")
        or kind in _CHATGPTS_OWN
        or message.get("recipient") not in (None, "all")
        or message.get("channel") == "analysis"
        or metadata.get("is_visually_hidden_from_conversation")
        or metadata.get("is_user_system_message")
    ):
        return _Node(parent, at, left_out=(HOSTS_OWN,))
    if kind not in ("text", "multimodal_text"):
        return _Node(parent, at, role, unread=str(kind))
    text = spoken_text(content.get("parts") or content.get("text"))
    if role == "assistant":
        text = _CITATION.sub("", _ENTITY.sub(r"\1", text))
    media = [part for part in tables(content.get("parts")) if not is_spoken(part)]
    # A picture is listed in both places.
    return _Node(parent, at, role, text, (_ATTACHED,) * max(len(media), len(tables(metadata.get("attachments")))))


def _claude_nodes(messages: list[dict[str, Any]]) -> dict[str, _Node]:
    """Older exports name no parents, so each message follows the one before it."""
    keys = [words(message.get("uuid")) or f"message-{number}" for number, message in enumerate(messages, 1)]
    known = set(keys)
    is_tree = any(words(message.get("parent_message_uuid")) in known for message in messages)
    nodes = {}
    previous = None
    for key, message in zip(keys, messages, strict=True):
        parent = words(message.get("parent_message_uuid"))
        if is_tree and parent == _NO_PARENT:
            parent = None
        elif parent not in known:
            parent = previous
        nodes[key] = _claude_node(message, parent)
        previous = key
    return nodes


def _claude_node(message: Mapping[str, Any], parent: str | None) -> _Node:
    at = _time(message.get("created_at"))
    role = _CLAUDE_ROLES.get(str(message.get("sender")))
    if role is None:
        return _Node(parent, at, left_out=(HOSTS_OWN,))
    blocks = tables(message.get("content"))
    others = [str(block.get("type")) for block in blocks if not is_spoken(block) and block.get("type") != "text"]
    # `text` has the reasoning too, so it only stands in for blocks that are missing.
    text = spoken_text(blocks) or ("" if others else spoken_text(message.get("text")))
    if role == "assistant":
        text = _NOT_CLAUDES_ANSWER.sub("", text)
    files = max(len(tables(message.get(key))) for key in ("attachments", "files"))
    own = [HOSTS_OWN for kind in others if kind in _CLAUDES_OWN]
    unread = ", ".join(dict.fromkeys(kind for kind in others if kind not in _CLAUDES_OWN))
    return _Node(parent, at, role, text, (*own, *[_ATTACHED] * files), unread)


def _time(value: object) -> datetime | None:
    """A message with no time that can be read takes that of the one before it."""
    with suppress(InputError):
        return when(value)
    return None


def is_memory(entry: Mapping[str, Any]) -> bool:
    return not entry.keys().isdisjoint(_MEMORIES)


def read_memory(entry: Mapping[str, Any], where: str) -> Iterator[Item]:
    """claude.ai's summary of its user, one for each project, and the files that it keeps by topic."""
    summary, kept = entry.get("conversations_memory"), entry.get("memory_files")
    texts = [("memory", summary)] if summary else []
    texts += [(f"project {key}", text) for key, text in table(entry, "project_memories").items()]
    for number, file in enumerate(kept if isinstance(kept, list) else [], 1):
        path, content = (file.get("path"), file.get("content")) if isinstance(file, dict) else (None, file)
        parts = [part for part in str(path or number).removesuffix(".md").split("/") if part.strip(".")]
        texts.append(("/".join(["files", *parts]), content))
    source = derived_id("claude.ai", str(entry.get("account_uuid")))
    seen: Counter[str] = Counter()
    for name, content in texts:
        seen[name] += 1
        own = name if seen[name] == 1 else f"{name} {seen[name]}"  # or it would pass for a newer version of the first
        if text := spoken_text(content).strip():
            yield Item(
                "note", f"{where} {own}", f"{text}\n", f"claude.ai/{own}.md", more={"project": None, "source": source}
            )
        else:
            yield skip(f"{where} {own}", "it has no text")
    forms = _MEMORIES | {"account_uuid": object}
    unread = [key for key, value in entry.items() if value and not isinstance(value, forms.get(key, ()))]
    yield from (skip(f"{where} {one_line(key, 40)}", "this part of the memory is in no known form") for key in unread)
    if not (texts or unread):
        yield skip(where, "the memory is empty")
