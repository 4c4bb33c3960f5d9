"""The two tabs with cards to decide: the review queue, and the statements of the project's instruction files."""

from __future__ import annotations

from collections import Counter
from contextlib import ExitStack
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query
from fastapi.responses import Response
from pydantic import BaseModel, Field

from goncho_md.errors import ConflictError, GonchoError, InputError, NotFoundError
from goncho_md.model import ReviewItem
from goncho_md.server.web.memory import ask_on_a_side_branch, confirm
from goncho_md.server.web.rendering import pages_of
from goncho_md.server.web.visit import Fields, Visit, Visiting, action, in_time, is_corrected
from goncho_md.vault.layout import derived_id
from goncho_md.vault.settings import choice
from goncho_md.verify.audit.lock import Standing
from goncho_md.verify.audited import DocumentAudit
from goncho_md.verify.documents import verifying
from goncho_md.write.decisions import DECISIONS
from goncho_md.write.queue import KINDS

router = APIRouter()

_PAGE = 100
_NO_PROJECT = "(none)"


class Place(BaseModel):
    """`at` is the place of the card that was decided last."""

    kind: str = ""
    project: str = ""
    page: int = Field(1, ge=1)
    at: int = Field(0, ge=0)
    ticked: bool = False


@router.get("/review")
def review(visit: Visiting, place: Annotated[Place, Query()]) -> Response:
    return in_time(visit, lambda: _queue(visit, place))


def _queue(visit: Visit, place: Place) -> Response:
    kind, project = place.kind and choice("The kind", place.kind, KINDS), place.project
    items = visit.memory.review.list(root=visit.root, scope=visit.scope, with_rechecks=True)
    items.sort(key=lambda item: item.kind == "recheck")
    projects = {item.id: _projects(visit, item) for item in items}
    of_project = [item for item in items if not project or project in projects[item.id]]
    pages = pages_of((item for item in of_project if kind in ("", item.kind)), lambda item: item.text, _PAGE)
    number = min(place.page, len(pages))
    cards = visit.memory.review.cards(pages[number - 1], root=visit.root)
    return visit.render(
        "review",
        cards=cards,
        everything=Counter(item.kind for item in items),
        kinds=Counter(item.kind for item in of_project),
        projects=Counter(name for item in items if kind in ("", item.kind) for name in projects[item.id]),
        chosen={"kind": kind, "project": project},
        decisions={card.item.kind: DECISIONS[card.item.kind] for card in cards if card.decisions},
        place=f"?{urlencode({'kind': kind, 'project': project, 'page': number})}&at=",
        number=number,
        pages=len(pages),
        at=min(place.at, len(cards)),
        ticked=place.ticked,
    )


def _projects(visit: Visit, item: ReviewItem) -> set[str]:
    sides = filter(None, (visit.find(key) for key in (item.subject, item.related) if key))
    return {side.project for side in sides if side.project} or {_NO_PROJECT}


@action(router, "/review")
def resolve(visit: Visit, form: Fields) -> Response:
    if form.get("proof", "").strip() and form.get("resolution") == "verified":
        return confirm(visit, form)
    if "about" in form and form.get("resolution") == "rejected":  # only a card about the code names its memory
        ask_on_a_side_branch(visit, form, "retire")
    key = form.get("id", "")
    try:
        in_commit = _decide(visit, key, form.get("resolution", ""), form.get("about"), form.get("reason"))
    except NotFoundError:
        # Another tab, or the terminal, may have been first.
        if any(key in (one.id, one.subject) for one in visit.memory.review.list(resolved=True, scope=visit.scope)):
            return visit.written(form, "already", key)
        raise NotFoundError("That no longer waits for a decision, as the memory or the code has changed.") from None
    return visit.written(form, "decided", in_commit)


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
    if kind in ("stale", "recheck") and decision in ("move", "retire"):
        ask_on_a_side_branch(visit, form, decision)
    done: list[str] = []
    refusals = []
    with ExitStack() as batches:
        for vault in visit.vaults:
            batches.enter_context(vault.batch())
        for key, (_, _, path) in ticks.items():
            try:
                done.append(_decide(visit, key, decision, path, form.get("reason")))
            except GonchoError as error:
                refusals.append(error)
    if not done:
        raise refusals[0]
    return visit.written(form, "many", done[0], left=len(refusals))


def _decide(visit: Visit, key: str, decision: str, path: str | None, reason: str | None) -> str:
    """It returns an id that the decision's commit lists."""
    if decision != "move":
        item = visit.memory.review.resolve(key, decision, reason=reason, root=visit.root, scope=visit.scope, about=path)
        return item.subject if item.kind == "recheck" else item.id
    if path and (fixed := visit.memory.fix(visit.require_root(), id=path, any_branch=True, scope=visit.scope)):
        return fixed[0].id
    raise NotFoundError(f"There is no move to apply in {path}.")


@router.get("/instructions")
def instructions(visit: Visiting, file: str = "", page: Annotated[int, Query(ge=1)] = 1) -> Response:
    with verifying(visit.require_root()) as verifier:
        standings = DocumentAudit(verifier, ()).standings()
    files = Counter(one.statement.file for one in standings)
    if file and file not in files:
        raise NotFoundError("The project has no such instruction file. Choose one in the tab Instructions.")
    file = file or next(iter(files), "")
    rows = [(one, _state(one), _mark(one)) for one in standings if one.statement.file == file]
    states = Counter(row[1] for row in rows)
    troubles = (row for row in rows if row[1] in ("stale", "proof broken"))
    pages = pages_of(troubles, lambda row: row[0].statement.text, _PAGE)
    number = min(page, len(pages))
    return visit.render("instructions", files=files, file=file, rows=rows, states=states, pages=pages, number=number)


def _state(standing: Standing) -> str:
    if standing.report.verdict == "stale":
        return "stale"
    if standing.report.recheck:
        return "proof broken"
    if standing.answer is None:
        return "not audited"
    return standing.report.verdict if standing.answer.verdict == "holds" else standing.answer.verdict


def _mark(standing: Standing) -> str:
    recheck = standing.report.recheck
    alarms = sorted(alarm.target for alarm in standing.alarms)
    return derived_id(standing.statement.id, repr((standing.answer, alarms, recheck and recheck.excerpt)))


@action(router, "/instructions")
@action(router, "/instructions/correct")
def decide(visit: Visit, form: Fields) -> Response:
    """These are the project's files and not the vault's, so `Memory.as_shown` cannot guard them."""
    decision = "correct" if visit.request.url.path.endswith("/correct") else form.get("decision")
    with verifying(visit.require_root()) as verifier:
        audit = DocumentAudit(verifier, ())
        same = [one for one in audit.standings() if _mark(one) == form.get("shown")]
        if not same:
            raise ConflictError("The statement or its code has changed since it was shown, so nothing was done.")
        one = next((one for one in same if str(one.statement.line) == form.get("line")), same[0])
        if decision == "accept":
            audit.accept([one.statement.id])
        elif decision == "fix":
            audit.fix(one.statement)
        elif decision == "delete" or (decision == "correct" and not form.get("text", "").strip()):
            audit.correct(one, "")
        elif is_corrected(form):
            audit.correct(one, form["text"], renews_proof="proved" in form)
        else:
            return visit.go_back(form.get("back", ""), "same", "")
    return visit.go_back(f"#{one.statement.file}", "audited", "")
