"""`sync`: index every change, and commit hand edits."""

from __future__ import annotations

from collections import Counter

from goncho_md.index.hub import ModelError
from goncho_md.model import Problem, SyncResult
from goncho_md.read.reader import Reader
from goncho_md.read.search.models import Models
from goncho_md.sync import edits
from goncho_md.vault import mounts
from goncho_md.vault.layout import PROJECTS, SETTINGS_FILE, WORKSPACE, space_of
from goncho_md.vault.maintenance import maintain
from goncho_md.vault.settings import FORMAT


def own_places(reader: Reader) -> list[str]:
    return [reader.rights.space, WORKSPACE, PROJECTS, SETTINGS_FILE]


def sync(reader: Reader, models: Models) -> SyncResult:
    progress = reader.indexes.progress
    outcomes: dict[str, str] = {}
    problems: list[Problem] = []
    for space in (reader.rights.space, WORKSPACE):
        index = reader.indexes.index(space)
        first = "scanned" not in index.meta()
        found = index.update(None, progress)
        # Building an index from nothing is not news about the files, unless git has not seen them either.
        if not (first and reader.store.mode == "auto"):
            outcomes |= found
        problems += index.problems(reader.peer)
    done = (
        edits.commit_edits(reader.store, own_places(reader))
        if reader.store.settings.format <= FORMAT
        else edits.HandEdits()
    )
    try:
        models.prepare()
        for space in (reader.rights.space, WORKSPACE):
            models.catch_up(reader.indexes.index(space), progress)
    except ModelError as error:
        problems.append(Problem(".", 1, f"Search is degraded to words only. {error}"))
    maintain(reader.store)
    mounts.note_place(reader.store.vault, reader.store.state)
    places = {(problem.path, problem.line) for problem in problems if problem.path != "."}
    problems += [problem for problem in done.problems if (problem.path, problem.line) not in places]
    counts = Counter((outcomes | {path: what for path, what in done.outcomes.items() if space_of(path)}).values())
    return SyncResult(
        counts["added"], counts["changed"], counts["removed"], done.committed, reader.defused(tuple(problems))
    )
