"""The project's instruction files, each statement in its state, and the decisions that `audit` has for a person."""

from __future__ import annotations

from collections import Counter

from fastapi import APIRouter
from fastapi.responses import Response

from goncho_md.errors import ConflictError, NotFoundError
from goncho_md.server.web.forms import Fields, can_join, is_corrected
from goncho_md.server.web.visit import Visit, Visiting, action
from goncho_md.vault.layout import derived_id
from goncho_md.verify.audit.documents import DocumentAudit
from goncho_md.verify.audit.enforce import Standing
from goncho_md.verify.documents import verifying

router = APIRouter()

_TROUBLES = ("stale", "proof broken")


@router.get("/instructions")
def instructions(visit: Visiting, file: str = "") -> Response:
    with verifying(visit.require_root()) as verifier:
        standings = DocumentAudit(verifier, ()).standings()
    files = Counter(one.statement.file for one in standings)
    if file and file not in files:
        raise NotFoundError("The project has no such instruction file. Choose one in the tab Instructions.")
    file = file or next(iter(files), "")
    rows = [(one, _state(one), _mark(one)) for one in standings if one.statement.file == file]
    states = Counter(row[1] for row in rows)
    joined = can_join(one.statement.text for one, state, _ in rows if state in _TROUBLES)
    return visit.render(
        "instructions", files=files, file=file, rows=rows, states=states, troubles=_TROUBLES, joined=joined
    )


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
