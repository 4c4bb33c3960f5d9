"""A list of memories, a page at a time, each in its true state, and chosen by author, date and project."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, get_args

from goncho_md.errors import InputError
from goncho_md.git import log
from goncho_md.index import candidates, visible
from goncho_md.index.visible import Line, Visible
from goncho_md.model import RETIRED, Actor, Listed, Listing, Report, Verdict
from goncho_md.model.lists import TrueState
from goncho_md.read.checks import checking, waived, written_at
from goncho_md.read.mounts import subject
from goncho_md.read.reader import Reader
from goncho_md.read.render import staleness
from goncho_md.text.text import storable
from goncho_md.vault import dates
from goncho_md.vault.layout import KINDS, PROFILES, WORKSPACE, kind_at, space_of
from goncho_md.vault.settings import choice, subjects_of
from goncho_md.vault.store import Store
from goncho_md.verify.passage import ran_out
from goncho_md.verify.verifier import Inspection, Verifiers, inspecting

_STATES: tuple[str, ...] = get_args(TrueState)
_GROUPS = {"current": ("active", "stale"), "retired": RETIRED, "all": _STATES}
STATUSES = (*_GROUPS, *_STATES)
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
# The turns of conversations would bury everything else, so they are listed only when their kind is asked for.
USUAL_KINDS = tuple(kind.name for kind in KINDS.values() if kind.searched and kind.body != "turns")
_OPENING = 5  # passages
_TELLING = 40  # characters


class Wanted(NamedTuple):
    """What the index cannot choose by, since it may take a check of the code or a look at history."""

    status: str
    verdict: str | None
    root: Path | None
    limit: int
    offset: int
    check_notes: bool
    origin: Origin


def list_memories(reader: Reader, verifiers: Verifiers, spaces: Sequence[Visible], wanted: Wanted) -> Listing:
    states = _GROUPS.get(choice("The status", wanted.status, STATUSES), (wanted.status,))
    _require_valid(wanted)
    found = [line for one in spaces for line in visible.lines(one.in_every_state(), bool(wanted.origin.author))]
    found = _of_origin(reader, found, wanted.origin) if any(wanted.origin) else found
    counts = Counter("current" if line.state == "active" else line.state for line in found)
    # The index knows nothing of the code, so to it a stale memory is active.
    lines = [line for line in found if line.state in states or (line.state == "active" and "stale" in states)]
    lines.sort(key=lambda line: (line.time is None, -(line.time or 0), line.path, -line.seq))
    passages = sum(line.passages for line in lines)
    page = slice(wanted.offset, wanted.offset + wanted.limit)
    if wanted.verdict or (wanted.root and wanted.status in ("active", "stale")):
        # The total depends on every verdict, so this takes the time that it needs.
        with inspecting(verifiers.for_surveys, wanted.root, dated=partial(written_at, reader)) as inspection:
            sought = "stale" if wanted.status == "stale" else wanted.verdict
            paths = _may_be(sought, spaces, inspection) if sought and sought != "unchecked" else None
            likely = [line for line in lines if paths is None or line.path in paths]
            checked = _rows(reader, inspection, wanted, likely)
            rows = [row for row in checked if row.state in states and wanted.verdict in (None, row.verdict)]
        return Listing(tuple(rows[page]), len(rows), wanted.offset, dict(counts), passages)
    with checking(reader, verifiers, wanted.root) as inspection:
        rows = list(_rows(reader, inspection, wanted, lines[page]))
    return Listing(tuple(rows), len(lines), wanted.offset, dict(counts), passages)


def _require_valid(wanted: Wanted) -> None:
    if not isinstance(wanted.offset, int) or wanted.offset < 0:
        raise InputError(f"offset is {wanted.offset!r}. Pass a whole number, 0 or more.")
    if wanted.verdict is not None:
        choice("The verdict", wanted.verdict, VERDICTS)
    if wanted.root is None and (wanted.status == "stale" or wanted.verdict not in (None, "unchecked")):
        raise InputError("Only a project's code can say what is stale, found or verified. Name its folder as the root.")


def _may_be(verdict: str, spaces: Sequence[Visible], inspection: Inspection) -> set[str]:
    """The files that no stored report rules out. Reading the others whole would be most of the work."""
    reports = ((memory.path, inspection.stored(memory)) for one in spaces for memory in visible.briefs(one.surveyed()))
    return {path for path, report in reports if report is None or report.verdict == verdict or report.was_stale}


def _rows(reader: Reader, inspection: Inspection, wanted: Wanted, lines: Sequence[Line]) -> Iterator[Listed]:
    root = wanted.root
    projects = {name.casefold() for name in reader.project_names(root)} if root else set()
    spaces = reader.visible("all") if root else []
    for done, line in enumerate(lines, 1):
        is_spared = not wanted.check_notes and kind_at(line.path).name == "note"
        is_checked = root is not None and line.state == "active" and not is_spared
        fields = candidates.fields(line.visible, line.numbers()[: None if is_checked else _OPENING])
        passages = [Listed(**values, state=line.state) for values in fields.values()]
        if not passages:  # another process has just replaced the file
            continue
        project = passages[0].project
        if is_checked and (project is None or project.casefold() in projects):
            yield _checked(spaces, inspection, passages)
        else:
            yield _opening(passages)
        if root and reader.indexes.progress:
            reader.indexes.progress("Verifying", done, len(lines))


def _opening(passages: Sequence[Listed]) -> Listed:
    """Many notes begin with a label or a date, which says little."""
    return next((passage for passage in passages[:_OPENING] if len(passage.text) >= _TELLING), passages[0])


def _checked(spaces: Sequence[Visible], inspection: Inspection, passages: Sequence[Listed]) -> Listed:
    """One stale passage makes a note stale, and is the one that is shown. Prose that cites nothing does not count."""
    reports = []
    for passage in passages:
        report = waived(spaces, inspection.report(passage))
        if report.verdict == "stale":
            return replace(passage, state="stale", verdict="stale", stale=staleness(report))
        if report.was_stale:
            return replace(passage, state="stale", stale=staleness(report), out_of_time=True)
        reports.append(report)
    recheck = any(report.recheck for report in reports)
    verdict = weakest(reports)
    return replace(_opening(passages), verdict=verdict, out_of_time=any(map(ran_out, reports)), recheck=recheck)


def weakest(reports: Sequence[Report]) -> Verdict:
    """The verdict of a memory with these passages."""
    verdicts = {report.verdict for report in reports if report.checks or report.recheck}
    return "stale" if "stale" in verdicts else max(verdicts, key=VERDICTS.index, default="unchecked")


def in_space(path: str, space: str) -> str:
    """A path may be given as results name it, or from the top of the profile."""
    is_whole = os.path.isabs(path) or path.partition("/")[0] in (PROFILES, WORKSPACE)
    return path if is_whole else f"{space}/{path}"


class Origin(NamedTuple):
    author: str | None
    project: str | None
    after: datetime | None
    before: datetime | None


def _of_origin(reader: Reader, lines: Iterable[Line], wanted: Origin) -> list[Line]:
    """Also those whose header names no author, date or project, as a note written by hand."""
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
    top = subject(mount, about)
    return top is None or project in map(str.casefold, reader.projects.names(top))
