"""What one agent's context holds already, so that it is told each thing once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from goncho_md.hosts import caller
from goncho_md.hosts.advice import HOW_TO_REPAIR
from goncho_md.hosts.events import Event
from goncho_md.model import Pack
from goncho_md.read.excerpts import CUT
from goncho_md.text.sentences import blocks, plain, statements
from goncho_md.text.text import printable
from goncho_md.vault.layout import derived_id
from goncho_md.vault.spool import Spool

Known = Callable[[str], bool]


class Told:
    """It outlasts the session's end, since the session can be resumed."""

    def __init__(self, folder: Path, event: Event, host: str) -> None:
        self.file = Spool.of(folder, event.session, "told")
        self._event = event
        self._host = host
        # A subagent has its parent's session id, but not its context.
        self._whose = f" {derived_id(event.agent)}" if event.agent else ""

    def start(self) -> None:
        """After a compaction or a clear, the model has nothing that it was told."""
        loaded = self._instructions
        if self._event.source != "resume":
            self.file.remove()
        self.add("loaded", sorted(loaded))

    def add(self, kind: str, *values: object) -> None:
        self.file.add(kind + self._whose, *values)

    def read(self, kind: str) -> list[Any]:
        return self.file.read(kind + self._whose)

    def give(self, text: str) -> None:
        self.add("given", _mark(text))

    def pack(self, build: Callable[..., Pack]) -> Pack | None:
        """The pack without what is known, or None if nothing is left of it. `build` takes `known` and `repair`."""
        given = set(self.read("given"))
        offered: list[str] = []
        doubts = Counter(self.read("stale")) - Counter(self.read("sound"))
        quoted = dict(self.read("quoted"))

        def doubts_about(text: str) -> list[str]:
            whole = printable(" ".join(text.split()))
            return [message for message in doubts if (quoted.get(message) or "\0").rstrip("…") in whole]

        def known(text: str) -> bool:
            offered.append(text)
            if text in doubts or doubts_about(text):  # what was called stale is said again once it holds
                return text in doubts
            return _mark(text) in given or all(_mark(block) in self._instructions for block in blocks(text) or [text])

        pack = build(known=known, repair="" if self.read("advised") else HOW_TO_REPAIR)
        if not (pack.items or pack.titles or pack.warnings):
            return None
        from goncho_md.read.render import label, unproved

        # A pack also lists the warnings for which its text had no room.
        warnings = [one for one in pack.warnings if label(one.message.partition(". ")[0]).rstrip("…") in pack.text]
        stale = [warning for warning in warnings if warning.kind == "stale"]
        self.add("stale", *(warning.message for warning in stale))
        self.add("quoted", *([warning.message, warning.said] for warning in stale))
        self.add("sound", *(message for item in pack.items for message in doubts_about(item.text)))
        said = [item.text for item in pack.items] + [one.message for one in warnings if one.kind != "stale"]
        said += [unproved(item.id, item.text) for item in pack.items if item.recheck and item.recheck.proof]
        # An item that was cut to fit is known by its whole text, or a part of it would come with every prompt.
        kept = [max(text.split(CUT), key=len).strip()[-200:] for text in said if text not in offered]
        self.add("given", *map(_mark, said + [text for text in offered if any(piece in text for piece in kept)]))
        self.add("given", *(_mark(title.text) for title in pack.titles))
        if HOW_TO_REPAIR in pack.text:
            self.add("advised", True)
        return pack if said or stale or pack.titles else None

    @cached_property
    def _instructions(self) -> set[str]:
        """What the host's own files say, and said at the start. Most hosts read them once, and some for each prompt."""
        from goncho_md.project.instructions import surely_loaded

        event = self._event
        texts = surely_loaded(self._host, event.started_in or event.folder, caller.getenv) if event.instructed else []
        now = {derived_id(statement) for text in texts for statement in statements(text)}
        return now.intersection(*self.read("loaded"))


def _mark(text: str) -> str:
    return derived_id(plain(text))
