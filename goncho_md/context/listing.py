"""A list of memories, a page at a time, each in its true state."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

from goncho_md.access.reader import Reader
from goncho_md.context.ages import written_at
from goncho_md.context.render import now_true
from goncho_md.errors import InputError
from goncho_md.index import candidates, listing
from goncho_md.index.listing import Line
from goncho_md.index.visible import Visible
from goncho_md.model import RETIRED, Listed, Listing, Verdict
from goncho_md.model.lists import TrueState
from goncho_md.trust.waivers import waived
from goncho_md.vault.kinds import KINDS
from goncho_md.vault.settings import choice
from goncho_md.verify.records import Inspection, inspecting
from goncho_md.verify.verifier import Verifiers

_STATES: tuple[str, ...] = get_args(TrueState)
_GROUPS = {"current": ("active", "stale"), "retired": RETIRED, "all": _STATES}
STATUSES = (*_GROUPS, *_STATES)
VERDICTS: tuple[str, ...] = get_args(Verdict)
# The turns of conversations would bury everything else, so they are listed only when their kind is asked for.
USUAL_KINDS = tuple(kind.name for kind in KINDS.values() if kind.searched and kind.body != "turns")


class Wanted(NamedTuple):
    """What the index cannot choose by, since it may take a check of the code."""

    status: str
    verdict: str | None
    root: Path | None
    limit: int
    offset: int


def list_memories(reader: Reader, verifiers: Verifiers, spaces: Sequence[Visible], wanted: Wanted) -> Listing:
    states = _GROUPS.get(choice("The status", wanted.status, STATUSES), (wanted.status,))
    _require_valid(wanted)
    found = [line for visible in spaces for line in listing.lines(visible.in_every_state())]
    counts = Counter("current" if line.state == "active" else line.state for line in found)
    # The index knows nothing of the code, so to it a stale memory is active.
    lines = [line for line in found if line.state in states or (line.state == "active" and "stale" in states)]
    lines.sort(key=lambda line: (line.time is None, -(line.time or 0), line.path, -line.seq))
    page = slice(wanted.offset, wanted.offset + wanted.limit)
    rows_of = partial(_rows, reader, verifiers, wanted.root)
    if wanted.verdict or (wanted.root and wanted.status in ("active", "stale")):
        rows = [row for row in rows_of(lines) if row.state in states and wanted.verdict in (None, row.verdict)]
        return Listing(tuple(rows[page]), len(rows), wanted.offset, dict(counts))
    return Listing(tuple(rows_of(lines[page])), len(lines), wanted.offset, dict(counts))


def _require_valid(wanted: Wanted) -> None:
    if not isinstance(wanted.offset, int) or wanted.offset < 0:
        raise InputError(f"offset is {wanted.offset!r}. Pass a whole number, 0 or more.")
    if wanted.verdict is not None:
        choice("The verdict", wanted.verdict, VERDICTS)
    if wanted.root is None and (wanted.status == "stale" or wanted.verdict in ("stale", "verified")):
        raise InputError("Only a project's code can say what is stale or verified. Name its folder as the root.")


def _rows(reader: Reader, verifiers: Verifiers, root: Path | None, lines: Sequence[Line]) -> Iterator[Listed]:
    projects = {name.casefold() for name in reader.project_names(root)} if root else None
    with inspecting(verifiers, root, dated=partial(written_at, reader)) as inspection:
        spaces = reader.visible("all") if root else []
        for done, line in enumerate(lines, 1):
            is_checked = projects is not None and line.state == "active"
            fields = candidates.fields(line.visible, line.numbers if is_checked else line.numbers[:1])
            # There are none if another process has just replaced the file.
            passages = [Listed(**values, state=line.state) for values in fields.values()]
            if passages and is_checked and _is_of(passages[0], projects or ()):
                yield _checked(spaces, inspection, passages)
            else:
                yield from passages[:1]
            if root and reader.indexes.progress:
                reader.indexes.progress("Verifying", done, len(lines))


def _is_of(row: Listed, projects: Collection[str]) -> bool:
    return row.project is None or row.project.casefold() in projects


def _checked(spaces: Sequence[Visible], inspection: Inspection, passages: Sequence[Listed]) -> Listed:
    """One stale passage makes a note stale, and is the one that is shown. Prose that cites nothing does not count."""
    verdicts = set()
    for passage in passages:
        report = waived(spaces, inspection.report(passage))
        if report.verdict == "stale":
            return replace(passage, state="stale", verdict="stale", stale=now_true(report))
        if report.checks:
            verdicts.add(report.verdict)
    return replace(passages[0], verdict="verified" if verdicts == {"verified"} else "unchecked")
