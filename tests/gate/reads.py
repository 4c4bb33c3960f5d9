"""Every public read. A row asks for everything that it can about otters, and knows no hidden memory's id."""

from goncho_md import Toolbox

V3 = "/v3/workspaces/{workspace}"
KINDS = ("claim", "note", "slot", "message", "front", "review", "session", "outcome", "synonyms")
QUERIES = ("otters", "", "otters peer:bob", "what did Quokka say about otters before", "otters kind:review")


def searches(search):
    return [search(query, kind=kind) for query in QUERIES for kind in (None, KINDS)]


def tool(name, *calls):
    return lambda mem, known: [Toolbox(mem, aliases=["honcho"], root=known.root).call(name, call) for call in calls]


def ids_on_disk(mem):
    """As if they had been guessed."""
    return [file.stem[-10:] for file in mem.path.glob("**/claims/*/*.md")]


def past(mem, _):
    with mem.as_of("HEAD") as then:
        return searches(then.search)


READS = {
    "get": lambda mem, known: [mem.get(known.claim), mem.get(mem.front_page)],
    "search": lambda mem, _: searches(mem.search),
    "recall": lambda mem, _: [(trace.hits, trace.candidates, trace.expansions) for trace in searches(mem.recall)],
    "context": lambda mem, known: [
        mem.context(query, session=name) for query in QUERIES for name in (None, *known.sessions)
    ],
    "explain": lambda mem, known: [mem.explain(query, root=known.root, scope="all") for query in QUERIES[:2]],
    "context_for": lambda mem, known: mem.context_for(["otters"], "otters swim", 2000, root=known.root),
    "list": lambda mem, known: [
        mem.list(kind=kind, status=status, scope="all", root=known.root)
        for kind in (None, KINDS)
        for status in ("current", "proposed", "quarantined")
    ],
    "context_of": lambda mem, known: mem.context_of([known.claim, *ids_on_disk(mem)], 20_000, root=known.root),
    "overview": lambda mem, known: [mem.overview("otters", size, root=known.root, scope="all") for size in (200, 9000)],
    "topics": lambda mem, _: mem.topics(999),
    "links": lambda mem, known: mem.links(known.claim),
    "link_counts": lambda mem, _: mem.link_counts(),
    "verify": lambda mem, known: mem.verify(known.root),
    "check_drift": lambda mem, _: mem.check_drift("raise the otters timeout"),
    "status": lambda mem, _: mem.status(),
    "reindex": lambda mem, _: mem.reindex(["profiles"]),
    "export": lambda mem, _: mem.export(scope="all"),
    "as_of": past,
    "slots.get": lambda mem, _: mem.slots.get("otters"),
    "slots.list": lambda mem, _: mem.slots.list(scope="all"),
    "review.list": lambda mem, known: [mem.review.list(root=known.root), mem.review.list(resolved=True)],
    "review.cards": lambda mem, known: mem.review.cards(mem.review.list(root=known.root), root=known.root),
    "review.tidy": lambda mem, known: mem.review.tidy(root=known.root),
    "handoffs.load": lambda mem, known: [mem.handoffs.load(name, limit=9) for name in (None, *known.sessions)],
    "peers.card": lambda mem, _: mem.peers.card("bob", observer=mem.peer),
    "peers.list": lambda mem, _: mem.peers.list(),
    "sessions.get": lambda mem, known: [mem.sessions.get(name) for name in known.sessions],
    "sessions.list": lambda mem, _: mem.sessions.list(),
    "sessions.lineage": lambda mem, known: [mem.sessions.lineage(name) for name in known.sessions],
    "sessions.messages": lambda mem, known: [mem.sessions.messages(name) for name in known.sessions],
    "actions.list": lambda mem, _: mem.actions.list(),
    "actions.frontier": lambda mem, _: mem.actions.frontier(),
    "actions.next": lambda mem, _: mem.actions.next(),
    "notes.get": lambda mem, _: mem.notes.get("otters"),
    "notes.list": lambda mem, _: mem.notes.list(),
    "history.log": lambda mem, known: [mem.history.log(known.claim), mem.peer or mem.history.log(limit=999)],
    "history.diff": lambda mem, known: mem.history.diff(known.first, scope="all"),
    "history.why": lambda mem, known: mem.history.why(known.claim),
    "history.story": lambda mem, known: mem.history.story(known.claim),
    "review.source": lambda mem, known: mem.review.source(known.claim),
    "review.preview_fix": lambda mem, known: mem.review.preview_fix(known.claim, known.root),
    "history.snapshots": lambda mem, _: mem.history.snapshots(),
    "goncho_context": tool("goncho_context", {"query": "otters"}, {"session_key": "talk"}, {"session_key": "closed"}),
    "goncho_search": tool("goncho_search", *({"query": query, "scope": "all"} for query in QUERIES[::2])),
    "goncho_recall": tool("goncho_recall", {"query": "otters"}, {"query": "", "sources": list(KINDS)}),
    "goncho_review": tool("goncho_review", {}, {"status": "resolved"}),
    "goncho_handoff": tool("goncho_handoff", {"action": "load", "limit": 9}, {"action": "load", "session_id": "talk"}),
    "goncho_profile": tool("honcho_profile", {}),
}

# What writes hand back can show memory too.
RESULTS = {
    "remember": lambda mem, _: mem.remember("The otters port is 1."),
    "slots.append": lambda mem, _: mem.slots.append("otters", "more"),
    "history.rollback": lambda mem, known: mem.history.rollback(known.first, dry_run=True),
}

FOR_A_PERSON = {"history.story", "review.source", "review.preview_fix"}
NEITHER = {"as_agent", "as_shown", "close"}

# The body of each, if it has one.
ROUTES = {
    "GET /v1/status": None,
    "GET /v1/slots": None,
    "GET /v1/slots/{name:path}": None,
    "GET /v1/sessions/{session:path}/messages": None,
    "GET /v1/memories/{id:path}": None,
    "GET /v1/memories/{id:path}/why": None,
    "GET /v1/history/log": None,
    "GET /v1/history/diff": None,
    "POST /v1/tools/goncho_context": {"query": "otters"},
    "POST /v1/tools/goncho_search": {"query": "otters"},
    "POST /v1/tools/goncho_recall": {"query": "", "sources": list(KINDS)},
    "POST /v1/tools/goncho_review": {},
    "POST /v1/tools/goncho_handoff": {"action": "load"},
    "POST /v1/tools/goncho_remember": {"content": "The otters port is 2."},
    f"GET {V3}/peers/{{peer}}/card": None,
    f"GET {V3}/peers/{{peer}}/context": None,
    f"POST {V3}/peers/{{peer}}/chat": {"query": "otters"},
    f"POST {V3}/peers/{{peer}}/representation": {"query": "otters"},
    f"POST {V3}/peers/{{peer}}/sessions": {},
    f"POST {V3}/peers/{{peer}}/search": {"query": "otters kind:claim"},
}
# Honcho's calls on a whole workspace are the owner's, who sees every peer.
OWNERS_ROUTES = {
    f"POST {V3}/chat": {"query": "otters"},
    f"POST {V3}/search": {"query": "otters kind:claim"},
    f"POST {V3}/peers/list": {},
    f"POST {V3}/sessions/list": {},
    f"GET {V3}/sessions/{{session}}/peers": None,
    f"GET {V3}/sessions/{{session}}/context": None,
    f"POST {V3}/sessions/{{session}}/search": {"query": "otters"},
    f"POST {V3}/sessions/{{session}}/messages/list": {},
    f"GET {V3}/sessions/{{session}}/messages/{{id}}": None,
    f"POST {V3}/conclusions/list": {},
    f"POST {V3}/conclusions/query": {"query": "otters"},
    f"GET {V3}/conclusions/{{id}}": None,
}
