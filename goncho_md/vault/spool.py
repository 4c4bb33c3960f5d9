"""What the hook keeps about one session between its short-lived processes. It is redacted."""

from __future__ import annotations

import io
import json
import os
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from goncho_md import files, handover
from goncho_md.text.secrets import redacted_start
from goncho_md.vault.layout import derived_id
from goncho_md.vault.transcript import Said, is_quoted

if TYPE_CHECKING:
    from goncho_md.text.echoes import Fact

_LONGEST = 16 * 1024
_COMPARED = 2000  # a long text is cut in one way here, and in another in a transcript
# The kinds of line, and the fields of events and requests, that hold what someone said.
_SPOKEN = ("prompt", "answer", "handoff", "saving")
_SPOKEN_FIELDS = ("content", "input", "output", "error", "words")

T = TypeVar("T")


class Appends:
    """Lines that wait for their files. `since` has the size of a file in which none may be repeated."""

    def __init__(self) -> None:
        self.lines: dict[Path, bytes] = {}
        self.since: dict[Path, int] = {}

    def in_order(self) -> list[tuple[str, bytes, int]]:
        """What can be refused comes first, so that nothing is written then."""
        appends = [(str(file), lines, self.since.get(file, -1)) for file, lines in self.lines.items() if lines]
        return sorted(appends, key=lambda one: -one[2])


withheld = ContextVar[Appends | None]("withheld", default=None)
"""Where set, it takes the lines meant for each file. A resident process leaves the writing to its client."""


def owner(space: str, peer: str | None) -> str:
    """The name of the folder that holds one peer's files."""
    return derived_id("scratch", *filter(None, [space, peer]))


def folder(state: Path, cache: Path) -> Path:
    """Release 0.1 kept these files in the cache. They are moved once, before there are any others."""
    top = state / "captures"
    for old in () if top.exists() else list(cache.glob("*/hooks/*.jsonl")):
        import shutil

        with suppress(FileNotFoundError):  # another hook was quicker
            (top / old.parts[-3]).mkdir(parents=True, exist_ok=True)
            shutil.move(old, top / old.parts[-3] / old.name)
    return top


def erase(
    state: Path,
    cache: Path,
    space: str,
    *,
    peer: str | None,
    said: Mapping[tuple[str | None, str | None], Collection[Said]],
    texts: Collection[str] = (),
) -> None:
    """Remove a peer's captures, and what repeats these turns and texts. Whatever else waits to be stored stays."""
    from goncho_md.text.echoes import Fact

    top = folder(state, cache)
    if peer:
        files.remove_all(top / owner(space, peer))
    facts = [Fact.of(text) for text in texts]
    turns = {
        top / owner(space, whose) / f"{derived_id(session)}.jsonl": own
        for (session, whose), own in said.items()
        if session
    }
    for file in top.glob("*/*.jsonl"):
        spool = Spool(file)
        is_owners = file.parent.name == owner(space, None)
        # One peer's words are not erased from another's conversation.
        if is_owners or file in turns or (not peer and space.rpartition("/")[2] in spool.read("profile")):
            spool.erase(facts, turns.get(file, ()))


class Spool:
    """One JSON value a line, only ever appended, since hooks for parallel tool calls run at once."""

    def __init__(self, file: Path) -> None:
        self._file = file

    @classmethod
    def of(cls, folder: Path, session: str, suffix: str) -> Spool:
        folder.mkdir(parents=True, exist_ok=True)
        return cls(folder / f"{derived_id(session)}.{suffix}")

    def others(self) -> list[Spool]:
        """The same state of other sessions."""
        return [Spool(file) for file in self._file.parent.glob(f"*{self._file.suffix}") if file != self._file]

    def idle_hours(self) -> float:
        with suppress(FileNotFoundError):
            return (time.time() - self._file.stat().st_mtime) / 3600
        return 0

    def ends_with(self, kind: str) -> bool:
        with suppress(OSError), open(self._file, "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 100, 0))
            return file.read().rstrip().rpartition(b"\n")[2].startswith(f'["{kind}"'.encode())
        return False

    def add(self, kind: str, *values: Any) -> None:
        lines = "".join(json.dumps([kind, _masked(value)]) + "\n" for value in values).encode()
        if (waiting := withheld.get()) is not None:
            waiting.lines[self._file] = waiting.lines.get(self._file, b"") + lines
        else:
            handover.append(str(self._file), lines)

    def without_repeats(self, work: Callable[[], T]) -> T:
        """Does the work anew if a parallel hook has meanwhile added a line to this file that it adds too."""
        handed_over = withheld.get()
        while True:
            waiting = handed_over or Appends()
            waiting.since[self._file] = 0
            with suppress(FileNotFoundError):
                waiting.since[self._file] = self._file.stat().st_size
            before = withheld.set(waiting)
            try:
                result = work()
            finally:
                withheld.reset(before)
            if handed_over or all(handover.append(*one) for one in waiting.in_order()):
                return result

    def read(self, kind: str) -> list[Any]:
        found: list[Any] = []
        start = f'["{kind}"'.encode()
        for line in self._lines():
            if line.startswith(start):
                with suppress(ValueError):  # a line cut short by a killed process
                    found.append(json.loads(line)[1])
        return found

    def _lines(self) -> Iterator[bytes]:
        with suppress(FileNotFoundError), open(self._file, "rb") as file:
            yield from file
        if waiting := withheld.get():
            yield from io.BytesIO(waiting.lines.get(self._file, b""))

    def erase(self, facts: Collection[Fact], turns: Collection[Said]) -> None:
        """Write over stored events, these turns and what repeats the facts. In place, since a hook may be appending."""
        from goncho_md.text.echoes import without

        stored = max(self.read("stored"), default=0)
        wanted = {gist(turn.text)[:_COMPARED] for turn in turns}
        spoken = [value for kind in _SPOKEN for value in self.read(kind)]
        came_from_here = any(without(text, facts) != text for text in spoken)

        def left(text: str) -> str:
            if gist(text)[:_COMPARED] in wanted or any(is_quoted(text, turn.text) for turn in turns):
                return ""
            return without(text, facts, loosely=came_from_here)

        with suppress(FileNotFoundError), open(self._file, "r+b") as file:
            at = 0
            for line in file.readlines():
                try:
                    kind, value = json.loads(line)
                except ValueError:  # cut short by a killed process, or still being written
                    new = b"" if line.endswith(b"\n") else None
                else:
                    stored -= kind == "event"
                    kept = {} if kind == "event" and stored >= 0 else _kept(kind, value, left)
                    new = None if kept == value else json.dumps([kind, kept]).encode()
                    if new and len(new) >= len(line):
                        new = json.dumps([kind, type(kept)()]).encode()
                if new is not None:
                    file.seek(at)
                    file.write(new.ljust(len(line) - 1))
                at += len(line)
        self.add("purged", True)

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._file)


def gist(text: str) -> str:
    """Its words alone, so that list marks and emphasis do not hide a repeat."""
    return " ".join(re.findall(r"\w+", text.lower()))


def _kept(kind: str, value: Any, left: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: left(item) if key in _SPOKEN_FIELDS else item for key, item in value.items()}
    return left(value) if kind in _SPOKEN else value


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item) for key, item in value.items()}
    return redacted_start(value, _LONGEST) if isinstance(value, str) else value
