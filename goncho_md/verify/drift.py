"""What only a comparison with the baseline shows: moved lines, changed values and sizes, dropped packages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import astuple
from functools import partial

from goncho_md.model import Check, Citation, Record
from goncho_md.project.manifests import names_in
from goncho_md.text.patterns import lazy
from goncho_md.verify import counts, lines, literals
from goncho_md.verify.baselines import Baselines
from goncho_md.verify.checker import Finding
from goncho_md.verify.checkers.paths import SnippetChecker
from goncho_md.verify.checkers.values import shown
from goncho_md.verify.extract import Mention, asserted
from goncho_md.verify.history import History, Past
from goncho_md.verify.literals import Stated
from goncho_md.verify.outcomes import Outcome, check_of, files_of
from goncho_md.verify.present import Present

_NAME = lazy(r"(?<![\w./-])(?:[A-Z][a-z]{2,}|(?<=[`*])[a-z]{3,}(?=[`*]))(?![\w/-]|\.\w)")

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
        path = finding.file
        work = self._history.work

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
            decided = {one.citation.value for one in mine if one.check.reason in ("as-stated", "differs")}
            stated = [one for one in literals.stated_in(line) if not any(one.value in (v or "") for v in decided)]
            if stated and (commit := self._baselines.commit(self._line_at(start))):
                cited = files_of(mine) or files_of(outcomes if self._text.count("\n") < 4 else ())
                for one in stated:
                    at = start + one.start
                    beside = _by_distance(mine, at)
                    if found := self._value(one, line, cited, commit) or self._count(one, line, beside, commit):
                        yield Outcome(Mention((found[0],), at), *found, once_held=True)
            if _NAME.search(line) and (commit := self._baselines.commit(self._line_at(start))):
                yield from self._dropped_packages(line, start, mine, commit)
            start += len(line) + 1

    def _dropped_packages(self, line: str, start: int, mine: Sequence[Outcome], commit: str) -> Iterator[Outcome]:
        """A plain word, as in "Pundit for authorization", that named a dependency and is now nowhere in the code."""
        history = self._history
        then = history.remembered(("packages", commit), lambda: sorted(names_in(history.tree(commit))))
        for found in _NAME.finditer(line):
            citation = Citation("dependency", found[0])
            if found[0].lower() not in then or any(found[0] in one.citation.target for one in mine):
                continue
            signs = citation, Citation("word", found[0]), Citation("word", found[0].lower())
            if all(self._present.look(sign).verdict == "missing" for sign in signs):
                finding = self._present.look(citation)
                check = partial(self._present.apply, citation)
                past = history.last_held(citation, finding, check, [commit])
                ended = past and history.ended(citation, finding, past, check)
                mention = Mention((citation,), start + found.start())
                yield Outcome(mention, citation, check_of(citation, finding, commit=ended), once_held=True)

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
        setting, old, new = change
        detail = f"`{setting.key}` in {setting.path} was {shown(setting.key, old)} and is now {shown(setting.key, new)}"
        citation = Citation("value", stated.value, setting.path)
        if not setting.is_sure:
            return citation, check_of(citation, Finding("unchecked", detail, reason="differs"), doubtful=True)
        was = Citation("snippet", setting.line, setting.path)
        finding = Finding("changed", detail, needle=setting.line, now=shown(setting.key, new))
        ended = history.ended(was, finding, Past(commit, [setting.path], True), partial(SnippetChecker().check, was))
        return citation, check_of(citation, finding, commit=ended)

    def _count(self, stated: Stated, line: str, beside: Sequence[Outcome], commit: str) -> Verdict | None:
        """`beside` is the outcomes on its line, the nearest first."""
        path = next(filter(None, map(_measured, beside)), None)
        if not (path and stated.value.isdigit() and counts.may_be_a_count(line, stated.start)):
            return None
        key = "sizes", commit, path
        then = self._history.remembered(key, lambda: counts.sizes(path, self._baselines.tree(commit)))
        now = counts.sizes(path, self._history.work)
        number = int(stated.value[:9])
        citation = Citation("count", stated.value, path)
        if detail := counts.outgrown(number, path, then, now):
            return citation, check_of(citation, Finding("changed", detail))
        if detail := counts.miscounted(number, line[stated.start :].lstrip("0123456789,"), path, now):
            return citation, check_of(citation, Finding("unchecked", detail, reason="differs"), doubtful=True)
        return None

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
