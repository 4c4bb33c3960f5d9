"""What only a comparison with the baseline shows: lines that moved, and values that changed in place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import astuple
from functools import partial

from goncho_md.model import Check, Citation
from goncho_md.verify import counts, lines, literals
from goncho_md.verify.baselines import Baselines
from goncho_md.verify.checker import Finding
from goncho_md.verify.checkers.paths import SnippetChecker
from goncho_md.verify.extract import Mention, asserted
from goncho_md.verify.history import History, Past
from goncho_md.verify.literals import Stated
from goncho_md.verify.outcomes import Outcome, check_of, files_of

Verdict = tuple[Citation, Check]


class Drift:
    """For one passage, which starts at `first_line` of its file."""

    def __init__(self, history: History, baselines: Baselines, text: str, first_line: int) -> None:
        self._history, self._baselines, self._text, self._first_line = history, baselines, text, first_line

    def with_lines(self, outcome: Outcome) -> Outcome:
        """The outcome of a file's mention, as a doubt if its line numbers no longer lead to the same lines."""
        written, finding = outcome.mention.lines, outcome.finding
        if not (written and finding and finding.file and finding.verdict not in ("missing", "moved")):
            return outcome
        commit = self._baselines.commit(self._line_at(outcome.mention.start))
        if commit is None or (outcome.citation.value and outcome.citation.seen):  # it has its own record of the lines
            return outcome
        path, work = finding.file, self._history.work

        def follow() -> tuple[object, ...] | None:
            moved = lines.followed(path, written, self._baselines.tree(commit), work)
            return astuple(moved) if moved else None

        known = self._history.remembered(("lines", commit, path, written), follow, valid_for=work.blob(path) or "")
        moved = known and Finding(*known)  # type: ignore[arg-type]
        if not moved or (finding.verdict != "ok" and not moved.now):
            return outcome
        return outcome._replace(check=check_of(outcome.citation, moved), finding=moved)

    def values(self, outcomes: Sequence[Outcome]) -> Iterator[Outcome]:
        """An alarm for each stated value that has changed. `outcomes` show which files the passage points to."""
        start = 0
        for line in asserted(self._text).split("\n"):
            mine = [one for one in outcomes if start <= one.mention.start <= start + len(line)]
            decided = {one.citation.value for one in mine if one.check.verdict != "unchecked"}
            stated = [one for one in literals.stated_in(line) if not any(one.value in (v or "") for v in decided)]
            if stated and (commit := self._baselines.commit(self._line_at(start))):
                cited = files_of(mine) or files_of(outcomes if self._text.count("\n") < 4 else ())
                for one in stated:
                    at = start + one.start
                    beside = _by_distance(mine, at)
                    if found := self._value(one, line, cited, commit) or self._count(one, line, beside, commit):
                        yield Outcome(Mention((found[0],), at), *found, once_held=True)
            start += len(line) + 1

    def _value(self, stated: Stated, line: str, cited: list[str], commit: str) -> Verdict | None:
        history = self._history
        if not (cited or stated.value[0].isdigit()) or line[: stated.start].endswith(("~", "≈")):
            return None
        kept = history.remembered(
            ("settings", commit, stated, line, cited),
            lambda: literals.settings(stated, line, cited, self._baselines.tree(commit)),
            valid_for=self._baselines.valid_for,
        )
        change = literals.changed(stated.value, [literals.Setting(*setting) for setting in kept], history.work)
        if change is None:
            return None
        setting, detail = change
        citation = Citation("value", stated.value, setting.path)
        if not setting.is_sure:
            return citation, check_of(citation, Finding("unchecked", detail, reason="differs"), doubtful=True)
        was = Citation("snippet", setting.line, setting.path)
        finding = Finding("changed", detail, needle=setting.line)
        ended = history.ended(was, finding, Past(commit, [setting.path], True), partial(SnippetChecker().check, was))
        return citation, check_of(citation, finding, commit=ended)

    def _count(self, stated: Stated, line: str, beside: Sequence[Outcome], commit: str) -> Verdict | None:
        """`beside` is the outcomes on its line, the nearest first."""
        path = next(filter(None, map(_measured, beside)), None)
        if not (path and stated.value.isdigit() and counts.may_be_a_count(line, stated.start)):
            return None
        key = "sizes", commit, path
        then = self._history.remembered(key, lambda: counts.sizes(path, self._baselines.tree(commit)))
        detail = counts.outgrown(int(stated.value[:9]), path, then, self._history.work)
        citation = Citation("count", stated.value, path)
        return (citation, check_of(citation, Finding("changed", detail))) if detail else None

    def _line_at(self, offset: int) -> int:
        return self._first_line + self._text.count("\n", 0, max(offset, 0))


def _by_distance(outcomes: Sequence[Outcome], offset: int) -> list[Outcome]:
    return sorted(outcomes, key=lambda outcome: abs(outcome.mention.start - offset))


def _measured(outcome: Outcome) -> str | None:
    """The file, folder or pattern that a number beside this mention may be the size of."""
    if outcome.check.verdict != "ok" or outcome.finding is None:
        return None
    return {"glob": outcome.citation.target, "file": outcome.finding.file, "folder": outcome.finding.file}.get(
        outcome.citation.kind
    )
