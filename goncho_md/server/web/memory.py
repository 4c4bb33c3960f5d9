"""One memory: its page, and the forms that add it and change it."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import RedirectResponse, Response

from goncho_md.errors import ConflictError, InputError, LimitError
from goncho_md.git.repo import Repo
from goncho_md.model import Record, Report, Written
from goncho_md.read.listing import USUAL_KINDS
from goncho_md.server.web.history import story
from goncho_md.server.web.rendering import pages_of, way_back
from goncho_md.server.web.visit import Fields, Question, Visit, Visiting, action, is_corrected
from goncho_md.vault.layout import WORKSPACE, space_of
from goncho_md.vault.projects import resolve_root
from goncho_md.write.fix import is_on_side_branch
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
        cards=memory.review.cards(pages_of(items, lambda item: item.text, _CARDS_SHOWN)[0], root=visit.root),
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


# A character can take nine bytes in a form, and the whole must pass the guard's limit.
_LONGEST = 200_000
_WRONG_ELSEWHERE = "it would be wrong on the others until this one is merged"
_RETIRED_ELSEWHERE = "it would be retired on the others too, where it may still be true"
_ON_A_SIDE_BRANCH = {
    "edit": ("Save the edit?", "Save it anyway", _WRONG_ELSEWHERE),
    "correct": ("Save the correction?", "Save it anyway", _WRONG_ELSEWHERE),
    "move": ("Apply the move?", "Apply it anyway", _WRONG_ELSEWHERE),
    "retire": ("Retire it on every branch?", "Retire it anyway", _RETIRED_ELSEWHERE),
}


@router.get("/add")
def add_page(visit: Visiting) -> Response:
    return visit.render("add", problem="", is_for_team=len(visit.vaults) > 1)


@action(router, "/add")
def add(visit: Visit, form: Fields) -> Response:
    try:
        written = visit.memory.remember(
            form.get("text", ""),
            root=visit.root if "here" in form else None,
            title=form.get("title"),
            when=form.get("when"),
            pinned="pinned" in form or None,
            proof=_proof_in(form),
            scope=visit.scope,
        )
    except InputError as error:
        return visit.render("add", 400, problem=str(error), is_for_team=len(visit.vaults) > 1)
    return _saved(visit, form | {"back": written.path}, written, same="known")


@action(router, "/describe")
def describe(visit: Visit, form: Fields) -> Response:
    key = form.get("about", "")
    record = visit.memory.get(key, scope=visit.scope)
    title, when = (
        typed if (typed := form.get(name, "").strip()) != (getattr(record, name) or "") else None
        for name in ("title", "when")
    )
    pinned = form["pinned"] == "yes" if "pinned" in form else None
    if (title, when, pinned) == (None, None, None):
        return visit.go_back(form.get("back", ""), "same", "")
    written = visit.memory.update(key, title=title, when=when, pinned=pinned, scope=visit.scope)
    return visit.written(form, "masked" if written.redacted else "described", written.id)


@action(router, "/share")
def share(visit: Visit, form: Fields) -> Response:
    if "sure" not in form:
        why = "It moves to the team's vault, where all who have the project can read it. Its evidence stays with you."
        raise Question("Share it with the team?", why, yes="Share it", answer="sure")
    written = visit.memory.share(form.get("about", ""), visit.require_root())
    return RedirectResponse(way_back(visit.request, written.path, done="shared", scope="workspace"), 303)


def _proof_in(form: Fields) -> object:
    """What was typed, one on each line, or else the lines that the card showed."""
    typed = [line.strip() for line in form.get("proof", "").split("\n") if line.strip()]
    try:
        return [json.loads(one) if one[0] == "{" else one for one in typed] or json.loads(form.get("proved", "null"))
    except (ValueError, RecursionError) as error:
        raise InputError("A proof cannot be read. Write it as PATH:LINE, PATH:FIRST-LAST, PATH or FOLDER/.") from error


@router.get("/edit")
def edit_page(visit: Visiting, id: str, shown: str = "") -> Response:
    """The version is in the address. After Back, a browser loads the form anew and puts the typed text into it."""
    record = visit.memory.review.source(id, scope=visit.scope)
    if len(record.text) > _LONGEST:
        raise LimitError(f"{record.path} has over {_LONGEST:,} characters, too many for a form. Use your editor.")
    return visit.render("edit", record=record, shown=shown or record.hash, text=record.text, problem="", refused=None)


@action(router, "/edit")
def edit(visit: Visit, form: Fields) -> Response:
    key, text, shown = (form.get(name, "") for name in ("about", "text", "shown"))
    review = visit.memory.review
    record = review.source(key, scope=visit.scope)
    if record.project and record.hash == shown and text.strip() != record.text.strip():
        ask_on_a_side_branch(visit, form, "edit")
    try:
        written = review.edit(key, text, if_hash=shown, root=visit.root, scope=visit.scope)
    except (ConflictError, InputError) as error:
        record = review.source(key, scope=visit.scope)
        if record.hash == shown:
            return visit.render("edit", 400, record=record, shown=shown, text=text, problem=str(error), refused=None)
        # The form starts again from the file, so that saving once more cannot overwrite the other edit either.
        return visit.render("edit", 409, record=record, shown=record.hash, text=record.text, problem="", refused=text)
    return _saved(visit, form | {"back": written.path}, written)


@action(router, "/correct")
def correct(visit: Visit, form: Fields) -> Response:
    if "text" in form and not is_corrected(form):
        return visit.go_back(form.get("back", ""), "same", "")
    ask_on_a_side_branch(visit, form, "correct")
    line = form.get("line", "")
    written = visit.memory.review.correct(
        form.get("about", ""),
        form.get("text", ""),
        quote=form.get("quote"),
        line=int(line) if line.isdecimal() else None,
        reason=form.get("reason"),
        proof=_proof_in(form),
        root=visit.root,
        scope=visit.scope,
    )
    return _saved(visit, form, written)


@action(router, "/reword")
def reword(visit: Visit, form: Fields) -> Response:
    return correct(visit, form | {"text": form.get("wording", "")})


@action(router, "/fix")
def fix(visit: Visit, form: Fields) -> Response:
    ask_on_a_side_branch(visit, form, "move")
    fixed = visit.memory.fix(visit.require_root(), id=form.get("about", "-"), any_branch=True, scope=visit.scope)
    return visit.written(form, "fixed" if fixed else "same", fixed[0].id if fixed else "")


@action(router, "/confirm")
def confirm(visit: Visit, form: Fields) -> Response:
    key = form.get("about", "")
    root, reason = visit.require_root(), form.get("reason")
    written = visit.memory.confirm(key, root, proof=_proof_in(form), reason=reason, scope=visit.scope)
    return visit.written(form, "confirmed", written.id)


@action(router, "/forget")
def forget(visit: Visit, form: Fields) -> Response:
    written = visit.memory.forget(form.get("about", ""), reason=form.get("reason"), scope=visit.scope)
    return visit.written(form, "forgotten", written.id)


def ask_on_a_side_branch(visit: Visit, form: Fields, change: str) -> None:
    if "any_branch" not in form and visit.root and is_on_side_branch(Repo.around(resolve_root(visit.root))):
        question, yes, harm = _ON_A_SIDE_BRANCH[change]
        why = f"The project is not on its default branch. All branches share this memory, so {harm}."
        raise Question(question, why, yes=yes, answer="any_branch")


def _saved(visit: Visit, form: Fields, written: Written, same: str = "same") -> Response:
    done = "masked" if written.redacted else "bare" if written.warnings else "saved"
    return visit.written(form, same if written.status == "duplicate" else done, written.id)
