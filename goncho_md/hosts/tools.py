"""The six tools, defined once. Arguments and results have Go Goncho's names, plus ours."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from goncho_md.errors import GonchoError, InputError
from goncho_md.hosts import advice
from goncho_md.memory import Memory
from goncho_md.model import Hit, Record, Written, to_json
from goncho_md.read.withdrawn import KINDS, Withdrawn
from goncho_md.text.tokens import count_tokens
from goncho_md.vault.layout import WORKSPACE, derived_id, space_of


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
        context,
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
        search,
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
        recall,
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
        remember,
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
        review,
        read_only=False,
        lean=("action", "id", "content", "title", "quote", "proof", "by", "resolution"),
    ),
    Tool(
        "goncho_handoff",
        "Save where the work stands for the next session, or load that.",
        {"action": _text("", "save", "load"), "session_id": _text(), "content": _text(), "limit": _NUMBER},
        ("action",),
        {"id": "string", "count": "integer", "items": "array"},
        handoff,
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
    profile,
    False,
)
ALIASES = {
    "honcho": {"profile": PROFILE, "search": TOOLS[1], "context": TOOLS[0], "conclude": TOOLS[3]},
    "memory": {"save": TOOLS[3], "smart_search": TOOLS[1], "recall": TOOLS[2], "profile": PROFILE},
}


Result = dict[str, Any]
_R = TypeVar("_R", bound=Record)


@dataclass(frozen=True, slots=True)
class Call:
    """A call's arguments, checked, with the handle and the root that it may use. `advised` is what was said before."""

    memory: Memory
    root: Path | None
    peer: str | None
    args: Mapping[str, Any]
    advised: set[str]

    @property
    def scope(self) -> str | None:
        scope = self.args.get("scope")
        if scope == "global" and self.memory.team:  # the workspace is then one repository's, and others read it
            return None
        return "workspace" if scope in ("shared", "global") else scope

    @property
    def session(self) -> str | None:
        return self.args.get("session_key") or self.args.get("session_id")

    def need(self, name: str) -> Any:
        if name not in self.args:
            raise InputError(f"`{name}` is missing. Pass it.")
        return self.args[name]

    def reading(self) -> dict[str, Any]:
        return {"root": self.root, "session": self.session, "scope": None if self.scope == "session" else self.scope}

    def served(self, records: Sequence[_R]) -> list[_R]:
        """As a pack has them: without the facts that were corrected or removed since they were said."""
        if not any(record.kind in KINDS for record in records):
            return list(records)
        reader = self.memory._reader
        withdrawn = Withdrawn(reader, reader.visible("all", self.root, session=self.session, hurried=True))
        return [left for left, cause in map(withdrawn.left_of, records) if left.text.strip() or not cause]


def context(call: Call) -> Result:
    memory = call.memory
    repair = "" if advice.HOW_TO_REPAIR in call.advised else advice.HOW_TO_REPAIR
    if ids := call.args.get("ids"):
        pack = memory.context_of(ids, call.args.get("max_tokens", 4000), repair=repair, **call.reading())
    else:
        query = call.args.get("query", "")
        pack = memory.context(query, call.args.get("max_tokens", 2000), repair=repair, **call.reading())
    if repair and repair in pack.text:
        call.advised.add(repair)
    texts = {kind: [item.text for item in pack.items if item.kind == kind] for kind in ("claim", "summary", "message")}
    said = {item.id for item in pack.items}
    turns = [turn for turn in memory.sessions.messages(call.session)[-20:] if turn.id in said] if call.session else []
    return {
        "representation": pack.text,
        "peer_card": memory.peers.card(call.peer) if call.peer else [],
        "conclusions": texts["claim"],
        "summary": "\n".join(texts["summary"]),
        "recent_messages": [
            {"role": turn.role or turn.speaker, "content": turn.text[:2000]} for turn in call.served(turns)
        ],
        "items": [{"id": item.id, "path": item.path, "verdict": item.verdict} for item in pack.items],
        **{name: to_json(getattr(pack, name)) for name in ("warnings", "tokens", "omitted", "abstained")},
    }


def result_of(record: Record) -> Result:
    provenance = {
        name: getattr(record, name)
        for name in ("path", "line", "author", "speaker", "created", "origin", "project", "evidence")
    }
    return {
        "id": record.id,
        "source": "conclusion" if record.kind == "claim" else record.kind,
        "content": record.text,
        "session_key": record.session,
        "status": record.status,
        "provenance": to_json({name: value for name, value in provenance.items() if value}),
    }


def _within(hits: Sequence[Hit], budget: int) -> list[Result]:
    results = []
    for hit in hits:
        if (cost := count_tokens(hit.text)) <= budget:
            marks = {mark: said for mark, said in (("stale", hit.stale), ("recheck", hit.recheck)) if said}
            results.append(result_of(hit) | {"score": hit.score} | marks)
            budget -= cost
    return results


def search(call: Call) -> Result:
    trace = call.memory.recall(
        call.need("query"), call.args.get("limit", 10), explain=False, verify=True, **call.reading()
    )
    results = _within(call.served(trace.hits), call.args.get("max_tokens", 4000))
    return {
        "count": len(results),
        "results": results,
        "omitted": len(trace.hits) - len(results),
        "warnings": to_json(trace.warnings),
    }


def recall(call: Call) -> Result:
    kinds = [
        {"conclusion": "claim", "turn": "message"}.get(source, source)
        for source in call.args.get("sources", ())
        if source not in ("all", "*")
    ]
    trace = call.memory.recall(
        call.need("query"), call.args.get("limit", 10), kind=kinds, verify=True, **call.reading()
    )
    selected = _within(call.served(trace.hits), call.args.get("max_tokens", 4000))
    diagnostics = {
        "retrieval": trace.retrieval,
        "terms": trace.terms,
        "expansions": trace.expansions,
        "abstained": trace.abstained,
    }
    diagnostics |= {"candidates": len(trace.candidates), "selected": len(selected)}
    result = {
        "trace_id": derived_id(trace.query, *(f"{hit.id} {hit.score}" for hit in trace.hits)),
        "diagnostics": to_json(diagnostics),
    }
    if call.args.get("compact"):
        return result
    steps = [
        {"id": c.id, "score": c.score, "signals": dict(c.signals), "reason": c.reason} for c in trace.candidates[:50]
    ]
    return result | {
        "selected": selected,
        "warnings": to_json(trace.warnings),
        "trace": {"query": trace.query, "candidates": steps},
    }


def remember(call: Call) -> Result:
    args = call.args
    memory = call.memory
    content = call.need("content")
    if "slot" in args:
        if args.get("proof"):
            raise InputError("A slot takes no `proof`. Leave out one of them.")
        write = memory.slots.append if args.get("append") else partial(memory.slots.set, pinned=args.get("pinned"))
        return {"success": True, **to_json(write(args["slot"], content, scope=call.scope))}
    is_global = bool(args.get("global") or (args.get("scope") == "global" and memory.team))
    _require_replaceable(call, is_global)
    written = memory.remember(
        content,
        root=None if is_global else call.root,
        title=args.get("title"),
        when=args.get("when"),
        pinned=args.get("pinned"),
        tags=args.get("tags", ()),
        cites=args.get("citations", ()),
        proof=args.get("proof"),
        evidence=args.get("evidence", ()),
        supersedes=args.get("supersedes"),
        scope=call.scope,
        session=call.session,
    )
    advised = {"next": advice.HOW_TO_SUPERSEDE.format(id=written.id)} if written.similar else {}
    return {"success": True, **to_json(written), **advised}


def _require_replaceable(call: Call, is_global: bool) -> None:
    """A save may not take a memory from other projects, just as a repair may not."""
    memory = call.memory
    if call.root is None:
        return
    for key in call.args.get("supersedes", ()):
        old = memory.get(key, scope="all")
        if old.project not in (None, *memory._reader.projects.names(call.root)):
            raise InputError(f"{old.id} is about the project {old.project!r}. Replace it in that project.")
        if not (old.project or is_global or (memory.team and space_of(old.path) == WORKSPACE)):
            raise InputError(
                f"{old.id} is for all projects. Pass `global` to replace it in all, or leave out `supersedes`."
            )


def review(call: Call) -> Result:
    action = call.args.get("action", "list")
    if action == "list":
        return _queue(call)
    return _resolve(call) if action == "resolve" else {"success": True, **to_json(_repair(call, action))}


def _queue(call: Call) -> Result:
    kind = call.args.get("kind")
    is_resolved = call.args.get("status") == "resolved"
    scope = call.reading()["scope"]
    listed = partial(call.memory.review.list, root=call.root, resolved=is_resolved, scope=scope, other_projects=False)
    found = sorted(listed(kind=kind, with_rechecks=not is_resolved), key=lambda item: item.kind == "recheck")
    result = {"count": len(found), "items": [_item(item) for item in found[: call.args.get("limit", 20)]]}
    with suppress(GonchoError):  # a vault may have no history, and a peer may not list it
        for commit in call.memory.history.log(limit=1, scope="all") if found else ():
            result["since"] = commit.sha[:12]
    return result


def _repair(call: Call, action: str) -> Written:
    review = call.memory.review
    key = call.need("id")
    quote = call.args.get("quote")
    proof = call.args.get("proof")
    scope = call.reading()["scope"]
    if action == "correct":
        text, title = call.need("content"), call.args.get("title")
        return review.correct(key, text, quote=quote, proof=proof, title=title, root=call.root, scope=scope)
    if action == "retire":
        return review.retire(key, quote=quote, reason=call.args.get("resolution_reason"), root=call.root, scope=scope)
    if action == "supersede":
        return review.supersede(key, call.need("by"), root=call.root, scope=scope)
    if call.root is None:
        raise InputError("These tools were started with no project, so there is nothing to confirm it against.")
    return call.memory.confirm(key, call.root, proof=proof, scope=scope or "all")


def _resolve(call: Call) -> Result:
    args = call.args
    review = call.memory.review
    scope = call.reading()["scope"]
    # `resolved_by` is accepted but not believed: the record names the actor that the server runs as.
    return _item(
        review.resolve(
            call.need("id"), call.need("resolution"), reason=args.get("resolution_reason"), root=call.root, scope=scope
        )
    )


def _item(item: Any) -> Result:
    return {
        **to_json(item),
        "subject_id": item.subject,
        "related_id": item.related,
        "status": "resolved" if item.resolution else "open",
    }


def handoff(call: Call) -> Result:
    handoffs = call.memory.handoffs
    if call.need("action") == "save":
        return {
            "success": True,
            **to_json(handoffs.save(call.session or "default", call.need("content"), root=call.root)),
        }
    found = call.served(handoffs.load(call.session, root=call.root, limit=call.args.get("limit", 1)))
    return {"count": len(found), "items": [result_of(record) for record in found]}


def profile(call: Call) -> Result:
    peer = call.peer
    if peer and "card" in call.args:
        call.memory.peers.set_card(peer, call.args["card"])
    return {
        "peer": peer,
        "card": call.memory.peers.card(peer) if peer else [],
        "slots": {slot.name: slot.value for slot in call.memory.slots.list()},
    }
