"""The first page. Each count is taken from the same call as the list that it leads to."""

from __future__ import annotations

import sys
from collections import Counter

from fastapi import APIRouter
from fastapi.responses import Response

from goncho_md.server.web.history import entries, uncommitted
from goncho_md.server.web.visit import Visiting
from goncho_md.vault.layout import WORKSPACE, space_of

router = APIRouter()


@router.get("/")
def overview(visit: Visiting) -> Response:
    memory = visit.memory
    check_notes = visit.checks_notes()
    listing = memory.list(scope=visit.own_scope, limit=sys.maxsize)
    # Like a list that is filtered by verdict, this checks every memory however long it takes. The rest are stale.
    sound = memory.list(
        status="active", root=visit.root, scope=visit.own_scope, check_notes=check_notes, limit=sys.maxsize
    )
    kinds = Counter(row.kind for row in listing.rows)
    kinds += Counter(message=memory.list(kind="message", scope=visit.own_scope, limit=1).total)
    states = {state: count for state, count in listing.counts.items() if state != "current"}
    items = memory.review.list(root=visit.root, scope=visit.scope, with_rechecks=True, check_notes=check_notes)
    rechecks = sum(item.kind == "recheck" for item in items)
    healths = [vault.status() for vault in visit.vaults]
    problems = (problem for health in healths for problem in health.problems)
    return visit.render(
        "overview",
        is_empty=not (states or items) and kinds.keys() <= {"front"},
        verdicts=Counter(row.verdict for row in sound.rows) + Counter(stale=listing.total - sound.total),
        kinds=kinds,
        states=states,
        check_notes=check_notes,
        waiting=len(items) - rechecks,
        rechecks=rechecks,
        front_page=None if visit.scope else visit.find(memory.front_page),
        health=healths[-1],
        vault=str(memory.path),
        problems=[one for one in problems if (space_of(one.path) == WORKSPACE) == bool(visit.scope)],
        uncommitted=uncommitted(visit, healths),
        entries=entries(visit, 8),
    )
