"""The first page. Each count leads to a list of as many."""

from __future__ import annotations

from collections import Counter, defaultdict

from fastapi import APIRouter
from fastapi.responses import Response

from goncho_md.read.listing import USUAL_KINDS, weakest
from goncho_md.server.web.history import entries, uncommitted
from goncho_md.server.web.visit import Visit, Visiting
from goncho_md.server.web.waiting import in_time
from goncho_md.vault.layout import WORKSPACE, space_of
from goncho_md.write.queue import code_items

router = APIRouter()


@router.get("/")
def overview(visit: Visiting) -> Response:
    return in_time(visit, lambda: _counted(visit))


def _counted(visit: Visit) -> Response:
    memory = visit.memory

    def is_own(path: str) -> bool:
        return (space_of(path) == WORKSPACE) == bool(visit.scope)

    listings = {kind: memory.list(kind=kind, scope=visit.own_scope, limit=1) for kind in USUAL_KINDS}
    states = sum((Counter(listing.counts) for listing in listings.values()), Counter[str]())
    current = states.pop("current", 0)
    listings["message"] = memory.list(kind="message", scope=visit.own_scope, limit=1)
    kinds = +Counter({kind: listing.total for kind, listing in listings.items()})
    # One pass over the code serves both the verdicts and the queue.
    reports = memory.verify(visit.root, scope=visit.scope) if visit.root else []
    of_memory = defaultdict(list)
    for report in reports:
        if (report.checks or report.recheck) and is_own(report.path):
            of_memory[report.path, report.id].append(report)
    verdicts = Counter(map(weakest, of_memory.values()))
    verdicts["unchecked"] += current - verdicts.total()
    items = memory.review.list(scope=visit.scope) + code_items([], reports)
    rechecks = sum(item.kind == "recheck" for item in items)
    healths = [vault.status() for vault in visit.vaults]
    problems = (problem for health in healths for problem in health.problems)
    return visit.render(
        "overview",
        is_empty=not (states or items) and kinds.keys() <= {"front"},
        verdicts=verdicts,
        kinds=kinds,
        states=states,
        waiting=len(items) - rechecks,
        rechecks=rechecks,
        front_page=None if visit.scope else visit.find(memory.front_page),
        health=healths[-1],
        vault=str(memory.path),
        problems=[one for one in problems if is_own(one.path)],
        uncommitted=uncommitted(visit, healths),
        entries=entries(visit, 8),
    )
