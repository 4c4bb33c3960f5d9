"""From a caller's question to a pack: what is offered to it, in which order, and with what share of the room."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from goncho_md.errors import LimitError
from goncho_md.index.view import Filters
from goncho_md.index.visible import Visible
from goncho_md.model import Pack, Record, Trace
from goncho_md.read.reader import Reader, Root
from goncho_md.text.text import TokenCounter, count_tokens, printable, storable
from goncho_md.vault import dates
from goncho_md.vault.projects import optional_root

if TYPE_CHECKING:
    from goncho_md.model import Explanation
    from goncho_md.read.ledger import Ledger
    from goncho_md.read.models import Models
    from goncho_md.read.packer import Packer
    from goncho_md.read.recall import Search
    from goncho_md.verify.verifier import Verifiers

# The search, the packer and the verifier are slow to load, and most tool calls need none. So they wait for first use.

_CANDIDATES = 50
_RECENT_TURNS = 20
_TOKENS_OF_AN_ITEM = 35
_TOKENS_OF_A_TITLE = 20
_BESIDE_TITLES = 300
_FEWEST_TITLES = 20
_LARGEST_BUDGET = 100_000
_LIKELY = 30
_MOST_OPENED = 100


class Ask(NamedTuple):
    """The arguments of `Memory.context`."""

    max_tokens: int
    root: Root = None
    session: str | None = None
    scope: str | None = None
    now: datetime | None = None
    count_tokens: TokenCounter = count_tokens
    known: Callable[[str], bool] | None = None
    repair: str = ""
    titles: bool = False
    filters: Filters | None = None

    @classmethod
    def of(cls, max_tokens: int, **options: Any) -> Ask:
        """Any other option is a filter, and the reader refuses one that it does not know."""
        own = {name: options.pop(name) for name in cls._fields if name in options and name != "filters"}
        return cls(max_tokens, **own, filters=cast(Filters, options))


class Packs:
    def __init__(self, reader: Reader, models: Models, verifiers: Callable[[], Verifiers]) -> None:
        self._reader = reader
        self._models = models
        self._verifiers = verifiers

    def for_task(self, search: Search, ask: Ask) -> Pack:
        spaces = self._spaces(ask)
        trace = self._recall(spaces, _for_pack(search, ask))
        with self._packer([visible.unfiltered() for visible in spaces], ask, search.now) as packer:
            return _task_pack(packer, trace, ask)

    def explain(self, search: Search, ask: Ask) -> Explanation:
        from goncho_md.read.ledger import Ledger, filtered_out

        spaces = self._spaces(ask)
        search = _for_pack(search, ask)._replace(explain=True)
        trace = self._recall(spaces, search)
        ledger = Ledger(trace)
        with self._packer([visible.unfiltered() for visible in spaces], ask, search.now, ledger) as packer:
            pack = _task_pack(packer, trace, ask)
        return ledger.explanation(pack, filtered_out(spaces, self._models, search))

    def for_action(self, files: Sequence[str | os.PathLike[str]], command: str, ask: Ask) -> Pack:
        """Only what names them, without what stands in every pack."""
        from goncho_md.read.actions import bearing_on

        root = optional_root(ask.root)
        spaces = self._reader.visible(ask.scope, root)
        if not (records := bearing_on(spaces, self._reader, root, files, command)):
            return Pack("", 0, (), (), 0, True)
        with self._packer(spaces, ask) as packer:
            packer.expect(records)
            keep = packer.budget.left // 3 if ask.titles else 0
            for rank, record in enumerate(records[:_CANDIDATES]):
                packer.offer("relevant", record, keep=keep if rank else 0, may_cut=rank == 0)
            for record in records[:_CANDIDATES] if ask.titles else ():
                packer.offer_title(record)
            return packer.finish(unlisted=len(records[_CANDIDATES:]))

    def of_ids(self, ids: Sequence[str], ask: Ask) -> Pack:
        keys = [printable(storable(key, "id", 1000)).strip() for key in ([ids] if isinstance(ids, str) else ids)]
        if len(keys) > _MOST_OPENED:
            raise LimitError(f"That is {len(keys):,} ids; the limit is {_MOST_OPENED}. Open fewer at a time.")
        spaces = self._spaces(ask)
        found = {key: [one for visible in spaces for one in visible.records(id=key)] for key in keys}
        records = [record for passages in found.values() for record in passages]
        with self._packer(spaces, ask) as packer:
            packer.expect(records)
            for key in (key for key, passages in found.items() if not passages):
                packer.warn_of_missing(key)
            # A long note may not take the place of the memories that were asked for after it.
            for record in [*(passages[0] for passages in found.values() if passages), *records]:
                packer.offer("opened", record, may_cut=record.kind != "note", alone=True)
            return packer.finish(abstained=not records)

    def overview(self, search: Search, ask: Ask, brief: bool) -> Pack:
        from goncho_md.read.overview import overview

        spaces = self._spaces(ask)
        likely = self._recall(spaces, search._replace(limit=_LIKELY)).hits if search.text else ()
        with self._packer(spaces, ask, search.now) as packer:
            return overview(packer, self._reader.indexes.memo, likely, brief)

    def _spaces(self, ask: Ask) -> list[Visible]:
        spaces = self._reader.visible(
            ask.scope, ask.root, session=ask.session, now=ask.now, filters=ask.filters, hurried=True
        )
        # A claim is labelled with its project. A mounted note is not, so its rules would pass for everyone's.
        if ask.root is None and (elsewhere := self._reader.mounted_elsewhere(None)):
            return [Visible(visible.index, visible.view._replace(elsewhere=elsewhere)) for visible in spaces]
        return spaces

    def _recall(self, spaces: Sequence[Visible], search: Search) -> Trace:
        from goncho_md.read.recall import recall

        return recall(spaces, self._models, search)

    @contextmanager
    def _packer(
        self, spaces: Sequence[Visible], ask: Ask, now: datetime | None = None, ledger: Ledger | None = None
    ) -> Iterator[Packer]:
        from goncho_md.read.checks import checking
        from goncho_md.read.packer import Packer
        from goncho_md.read.render import Budget

        reader = self._reader
        with checking(reader, self._verifiers(), optional_root(ask.root)) as inspection:
            yield Packer(
                reader,
                spaces,
                Budget(ask.max_tokens, ask.count_tokens),
                inspection,
                self._models,
                now=now or reader.now or dates.now(),
                known=ask.known,
                repair=ask.repair,
                ledger=ledger,
            )


def _for_pack(search: Search, ask: Ask) -> Search:
    budget = min(ask.max_tokens, _LARGEST_BUDGET)
    titles = max(_FEWEST_TITLES, (budget - _BESIDE_TITLES) // _TOKENS_OF_A_TITLE) if ask.titles else 0
    return search._replace(limit=max(_CANDIDATES, budget // _TOKENS_OF_AN_ITEM), for_pack=True, titles=titles)


def _task_pack(packer: Packer, trace: Trace, ask: Ask) -> Pack:
    from goncho_md.read import render
    from goncho_md.read.actions import resembled

    spaces = packer.spaces
    session = spaces[0].view.rights.session
    front, pinned = packer.fixed()
    recent: list[Record] = []
    summaries: list[Record] = []
    for visible in spaces:
        if session:
            recent += visible.records(session=session, own_id=True, order="newest", limit=_RECENT_TURNS)
            summaries += [record for record in visible.only("summary").records(session=session) if record.text]
    relevant = {hit.id for hit in trace.hits if hit.kind != "anchor"}
    of_others = relevant - {fact.id for fact in trace.standing}
    hits = [hit for hit in trace.hits if hit.id in of_others]
    asked = (*trace.terms, *trace.expansions.get("stems", ()))
    packer.expect([*pinned, *trace.standing, *hits], asked)
    if trace.query.strip() and not (relevant or trace.standing or trace.near):
        packer.say_that_nothing_bears()
    for warning in trace.warnings:
        packer.warn(render.degraded(warning))
    # A dead end is never an item. It is a warning if the task resembles it, whether the search found it or not.
    for hit in trace.hits:
        if hit.kind == "anchor":
            packer.leave_out(hit, "unlike-task")
    for anchor in resembled(spaces, trace.query):
        packer.leave_out(anchor, "dead-end", render.dead_end(anchor))

    def offer_standing(keep: int) -> None:
        for fact in trace.standing:
            is_asked_for = fact.id in relevant
            packer.offer("standing", fact, keep=keep, quiet=not is_asked_for, alone=not is_asked_for)

    # What stands in every pack may not crowd out what was asked for, nor the reverse; what is left over is shared.
    share = packer.budget.left // 3
    fixed = [("front", record) for record in front] + [("pinned", record) for record in pinned]
    for section, record in fixed:
        keep = share if relevant or recent or trace.standing else 0
        packer.offer(section, record, keep=keep, alone=ask.titles)
    for record in recent[:1]:
        packer.offer("recent", record, keep=packer.budget.left // 2 if relevant else 0, may_cut=True)
    offer_standing(keep=packer.budget.left // 2 if hits or recent[1:] else 0)
    for rank, record in enumerate(hits):
        packer.offer("relevant", record, keep=share if (recent[1:] or trace.near) and rank else 0, may_cut=rank == 0)
    for record in [*hits, *trace.near] if ask.titles else ():
        if record.kind not in ("message", "anchor"):
            packer.offer_title(record)
    for record in summaries if len(recent) == _RECENT_TURNS else ():
        packer.offer("summary", record, keep=packer.budget.left // 2)
    # The first turn that does not fit ends the run, so that a conversation has no gaps.
    is_unbroken = True
    for record in recent[1:]:
        is_unbroken &= packer.offer("recent", record, keep=0 if is_unbroken else ask.max_tokens)
    for section, record in [*fixed, *(("summary", record) for record in summaries)]:
        packer.offer(section, record, may_cut=True)
    offer_standing(keep=0)
    for record in hits:
        packer.offer("relevant", record)
    for caution in render.withheld(spaces, asked):
        packer.warn(caution)
    return packer.finish(abstained=not relevant, unlisted=trace.unlisted)
