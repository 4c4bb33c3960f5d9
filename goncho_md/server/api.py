"""The JSON API: the six tools, slots, messages and history."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from goncho_md import model
from goncho_md.hosts.toolbox import Toolbox
from goncho_md.hosts.tools import TOOLS
from goncho_md.memory import Memory


class Failure(BaseModel):
    detail: str


FAILURES: dict[int | str, dict[str, Any]] = {
    status: {"model": Failure} for status in (400, 401, 403, 404, 409, 413, 422, 503)
}
router = APIRouter(prefix="/v1", responses=FAILURES)


def _memory(request: Request, profile: str | None = None, peer: str | None = None) -> Memory:
    memory: Memory = request.app.state.keeper.memory(request.state.caller, profile, peer)
    return memory


Handle = Annotated[Memory, Depends(_memory)]
ReadScope = Literal["profile", "workspace", "all"] | None
WriteScope = Literal["profile", "workspace"] | None


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class SlotValue(_Strict):
    value: str
    pinned: bool | None = None
    if_hash: str | None = None


class SlotLine(_Strict):
    text: str = Field(min_length=1)
    if_hash: str | None = None


class Turn(_Strict):
    speaker: str = Field(min_length=1)
    text: str
    at: datetime | None = None
    role: str | None = None
    ref: str | None = None


class Turns(_Strict):
    messages: list[Turn]


class Point(_Strict):
    rev: str = Field(min_length=1)
    dry_run: bool = False


def _tool_route(name: str) -> Callable[..., dict[str, Any]]:
    def call(request: Request, memory: Handle, arguments: Annotated[dict[str, Any], Body()]) -> dict[str, Any]:
        return Toolbox(memory, root=request.app.state.keeper.root).call(name, arguments)

    return call


for _tool in TOOLS:
    router.post(
        f"/tools/{_tool.name}",
        name=_tool.name,
        description=_tool.description,
        responses={200: {"content": {"application/json": {"schema": _tool.output_schema}}}},
        openapi_extra={"requestBody": {"content": {"application/json": {"schema": _tool.input_schema}}}},
    )(_tool_route(_tool.name))


@router.get("/status")
def status(memory: Handle) -> model.Status:
    return memory.status()


@router.get("/slots")
def list_slots(memory: Handle, scope: ReadScope = None) -> list[model.Slot]:
    return memory.slots.list(scope=scope)


@router.get("/slots/{name:path}")
def get_slot(memory: Handle, name: str, scope: ReadScope = None) -> model.Slot:
    return memory.slots.get(name, scope=scope)


@router.put("/slots/{name:path}")
def set_slot(memory: Handle, name: str, body: SlotValue, scope: WriteScope = None) -> model.Slot:
    return memory.slots.set(name, body.value, pinned=body.pinned, if_hash=body.if_hash, scope=scope)


@router.post("/slots/{name:path}/lines")
def append_to_slot(memory: Handle, name: str, body: SlotLine, scope: WriteScope = None) -> model.Slot:
    return memory.slots.append(name, body.text, if_hash=body.if_hash, scope=scope)


@router.delete("/slots/{name:path}")
def delete_slot(memory: Handle, name: str, if_hash: str | None = None, scope: WriteScope = None) -> model.Slot:
    return memory.slots.delete(name, if_hash=if_hash, scope=scope)


@router.post("/sessions/{session:path}/messages")
def add_messages(memory: Handle, session: str, body: Turns) -> list[model.Written]:
    return memory.add_messages(session, [model.Message(**turn.model_dump()) for turn in body.messages])


@router.get("/sessions/{session:path}/messages")
def list_messages(
    memory: Handle, session: str, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> list[model.Record]:
    """The newest turns, oldest first."""
    return memory.sessions.messages(session)[-limit:]


@router.get("/memories/{id:path}/why")
def why(memory: Handle, id: str, scope: ReadScope = None) -> model.Why:
    return memory.history.why(id, scope=scope)


@router.get("/memories/{id:path}")
def get_memory(memory: Handle, id: str, scope: ReadScope = None) -> model.Record:
    return memory.get(id, scope=scope)


@router.get("/history/log")
def log(
    memory: Handle,
    id: str | None = None,
    actor: str | None = None,
    since: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    scope: ReadScope = None,
) -> list[model.Commit]:
    return memory.history.log(id, actor=actor, since=since, limit=limit, scope=scope)


@router.get("/history/diff")
def diff(memory: Handle, start: str, end: str = "HEAD", scope: ReadScope = None) -> model.Diff:
    return memory.history.diff(start, end, scope=scope)


def _person(request: Request) -> None:
    """An undo can take back a person's decision, or bring back a release."""
    request.state.caller.grant.require_person("undo history")


@router.post("/history/revert", dependencies=[Depends(_person)])
def revert(memory: Handle, body: Point, scope: WriteScope = None) -> model.Undo:
    return memory.history.revert(body.rev, dry_run=body.dry_run, scope=scope)


@router.post("/history/rollback", dependencies=[Depends(_person)])
def rollback(memory: Handle, body: Point, scope: WriteScope = None) -> model.Undo:
    return memory.history.rollback(body.rev, dry_run=body.dry_run, scope=scope)
