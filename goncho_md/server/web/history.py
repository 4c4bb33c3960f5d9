"""What has changed, and taking it back. An undo is a commit too, so undoing that is the redo."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import Response

from goncho_md.errors import GitError
from goncho_md.model import Commit, Delta, Diff, Status, Step
from goncho_md.review.decisions import label_of
from goncho_md.server.web.visit import Fields, Visit, Visiting, action
from goncho_md.vault.kinds import kind_at
from goncho_md.vault.layout import WORKSPACE, space_of

router = APIRouter()

# These only make a subject easier to read. One that they do not match is shown as it is.
_REVERT = re.compile(r"Revert ([0-9a-f]{10})")
_RESOLVE = re.compile(r"Resolve the (\w+) item \w+: (\w+)")


@dataclass(frozen=True, slots=True)
class Entry:
    """A commit in a list. `about` is what was first done, if this commit undoes or redoes that."""

    step: Step
    about: str
    is_undo: bool = False
    is_redo: bool = False
    is_undone: bool = False

    @property
    def title(self) -> str:
        return f"{'Undo: ' * self.is_undo}{'Redo: ' * self.is_redo}{self.about}"

    @property
    def memory_path(self) -> str | None:
        paths = [path for path in self.step.commit.paths if kind_at(path).searched and path.endswith(".md")]
        return paths[0] if len(paths) == 1 else None


def entries(visit: Visit, limit: int) -> list[Entry]:
    return _told([Step(commit) for commit in visit.commits(limit)])


def story(visit: Visit, key: str, limit: int) -> list[Entry]:
    with suppress(GitError):
        return _told(visit.vault.history.story(key, limit=limit, scope=visit.scope))
    return []


def _told(steps: Sequence[Step]) -> list[Entry]:
    told: dict[str, Entry] = {}
    for step in reversed(steps):
        entry = Entry(step, _subject(step.commit))
        if step.commit.operation == "revert" and (named := _REVERT.fullmatch(step.commit.summary)):
            entry = Entry(step, f"the change {named[1]}", is_undo=True)
            if earlier := told.get(named[1]):
                entry = Entry(step, earlier.about, is_undo=not earlier.is_undo, is_redo=earlier.is_undo)
                told[named[1]] = replace(earlier, is_undone=True)
        told[step.commit.sha[:10]] = entry
    return list(reversed(told.values()))


def _subject(commit: Commit) -> str:
    if named := _RESOLVE.fullmatch(commit.summary):
        return f"Decide the {named[1]} item: “{label_of(named[1], named[2])}”"
    return commit.summary


def uncommitted(visit: Visit, health: Status) -> list[str]:
    return [path for path in health.uncommitted if (space_of(path) == WORKSPACE) == bool(visit.scope)]


@router.get("/history")
def history(visit: Visiting, limit: Annotated[int, Query(ge=1, le=100_000)] = 50) -> Response:
    listed = entries(visit, limit)
    return visit.render(
        "history",
        entries=listed,
        limit=limit,
        uncommitted=uncommitted(visit, visit.vault.status()),
        can_undo=visit.vault.commits,
        still_there={path for entry in listed if (path := entry.memory_path) and visit.find(path)},
        back="-",
    )


@router.get("/undo")
def preview(visit: Visiting, sha: str, back: str = "-", redo: bool = False) -> Response:
    diff = visit.vault.history.revert(sha, dry_run=True, scope="all").diff
    return _preview(visit, diff, sha=sha, back=back, redo=redo)


@action(router, "/undo")
def undo(visit: Visit, form: Fields) -> Response:
    """With `id`, that memory's part in the commit, unless the `whole` is asked for. What is wider is shown first."""
    history = visit.vault.history
    sha = form.get("sha", "")
    key = form.get("id")
    back = form.get("back", key or "")
    if key and "whole" not in form:
        undone = history.revert(sha, id=key, scope=visit.scope)
    else:
        if "sure" not in form:
            diff = history.revert(sha, dry_run=True, scope="all").diff
            if _is_wide(diff, key):
                return _preview(visit, diff, sha=sha, back=back, redo="redo" in form)
        undone = history.revert(sha, scope="all")
    if not (undone.sha or undone.diff.count):
        return visit.go_back(back, "same", "")
    return visit.go_back(back, "redone" if "redo" in form else "undone", undone.sha or "")


def _is_wide(diff: Diff, key: str | None) -> bool:
    """Whether it reaches past the memory that is open or, where none is, past the two sides of one decision."""
    memories = _memories(diff.added + diff.changed + diff.retired + diff.removed)
    is_decision = len(memories) < diff.count
    if is_decision and _memories(diff.removed):
        return True  # a decision on a secret can be the first commit of a file
    if key:
        return any(key not in (delta.id, delta.path) for delta in memories)
    return len(memories) > (2 if is_decision else 1)


def _memories(deltas: Sequence[Delta]) -> list[Delta]:
    return [delta for delta in deltas if delta.kind != "review"]


def _preview(visit: Visit, diff: Diff, *, sha: str, back: str, redo: bool) -> Response:
    groups = {
        "deleted": _memories(diff.removed),
        "retired": _memories(diff.retired),
        "changed": _memories(diff.changed),
        "brought back": _memories(diff.added),
    }
    count = sum(map(len, groups.values()))
    return visit.render("undo", groups=groups, count=count, questions=diff.count - count, sha=sha, back=back, redo=redo)
