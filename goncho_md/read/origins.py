"""Choosing memories by author, date and project, also those whose header names none, as a note written by hand."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from goncho_md.git import log
from goncho_md.index.visible import Line
from goncho_md.model import Actor
from goncho_md.read.mounted import project_of
from goncho_md.read.reader import Reader
from goncho_md.text.text import storable
from goncho_md.vault import dates
from goncho_md.vault.layout import kind_at, space_of
from goncho_md.vault.mounts import EVERYWHERE, subjects_of
from goncho_md.vault.store import Store


class Origin(NamedTuple):
    author: str | None
    project: str | None
    after: datetime | None
    before: datetime | None


def of_origin(reader: Reader, lines: Iterable[Line], wanted: Origin) -> list[Line]:
    after, before = (moment and dates.local(moment) for moment in (wanted.after, wanted.before))
    author, project = (storable(name or "", "filter").casefold() for name in (wanted.author, wanted.project))
    mounts = subjects_of(reader.store.vault, reader.rights.space) if project else {}
    others = tuple(f"{folder}/" for folder, about in mounts.items() if not _is_read_in(reader, project, folder, about))
    first_commits = cache(_first_commits)
    person = cache(lambda: str(reader.store.named(Actor("person", ""))))

    def begun(line: Line) -> tuple[str, datetime]:
        """A file that git does not have, such as a mounted one, is the user's own, from when it was last saved."""
        is_teams = reader.team and line.visible.index is reader.team.indexes.index(line.visible.index.folder.space)
        store = reader.team.store if reader.team and is_teams else reader.store
        if (space := space_of(line.path)) and (first := first_commits(store, space).get(line.path)):
            return first
        with suppress(OSError):
            return person(), datetime.fromtimestamp(Path(store.vault, line.path).stat().st_mtime, UTC)
        return person(), dates.now()

    def passes(line: Line) -> bool:
        is_general = line.project is None and kind_at(line.path).name == "note" and not line.path.startswith(others)
        if project and line.project != project and not is_general:
            return False
        # "agent:bot" is found by that, by "agent" and by "bot".
        if author and f":{author}:" not in f":{line.author or begun(line)[0]}:".casefold():
            return False
        if not (after or before):
            return True
        stated = None if line.time is None else datetime.fromtimestamp(0, UTC) + timedelta(seconds=line.time)
        at = dates.local(stated or begun(line)[1])
        return (not after or at >= after) and (not before or at < before)

    return list(filter(passes, lines))


def _first_commits(store: Store, space: str) -> dict[str, tuple[str, datetime]]:
    """Who added each file, and when."""
    entries = log.entries(store.repo, [store.prefix + space], every_change=True) if store.repo else []
    return {
        path.removeprefix(store.prefix): (entry.trailer("Goncho-Actor") or f"person:{entry.author}", entry.written)
        for entry in entries
        for path in entry.paths
    }


def _is_read_in(reader: Reader, project: str, mount: str, about: str | None) -> bool:
    top = None if about == EVERYWHERE else Path(about) if about else project_of(Path(mount))
    return top is None or project in map(str.casefold, reader.projects.names(top))
