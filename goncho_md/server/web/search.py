"""What the hook tells an agent, and the pack that it would get for a task, with the reason for each match."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import BeforeValidator

from goncho_md.hosts.advice import HOW_TO_REPAIR
from goncho_md.hosts.hook import Hook
from goncho_md.hosts.switch import is_off
from goncho_md.server.web.visit import Visiting
from goncho_md.text.tokens import count_tokens

router = APIRouter()

_TOKENS = 2000


@router.get("/search")
def search(
    visit: Visiting, q: str = "", tokens: Annotated[int, BeforeValidator(lambda typed: typed or _TOKENS)] = _TOKENS
) -> Response:
    explanation = visit.memory.explain(q, tokens, root=visit.root, scope=visit.scope, repair=HOW_TO_REPAIR)
    event = {"hook_event_name": "SessionStart", "cwd": str(visit.root or ".")}
    hook = Hook(visit.memory.as_agent(), event, visit.root, capture=False, sync=False)
    told = ("", "") if visit.root and is_off(visit.root) else hook.preview(q)
    costed = [(text, count_tokens(text)) for text in told]
    return visit.render("search", q=q, tokens=tokens, explanation=explanation, told=costed[: 1 + bool(q)])
