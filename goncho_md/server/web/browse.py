"""A list of memories, with the filters of `Memory.list`."""

from __future__ import annotations

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import Response
from pydantic import BaseModel, Field

from goncho_md.read.listing import STATUSES, USUAL_KINDS, VERDICTS
from goncho_md.server.web.visit import Visit, Visiting
from goncho_md.server.web.waiting import in_time
from goncho_md.vault.dates import parse_date

router = APIRouter()

_PAGE = 25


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
        limit=_PAGE,
        offset=(filters.page - 1) * _PAGE,
    )
    return visit.render(
        "browse",
        listing=listing,
        filters=filters,
        chosen=filters.model_dump(exclude_defaults=True, exclude={"page"}),
        size=_PAGE,
        kinds=(*USUAL_KINDS, "message"),
        statuses=STATUSES,
        verdicts=VERDICTS,
    )
