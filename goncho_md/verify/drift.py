"""What only a comparison with the baseline shows: moved lines and changed values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from goncho_md.model import Check, Citation, Record
from goncho_md.verify import lines, literals
from goncho_md.verify.baselines import Baselines
from goncho_md.verify.checker import Finding
from goncho_md.verify.checkers.paths import SnippetChecker
from goncho_md.verify.checkers.values import shown
from goncho_md.verify.extract import Mention, asserted
from goncho_md.verify.history import History, Past
from goncho_md.verify.literals import Stated
from goncho_md.verify.outcomes import Outcome, check_of, files_of
from goncho_md.verify.present import Present

Verdict = tuple[Citation, Check]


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
        moved = lines.followed(finding.file, written, self._baselines.tree(commit), self._history.work)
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
        ended = history.ended(was, finding, Past(commit, [setting.path], True), partial(SnippetChecker().check, was))
        return citation, check_of(citation, finding, commit=ended)

    def _line_at(self, offset: int) -> int:
        return self._first_line + self._text.count("\n", 0, max(offset, 0))
