"""The queue, and deciding an item of it."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import Response

from goncho_md.errors import NotFoundError
from goncho_md.server.web.cards import cards, require_seen
from goncho_md.server.web.visit import Fields, Visit, Visiting, action

router = APIRouter()

_PAGE = 25


@router.get("/review")
def review(visit: Visiting, kind: str = "", page: Annotated[int, Query(ge=1)] = 1) -> Response:
    check_notes = visit.checks_notes()
    items = visit.memory.review.list(
        root=visit.root, kind=kind or None, scope=visit.scope, with_rechecks=True, check_notes=check_notes
    )
    items.sort(key=lambda item: item.kind == "recheck")
    rechecks = sum(item.kind == "recheck" for item in items)
    return visit.render(
        "review",
        cards=cards(visit, items, slice((page - 1) * _PAGE, page * _PAGE)),
        waiting=len(items) - rechecks,
        rechecks=rechecks,
        kind=kind,
        number=page,
        size=_PAGE,
        check_notes=check_notes,
    )


@action(router, "/review")
def resolve(visit: Visit, form: Fields) -> Response:
    key = form.get("id", "")
    back = form.get("back", "")
    require_seen(visit, form, whole_memory=False)
    try:
        item = visit.memory.review.resolve(
            key,
            form.get("resolution", ""),
            reason=form.get("reason"),
            root=visit.root,
            scope=visit.scope,
            about=form.get("about"),
        )
    except NotFoundError:
        # Another tab, or the terminal, may have been first.
        if any(key in (one.id, one.subject) for one in visit.memory.review.list(resolved=True, scope=visit.scope)):
            return visit.written(back, "already", key)
        raise NotFoundError("That no longer waits for a decision, as the memory or the code has changed.") from None
    return visit.written(back, "decided", item.id)
