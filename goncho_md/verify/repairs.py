"""A text and its citations, rewritten to follow moved files, symbols and lines, and renamed functions."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from goncho_md.model import Check, Citation
from goncho_md.project.source import whole_word
from goncho_md.verify.extract.sentences import Token
from goncho_md.verify.outcomes import Outcome
from goncho_md.verify.verifier import Passage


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
        written = text[place.start : place.start + len(place.text) * 3].replace("\\", "/")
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
    if place is None or outcome.citation.kind != "file":
        return None
    written = re.compile(rf"(?:(?<=:)|(?<=#L)|(?<=line )|(?<=lines )){'([-–]L?)'.join(numbers)}(?!,?\d)")
    end = place.start + len(place.text)
    found = written.search(text, place.start, end + 30) or written.search(text, max(place.start - 30, 0), end)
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
