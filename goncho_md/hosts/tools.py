"""The six tools, each with what it takes and returns. Arguments and results have Go Goncho's names, plus ours."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from goncho_md.errors import GonchoError, InputError
from goncho_md.hosts import advice
from goncho_md.memory import Memory
from goncho_md.model import Hit, Record, Written, to_json
from goncho_md.model.proofs import BRIEFS
from goncho_md.read.withdrawn import KINDS, Withdrawn
from goncho_md.text.text import count_tokens
from goncho_md.vault.layout import WORKSPACE, derived_id, space_of

Result = dict[str, Any]
_R = TypeVar("_R", bound=Record)


class Call(NamedTuple):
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
    def where(self) -> dict[str, Any]:
        return {"root": self.root, "scope": None if self.scope == "session" else self.scope}

    @property
    def session(self) -> str | None:
        return self.args.get("session_key") or self.args.get("session_id")

    def need(self, name: str) -> Any:
        if name not in self.args:
            raise InputError(f"`{name}` is missing. Pass it.")
        return self.args[name]

    def given(self, *names: str) -> dict[str, Any]:
        return {name: self.args[name] for name in names if name in self.args}

    def reading(self) -> dict[str, Any]:
        return self.where | {"session": self.session}

    def served(self, records: Sequence[_R]) -> list[_R]:
        """As a pack has them: without the facts that were corrected or removed since they were said."""
        if not any(record.kind in KINDS for record in records):
            return list(records)
        reader = self.memory._reader
        withdrawn = Withdrawn(reader, reader.visible("all", self.root, session=self.session, hurried=True))
        return [left for left, cause in map(withdrawn.left_of, records) if left.text.strip() or not cause]


class Tool(NamedTuple):
    """`lean` names the arguments that a coding agent is shown. One that has none is not listed for it."""

    name: str
    run: Callable[[Call], Result]
    description: str
    arguments: Mapping[str, Mapping[str, Any]]
    returns: Mapping[str, str]
    required: tuple[str, ...] = ()
    lean: tuple[str, ...] = ()
    read_only: bool = True

    @property
    def input_schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": {**self.arguments, **_SHARED}, "required": list(self.required)}

    @property
    def lean_schema(self) -> dict[str, Any]:
        required = {"required": list(self.required)} if self.required else {}
        return {"type": "object", "properties": {name: self.arguments[name] for name in self.lean}, **required}

    @property
    def output_schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": {name: {"type": kind} for name, kind in self.returns.items()}}


def _tool(description: str, **fields: Any) -> Callable[[Callable[[Call], Result]], Tool]:
    return lambda run: Tool(f"goncho_{run.__name__}", run, description, **fields)


def _of(kind: str, description: str = "", **more: object) -> dict[str, Any]:
    return {key: value for key, value in {"type": kind, "description": description, **more}.items() if value}


_text = partial(_of, "string")
_texts = partial(_of, "array", items=_text())
_flag = partial(_of, "boolean")
_NUMBER = _of("integer", minimum=1)
_proof = partial(
    _of, "array", items=_of("object", properties={key: _text() for key in ("file", "quote", "folder", "search", "in")})
)
_SHARED = {
    "peer_id": _text("The person you are talking to, if you serve several."),
    "profile_id": _text(),
    "root": _text("The project folder. Default: the one that the server was started in."),
}
_SCOPE = _text(
    "Usually left out. profile is this agent's memory, session only this conversation's, workspace (also called "
    "shared or global) that of all agents, and all, for reading, is both profile and workspace.",
    enum=["profile", "session", "workspace", "shared", "global", "all"],
)
_PLACE = {"session_key": _text(), "scope": _SCOPE}


@_tool(
    "Open memories by id, or get those for a task. Checked against the code.",
    arguments={"ids": _texts(), "query": _text(), "max_tokens": _NUMBER, **_PLACE},
    lean=("ids", "query"),
    returns=dict.fromkeys(("representation", "summary"), "string")
    | dict.fromkeys(("peer_card", "conclusions", "recent_messages", "warnings"), "array"),
)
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


@_tool(
    "Search memory.",
    arguments={"query": _text(), "limit": _NUMBER, "max_tokens": _NUMBER, **_PLACE},
    required=("query",),
    lean=("query",),
    returns={"count": "integer", "results": "array"},
)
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


@_tool(
    "Search, and see why each memory was or was not chosen. Use it when a search surprises you.",
    arguments={**search.arguments, "sources": _texts("Kinds of memory, such as claim or message."), "compact": _flag()},
    required=("query",),
    returns={
        "trace_id": "string",
        "diagnostics": "object",
        "selected": "array",
        "warnings": "array",
        "trace": "object",
    },
)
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
    diagnostics = {name: getattr(trace, name) for name in ("retrieval", "terms", "expansions", "abstained")}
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


@_tool(
    "Save one fact.",
    arguments={
        "content": _text("Stands alone. Code in backticks."),
        "title": _text("3-7 words."),
        "when": _text("15-35 words: tasks that need it."),
        "pinned": _flag("Only a rule for all tasks."),
        "proof": _proof(f"The least code that would change if it became false: {BRIEFS}."),
        "supersedes": _texts(),
        "citations": _texts("Paths, or path::symbol, that it rests on but does not name."),
        "evidence": _texts("Ids of messages that support it."),
        "tags": _texts("A few topics."),
        "global": _flag("For all projects."),
        "slot": _text("Store it as the value of this name instead."),
        "append": _flag("Add a line to the slot."),
        **_PLACE,
    },
    lean=("content", "title", "when", "pinned", "proof", "supersedes", "global"),
    returns={"success": "boolean", "id": "string", "status": "string", "path": "string"}
    | dict.fromkeys(("checks", "conflicts", "similar"), "array"),
    read_only=False,
)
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
        cites=args.get("citations", ()),
        scope=call.scope,
        session=call.session,
        **call.given("title", "when", "pinned", "tags", "proof", "evidence", "supersedes"),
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


@_tool(
    "Repair a memory: correct, retire, confirm, or supersede by a newer id. Or list and resolve the queue.",
    arguments={
        "action": _text(enum=["list", "resolve", "correct", "retire", "confirm", "supersede"]),
        "status": _text(enum=["open", "resolved"]),
        "limit": _NUMBER,
        **dict.fromkeys(("kind", "id", "content", "title", "by", "resolution_reason", "resolved_by"), _text()),
        "quote": _text("If only part of it."),
        "proof": _proof(),
        "resolution": _text(enum=["accepted", "rejected", "superseded", "verified"]),
        "scope": _SCOPE,
    },
    lean=("action", "id", "content", "title", "quote", "proof", "by", "resolution"),
    returns={"count": "integer", "items": "array", "id": "string", "status": "string"},
    read_only=False,
)
def review(call: Call) -> Result:
    action = call.args.get("action", "list")
    if action == "list":
        return _queue(call)
    if action != "resolve":
        return {"success": True, **to_json(_repair(call, action))}
    # `resolved_by` is accepted but not believed: the record names the actor that the server runs as.
    reason = call.args.get("resolution_reason")
    return _item(call.memory.review.resolve(call.need("id"), call.need("resolution"), reason=reason, **call.where))


def _queue(call: Call) -> Result:
    kind = call.args.get("kind")
    is_resolved = call.args.get("status") == "resolved"
    listed = partial(call.memory.review.list, **call.where, resolved=is_resolved, other_projects=False)
    found = sorted(listed(kind=kind, with_rechecks=not is_resolved), key=lambda item: item.kind == "recheck")
    result = {"count": len(found), "items": [_item(item) for item in found[: call.args.get("limit", 20)]]}
    with suppress(GonchoError):  # a vault may have no history, and a peer may not list it
        for commit in call.memory.history.log(limit=1, scope="all") if found else ():
            result["since"] = commit.sha[:12]
    return result


def _repair(call: Call, action: str) -> Written:
    review = call.memory.review
    key = call.need("id")
    if action == "correct":
        return review.correct(key, call.need("content"), **call.given("quote", "proof", "title"), **call.where)
    if action == "retire":
        return review.retire(key, quote=call.args.get("quote"), reason=call.args.get("resolution_reason"), **call.where)
    if action == "supersede":
        return review.supersede(key, call.need("by"), **call.where)
    if call.root is None:
        raise InputError("These tools were started with no project, so there is nothing to confirm it against.")
    return call.memory.confirm(key, call.root, proof=call.args.get("proof"), scope=call.where["scope"] or "all")


def _item(item: Any) -> Result:
    return {
        **to_json(item),
        "subject_id": item.subject,
        "related_id": item.related,
        "status": "resolved" if item.resolution else "open",
    }


@_tool(
    "Save where the work stands for the next session, or load that.",
    arguments={"action": _text(enum=["save", "load"]), "session_id": _text(), "content": _text(), "limit": _NUMBER},
    required=("action",),
    lean=("action", "content"),
    returns={"id": "string", "count": "integer", "items": "array"},
    read_only=False,
)
def handoff(call: Call) -> Result:
    handoffs = call.memory.handoffs
    if call.need("action") == "save":
        saved = handoffs.save(call.session or "default", call.need("content"), root=call.root)
        return {"success": True, **to_json(saved)}
    found = call.served(handoffs.load(call.session, root=call.root, limit=call.args.get("limit", 1)))
    return {"count": len(found), "items": [result_of(record) for record in found]}


@_tool(
    "Read a peer's card and the slots, or replace the card.",
    arguments={"card": _texts("Short facts about the peer.")},
    returns={"card": "array"},
    read_only=False,
)
def profile(call: Call) -> Result:
    peer = call.peer
    if peer and "card" in call.args:
        call.memory.peers.set_card(peer, call.args["card"])
    return {
        "peer": peer,
        "card": call.memory.peers.card(peer) if peer else [],
        "slots": {slot.name: slot.value for slot in call.memory.slots.list()},
    }


TOOLS = (context, search, recall, remember, review, handoff)
ALIASES = {
    "honcho": {"profile": profile, "search": search, "context": context, "conclude": remember},
    "memory": {"save": remember, "smart_search": search, "recall": recall, "profile": profile},
}
