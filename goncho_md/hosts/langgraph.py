"""A LangGraph store. Each item is a note that holds its JSON, so people can read it and search finds it."""

from __future__ import annotations

import asyncio
import json
import operator
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, Op, PutOp, Result, SearchItem, SearchOp

from goncho_md.errors import InputError, NotFoundError
from goncho_md.memory import Memory
from goncho_md.model import Note
from goncho_md.text.secrets import redact
from goncho_md.vault import dates
from goncho_md.vault.layout import derived_id

_FOLDER = "store"
_COMPARISONS = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_CONNECTIVES = ("$and", "$or", "$not", "$nor")


class GonchoStore(BaseStore):
    def __init__(self, memory: Memory) -> None:
        self._memory = memory.as_agent()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        listed = list(ops)
        with self._memory.batch() if any(isinstance(op, PutOp) for op in listed) else nullcontext():
            return [self._run(op) for op in listed]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def _run(self, op: Op) -> Result:
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        notes = self._memory.notes
        name = (_FOLDER, *op.namespace, op.key)
        with suppress(NotFoundError):
            if isinstance(op, GetOp):
                return Item(**_fields(notes.get(name)))
            if op.value is None:
                notes.delete(name)
            else:
                # One tag for each prefix of the namespace lets a search be narrowed before it is ranked.
                depths = () if op.index is False else range(len(op.namespace) + 1)
                notes.put(name, _as_note(op.value), tags=[_tag(op.namespace[:depth]) for depth in depths])
        return None

    def _search(self, op: SearchOp) -> list[SearchItem]:
        _require_known_operators(op.filter or {})
        notes = self._memory.notes.list((_FOLDER, *op.namespace_prefix))
        scores = self._scores(op.query, op.namespace_prefix, notes) if op.query and notes else {}
        items = [SearchItem(**_fields(note), score=scores.get(note.path)) for note in notes]
        items.sort(key=lambda item: (item.score is None, -(item.score or 0)))
        return [item for item in items if _matches(item.value, op.filter or {})][op.offset : op.offset + op.limit]

    def _scores(self, query: str, namespace: Sequence[str], notes: Sequence[Note]) -> dict[str, float]:
        """A query only orders the items, so the candidates that a search would drop count too."""
        passages = sum(1 + len(note.text) // 200 for note in notes)  # a long value is many hits
        search = partial(self._memory.recall, limit=passages, tags=_tag(namespace), scope="profile")
        scores = {hit.path: 0.0 for hit in search("", explain=False).hits}  # every item that is indexed
        for candidate in search(query).candidates:
            scores[candidate.path] = max(scores.get(candidate.path, 0.0), candidate.score)
        return scores

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        found = {note.name[1:-1] for note in self._memory.notes.list(_FOLDER)}
        for kind, path in op.match_conditions or ():
            step = 1 if kind == "prefix" else -1
            found = {
                name
                for name in found
                if len(name) >= len(path)
                and all(want in ("*", have) for want, have in zip(path[::step], name[::step], strict=False))
            }
        return sorted({name[: op.max_depth] for name in found})[op.offset : op.offset + op.limit]


def _tag(namespace: Sequence[str]) -> str:
    return f"store-{derived_id(*namespace)}"


def _as_note(value: object) -> str:
    try:
        text = redact(json.dumps(value, indent=2, ensure_ascii=False))
        json.loads(text)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The value is not JSON once secrets are masked: {error}. Store plain data without them."
        ) from error
    return f"```json\n{text}\n```\n"


def _fields(note: Note) -> dict[str, Any]:
    try:
        value = json.loads(note.text.strip().removeprefix("```json").removesuffix("```"))
    except ValueError as error:
        raise InputError(f"{note.path} no longer holds JSON: {error}. Mend it in your editor.") from error
    created = note.created or dates.now()
    return {
        "namespace": note.name[1:-1],
        "key": note.name[-1],
        "value": value,
        "created_at": created,
        "updated_at": note.updated or created,
    }


def _require_known_operators(wanted: dict[str, Any], top: bool = True) -> None:
    """At the top a key is a field's name, which may be `$schema`."""
    for key, inner in wanted.items():
        if key in _COMPARISONS:
            continue
        if key in _CONNECTIVES or (not top and key.startswith("$")):
            raise InputError(f"Unsupported operator: {key}. Use one of: {', '.join(_COMPARISONS)}.")
        for part in inner if isinstance(inner, list | tuple) else [inner]:
            if isinstance(part, dict):
                _require_known_operators(part, top=False)


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_matches, value, wanted))
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    try:
        return all(
            _COMPARISONS[key](value, want) if key in _COMPARISONS else _matches(value.get(key), want)
            for key, want in wanted.items()
        )
    except (TypeError, AttributeError):
        return False
