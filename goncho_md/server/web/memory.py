"""One memory: its text and state, its checks, what waits about it, and its history."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import RedirectResponse, Response

from goncho_md.model import Record, Report
from goncho_md.read.listing import USUAL_KINDS
from goncho_md.server.web.forms import can_join
from goncho_md.server.web.history import story
from goncho_md.server.web.rendering import way_back
from goncho_md.server.web.visit import Visit, Visiting
from goncho_md.vault.layout import WORKSPACE, space_of
from goncho_md.write.retiring import SHARED_KINDS
from goncho_md.write.target import mark

router = APIRouter()

_CARDS_SHOWN = 25


@router.get("/memory")
def memory_page(visit: Visiting, id: str, steps: Annotated[int, Query(ge=1)] = 12) -> Response:
    memory = visit.memory
    vault = visit.vault_of(id)
    why = vault.history.why(id, scope=visit.scope)
    record = why.record
    if space_of(record.path) == WORKSPACE and not visit.scope:  # a profile can read it, but its buttons would fail
        return RedirectResponse(way_back(visit.request, id, scope="workspace"), 303)
    # A file's path outlasts its id, which it may get or lose with a change. A message has only its id.
    key = record.path if memory.get(record.path, scope=visit.scope).id == record.id else record.id
    reports = memory.verify(visit.root, scope=visit.scope, id=key)
    # Without a root, the queue does not check the text a second time.
    root = visit.root if any(report.verdict == "stale" or report.recheck for report in reports) else None
    items = memory.review.list(root=root, scope=visit.scope, about=key, with_rechecks=True)
    checks = [check for report in reports for check in report.checks]
    return visit.render(
        "memory",
        why=why,
        record=record,
        back=key,
        state=_state(visit, record, reports),
        has_changed=any(report.recheck and report.recheck.proof for report in reports),
        is_writable=space_of(record.path) is not None,
        is_editable=key == record.path and record.kind in USUAL_KINDS,
        can_share=memory.team and not visit.scope and record.kind in SHARED_KINDS,
        cards=memory.review.cards(items[:_CARDS_SHOWN], root=visit.root),
        joined=can_join(item.text for item in items[:_CARDS_SHOWN]),
        shown=" ".join([mark(record), *map(mark, items)]),
        checks=sorted(checks, key=lambda check: {"ok": 1, "unchecked": 2}.get(check.verdict, 0)),
        links=memory.links(key, scope=visit.scope),
        entries=story(visit, vault, key, steps),
        steps=steps,
    )


def _state(visit: Visit, record: Record, reports: Sequence[Report]) -> str:
    """The header's status, corrected by the dates and the code."""
    if record.status != "active":
        return record.status
    if any(report.verdict == "stale" for report in reports):
        return "stale"
    rows = visit.memory.list(path=record.path, status="all", scope=visit.scope, limit=sys.maxsize).rows
    return next((row.state for row in rows if row.id == record.id), record.status)
