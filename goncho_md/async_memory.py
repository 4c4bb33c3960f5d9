"""`AsyncMemory`: the calls of `Memory`, off the event loop. Writes that arrive together share a commit."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import is_dataclass, replace
from datetime import datetime
from functools import partial, wraps
from typing import Any, Concatenate, Generic, Literal, ParamSpec, TypeVar

from goncho_md.history.facade import History
from goncho_md.memory import Memory
from goncho_md.model import Written
from goncho_md.write.named import Notes, Slots
from goncho_md.write.people import Peers, Sessions
from goncho_md.write.review import Review
from goncho_md.write.work import Actions, Handoffs

_P = ParamSpec("_P")
_R = TypeVar("_R")
_B = TypeVar("_B")
_Work = Callable[[], Any]

_LARGEST_BATCH = 500
_Kind = Literal["read", "batched", "alone"]


class _WriteQueue:
    """Runs all waiting writes in one batch. Each caller is answered only once that is on disk."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._waiting: list[tuple[_Work, asyncio.Future[Any]]] = []
        self.task: asyncio.Task[None] | None = None
        # Calls that wait for the lock must not use up the threads that reads and the host need.
        self.threads = ThreadPoolExecutor(4)
        # Inside `batch()`, the one thread that holds the vault's lock. The list is emptied when the block ends.
        self.holder: ContextVar[list[ThreadPoolExecutor]] = ContextVar("holder")

    async def submit(self, work: _Work) -> Any:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((work, future))
        if self.task is None or self.task.done():
            self.task = asyncio.create_task(self._drain())
        return await future

    async def _drain(self) -> None:
        while self._waiting:
            taken = self._waiting[:_LARGEST_BATCH]
            self._waiting = self._waiting[_LARGEST_BATCH:]
            try:
                outcomes = await asyncio.to_thread(self._run, [work for work, _ in taken])
            except Exception as error:  # noqa: BLE001 - it is raised to each caller
                outcomes = [error] * len(taken)
            for (_, future), outcome in zip(taken, outcomes, strict=True):
                if not future.cancelled():
                    (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)

    def _run(self, works: list[_Work]) -> list[Any]:
        outcomes = []
        with self._memory.batch():
            for work in works:
                try:
                    outcomes.append(work())
                except Exception as error:  # noqa: BLE001 - one caller's mistake must not fail the others
                    outcomes.append(error)
        committed = self._memory.all_committed
        return [_with_committed(outcome, committed) for outcome in outcomes]


def _with_committed(result: Any, committed: bool) -> Any:
    if isinstance(result, list):
        return [_with_committed(item, committed) for item in result]
    return (
        replace(result, committed=committed)
        if is_dataclass(result) and not isinstance(result, type) and hasattr(result, "committed")
        else result
    )


class _Awaitable(Generic[_B]):
    """The calls of a blocking object, made awaitable one by one with `_wrap`."""

    def __init__(self, owner: AsyncMemory, blocking: Callable[[Memory], _B]) -> None:
        self._owner = owner
        self._blocking = blocking


def _wrap(
    method: Callable[Concatenate[_B, _P], _R], kind: _Kind = "read"
) -> Callable[Concatenate[_Awaitable[_B], _P], Coroutine[Any, Any, _R]]:
    """A "batched" call may share a commit. One made "alone" takes the vault's lock for a commit of its own."""

    @wraps(method)
    async def call(self: _Awaitable[_B], /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        work = partial(method, self._blocking(self._owner.memory), *args, **kwargs)
        result: _R = await self._owner._run(work, kind, kwargs.get("scope"))
        return result

    return call


def _then_weighed(
    remember: Callable[Concatenate[_Awaitable[Memory], _P], Coroutine[Any, Any, Written]],
) -> Callable[Concatenate[_Awaitable[Memory], _P], Coroutine[Any, Any, Written]]:
    """A write that shared a commit was made in a batch, so its similar claims are looked up afterwards."""

    @wraps(remember)
    async def call(self: _Awaitable[Memory], /, *args: _P.args, **kwargs: _P.kwargs) -> Written:
        options: dict[str, Any] = kwargs
        written = await remember(self, *args, **kwargs)
        if options.get("scope") == "workspace":  # it was made alone
            return written
        weigh = partial(self._owner.memory._weighed, written, options.get("root"))
        weighed: Written = await self._owner._run(weigh, "read", None)
        return weighed

    return call


class AsyncSlots(_Awaitable[Slots]):
    get = _wrap(Slots.get)
    list = _wrap(Slots.list)
    set = _wrap(Slots.set, "batched")
    create = _wrap(Slots.create, "batched")
    replace = _wrap(Slots.replace, "batched")
    append = _wrap(Slots.append, "batched")
    delete = _wrap(Slots.delete, "batched")


class AsyncHistory(_Awaitable[History]):
    log = _wrap(History.log)
    diff = _wrap(History.diff)
    why = _wrap(History.why)
    story = _wrap(History.story)
    snapshots = _wrap(History.snapshots)
    revert = _wrap(History.revert, "alone")
    rollback = _wrap(History.rollback, "alone")
    snapshot = _wrap(History.snapshot, "alone")
    purge = _wrap(History.purge, "alone")


class AsyncReview(_Awaitable[Review]):
    list = _wrap(Review.list)
    cards = _wrap(Review.cards)
    tidy = _wrap(Review.tidy)
    source = _wrap(Review.source)
    preview_fix = _wrap(Review.preview_fix)
    edit = _wrap(Review.edit, "alone")
    resolve = _wrap(Review.resolve, "alone")
    correct = _wrap(Review.correct, "alone")
    retire = _wrap(Review.retire, "alone")
    supersede = _wrap(Review.supersede, "alone")


class AsyncPeers(_Awaitable[Peers]):
    card = _wrap(Peers.card)
    list = _wrap(Peers.list)
    set_card = _wrap(Peers.set_card, "batched")


class AsyncSessions(_Awaitable[Sessions]):
    get = _wrap(Sessions.get)
    list = _wrap(Sessions.list)
    lineage = _wrap(Sessions.lineage)
    messages = _wrap(Sessions.messages)
    register = _wrap(Sessions.register, "batched")


class AsyncNotes(_Awaitable[Notes]):
    get = _wrap(Notes.get)
    list = _wrap(Notes.list)
    put = _wrap(Notes.put, "batched")
    delete = _wrap(Notes.delete, "batched")


class AsyncHandoffs(_Awaitable[Handoffs]):
    load = _wrap(Handoffs.load)
    save = _wrap(Handoffs.save, "batched")


class AsyncActions(_Awaitable[Actions]):
    list = _wrap(Actions.list)
    frontier = _wrap(Actions.frontier)
    next = _wrap(Actions.next)
    add = _wrap(Actions.add, "batched")
    complete = _wrap(Actions.complete, "batched")
    signal = _wrap(Actions.signal, "batched")


class AsyncMemory(_Awaitable[Memory]):
    """`async with AsyncMemory.open(...)`, or `await` it. `memory` is the blocking handle underneath.

    It has every call of `Memory`, with the same arguments, as a coroutine.
    """

    memory: Memory

    def __init__(self, opening: Callable[[], Memory]) -> None:
        """Use `AsyncMemory.open`."""
        super().__init__(self, lambda memory: memory)
        self._opening = opening
        self._writer: _WriteQueue | None = None
        self.slots = AsyncSlots(self, lambda memory: memory.slots)
        self.history = AsyncHistory(self, lambda memory: memory.history)
        self.review = AsyncReview(self, lambda memory: memory.review)
        self.peers = AsyncPeers(self, lambda memory: memory.peers)
        self.sessions = AsyncSessions(self, lambda memory: memory.sessions)
        self.notes = AsyncNotes(self, lambda memory: memory.notes)
        self.handoffs = AsyncHandoffs(self, lambda memory: memory.handoffs)
        self.actions = AsyncActions(self, lambda memory: memory.actions)

    @classmethod
    def open(cls, vault: str | os.PathLike[str], profile: str = "default", **options: Any) -> AsyncMemory:
        """Takes the options of `Memory.open`."""
        return cls(partial(Memory.open, vault, profile, **options))

    async def __aenter__(self) -> AsyncMemory:
        if self._writer is None:
            self.memory = await asyncio.to_thread(self._opening)
            self._writer = _WriteQueue(self.memory)
        return self

    def __await__(self) -> Any:
        return self.__aenter__().__await__()

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._writer and self._writer.task:
            await self._writer.task
        await asyncio.to_thread(self.memory.close)

    def as_agent(self) -> AsyncMemory:
        return self._over(self.memory.as_agent(), self._writer)

    def as_shown(self, *shown: str) -> AsyncMemory:
        return self._over(self.memory.as_shown(*shown), self._writer)

    def for_peer(self, peer: str) -> AsyncMemory:
        return self._over(self.memory.for_peer(peer), self._writer)

    @asynccontextmanager
    async def batch(self) -> AsyncIterator[AsyncMemory]:
        """Many writes, one commit. Other tasks' writes wait until the block ends."""
        if self._writer is None or self._writer.holder.get([]):
            yield self
            return
        stack = ExitStack()
        loop = asyncio.get_running_loop()
        thread = ThreadPoolExecutor(1)
        holder = [thread]
        self._writer.holder.set(holder)
        try:
            await loop.run_in_executor(thread, stack.enter_context, self.memory.batch())
            yield self
        finally:
            holder.clear()
            closing = loop.run_in_executor(thread, stack.close)
            thread.shutdown(wait=False)
            await asyncio.shield(closing)

    @asynccontextmanager
    async def as_of(self, point: str | datetime) -> AsyncIterator[AsyncMemory]:
        stack = ExitStack()
        try:
            yield self._over(await asyncio.to_thread(stack.enter_context, self.memory.as_of(point)), None)
        finally:
            await asyncio.to_thread(stack.close)

    def _over(self, memory: Memory, writer: _WriteQueue | None) -> AsyncMemory:
        handle = AsyncMemory(lambda: memory)
        handle.memory = memory
        handle._writer = writer
        return handle

    async def _run(self, work: _Work, kind: _Kind, scope: object) -> Any:
        writer = self._writer
        loop = asyncio.get_running_loop()
        if writer and (holder := writer.holder.get([])):
            return await loop.run_in_executor(holder[0], work)
        if writer is None or kind == "read":
            return await asyncio.to_thread(work)
        # The workspace may be in a team's vault, which is no part of this one's commit.
        if kind == "alone" or scope == "workspace":
            return await loop.run_in_executor(writer.threads, work)
        return await writer.submit(work)

    remember = _then_weighed(_wrap(Memory.remember, "batched"))
    update = _wrap(Memory.update, "batched")
    forget = _wrap(Memory.forget, "batched")
    add_messages = _wrap(Memory.add_messages, "batched")
    observe = _wrap(Memory.observe, "batched")
    capture = _wrap(Memory.capture, "batched")
    add_anchor = _wrap(Memory.add_anchor, "batched")
    add_image = _wrap(Memory.add_image, "batched")
    feedback = _wrap(Memory.feedback, "batched")
    get = _wrap(Memory.get)
    search = _wrap(Memory.search)
    recall = _wrap(Memory.recall)
    context = _wrap(Memory.context)
    explain = _wrap(Memory.explain)
    context_for = _wrap(Memory.context_for)
    context_of = _wrap(Memory.context_of)
    overview = _wrap(Memory.overview)
    topics = _wrap(Memory.topics)
    links = _wrap(Memory.links)
    link_counts = _wrap(Memory.link_counts)
    new = _wrap(Memory.new, "alone")
    mount = _wrap(Memory.mount)
    unmount = _wrap(Memory.unmount)
    verify = _wrap(Memory.verify)
    confirm = _wrap(Memory.confirm, "alone")
    share = _wrap(Memory.share, "alone")
    fix = _wrap(Memory.fix, "alone")
    check_drift = _wrap(Memory.check_drift)
    consolidate = _wrap(Memory.consolidate, "alone")
    import_from = _wrap(Memory.import_from, "alone")
    export = _wrap(Memory.export)
    sync = _wrap(Memory.sync, "alone")
    reindex = _wrap(Memory.reindex)
    status = _wrap(Memory.status)
    doctor = _wrap(Memory.doctor, "alone")
    pull = _wrap(Memory.pull, "alone")
    push = _wrap(Memory.push, "alone")
    list = _wrap(Memory.list)
