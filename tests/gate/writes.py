"""Every public write. A row is a call in which each text field that it stores is `fields[name]`."""

import json

from support import put

from goncho_md import Message, Toolbox


class Fields(dict):
    """Harmless text for all fields but the one under test."""

    def __missing__(self, name):
        return f"plain {name}"


def claim(mem):
    return mem.remember("Otters swim.").id


def slot(mem, name):
    mem.slots.set(name, "first")
    return name


def action(mem):
    return mem.actions.add("Feed the otters").id


def conflict(mem):
    mem.remember("The API port is 8080.")
    return mem.remember("The API port is 9090.").conflicts[0].review


def image(mem, fields):
    file = put(mem.path.parent, f"pictures/{fields['image']}.png", "x")
    return mem.add_image(file, fields["alt"], root=file.parent)


def proved(mem, fields):
    """The text is both in a quote and among the lines that a search stores."""
    file = put(mem.path.parent, "code/otters.txt", f"otters = {fields['proof']}\n")
    quote = {"file": file.name, "quote": file.read_text("utf-8")}
    return {"root": file.parent, "proof": [quote, {"search": "otters", "in": file.name}]}


def imported(mem, fields):
    folder = mem.path.parent / "source"
    put(
        folder, f"notes/{fields['file name']}.md", f"---\ntitle: {json.dumps(fields['title'])}\n---\n{fields['body']}\n"
    )
    chat = put(folder, "chat.jsonl", json.dumps({name: fields[name] for name in ("speaker", "text", "session", "ref")}))
    return [mem.import_from(folder / "notes"), mem.import_from(chat)]


def tool(name, arguments):
    return lambda mem, f: Toolbox(mem, aliases=["honcho"]).call(name, arguments(mem, f))


WRITES = {
    "remember": lambda mem, f: mem.remember(
        f["text"],
        title=f["title"],
        when=f["when"],
        tags=[f["tags"]],
        session=f["session"],
        cites=[{"key": f["cites"], "in": f["cited file"], "value": f["cited value"]}],
        **proved(mem, f),
    ),
    "update": lambda mem, f: mem.update(
        claim(mem), f["text"], title=f["title"], when=f["when"], tags=[f["tags"]], **proved(mem, f)
    ),
    "forget": lambda mem, f: mem.forget(claim(mem), reason=f["reason"]),
    "confirm": lambda mem, f: mem.confirm(claim(mem), reason=f["reason"], **proved(mem, f)),
    "add_messages": lambda mem, f: mem.add_messages(
        f["session"], [Message(f["speaker"], f["messages"], role=f["role"], ref=f["ref"])]
    ),
    "new": lambda mem, f: [mem.new("claim", f["name"]), mem.new("slot", f["name"]), mem.new("note", f["name"])],
    "observe": lambda mem, f: mem.observe(
        f["session"], "error", f["text"], tool=f["tool"], input=f["input"], id=f["id"]
    ),
    "capture": lambda mem, f: mem.capture(
        {
            "event": "user_prompt",
            "session_key": f["session"],
            "content": f["event"],
            "tool_name": f["tool"],
            "id": f["id"],
        }
    ),
    "add_anchor": lambda mem, f: mem.add_anchor(f["text"], instead=f["instead"]),
    "add_image": image,
    "feedback": lambda mem, f: mem.feedback(claim(mem), "helped", note=f["note"]),
    "import_from": imported,
    "for_peer": lambda mem, f: mem.for_peer(f["peer"]).remember("Otters swim."),
    "slots.set": lambda mem, f: mem.slots.set(f["name"], f["value"]),
    "slots.create": lambda mem, f: mem.slots.create(f["name"], f["value"]),
    "slots.replace": lambda mem, f: mem.slots.replace(slot(mem, f["name"]), f["value"]),
    "slots.append": lambda mem, f: mem.slots.append(slot(mem, f["name"]), f["text"]),
    "slots.delete": lambda mem, f: mem.slots.delete(slot(mem, f["name"])),
    "handoffs.save": lambda mem, f: mem.handoffs.save(f["session"], f["text"], branch=f["branch"], saved=[f["saved"]]),
    "peers.set_card": lambda mem, f: mem.peers.set_card(f["about"], [f["facts"]], observer=f["observer"]),
    "sessions.register": lambda mem, f: mem.sessions.register(
        f["session"], chat=f["chat"], user=f["user"], parent=f["parent"], peers=[f["peers"]]
    ),
    "actions.add": lambda mem, f: mem.actions.add(f["title"], id=f["id"].replace(" ", "-")),
    "actions.signal": lambda mem, f: mem.actions.signal(action(mem), f["name"], f["message"]),
    "notes.put": lambda mem, f: mem.notes.put([f["name"]], f["text"], tags=[f["tags"]]),
    "review.resolve": lambda mem, f: mem.review.resolve(conflict(mem), "verified", reason=f["reason"]),
    "review.correct": lambda mem, f: [
        mem.review.correct(claim(mem), f["text"], title=f["title"], reason=f["reason"]),
        mem.review.correct(
            mem.notes.put("list", "- Herons wade.\n").id, f["text"], quote="Herons wade.", reason=f["reason"]
        ),
    ],
    "review.edit": lambda mem, f: [
        mem.review.edit(key, f["text"], if_hash=mem.get(key).hash)
        for key in (claim(mem), mem.notes.put("list", "- Herons wade.\n").id)
    ],
    "review.retire": lambda mem, f: [
        mem.review.retire(claim(mem), reason=f["reason"]),
        mem.review.retire(mem.notes.put("list", "- Herons wade.\n").id, quote="Herons", reason=f["reason"]),
    ],
    "history.snapshot": lambda mem, f: mem.history.snapshot(f["name"]),
    "goncho_remember": tool(
        "goncho_remember",
        lambda _, f: {
            "content": f["content"],
            "title": f["title"],
            "when": f["when"],
            "tags": [f["tags"]],
            "citations": [f["citations"]],
            "session_key": f["session"],
        },
    ),
    "goncho_handoff": tool(
        "goncho_handoff", lambda _, f: {"action": "save", "content": f["content"], "session_id": f["session"]}
    ),
    "goncho_review": tool(
        "goncho_review",
        lambda mem, f: {
            "action": "resolve",
            "id": conflict(mem),
            "resolution": "verified",
            "resolution_reason": f["reason"],
        },
    ),
    "goncho_profile": tool("honcho_profile", lambda _, f: {"peer_id": "ana", "card": [f["card"]]}),
}

# Parameters that name something that is there, or one of a few choices, and so bring in no new text.
NOT_STORED = {"id", "if_hash", "scope", "root", "kind", "origin", "evidence", "supersedes", "depends_on", "subject"}
NOT_STORED |= {"outcome", "resolution", "source", "workspace", "quote", "about"}

# Writes that take no text of the caller's. They move or repeat what the gate has seen already.
WITHOUT_TEXT = {"batch", "fix", "consolidate", "sync", "pull", "push", "watch", "doctor", "mount", "unmount"}
WITHOUT_TEXT |= {"actions.complete", "notes.delete", "history.revert", "history.rollback", "history.purge"}
WITHOUT_TEXT |= {"share", "review.supersede"}

V3 = "/v3/workspaces/{workspace}"
ROUTES = {
    "PUT /v1/slots/{name:path}": lambda f: {"value": f["value"]},
    "POST /v1/slots/{name:path}/lines": lambda f: {"text": f["text"]},
    "POST /v1/sessions/{session:path}/messages": lambda f: {
        "messages": [{name: f[name] for name in ("speaker", "text", "role", "ref")}]
    },
    f"POST {V3}/peers": lambda f: {"id": f["id"]},
    f"PUT {V3}/peers/{{peer}}/card": lambda f: {"peer_card": [f["fact"]]},
    f"POST {V3}/sessions": lambda f: {"id": f["id"], "peers": {f["member"]: {}}},
    f"POST {V3}/sessions/{{session}}/peers": lambda f: {f["member"]: {}},
    f"POST {V3}/sessions/{{session}}/messages": lambda f: {
        "messages": [{"peer_id": f["speaker"], "content": f["text"]}]
    },
    f"POST {V3}/conclusions": lambda f: {
        "conclusions": [{name: f[name] for name in ("content", "observer_id", "observed_id", "session_id")}]
    },
}
ROUTES_WITHOUT_TEXT = {"DELETE /v1/slots/{name:path}", "POST /v1/history/revert", "POST /v1/history/rollback"}
ROUTES_WITHOUT_TEXT |= {f"DELETE {V3}/conclusions/{{id}}", "POST /v3/workspaces"}
