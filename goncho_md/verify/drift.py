"""What only a comparison with the baseline shows: moved lines and changed values."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import partial

from goncho_md.model import Check, Citation, Record
from goncho_md.project.source import as_text
from goncho_md.project.tree import Tree
from goncho_md.verify import literals
from goncho_md.verify.baselines import Baselines
from goncho_md.verify.checker import Finding
from goncho_md.verify.checkers import Present
from goncho_md.verify.checkers.paths import check_snippet, moved_lines
from goncho_md.verify.checkers.values import shown
from goncho_md.verify.extract import Mention, asserted
from goncho_md.verify.history import History, Past
from goncho_md.verify.literals import Stated
from goncho_md.verify.outcomes import Outcome, check_of, files_of

Verdict = tuple[Citation, Check]

_MAX_LINES = 20_000


class Drift:
    """For one passage."""

    def __init__(self, present: Present, history: History, baselines: Baselines, record: Record) -> None:
        self._present = present
        self._history = history
        self._baselines = baselines
        self._text = record.text
        self._first_line = record.line

    def with_lines(self, outcome: Outcome) -> Outcome:
        """The outcome of a file's mention, as a doubt if its line numbers no longer lead to the same lines."""
        written = outcome.mention.lines
        finding = outcome.finding
        if not (written and finding and finding.file and finding.verdict not in ("missing", "moved")):
            return outcome
        commit = self._baselines.commit(self._line_at(outcome.mention.start))
        if commit is None or (outcome.citation.value and outcome.citation.seen):  # it has its own record of the lines
            return outcome
        moved = _followed_lines(finding.file, written, self._baselines.tree(commit), self._history.work)
        if not moved or (finding.verdict != "ok" and not moved.now):
            return outcome
        return outcome._replace(check=check_of(outcome.citation, moved), finding=moved)

    def values(self, outcomes: Sequence[Outcome]) -> Iterator[Outcome]:
        """An alarm for each stated value that has changed. `outcomes` show which files the passage points to."""
        start = 0
        for line in asserted(self._text).split("\n"):
            mine = [one for one in outcomes if start <= one.mention.start <= start + len(line)]
            decided = {one.citation.value for one in mine if one.check.reason in ("as-stated", "differs")}
            stated = [one for one in literals.stated_in(line) if not any(one.value in (v or "") for v in decided)]
            if stated and (commit := self._baselines.commit(self._line_at(start))):
                cited = files_of(mine) or files_of(outcomes if self._text.count("\n") < 4 else ())
                for one in stated:
                    if found := self._value(one, line, cited, commit):
                        yield Outcome(Mention((found[0],), start + one.start), *found, once_held=True)
            start += len(line) + 1

    def _value(self, stated: Stated, line: str, cited: list[str], commit: str) -> Verdict | None:
        history = self._history
        if not (cited or stated.value[0].isdigit()) or line[: stated.start].endswith(("~", "≈")):
            return None
        kept = history.work.store.kept(
            ("settings", commit, self._baselines.edits, stated, line, tuple(cited)),
            lambda: literals.settings(stated, line, cited, self._baselines.tree(commit)),
        )
        change = literals.changed(stated.value, [literals.Setting(*setting) for setting in kept], history.work)
        if change is None:
            return None
        setting, old, new = change
        detail = f"`{setting.key}` in {setting.path} was {shown(setting.key, old)} and is now {shown(setting.key, new)}"
        citation = Citation("value", stated.value, setting.path)
        if not setting.is_sure:
            return citation, check_of(citation, Finding("unchecked", detail, reason="differs"), doubtful=True)
        was = Citation("snippet", setting.line, setting.path)
        finding = Finding("changed", detail, needle=setting.line, now=shown(setting.key, new))
        ended = history.ended(was, finding, Past(commit, [setting.path], True), partial(check_snippet, was))
        return citation, check_of(citation, finding, commit=ended)

    def _line_at(self, offset: int) -> int:
        return self._first_line + self._text.count("\n", 0, max(offset, 0))


def _followed_lines(path: str, written: str, then: Tree, now: Tree) -> Finding | None:
    """None while the same lines are at these numbers, or where the baseline does not have them."""
    numbers = [int(number[:9]) for number in re.findall(r"\d+", written)]
    old, new = ([line.strip() for line in (tree.parsed(path, as_text) or "").split("\n")] for tree in (then, now))
    first = numbers[0] - 1
    last = max(numbers)
    cited = old[first:last]
    if first < 0 or not any(cited) or new[first:last] == cited or max(len(old), len(new)) > _MAX_LINES:
        return None
    places = [at for at, line in enumerate(new) if line == cited[0] and new[at : at + len(cited)] == cited]
    if len(places) == 1:
        start = places[0]
        end = places[0] + len(cited)
    else:
        blocks = SequenceMatcher(None, old, new).get_matching_blocks()
        kept = {was + step: at + step for was, at, size in blocks for step in range(size)}
        shifts = [kept[at] - at for at in range(first, last) if at in kept and old[at]]
        if len(set(shifts)) == 1 and 2 * len(shifts) >= sum(map(bool, cited)):  # some were edited as they moved
            kept |= {first: first + shifts[0], last - 1: last - 1 + shifts[0]}
        if first not in kept or last - 1 not in kept:
            if SequenceMatcher(None, "".join(cited)[:500], "".join(new[first:last])[:500]).ratio() > 0.6:
                return None  # edited where they are
            return Finding("unchecked", f"what was at {path}:{written} is no longer there", reason="lines-moved")
        start = kept[first]
        end = kept[last - 1] + 1
    lines = (now.read(path) or b"").splitlines()[start:end]
    return None if start == first else moved_lines(path, written, start + 1, lines)
