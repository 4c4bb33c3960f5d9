"""The page: server-rendered, with no script. It is for a person's token."""

from fastapi import APIRouter

from goncho_md.server.web import browse, editing, entrance, history, instructions, memory, overview, review, search
from goncho_md.server.web.rendering import render

__all__ = ["render", "router"]

PARTS = (entrance, overview, browse, review, memory, editing, history, search, instructions)

router = APIRouter(include_in_schema=False)
for part in PARTS:
    router.include_router(part.router)
