"""Adding a memory, and changing one."""

from __future__ import annotations

import json

from fastapi import APIRouter
from fastapi.responses import RedirectResponse, Response

from goncho_md.errors import ConflictError, InputError, LimitError
from goncho_md.git.repo import Repo
from goncho_md.model import Written
from goncho_md.server.web.forms import Fields, is_corrected
from goncho_md.server.web.rendering import way_back
from goncho_md.server.web.visit import Visit, Visiting, action
from goncho_md.vault.projects import resolve_root
from goncho_md.write.fix import is_on_side_branch

router = APIRouter()

# A character can take nine bytes in a form, and the whole must pass the guard's limit.
_LONGEST = 200_000
_SIDE_BRANCH = (
    "The project is not on its default branch. All branches share this memory, so it would be wrong on the others "
    "until this one is merged."
)


@router.get("/add")
def add_page(visit: Visiting) -> Response:
    return _add_form(visit, 200, "")


def _add_form(visit: Visit, status: int, problem: str) -> Response:
    return visit.render("add", status, problem=problem, is_for_team=len(visit.vaults) > 1)


@action(router, "/add")
def add(visit: Visit, form: Fields) -> Response:
    try:
        written = visit.memory.remember(
            form.get("text", ""),
            root=visit.root if "here" in form else None,
            title=form.get("title"),
            when=form.get("when"),
            pinned="pinned" in form or None,
            proof=proof_in(form),
            scope=visit.scope,
        )
    except InputError as error:
        return _add_form(visit, 400, str(error))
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
        return visit.ask("Share it with the team?", why, yes="Share it", answer="sure")
    written = visit.memory.share(form.get("about", ""), visit.require_root())
    return RedirectResponse(way_back(visit.request, written.path, done="shared", scope="workspace"), 303)


def proof_in(form: Fields) -> object:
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
    is_of_project = visit.root and record.project and record.hash == shown and text.strip() != record.text.strip()
    if is_of_project and _must_ask(visit, form):
        return visit.ask("Save the edit?", _SIDE_BRANCH, yes="Save it anyway", answer="any_branch")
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
    if _must_ask(visit, form):
        return visit.ask("Save the correction?", _SIDE_BRANCH, yes="Save it anyway", answer="any_branch")
    line = form.get("line", "")
    written = visit.memory.review.correct(
        form.get("about", ""),
        form.get("text", ""),
        quote=form.get("quote"),
        line=int(line) if line.isdecimal() else None,
        reason=form.get("reason"),
        proof=proof_in(form),
        root=visit.root,
        scope=visit.scope,
    )
    return _saved(visit, form, written)


@action(router, "/reword")
def reword(visit: Visit, form: Fields) -> Response:
    return correct(visit, form | {"text": form.get("wording", "")})


@action(router, "/fix")
def fix(visit: Visit, form: Fields) -> Response:
    if question := about_the_branch(visit, form):
        return question
    fixed = visit.memory.fix(visit.require_root(), id=form.get("about", "-"), any_branch=True, scope=visit.scope)
    return visit.written(form, "fixed" if fixed else "same", fixed[0].id if fixed else "")


@action(router, "/confirm")
def confirm(visit: Visit, form: Fields) -> Response:
    key = form.get("about", "")
    root, reason = visit.require_root(), form.get("reason")
    written = visit.memory.confirm(key, root, proof=proof_in(form), reason=reason, scope=visit.scope)
    return visit.written(form, "confirmed", written.id)


@action(router, "/forget")
def forget(visit: Visit, form: Fields) -> Response:
    written = visit.memory.forget(form.get("about", ""), reason=form.get("reason"), scope=visit.scope)
    return visit.written(form, "forgotten", written.id)


def about_the_branch(visit: Visit, form: Fields) -> Response | None:
    """The question that comes before a move."""
    if _must_ask(visit, form):
        return visit.ask("Apply the move?", _SIDE_BRANCH, yes="Apply it anyway", answer="any_branch")
    return None


def about_retiring(visit: Visit, form: Fields) -> Response | None:
    if _must_ask(visit, form):
        why = (
            "The project is not on its default branch. All branches share this memory, so it would be retired on the "
            "others too, where it may still be true."
        )
        return visit.ask("Retire it on every branch?", why, yes="Retire it anyway", answer="any_branch")
    return None


def _must_ask(visit: Visit, form: Fields) -> bool:
    return (
        "any_branch" not in form and visit.root is not None and is_on_side_branch(Repo.around(resolve_root(visit.root)))
    )


def _saved(visit: Visit, form: Fields, written: Written, same: str = "same") -> Response:
    done = (
        same
        if written.status == "duplicate"
        else "masked"
        if written.redacted
        else "bare"
        if written.warnings
        else "saved"
    )
    return visit.written(form, done, written.id)
