"""The pack that an agent would get for a task, with the pack's own reason for each match."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BeforeValidator

from goncho_md.hosts.advice import HOW_TO_REPAIR
from goncho_md.server.web.visit import Visiting

router = APIRouter()

_TOKENS = 2000


@router.get("/search")
def search(
    visit: Visiting, q: str = "", tokens: Annotated[int, BeforeValidator(lambda typed: typed or _TOKENS)] = _TOKENS
) -> Response:
    explanation = visit.memory.explain(q, tokens, root=visit.root, scope=visit.scope, repair=HOW_TO_REPAIR)
    return visit.render("search", q=q, tokens=tokens, explanation=explanation)
