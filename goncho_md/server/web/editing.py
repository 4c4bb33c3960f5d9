"""Changing one memory: an edit, a correction, a move, a confirmation or forgetting it."""

from __future__ import annotations

from fastapi import APIRouter
from fastapi.responses import Response

from goncho_md.errors import ConflictError, InputError, LimitError, PermissionDeniedError
from goncho_md.model import Written
from goncho_md.server.web.cards import require_seen
from goncho_md.server.web.visit import Fields, Visit, Visiting, action

router = APIRouter()

# A character can take nine bytes in a form, and the whole must pass the guard's limit.
_LONGEST = 200_000


@router.get("/edit")
def edit_page(visit: Visiting, id: str) -> Response:
    record = visit.memory.review.source(id, scope=visit.scope)
    if len(record.text) > _LONGEST:
        raise LimitError(f"{record.path} has over {_LONGEST:,} characters, too many for a form. Use your editor.")
    return visit.render("edit", record=record, text=record.text, problem="", refused=None)


@action(router, "/edit")
def edit(visit: Visit, form: Fields) -> Response:
    key = form.get("about", "")
    text = form.get("text", "")
    review = visit.memory.review
    try:
        written = review.edit(key, text, if_hash=form.get("hash", ""), root=visit.root, scope=visit.scope)
    except (ConflictError, InputError) as error:
        record = review.source(key, scope=visit.scope)
        if record.hash == form.get("hash"):
            return visit.render("edit", 400, record=record, text=text, problem=str(error), refused=None)
        # The form starts again from the file, so that saving once more cannot overwrite the other edit either.
        return visit.render("edit", 409, record=record, text=record.text, problem="", refused=text)
    return _saved(visit, written.path, written)


@action(router, "/correct")
def correct(visit: Visit, form: Fields) -> Response:
    if form.get("text", "").strip() == form.get("quote", "").strip():
        return visit.go_back(form.get("back", ""), "same", "")
    written = visit.memory.review.correct(
        _unchanged(visit, form),
        form.get("text", ""),
        quote=form.get("quote"),
        if_hash=form.get("hash"),
        reason=form.get("reason"),
        root=visit.root,
        scope=visit.scope,
    )
    return _saved(visit, form.get("back", ""), written)


@action(router, "/fix")
def fix(visit: Visit, form: Fields) -> Response:
    key = _unchanged(visit, form)
    require_seen(visit, form, whole_memory=True)
    try:
        fixed = visit.memory.fix(visit.require_root(), id=key, any_branch="any_branch" in form, scope=visit.scope)
    except PermissionDeniedError:
        if "any_branch" in form:
            raise
        return visit.render("branch", 409, back=form.get("back", ""))
    return visit.written(form.get("back", ""), "fixed" if fixed else "same", fixed[0].id if fixed else "")


@action(router, "/confirm")
def confirm(visit: Visit, form: Fields) -> Response:
    key = _unchanged(visit, form)
    require_seen(visit, form, whole_memory=True)
    written = visit.memory.confirm(key, visit.require_root(), reason=form.get("reason"), scope=visit.scope)
    return visit.written(form.get("back", ""), "confirmed", written.id)


@action(router, "/forget")
def forget(visit: Visit, form: Fields) -> Response:
    """A card has a `quote`, and is about that passage alone."""
    memory = visit.memory
    reason = form.get("reason")
    if "quote" in form:
        key = _unchanged(visit, form)
        written = memory.review.retire(key, quote=form["quote"], reason=reason, root=visit.root, scope=visit.scope)
    else:
        written = memory.forget(form.get("about", ""), reason=reason, scope=visit.scope)
    return visit.written(form.get("back", ""), "forgotten", written.id)


def _unchanged(visit: Visit, form: Fields) -> str:
    """The memory that the form is about, if its file is still what the person was shown."""
    key = form.get("about", "")
    record = visit.memory.get(key, scope=visit.scope)
    if record.hash != form.get("hash"):
        raise ConflictError(f"{record.path} has changed since this page was loaded, so nothing was done. Look again.")
    return key


def _saved(visit: Visit, back: str, written: Written) -> Response:
    done = "same" if written.status == "duplicate" else "masked" if written.redacted else "saved"
    return visit.written(back, done, written.id)
