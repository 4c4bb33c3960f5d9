"""The six tools, defined once. Arguments and results have Go Goncho's names, plus ours."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from goncho_md.hosts import calls
from goncho_md.hosts.calls import Call, Result


@dataclass(frozen=True, slots=True)
class Tool:
    """`lean` names the arguments that a coding agent is shown. One that has none is not listed for it."""

    name: str
    description: str
    arguments: Mapping[str, Mapping[str, Any]]
    required: tuple[str, ...]
    returns: Mapping[str, str]
    run: Callable[[Call], Result]
    read_only: bool = True
    lean: tuple[str, ...] = ()

    @property
    def input_schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": {**self.arguments, **_SHARED}, "required": list(self.required)}

    @property
    def lean_schema(self) -> dict[str, Any]:
        properties = {name: self.arguments[name] for name in self.lean}
        return {"type": "object", "properties": properties} | (
            {"required": list(self.required)} if self.required else {}
        )

    @property
    def output_schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": {name: {"type": kind} for name, kind in self.returns.items()}}


def _text(description: str = "", *choices: str) -> dict[str, Any]:
    return (
        {"type": "string"}
        | ({"description": description} if description else {})
        | ({"enum": list(choices)} if choices else {})
    )


def _texts(description: str = "") -> dict[str, Any]:
    return {"type": "array", "items": {"type": "string"}} | ({"description": description} if description else {})


_NUMBER = {"type": "integer", "minimum": 1}
_PROOF = {
    "type": "array",
    "items": {"type": "object", "properties": {key: _text() for key in ("file", "quote", "folder", "search", "in")}},
}
_SHARED = {
    "peer_id": _text("The person you are talking to, if you serve several."),
    "profile_id": _text(),
    "root": _text("The project folder. Default: the one that the server was started in."),
}
_PLACE = {
    "session_key": _text(),
    "scope": _text(
        "Usually left out. profile is this agent's memory, session only this conversation's, workspace (also called "
        "shared or global) that of all agents, and all, for reading, is both profile and workspace.",
        "profile",
        "session",
        "workspace",
        "shared",
        "global",
        "all",
    ),
}


TOOLS = (
    Tool(
        "goncho_context",
        "Open memories by id, or get those for a task. Checked against the code.",
        {"ids": _texts(), "query": _text(), "max_tokens": _NUMBER, **_PLACE},
        (),
        {
            "representation": "string",
            "peer_card": "array",
            "conclusions": "array",
            "summary": "string",
            "recent_messages": "array",
            "warnings": "array",
        },
        calls.context,
        lean=("ids", "query"),
    ),
    Tool(
        "goncho_search",
        "Search memory.",
        {
            "query": _text(),
            "limit": _NUMBER,
            "max_tokens": _NUMBER,
            **_PLACE,
        },
        ("query",),
        {"count": "integer", "results": "array"},
        calls.search,
        lean=("query",),
    ),
    Tool(
        "goncho_recall",
        "Search, and see why each memory was or was not chosen. Use it when a search surprises you.",
        {
            "query": _text(),
            "sources": _texts("Kinds of memory, such as claim or message."),
            "limit": _NUMBER,
            "max_tokens": _NUMBER,
            "compact": {"type": "boolean"},
            **_PLACE,
        },
        ("query",),
        {"trace_id": "string", "diagnostics": "object", "selected": "array", "warnings": "array", "trace": "object"},
        calls.recall,
    ),
    Tool(
        "goncho_remember",
        "Save one fact.",
        {
            "content": _text("Stands alone. Code in backticks."),
            "title": _text("3-7 words."),
            "when": _text("15-35 words: tasks that need it."),
            "pinned": {"type": "boolean", "description": "Only a rule for all tasks."},
            "proof": _PROOF
            | {
                "description": "The least code that would change if it became false: {file, quote} of one line or a "
                "phrase, {file}, {folder} or {search: regex, in: glob}, whose matches are kept."
            },
            "supersedes": _texts(),
            "citations": _texts("Paths, or path::symbol, that it rests on but does not name."),
            "evidence": _texts("Ids of messages that support it."),
            "tags": _texts("A few topics."),
            "global": {"type": "boolean", "description": "For all projects."},
            "slot": _text("Store it as the value of this name instead."),
            "append": {"type": "boolean", "description": "Add a line to the slot."},
            **_PLACE,
        },
        (),
        {
            "success": "boolean",
            "id": "string",
            "status": "string",
            "path": "string",
            "checks": "array",
            "conflicts": "array",
            "similar": "array",
        },
        calls.remember,
        read_only=False,
        lean=("content", "title", "when", "pinned", "proof", "supersedes", "global"),
    ),
    Tool(
        "goncho_review",
        "Repair a memory: correct, retire, confirm, or supersede by a newer id. Or list and resolve the queue.",
        {
            "action": _text("", "list", "resolve", "correct", "retire", "confirm", "supersede"),
            "status": _text("", "open", "resolved"),
            "kind": _text(),
            "limit": _NUMBER,
            "id": _text(),
            "content": _text(),
            "title": _text(),
            "quote": _text("If only part of it."),
            "proof": _PROOF,
            "by": _text(),
            "resolution": _text("", "accepted", "rejected", "superseded", "verified"),
            "resolution_reason": _text(),
            "resolved_by": _text(),
            "scope": _PLACE["scope"],
        },
        (),
        {"count": "integer", "items": "array", "id": "string", "status": "string"},
        calls.review,
        read_only=False,
        lean=("action", "id", "content", "title", "quote", "proof", "by", "resolution"),
    ),
    Tool(
        "goncho_handoff",
        "Save where the work stands for the next session, or load that.",
        {"action": _text("", "save", "load"), "session_id": _text(), "content": _text(), "limit": _NUMBER},
        ("action",),
        {"id": "string", "count": "integer", "items": "array"},
        calls.handoff,
        read_only=False,
        lean=("action", "content"),
    ),
)


PROFILE = Tool(
    "profile",
    "Read a peer's card and the slots, or replace the card.",
    {"card": _texts("Short facts about the peer.")},
    (),
    {"card": "array"},
    calls.profile,
    False,
)
ALIASES = {
    "honcho": {"profile": PROFILE, "search": TOOLS[1], "context": TOOLS[0], "conclude": TOOLS[3]},
    "memory": {"save": TOOLS[3], "smart_search": TOOLS[1], "recall": TOOLS[2], "profile": PROFILE},
}
