"""What only a comparison with the baseline shows: lines that moved, and values that changed in place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from functools import partial

from goncho_md.model import Citation
from goncho_md.verify import counts, lines, literals
from goncho_md.verify.baselines import Baselines
from goncho_md.verify.checker import Finding
from goncho_md.verify.checkers.paths import SnippetChecker
from goncho_md.verify.extract import Mention, asserted
from goncho_md.verify.history import History, Past
from goncho_md.verify.outcomes import Outcome, check_of, files_of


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
                    yield from self._value(one, line, start, cited, commit)
                    yield from self._count(one, line, start, mine, commit)
            start += len(line) + 1

    def _value(
        self, stated: literals.Stated, line: str, start: int, cited: list[str], commit: str
    ) -> Iterator[Outcome]:
        history, work = self._history, self._history.work
        if not (cited or stated.value[0].isdigit()) or line[stated.start - 1 : stated.start] in ("~", "≈"):
            return

        def find() -> list[literals.Setting]:
            return literals.settings(stated, line, cited, self._baselines.tree(commit))

        key = "settings", commit, stated, line, cited
        settings = [
            literals.Setting(*setting) for setting in history.remembered(key, find, valid_for=self._baselines.valid_for)
        ]
        if change := literals.changed(stated.value, settings, work):
            setting, detail = change
            was, finding = (
                Citation("snippet", setting.line, setting.path),
                Finding("changed", detail, needle=setting.line),
            )
            ended = history.ended(
                was, finding, Past(commit, [setting.path], True), partial(SnippetChecker().check, was)
            )
            citation = Citation("value", stated.value, setting.path)
            check = check_of(citation, replace(finding, file=setting.path), commit=ended)
            yield Outcome(Mention((citation,), start + stated.start), citation, check, finding, True)

    def _count(
        self, stated: literals.Stated, line: str, start: int, mine: Sequence[Outcome], commit: str
    ) -> Iterator[Outcome]:
        places = [one for one in mine if one.citation.kind in ("file", "folder", "glob") and one.check.verdict == "ok"]
        if not (places and stated.value.isdigit() and counts.may_be_a_count(line, stated.start)):
            return
        nearest = min(places, key=lambda one: abs(one.mention.start - start - stated.start))
        path = nearest.citation.target if nearest.citation.kind == "glob" else nearest.finding and nearest.finding.file
        if not path:
            return
        then = self._history.remembered(
            ("sizes", commit, path), lambda: counts.sizes(path, self._baselines.tree(commit))
        )
        if detail := counts.outgrown(int(stated.value[:9]), path, then, self._history.work):
            citation, finding = Citation("count", stated.value, path), Finding("changed", detail)
            yield Outcome(
                Mention((citation,), start + stated.start), citation, check_of(citation, finding), finding, True
            )

    def _line_at(self, offset: int) -> int:
        return self._first_line + self._text.count("\n", 0, max(offset, 0))
