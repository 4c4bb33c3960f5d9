"""Deciding one mention: a citation that fails is an alarm only if it was meant, or once held."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from goncho_md.errors import GitError
from goncho_md.model import BROKEN, Check, Citation
from goncho_md.screen.text import printable
from goncho_md.verify.checker import Confidence, Finding, Tree, UndecidableError
from goncho_md.verify.checkers import Checkers
from goncho_md.verify.extract import Mention
from goncho_md.verify.history import History, Past
from goncho_md.verify.work_tree import WorkTree

OUT_OF_TIME = "the time for checks ran out"
PATH_KINDS = ("file", "folder")


class Outcome(NamedTuple):
    """A mention, the reading that decided it, and the check. `once_held` is None where history was not asked."""

    mention: Mention
    citation: Citation
    check: Check
    finding: Finding | None = None
    once_held: bool | None = None


class Case(NamedTuple):
    """`readings` maps each reading as written to the same with its path made relative to the root.

    A `meant` citation was declared, or held when it was recorded. `bar` is the confidence at which any other failure
    with no past is an alarm.
    """

    mention: Mention
    readings: Mapping[Citation, Citation]
    meant: bool
    bar: Confidence

    def confidence(self, citation: Citation, finding: Finding) -> Confidence:
        return Confidence.GUESS if citation in self.mention.tentative else min(finding.confidence, self.mention.limit)


Failure = tuple[Citation, Finding]


class Judge:
    """For one look at the project."""

    def __init__(self, checkers: Checkers, tree: WorkTree, history: History | None) -> None:
        self._checkers, self._tree, self._history = checkers, tree, history
        self._findings: dict[Citation, Finding] = {}

    def decide(self, case: Case) -> Outcome | None:
        """None where the mention turns out to be no citation at all."""
        clock, first = self._tree.clock, next(iter(case.readings))
        deadline = clock.deadline
        if first.kind in PATH_KINDS:
            clock.deadline = None  # path checks always run
        try:
            return self._weigh(case)
        except TimeoutError:
            return unchecked(case.mention, first, OUT_OF_TIME)
        except GitError as error:
            return unchecked(case.mention, first, str(error))
        finally:
            clock.deadline = deadline

    def _weigh(self, case: Case) -> Outcome | None:
        mention, failures, doubts = case.mention, list[Failure](), list[Failure]()
        for citation, placed in case.readings.items():
            finding = self._now(placed)
            # `requires-python` has a version, as a package has, and is a key.
            is_key = citation.kind == "key" and citation.value and finding.verdict in ("ok", "changed")
            packages = [(c, f) for c, f in failures if is_key and (c.kind, f.verdict) == ("dependency", "missing")]
            failures = [failure for failure in failures if failure not in packages]
            if finding.verdict == "ok":
                return self._held(case, citation, finding, failures)
            if finding.verdict != "unchecked":
                failures += [(citation, finding), *packages]
                continue
            doubts.append((citation, finding))
            if citation not in mention.tentative:
                break
        if alarm := self._alarm(case, failures):
            return alarm
        if mention.quiet and not case.meant and not any(case.confidence(*failure) for failure in failures):
            return None
        if doubts:
            return unchecked(mention, doubts[-1][0], doubts[-1][1].detail)
        return self._never_held(mention, *max(failures, key=lambda failure: case.confidence(*failure)))

    def _held(self, case: Case, citation: Citation, finding: Finding, failures: Sequence[Failure]) -> Outcome:
        """A weaker reading that holds must not hide that the stated file, owner or value does not."""
        stronger = [(c, f) for c, f in failures if c.kind == citation.kind or c.file or f.verdict == "changed"]
        if alarm := self._alarm(case, stronger) or self._displaced(case, citation, finding):
            return alarm
        for failed, failure in stronger:
            if failed not in case.mention.tentative and (failed.kind == citation.kind or failure.verdict == "changed"):
                return self._never_held(case.mention, failed, failure)
        return Outcome(case.mention, citation, _check(citation, finding), finding)

    def _displaced(self, case: Case, citation: Citation, finding: Finding) -> Outcome | None:
        """`src/a.py` may be short for `pkg/src/a.py`, but not if it was once at the root."""
        if finding.stricter is None or citation.seen or citation.absent:
            return None
        exact = replace(case.readings[citation], seen=finding.stricter)
        failure = self._now(exact)
        if failure.verdict not in BROKEN or not (past := self._past(exact, failure)):
            return None
        failure = self._followed(exact, failure, past)
        return Outcome(case.mention, citation, _check(citation, failure, past), failure, True)

    def _never_held(self, mention: Mention, citation: Citation, finding: Finding) -> Outcome:
        shallow = self._history is not None and self._history.repo.shallow()
        reason = "a shallow clone cannot show whether it ever held" if shallow else "nothing shows that it ever held"
        return unchecked(mention, citation, f"{without_now(finding.detail)}, and {reason}")

    def _alarm(self, case: Case, failures: Sequence[Failure]) -> Outcome | None:
        for citation, finding in failures:
            believed = case.meant or case.confidence(citation, finding) >= case.bar
            try:
                past = self._past(case.readings[citation], finding)
                finding = self._followed(citation, finding, past)
            except TimeoutError:
                if not believed:
                    raise
                return Outcome(case.mention, citation, _check(citation, finding), finding)
            if past or believed:
                return Outcome(case.mention, citation, _check(citation, finding, past), finding, past is not None)
        return None

    def _now(self, citation: Citation) -> Finding:
        if citation not in self._findings:
            try:
                self._findings[citation] = self._apply(citation, self._tree)
            except UndecidableError as reason:
                self._findings[citation] = Finding("unchecked", str(reason))
        return self._findings[citation]

    def _apply(self, citation: Citation, tree: Tree) -> Finding:
        checker = self._checkers.of(citation.kind)
        self._tree.clock.left()
        finding = checker.check(citation, tree)
        if not citation.absent or finding.verdict == "unchecked":
            return finding
        if finding.verdict != "ok":
            return Finding("ok", "absent, as stated")
        where = "" if finding.file in (None, citation.target) else f" ({finding.file})"
        confidence = max(finding.confidence, Confidence.PLAUSIBLE)
        return replace(finding, verdict="changed", detail=f"{citation.target} exists{where}", confidence=confidence)

    def _past(self, citation: Citation, failure: Finding) -> Past | None:
        return self._history.last_held(citation, failure, partial(self._apply, citation)) if self._history else None

    def _followed(self, citation: Citation, finding: Finding, past: Past | None) -> Finding:
        """The failure, with where the thing went if git or a unique name can tell."""
        if citation.absent or finding.verdict == "changed":
            return finding
        if citation.kind == "symbol" and finding.moved_to and past and self._history:
            there = replace(citation, file=finding.moved_to, params=None, value=None, seen=None)
            if self._history.file_at(past.held, there, partial(self._apply, there)) == finding.moved_to:
                detail = f"`{citation.target}` is not defined in {citation.file}"  # the other is only a namesake
                return replace(finding, verdict="missing", detail=detail, moved_to=None)
        if citation.kind not in PATH_KINDS:
            return finding
        if self._history:
            place = past and self._history.destination(past)
        else:
            namesakes = self._tree.named(posixpath.basename(citation.target)) if citation.seen else ()
            place = namesakes[0] if len(namesakes) == 1 else None
        if not place:
            return finding
        return replace(finding, verdict="moved", detail=f"{citation.target} is now {place}", moved_to=place)


def without_now(detail: str) -> str:
    """For what may never have been otherwise."""
    return detail.replace(" now ", " ", 1)


def unchecked(mention: Mention, citation: Citation, reason: str) -> Outcome:
    return Outcome(mention, citation, _check(citation, Finding("unchecked", reason)))


def _check(citation: Citation, finding: Finding, past: Past | None = None) -> Check:
    detail, commit = finding.detail, past.ended[:10] if past and past.ended else None
    seen = (citation.seen or "").rpartition("@")[2]
    if finding.verdict == "ok" and seen and finding.fingerprint not in ("", seen):
        detail = ", ".join(filter(None, [detail, "edited since"]))
    detail += f" (commit {commit})" if commit else ""
    target = f"{citation.file}::{citation.target}" if citation.kind == "symbol" and citation.file else citation.target
    kind = "symbol" if citation.kind == "name" else citation.kind
    return Check(kind, printable(target), finding.verdict, printable(detail), finding.moved_to, commit)
