"""What one agent's context holds already, so that it is told each thing once."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from goncho_md.context.excerpts import CUT
from goncho_md.files import MAX_FILE
from goncho_md.hosts.events import Event
from goncho_md.model import Pack
from goncho_md.text.text import printable
from goncho_md.vault.names import derived_id
from goncho_md.vault.spool import Spool, gist
from goncho_md.vault.textfile import text_of

Known = Callable[[str], bool]


class Told:
    """It outlasts the session's end, since the session can be resumed."""

    def __init__(self, folder: Path, event: Event, root: Path | None) -> None:
        self.file = Spool.of(folder, event.session, "told")
        self._event = event
        self._root = root
        # A subagent has its parent's session id, but not its context.
        self._whose = f" {derived_id(event.agent)}" if event.agent else ""

    def add(self, kind: str, *values: object) -> None:
        self.file.add(kind + self._whose, *values)

    def read(self, kind: str) -> list[Any]:
        return self.file.read(kind + self._whose)

    def give(self, text: str) -> None:
        self.add("given", _mark(text))

    def pack(self, build: Callable[[Known], Pack]) -> Pack | None:
        """The pack without what is known, or None if nothing is left of it."""
        given = set(self.read("given"))
        instructions = self._instructions()
        lines = {gist(line) for line in instructions.splitlines()}
        written = f" {gist(instructions)} "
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
            words = gist(text)
            in_instructions = f" {words} " in written if words.count(" ") >= 2 else bool(words) and words in lines
            return _mark(text) in given or in_instructions

        pack = build(known)
        stale = [warning for warning in pack.warnings if warning.kind == "stale"]
        self.add("stale", *(warning.message for warning in stale))
        self.add("quoted", *([warning.message, warning.said] for warning in stale))
        self.add("sound", *(message for item in pack.items for message in doubts_about(item.text)))
        said = [item.text for item in pack.items] + [one.message for one in pack.warnings if one.kind != "stale"]
        # An item that was cut to fit is known by its whole text, or a part of it would come with every prompt.
        kept = [max(text.split(CUT), key=len).strip()[-200:] for text in said if text not in offered]
        self.add("given", *map(_mark, said + [text for text in offered if any(piece in text for piece in kept)]))
        return pack if said or stale else None

    def _instructions(self) -> str:
        """What the host has loaded by itself, with the files that those name as `@path`."""
        here = self._event.folder
        folders = dict.fromkeys(filter(None, [self._root, here, *here.parents, Path.home()]))
        texts = {folder / name: _read(folder / name) for folder in folders for name in self._event.instructions}
        named = [file.parent / name for file, text in texts.items() for name in re.findall(r"(?<!\S)@(\S+\.md)", text)]
        return "\n".join([*texts.values(), *map(_read, named[:20])])


def _mark(text: str) -> str:
    return derived_id(gist(text))


def _read(file: Path) -> str:
    with suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as opened:
                return text_of(opened.read(MAX_FILE))
    return ""
