"""All that a person can read from the sample vault, by the public calls of any version."""

import subprocess

from goncho_md import Memory
from goncho_md.model import to_json

PROFILES = ("default", "support")
READ_BY_OTHER_CALLS = {"review", "sessions", "outcomes"}
SESSIONS = ("standup", "fix-login", "chat-2", "imported-chat")
QUERIES = ("staging", "billing", "instructions", "freeze", "refunds", "runbook", "invoice", "deploy", "logo")


def restore(stream, folder):
    """Make a repository from a `git fast-export` stream. Its commits get the ids that they had."""
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], input=stream.read_bytes(), cwd=folder, check=True)
    subprocess.run(["git", "reset", "--quiet", "--hard"], cwd=folder, check=True)
    return folder


def open_as_person(vault, profile="default"):
    return Memory.open(vault, profile, actor="person:Pat", retrieval="lexical")


def read_back(vault):
    found = {}
    for profile in PROFILES:
        with open_as_person(vault, profile) as mem:
            for read in (memories, groups, searches, history, decisions):
                for name, value in read(mem):
                    found[f"{profile} {name}"] = to_json(value)
    return found


def memories(mem):
    for shelf in (f"profiles/{mem.profile}", "workspace"):
        for file in (mem.path / shelf).rglob("*.md"):
            path = file.relative_to(mem.path).as_posix()
            if not set(path.split("/")) & READ_BY_OTHER_CALLS:
                yield f"file {path}", mem.get(path, scope="all")
    for session in SESSIONS:
        turns = mem.sessions.messages(session)
        yield f"turns {session}", [turn.id for turn in turns]
        for turn in turns:
            yield f"turn {turn.id}", turn
    for commit in mem.history.log(limit=1000):
        if commit.operation == "forget":
            yield f"forgotten {commit.ids[0]}", mem.get(commit.ids[0])


def groups(mem):
    yield "slots", mem.slots.list(scope="all")
    yield "slots of ana", mem.for_peer("ana").slots.list()
    yield "peers", mem.peers.list()
    yield "card of ana", mem.peers.card("ana")
    yield "card of ana by bo", mem.peers.card("ana", observer="bo")
    yield "sessions", mem.sessions.list()
    yield "handoffs", [handoff.id for handoff in mem.handoffs.load(limit=10)]
    yield "actions", mem.actions.list()
    yield "notes", mem.notes.list()
    yield "helpful", [found.id for found in mem.recall("login tests").candidates if found.shadow > 0]
    yield "dead ends", [warning.id for warning in mem.check_drift("raise the timeout of the upload test")]


def searches(mem):
    """Which texts with a word are served, and to whom. Their rank is no part of the promise."""
    for query in QUERIES:
        readings = {
            "": mem.search(query, 100, scope="all"),
            " as bo": mem.for_peer("bo").search(query, 100),
            " in standup": mem.search(query, 100, session="standup"),
        }
        for name, hits in readings.items():
            yield f"search {query}{name}", sorted({hit.text for hit in hits if query in hit.text.lower()})


def history(mem):
    commits = mem.history.log(limit=1000, scope="all")
    yield "log", [commit.sha[:7] for commit in commits]
    for commit in commits:
        yield f"commit {commit.sha[:7]}", commit
    yield "snapshots", mem.history.snapshots()
    for snapshot in mem.history.snapshots():
        yield f"diff since {snapshot.name}", mem.history.diff(snapshot.name)
        with mem.as_of(snapshot.name) as past:
            yield f"slots at {snapshot.name}", past.slots.list()


def decisions(mem):
    """The wording of a reason is no part of the promise."""
    yield "open items", sorted([item.id, item.kind, item.subject, item.text] for item in mem.review.list())
    yield "files with a problem", sorted(problem.path for problem in mem.status().problems)
    decided = mem.review.list(resolved=True)
    yield "decided items", sorted([item.id, item.kind, item.resolution, item.resolved_by] for item in decided)


def verdicts(vault, project):
    """By the text of each memory that cites something. A stale one that a person vouched for is unchecked."""
    with open_as_person(vault) as mem:
        waiting = {item.subject for item in mem.review.list(root=project, kind="stale")}
        reports = [report for report in mem.verify(project) if report.checks]
    return {report.text: {"verdict": report.verdict, "in review": report.id in waiting} for report in reports}
