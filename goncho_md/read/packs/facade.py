"""From a caller's question to a pack: find, verify and pack."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from goncho_md.errors import LimitError
from goncho_md.index.view import Filters
from goncho_md.index.visible import Visible
from goncho_md.model import Pack, Trace
from goncho_md.read.reader import Reader, Root
from goncho_md.read.search.models import Models
from goncho_md.read.search.search import Search, recall
from goncho_md.text.text import printable, storable
from goncho_md.text.tokens import TokenCounter, count_tokens
from goncho_md.vault import dates
from goncho_md.vault.projects import optional_root

# The packer and the verifier are slow to load, and most tool calls bring up no memory. So they wait for first use.
if TYPE_CHECKING:
    from goncho_md.model import Explanation
    from goncho_md.read.packer import Request
    from goncho_md.read.packs.ledger import Ledger
    from goncho_md.verify.verifier import Verifiers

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
        trace = recall(spaces, self._models, _for_pack(search, ask))
        return self._pack(spaces, trace, ask, search.now)

    def explain(self, search: Search, ask: Ask) -> Explanation:
        from goncho_md.model import Explanation
        from goncho_md.read.packs.ledger import Ledger, filtered_out, place

        spaces = self._spaces(ask)
        search = _for_pack(search, ask)._replace(explain=True)
        trace = recall(spaces, self._models, search)
        ledger = Ledger(trace)
        pack = self._pack(spaces, trace, ask, search.now, ledger)
        rows = list(ledger.rows(pack.items))
        hidden = [row for row in filtered_out(spaces, self._models, search) if place(row) not in ledger]
        # The many weak matches come last, or they would bury a good one that is hidden.
        weak = next((at for at, row in enumerate(rows) if row.reason in ("faint", "unlikely")), len(rows))
        return Explanation(pack, (*rows[:weak], *hidden, *rows[weak:]), trace.retrieval)

    def for_action(self, files: Sequence[str | os.PathLike[str]], command: str, ask: Ask) -> Pack:
        from goncho_md.read.actions import bearing_on

        root = optional_root(ask.root)
        spaces = self._reader.visible(ask.scope, root)
        if not (records := bearing_on(spaces, self._reader, root, files, command)):
            return Pack("", 0, (), (), 0, True)
        from goncho_md.read.packs.pack import pack_of
        from goncho_md.read.reports import checking

        request = self._request(spaces, ask, self._reader.now or dates.now())
        with checking(self._reader, self._verifiers(), root) as inspection:
            return pack_of(self._reader, request, records, inspection)

    def overview(self, search: Search, ask: Ask, brief: bool) -> Pack:
        from goncho_md.read.packs.overview import overview
        from goncho_md.read.reports import checking

        spaces = self._spaces(ask)
        likely = recall(spaces, self._models, search._replace(limit=_LIKELY)).hits if search.text else ()
        with checking(self._reader, self._verifiers(), optional_root(ask.root)) as inspection:
            return overview(self._reader, self._request(spaces, ask, search.now), likely, inspection, brief)

    def of_ids(self, ids: Sequence[str], ask: Ask) -> Pack:
        from goncho_md.read.packs.pack import opened
        from goncho_md.read.reports import checking

        keys = [printable(storable(key, "id", 1000)).strip() for key in ([ids] if isinstance(ids, str) else ids)]
        if len(keys) > _MOST_OPENED:
            raise LimitError(f"That is {len(keys):,} ids; the limit is {_MOST_OPENED}. Open fewer at a time.")
        request = self._request(self._spaces(ask), ask, self._reader.now or dates.now())
        with checking(self._reader, self._verifiers(), optional_root(ask.root)) as inspection:
            return opened(self._reader, request, keys, inspection)

    def _spaces(self, ask: Ask) -> list[Visible]:
        spaces = self._reader.visible(
            ask.scope, ask.root, session=ask.session, now=ask.now, filters=ask.filters, hurried=True
        )
        # A claim is labelled with its project. A mounted note is not, so its rules would pass for everyone's.
        if ask.root is None and (elsewhere := self._reader.mounted_elsewhere(None)):
            return [Visible(visible.index, visible.view._replace(elsewhere=elsewhere)) for visible in spaces]
        return spaces

    def _pack(
        self, spaces: Sequence[Visible], trace: Trace, ask: Ask, now: datetime, ledger: Ledger | None = None
    ) -> Pack:
        from goncho_md.read.packs.pack import build_pack
        from goncho_md.read.reports import checking

        request = self._request([visible.unfiltered() for visible in spaces], ask, now)._replace(ledger=ledger)
        with checking(self._reader, self._verifiers(), optional_root(ask.root)) as inspection:
            return build_pack(self._reader, request, trace, inspection)

    def _request(self, spaces: Sequence[Visible], ask: Ask, now: datetime) -> Request:
        from goncho_md.read.packer import Request

        return Request(
            spaces, ask.max_tokens, ask.count_tokens, now, self._models, ask.known, ask.repair, titles=ask.titles
        )


def _for_pack(search: Search, ask: Ask) -> Search:
    from goncho_md.read.packs.pack import CANDIDATES

    limit = max(CANDIDATES, min(ask.max_tokens, _LARGEST_BUDGET) // _TOKENS_OF_AN_ITEM)
    titles = max(_FEWEST_TITLES, (min(ask.max_tokens, _LARGEST_BUDGET) - _BESIDE_TITLES) // _TOKENS_OF_A_TITLE)
    return search._replace(limit=limit, for_pack=True, titles=titles if ask.titles else 0)
