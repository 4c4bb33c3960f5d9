"""Following what has moved: where a file went, what a function is called now, and the text rewritten to say so."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple
from urllib.parse import quote

from goncho_md.git import project as git
from goncho_md.model import Check, Citation
from goncho_md.project.outline import outline
from goncho_md.project.source import SOURCE, as_text, uncommented, whole_word
from goncho_md.project.tree import Tree, UndecidableError
from goncho_md.verify.checkers import PATH_KINDS, Finding, Present
from goncho_md.verify.history import History, Past
from goncho_md.verify.mentions import Outcome
from goncho_md.verify.passage import Passage
from goncho_md.verify.sentences import Token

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
    if new := _called_now(history, citation.target, past.files, ended):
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


def _called_now(history: History, target: str, files: Sequence[str], ended: str | None) -> str | None:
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


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def repaired(
    text: str, cites: Sequence[Citation], outcomes: Sequence[Outcome], *, folder: str = "", records_lines: bool = False
) -> tuple[str, tuple[Citation, ...]]:
    """`folder` is where the text's links start. With `records_lines`, new line numbers are cited as seen."""
    edits = set[_Edit]()
    new = {cite: cite for cite in cites}
    for outcome in outcomes:
        citation = outcome.citation
        check = outcome.check
        if outcome.mention.is_declared:
            new[citation] = _renamed(outcome) or _moved(citation, check.moved_to)
        elif (renamed := _renamed(outcome)) and (edit := _name_edit(text, outcome)):
            edits.add(edit)
            if citation in new:
                new |= {citation: renamed}
        elif (renumbered := _renumbered(outcome)) and (edit := _lines_edit(text, outcome)):
            edits.add(edit)
            if records_lines:
                new |= {citation: renumbered}
    for edit, group, home in _path_edits(text, outcomes, folder):
        edits.add(edit)
        new |= {one.citation: _moved(new[one.citation], home) for one in group if one.citation in new}
    for edit in sorted(edits, reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text, tuple(dict.fromkeys(new.values()))


def repaired_in_file(passage: Passage, outcomes: Sequence[Outcome]) -> tuple[str, tuple[Citation, ...]]:
    """For a passage of a file that is no memory. The text keeps its number of lines."""
    record = passage.record
    if not passage.document:  # with no blame, nothing would show that the numbers have been brought up to date
        outcomes = [outcome for outcome in outcomes if outcome.check.reason != "lines-moved"]
    text, cites = repaired(record.text, record.cites, outcomes, folder=posixpath.dirname(passage.document))
    # An edit gives its line a new baseline, which would hide what only the old one shows.
    kept = {passage.line_at(one.mention.start) for one in outcomes if _needs_its_baseline(record.text, one)}
    pairs = enumerate(zip(record.text.split("\n"), text.split("\n"), strict=True), record.line)
    return "\n".join(old if number in kept else new for number, (old, new) in pairs), cites


def is_repairable(check: Check) -> bool:
    return bool(check.moved_to) or check.reason in ("renamed", "lines-moved")


def _needs_its_baseline(text: str, outcome: Outcome) -> bool:
    """Whether this is trouble that cannot be repaired, and that only a comparison with the baseline shows."""
    if outcome.check.reason == "lines-moved":
        return not (outcome.check.now and _lines_edit(text, outcome))
    return outcome.check.kind == "value"


def _path_edits(text: str, outcomes: Sequence[Outcome], folder: str) -> Iterator[tuple[_Edit, list[Outcome], str]]:
    """A path is rewritten only where all that the sentence places in it went to the same file."""
    by_place: dict[Token, list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.mention.place and (outcome.citation.file or outcome.citation.kind in ("file", "folder")):
            by_place.setdefault(outcome.mention.place, []).append(outcome)
    for place, group in by_place.items():
        within = {one.check.moved_to if _is_stated(one) else None for one in group if one.citation.file}
        itself = {one.check.moved_to for one in group if not one.citation.file} - {None}
        homes = (within - {None} or itself) if itself else within
        if len(homes) != 1 or not (home := homes.pop()):
            continue
        old = (group[0].citation.file or group[0].citation.target).rstrip("/")
        new = posixpath.relpath(home, folder or ".").replace(" ", "%20") if place.form == "link" else home
        if place.form == "link" and old.startswith("/"):
            new = f"/{home}"
        written = text[place.start : place.end].replace("\\", "/")
        for spelling in (old, quote(old)):
            if (at := written.find(spelling)) >= 0:
                yield _Edit(place.start + at, place.start + at + len(spelling), new), group, home
                break


def _is_stated(outcome: Outcome) -> bool:
    """A name and a file may only stand near each other. That is enough for an alarm, but not for an edit."""
    return replace(outcome.citation, seen=None) not in outcome.mention.tentative


def _name_edit(text: str, outcome: Outcome) -> _Edit | None:
    old, new = (re.split(r"[^\w$]", name)[-1] for name in (outcome.citation.target, outcome.check.now or ""))
    found = whole_word(old).search(text, outcome.mention.start, outcome.mention.start + 400)
    return found and _Edit(*found.span(), new)


def _lines_edit(text: str, outcome: Outcome) -> _Edit | None:
    place = outcome.mention.place
    numbers = (outcome.mention.lines or "").split("-")
    if place is None:
        return None
    written = re.compile(rf"(?:(?<=:)|(?<=#L)|(?<=line )|(?<=lines )){'([-–]L?)'.join(numbers)}(?!,?\d)")
    found = written.search(text, place.start, place.end + 30) or written.search(
        text, max(place.start - 30, 0), place.end
    )
    return found and _Edit(*found.span(), (outcome.check.now or "").replace("-", "".join(found.groups())))


def _renamed(outcome: Outcome) -> Citation | None:
    now = outcome.check.now
    return replace(outcome.citation, target=now) if now and outcome.check.reason == "renamed" else None


def _renumbered(outcome: Outcome) -> Citation | None:
    finding = outcome.finding
    if not (finding and finding.now and finding.reason == "lines-moved"):
        return None
    return replace(outcome.citation, value=finding.now, seen=f"{finding.file}@{finding.fingerprint}")


def _moved(cite: Citation, home: str | None) -> Citation:
    if home is None:
        return cite
    seen = cite.seen and f"{home}@{cite.seen.rpartition('@')[2] if cite.file or cite.value else ''}"
    if cite.file:
        return replace(cite, file=home, seen=seen)
    return replace(cite, target=home + "/" * cite.target.endswith("/"), seen=seen)
