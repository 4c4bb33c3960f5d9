"""The queue, and deciding one item of it or many."""

from __future__ import annotations

from collections import Counter
from contextlib import ExitStack
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query
from fastapi.responses import Response
from pydantic import BaseModel, Field

from goncho_md.errors import GonchoError, InputError, NotFoundError
from goncho_md.model import ReviewItem
from goncho_md.server.web.editing import about_retiring, about_the_branch, confirm
from goncho_md.server.web.forms import Fields, can_join
from goncho_md.server.web.visit import Visit, Visiting, action
from goncho_md.server.web.waiting import in_time
from goncho_md.vault.settings import choice
from goncho_md.write.decisions import DECISIONS
from goncho_md.write.queue import KINDS

router = APIRouter()

_PAGE = 100
_NO_PROJECT = "(none)"
_ABOUT_CODE = ("stale", "recheck")


class Place(BaseModel):
    """`at` is the place of the card that was decided last."""

    kind: str = ""
    project: str = ""
    page: int = Field(1, ge=1)
    at: int = Field(0, ge=0)
    ticked: bool = False


@router.get("/review")
def review(visit: Visiting, place: Annotated[Place, Query()]) -> Response:
    return in_time(visit, lambda: _queue(visit, **place.model_dump()))


def _queue(visit: Visit, *, kind: str, project: str, page: int, at: int, ticked: bool) -> Response:
    queue = visit.memory.review
    items = queue.list(root=visit.root, scope=visit.scope, with_rechecks=True)
    items.sort(key=lambda item: item.kind == "recheck")
    projects = {item.id: _projects(visit, item) for item in items}
    of_kind = [item for item in items if not kind or item.kind == choice("The kind", kind, KINDS)]
    passing = [item for item in of_kind if not project or project in projects[item.id]]
    page = min(page, max(len(passing) - 1, 0) // _PAGE + 1)
    cards = queue.cards(passing[(page - 1) * _PAGE : page * _PAGE], root=visit.root)
    rechecks = sum(item.kind == "recheck" for item in items)
    return visit.render(
        "review",
        cards=cards,
        joined=can_join(card.item.text for card in cards if card.item.kind in _ABOUT_CODE),
        total=len(passing),
        waiting=len(items) - rechecks,
        rechecks=rechecks,
        kinds=Counter(item.kind for item in items if not project or project in projects[item.id]),
        projects=Counter(name for item in of_kind for name in projects[item.id]),
        chosen={"kind": kind, "project": project},
        decisions={card.item.kind: DECISIONS[card.item.kind] for card in cards if card.decisions},
        place=f"?{urlencode({'kind': kind, 'project': project, 'page': page})}&at=",
        number=page,
        size=_PAGE,
        at=min(at, len(cards)),
        ticked=ticked,
    )


def _projects(visit: Visit, item: ReviewItem) -> set[str]:
    sides = filter(None, (visit.find(key) for key in (item.subject, item.related) if key))
    return {side.project for side in sides if side.project} or {_NO_PROJECT}


@action(router, "/review")
def resolve(visit: Visit, form: Fields) -> Response:
    if form.get("proof", "").strip() and form.get("resolution") == "verified":
        return confirm(visit, form)
    # Only a card about the code names its memory.
    if "about" in form and form.get("resolution") == "rejected" and (question := about_retiring(visit, form)):
        return question
    key = form.get("id", "")
    try:
        item = _resolve(visit, key, form.get("resolution", ""), form.get("about"), form.get("reason"))
    except NotFoundError:
        # Another tab, or the terminal, may have been first.
        if any(key in (one.id, one.subject) for one in visit.memory.review.list(resolved=True, scope=visit.scope)):
            return visit.written(form, "already", key)
        raise NotFoundError("That no longer waits for a decision, as the memory or the code has changed.") from None
    return visit.written(form, "decided", _in_commit(item))


@action(router, "/review-many")
def resolve_many(visit: Visit, form: Fields) -> Response:
    """One commit, so one undo. Each tick is named `tick.ID`, and has its card's kind and file."""
    kind, _, decision = form.get("decision", "").partition(" ")
    ticks = {name.removeprefix("tick."): value.partition(" ") for name, value in form.items() if name[:5] == "tick."}
    if not (ticks and decision):
        raise InputError("Nothing was done. Go back, tick some cards and choose a decision for them.")
    if others := {own for own, _, _ in ticks.values()} - {kind}:
        raise InputError(
            f"That decision is not for a {min(others)} card, so nothing was done. Tick one kind at a time."
        )
    if decision == "move" and (question := about_the_branch(visit, form)):
        return question
    if kind in _ABOUT_CODE and decision == "retire" and (question := about_retiring(visit, form)):
        return question
    done: list[str] = []
    refusals = []
    with ExitStack() as batches:
        for vault in visit.vaults:
            batches.enter_context(vault.batch())
        for key, (_, _, path) in ticks.items():
            try:
                done.append(_one_of_many(visit, key, path, decision, form.get("reason")))
            except GonchoError as error:
                refusals.append(error)
    if not done:
        raise refusals[0]
    return visit.written(form, "many", done[0], left=len(refusals))


def _one_of_many(visit: Visit, key: str, path: str, decision: str, reason: str | None) -> str:
    if decision != "move":
        return _in_commit(_resolve(visit, key, decision, path, reason))
    if fixed := visit.memory.fix(visit.require_root(), id=path, any_branch=True, scope=visit.scope):
        return fixed[0].id
    raise NotFoundError(f"There is no move to apply in {path}.")


def _resolve(visit: Visit, key: str, decision: str, about: str | None, reason: str | None) -> ReviewItem:
    return visit.memory.review.resolve(key, decision, reason=reason, root=visit.root, scope=visit.scope, about=about)


def _in_commit(item: ReviewItem) -> str:
    """An id that the decision's commit lists."""
    return item.subject if item.kind == "recheck" else item.id
