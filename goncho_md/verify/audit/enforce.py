"""What the lock says of a file today. No model is asked, and no history is needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from goncho_md.model import BROKEN, Check, Record, Report
from goncho_md.project.tree import Tree
from goncho_md.verify.audit.answers import Answer
from goncho_md.verify.audit.lock import Key
from goncho_md.verify.audit.statements import Statement
from goncho_md.verify.examiner import verdict_of
from goncho_md.verify.proofs.reports import examined, judged_stale

_NOT_AUDITED = "it is new or reworded since the last audit"


class Standing(NamedTuple):
    """`alarms` are those of our own checks of names, whether or not the answer overruled them."""

    statement: Statement
    answer: Answer | None
    report: Report
    alarms: Sequence[Check] = ()

    @property
    def is_open(self) -> bool:
        """New, reworded, or changed in a way that its answer did not foresee."""
        if self.answer is None or self.report.recheck:
            return True
        return self.answer.verdict != "stale" and self.report.verdict == "stale"

    @property
    def wording(self) -> str | None:
        """The new wording on offer, unless the code has changed under that too."""
        return self.answer.fix if self.answer and not self.is_open else None


def standings(
    statements: Sequence[Statement], answers: Mapping[Key, Answer], own: Sequence[Report], path: str, tree: Tree
) -> tuple[list[Standing], list[Report]]:
    """`own` is what our checks of names say of the file. Any of them that are in no statement are left over."""
    on_line: dict[int | None, list[Statement]] = {}
    for one in statements:
        for line in range(one.line, one.end_line + 1):
            on_line.setdefault(line, []).append(one)
    checks: dict[Statement, list[Check]] = {one: [] for one in statements}
    left = []
    for report in own:
        for check in report.checks:
            if there := on_line.get(check.line):
                name = check.target.rpartition("::")[2]
                checks[next((one for one in there if name in one.text), there[0])].append(check)
        if others := tuple(check for check in report.checks if check.line not in on_line):
            verdict = verdict_of(others, has_value=False, has_recheck=False)
            left.append(replace(report, verdict=verdict, checks=others, recheck=None))
    return [_standing(one, answers.get(one.key), checks[one], path, tree) for one in statements], left


def _standing(statement: Statement, answer: Answer | None, own: list[Check], path: str, tree: Tree) -> Standing:
    line = statement.line
    alarms = [check for check in own if check.verdict in BROKEN or check.doubtful]
    record = Record(id=statement.id, kind="note", path=path, line=line, text=statement.text)
    checks, recheck = examined(replace(record, proof=tuple(answer.proof)), tree) if answer else ([], None)
    if answer is None:
        checks = [*own, Check("audit", statement.id, "unchecked", _NOT_AUDITED, line=line, reason="not-audited")]
    elif answer.verdict != "stale":
        checks += [check for check in own if check not in alarms or check.target not in answer.despite]
    else:
        # It stays stale if its proof breaks, which only makes the next audit look again.
        checks = [judged_stale(answer.reason, line, answer.fix)]
    verdict = verdict_of(checks, has_value=False, has_recheck=recheck is not None)
    report = Report(statement.id, path, line, statement.text, verdict, tuple(checks), recheck=recheck)
    return Standing(statement, answer, report, alarms)
