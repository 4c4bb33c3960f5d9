"""The tabs that only read: the overview, whose counts each lead to a list of as many, browsing, and search."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import Response
from pydantic import BaseModel, BeforeValidator, Field

from goncho_md.hosts.advice import HOW_TO_REPAIR
from goncho_md.hosts.hook import Hook
from goncho_md.hosts.switch import is_off
from goncho_md.read.listing import STATUSES, USUAL_KINDS, VERDICTS, weakest
from goncho_md.server.web.history import entries
from goncho_md.server.web.visit import Visit, Visiting, in_time
from goncho_md.text.text import count_tokens
from goncho_md.vault.dates import parse_date
from goncho_md.write.queue import code_items

router = APIRouter()
_ROWS = 25
_TOKENS = 2000


@router.get("/")
def overview(visit: Visiting) -> Response:
    return in_time(visit, lambda: _counted(visit))


def _counted(visit: Visit) -> Response:
    memory = visit.memory
    listings = {kind: memory.list(kind=kind, scope=visit.own_scope, limit=1) for kind in USUAL_KINDS}
    states = sum((Counter(listing.counts) for listing in listings.values()), Counter[str]())
    current = states.pop("current", 0)
    listings["message"] = memory.list(kind="message", scope=visit.own_scope, limit=1)
    kinds = +Counter({kind: listing.total for kind, listing in listings.items()})
    # One pass over the code serves both the verdicts and the queue.
    reports = memory.verify(visit.root, scope=visit.scope) if visit.root else []
    of_memory = defaultdict(list)
    for report in reports:
        if (report.checks or report.recheck) and visit.owns(report.path):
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
        problems=[one for one in problems if visit.owns(one.path)],
        uncommitted=[path for health in healths for path in health.uncommitted if visit.owns(path)],
        entries=entries(visit, 8),
    )


class Filters(BaseModel):
    kind: str = ""
    status: str = ""
    verdict: str = ""
    author: str = ""
    tag: str = ""
    project: str = ""
    peer: str = ""
    path: str = ""
    after: str = ""
    before: str = ""
    page: int = Field(1, ge=1)


@router.get("/browse")
def browse(visit: Visiting, filters: Annotated[Filters, Query()]) -> Response:
    checks_all = filters.verdict or filters.status in ("active", "stale")
    return in_time(visit, partial(_listed, visit, filters)) if checks_all else _listed(visit, filters)


def _listed(visit: Visit, filters: Filters) -> Response:
    listing = visit.memory.list(
        kind=filters.kind or None,
        status=filters.status or "current",
        verdict=filters.verdict or None,
        author=filters.author.strip() or None,
        tags=[tag.strip() for tag in filters.tag.split(",") if tag.strip()],
        project=filters.project.strip() or None,
        peer=filters.peer.strip() or None,
        path=filters.path.strip() or None,
        after=parse_date(filters.after) if filters.after else None,
        before=parse_date(filters.before) if filters.before else None,
        root=visit.root,
        scope=visit.own_scope,
        limit=_ROWS,
        offset=(filters.page - 1) * _ROWS,
    )
    return visit.render(
        "browse",
        listing=listing,
        filters=filters,
        chosen=filters.model_dump(exclude_defaults=True, exclude={"page"}),
        pages=max(math.ceil(listing.total / _ROWS), 1),
        kinds=(*USUAL_KINDS, "message"),
        statuses=STATUSES,
        verdicts=VERDICTS,
    )


@router.get("/search")
def search(
    visit: Visiting, q: str = "", tokens: Annotated[int, BeforeValidator(lambda typed: typed or _TOKENS)] = _TOKENS
) -> Response:
    """What the hook tells an agent, and the pack that it would get for a task, with the reason for each match."""
    explanation = visit.memory.explain(q, tokens, root=visit.root, scope=visit.scope, repair=HOW_TO_REPAIR)
    event = {"hook_event_name": "SessionStart", "cwd": str(visit.root or ".")}
    hook = Hook(visit.memory.as_agent(), event, visit.root, capture=False, sync=False)
    told = ("", "") if visit.root and is_off(visit.root) else hook.preview(q)
    costed = [(text, count_tokens(text)) for text in told]
    return visit.render("search", q=q, tokens=tokens, explanation=explanation, told=costed[: 1 + bool(q)])
