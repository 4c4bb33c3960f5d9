"""What has changed, and taking it back. An undo is a commit too, so undoing that is the redo."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query
from fastapi.responses import Response

from goncho_md.errors import GitError, NotFoundError
from goncho_md.memory import Memory
from goncho_md.model import Commit, Delta, Diff, Step, Undo
from goncho_md.server.web.visit import Fields, Visit, Visiting, action
from goncho_md.vault.layout import kind_at
from goncho_md.write.decisions import label_of
from goncho_md.write.target import mark

router = APIRouter()

# These only make a subject easier to read. One that they do not match is shown as it is.
_REVERT = re.compile(r"Revert ([0-9a-f]{10})")
_RESOLVE = re.compile(r"Resolve the (\w+) item \w+: (\w+)")
_LOOKED_BACK = 500


class Entry(NamedTuple):
    """A commit in a list."""

    step: Step
    title: str
    can_undo: bool
    is_undo: bool
    is_undone: bool

    @property
    def memory_path(self) -> str | None:
        paths = (path for path in self.step.commit.paths if kind_at(path).searched and path.endswith(".md"))
        first, second = next(paths, None), next(paths, None)
        return None if second else first


def entries(visit: Visit, limit: int) -> list[Entry]:
    return _told(visit, [(Step(commit), vault) for commit, vault in visit.commits(limit)])


def story(visit: Visit, vault: Memory, key: str, limit: int) -> list[Entry]:
    try:
        return _told(visit, [(step, vault) for step in vault.history.story(key, limit=limit, scope=visit.scope)])
    except GitError as error:
        visit.untold.add(str(error))
        return []


def _told(visit: Visit, steps: Sequence[tuple[Step, Memory]]) -> list[Entry]:
    listed = {step.commit.sha[:10]: step.commit for step, _ in steps}
    older = cache(lambda: {commit.sha[:10]: commit for commit, _ in visit.commits(len(steps) + _LOOKED_BACK)})
    undone: set[str] = set()
    told = []
    for step, vault in steps:
        title, is_undo = _title(visit, step.commit, lambda sha: listed.get(sha) or older().get(sha))
        told.append(Entry(step, title, vault.commits, is_undo, is_undone=step.commit.sha[:10] in undone))
        if not told[-1].is_undone:
            undone.add(_reverted(step.commit))
    return told


def _title(visit: Visit, commit: Commit, find: Callable[[str], Commit | None]) -> tuple[str, bool]:
    """And whether it is an undo. That is named for the change at the start of its chain of undos and redos."""
    first, verb = commit, ""
    while sha := _reverted(first):
        verb = "Redo" if verb == "Undo" else "Undo"
        if (earlier := find(sha)) is None:
            return f"{verb}: the change {sha}", verb == "Undo"
        first = earlier
    is_turn = len(commit.ids) < len(first.ids) and [kind_at(path).body for path in first.paths] == ["turns"]
    part = ""
    if is_turn or len(commit.paths) < len(first.paths):
        names = [path.rpartition("/")[2] for path in commit.paths if kind_at(path).name != "review"]
        part = f" for {names[0]}" if len(names) == 1 < len(first.paths) else " in part"
    return (verb and f"{verb}{part}: ") + _subject(visit, first), verb == "Undo"


def _reverted(commit: Commit) -> str:
    named = _REVERT.fullmatch(commit.summary) if commit.operation == "revert" else None
    return named[1] if named else ""


def _subject(visit: Visit, commit: Commit) -> str:
    if named := _RESOLVE.fullmatch(commit.summary):
        memory = next((one for one in map(visit.find, commit.ids[1:]) if one and one.kind != "review"), None)
        about = f" about {memory.path.rpartition('/')[2]}" if memory else ""
        return f"Decide the {named[1]} item{about}: “{label_of(named[1], named[2])}”"
    return commit.summary


@router.get("/history")
def history(visit: Visiting, limit: Annotated[int, Query(ge=1, le=100_000)] = 50) -> Response:
    listed = entries(visit, limit)
    return visit.render(
        "history",
        entries=listed,
        limit=limit,
        uncommitted=[path for vault in visit.vaults for path in vault.status().uncommitted if visit.owns(path)],
        still_there={path for entry in listed if (path := entry.memory_path) and visit.find(path)},
        back="-",
    )


@router.get("/undo")
def preview(visit: Visiting, sha: str, back: str = "-", redo: bool = False) -> Response:
    return _preview(visit, _planned(visit, sha)[1], sha=sha, back=back, redo=redo)


@action(router, "/undo")
def undo(visit: Visit, form: Fields) -> Response:
    """With `id`, that memory's part in the commit, unless the `whole` is asked for. What is wider is shown first."""
    sha = form.get("sha", "")
    key = form.get("id")
    back = form.get("back", key or "")
    if key and "whole" not in form:
        undone = visit.vault_of(key).history.revert(sha, id=key, scope=visit.scope)
    else:
        vault, plan = _planned(visit, sha)
        is_seen = "sure" in form and form.get("shown") in (None, mark(plan.diff))
        if not is_seen and ("sure" in form or plan.kept or _is_wide(plan.diff, key)):
            return _preview(visit, plan, sha=sha, back=back, redo="redo" in form)
        undone = vault.history.revert(sha, scope="all")
    if not (undone.sha or undone.diff.count):
        return visit.go_back(back, "same", "")
    is_share = any(one.sha == sha and one.operation == "share" for one, _ in visit.commits(_LOOKED_BACK))
    done = "redone" if "redo" in form else "unshared" if is_share and not visit.scope else "undone"
    return visit.go_back(back, done, undone.sha or "", left=len(undone.kept))


def _planned(visit: Visit, sha: str) -> tuple[Memory, Undo]:
    """The vault that has the commit, and what undoing it would do."""
    *others, last = visit.vaults
    for vault in others:
        with suppress(NotFoundError):
            return vault, vault.history.revert(sha, dry_run=True, scope="all")
    return last, last.history.revert(sha, dry_run=True, scope="all")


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


def _preview(visit: Visit, plan: Undo, *, sha: str, back: str, redo: bool) -> Response:
    diff = plan.diff
    groups = {
        "deleted": _memories(diff.removed),
        "retired": _memories(diff.retired),
        "changed": _memories(diff.changed),
        "brought back": _memories(diff.added),
    }
    return visit.render("undo", groups=groups, plan=plan, shown=mark(diff), sha=sha, back=back, redo=redo)
