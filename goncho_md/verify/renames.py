"""Where a file went, and what a function is called now."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher

from goncho_md.git import project as git
from goncho_md.model import Citation
from goncho_md.project.languages import SOURCE
from goncho_md.project.outline import outline
from goncho_md.project.source import as_text, uncommented, whole_word
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.verify.checker import Finding
from goncho_md.verify.checkers import PATH_KINDS, Present
from goncho_md.verify.history import History, Past

_RENAMES_FOLLOWED = 10
_SAME_BODY = 0.9
_SHORTEST_BODY = 8


def followed(
    citation: Citation, failure: Finding, past: Past | None, *, ended: str | None, now: Present, history: History | None
) -> Finding:
    """The failure, with where the thing went or what it is called, if git or a unique name can tell."""
    if citation.absent or failure.verdict == "changed":
        return failure
    if citation.kind in PATH_KINDS:
        if history:
            place = _destination(history, past.files[0], ended) if past else None
        else:
            namesakes = now.tree.named(posixpath.basename(citation.target)) if citation.seen else ()
            place = namesakes[0] if len(namesakes) == 1 else None
        moved = replace(failure, verdict="moved", detail=f"{citation.target} is now {place}", moved_to=place)
        return moved if place else failure
    if failure.reason == "mentioned":
        failure = replace(failure, detail=f"`{citation.target}` is not defined in the project", reason=None)
    if citation.kind not in ("symbol", "name", "word") or not (past and history):
        return failure
    if failure.moved_to:
        there = replace(citation, file=failure.moved_to, params=None, value=None, seen=None)
        if not _defines(now, history.tree(past.held), there):
            return failure
        detail = f"`{citation.target}` is not defined in {citation.file}"  # the other is only a namesake
        failure = replace(failure, verdict="missing", detail=detail, moved_to=None)
    if new := _renamed(history, citation.target, past.files, ended):
        return replace(failure, detail=f"`{citation.target}` is now called `{new}`", reason="renamed", now=new)
    return failure


def _defines(now: Present, tree: Tree, citation: Citation) -> bool:
    """Whether the cited file has the definition itself, and does not import it."""
    try:
        finding = now.apply(citation, tree)
    except UndecidableError:
        return False
    return finding.verdict == "ok" and citation.file in finding.paths


def _destination(history: History, path: str, ended: str | None) -> str | None:
    """Where the file or folder is, through any number of renames since the commit that `ended` it."""
    last: str | None = path
    for _ in range(_RENAMES_FOLLOWED):
        if last and ended:
            last = _follow(last, git.renames(history.repo, ended, history.work.prefix, history.work.store.time_left()))
        if not last:
            break
        if history.tree(history.head).kind(last):
            return last if history.work.kind(last) else _moved_uncommitted(history, last)
        timeline = history.timeline
        ended = next((timeline.commits[at] for at in timeline.changes(timeline.matching([last]))), None)
    return None


def _moved_uncommitted(history: History, path: str) -> str | None:
    """Git sees no rename until both sides are staged, so compare the lost file with the new ones."""
    old = history.tree(history.head)
    work = history.work
    new = sorted(set(work.files()) - set(old.files()))[:2000]
    lost = [path] if old.kind(path) == "file" else [file for file in old.files() if file.startswith(path + "/")][:5]
    renames = {}
    for file in lost:
        lines = _lines(old, file)
        ending = posixpath.splitext(file)[1]
        others = ((_lines(work, other), other) for other in new if other.endswith(ending))
        scores = [(len(lines & found) / max(len(lines), len(found), 1), other) for found, other in others]
        if scores and max(scores)[0] >= 0.5:
            renames[file] = max(scores)[1]
    return _follow(path, renames)


def _lines(tree: Tree, path: str) -> set[str]:
    with suppress(UndecidableError):
        return set((tree.parsed(path, as_text) or "").splitlines()) - {""}
    return set()


def _follow(path: str, renames: dict[str, str]) -> str | None:
    if path in renames:
        return renames[path]
    inside = ((old[len(path) :], new) for old, new in renames.items() if old.startswith(path + "/"))
    folders = Counter(new.removesuffix(rest) for rest, new in inside if new.endswith(rest))
    return folders.most_common(1)[0][0] if folders else None


def _renamed(history: History, target: str, files: Sequence[str], ended: str | None) -> str | None:
    """What a function that was in one of these files is called now, with the owner that `target` gives it."""
    name = re.split(r"[^\w$]", target)[-1]
    for path in files[:3]:
        with suppress(UndecidableError):
            if path.endswith(SOURCE) and history.work.blob(path) and (new := _new_name(history, name, path, ended)):
                return target.removesuffix(name) + new
    return None


def _new_name(history: History, name: str, path: str, ended: str | None) -> str | None:
    """The one function that came to the file, with the same body, as `name` left it. It must still be there."""
    timeline = history.timeline
    at = timeline.position(ended) if ended else -1
    if at is None or at + 1 >= len(timeline.commits):
        return None
    before = history.tree(timeline.commits[at + 1])
    after = history.tree(ended) if ended else history.work
    old = dict(_bodies(before, path))
    if not any(other == name for other, _ in old):
        return None
    found = set()
    for (other, owner), body in _bodies(after, path):
        if (was := old.get((name, owner))) is not None and (other, owner) not in old:
            only_hidden = other.strip("_#").lower() == name.strip("_#").lower()
            alike = SequenceMatcher(None, was, body, autojunk=False).ratio() >= _SAME_BODY
            if alike and (only_hidden or len(was) >= _SHORTEST_BODY):
                found.add(other)
    found &= {other for (other, _), _ in _bodies(history.work, path)}
    return found.pop() if len(found) == 1 else None


def _bodies(tree: Tree, path: str) -> Iterator[tuple[tuple[str, tuple[str, ...]], list[str]]]:
    """Each function's name and owner, and the words of its code without its own name."""
    shape = tree.parsed(path, outline)
    lines = (tree.parsed(path, uncommented) or "").split("\n")
    for entries in shape.definitions.values() if shape else ():
        for entry in entries:
            if entry.params is not None and not entry.local:
                code = whole_word(entry.name).sub("", "\n".join(lines[entry.line - 1 : entry.end]))
                yield (entry.name, entry.owner), re.findall(r"\w+|[^\w\s(){},:;]", code)[:2000]
