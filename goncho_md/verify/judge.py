"""Deciding one mention: a citation that fails is an alarm only if it was meant, or once held."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, replace
from functools import partial
from typing import NamedTuple

from goncho_md.errors import GitError
from goncho_md.model import BROKEN, Citation
from goncho_md.verify import doubts, renames
from goncho_md.verify.checker import Confidence, Finding, Memo, Tree, UndecidableError
from goncho_md.verify.checkers import Checkers
from goncho_md.verify.excuses import excuse
from goncho_md.verify.extract import Mention
from goncho_md.verify.history import History, Past
from goncho_md.verify.memo import recall
from goncho_md.verify.outcomes import OUT_OF_TIME, Outcome, check_of, unchecked
from goncho_md.verify.work_tree import WorkTree

PATH_KINDS = ("file", "folder")


class Case(NamedTuple):
    """`readings` maps each reading as written to the same with its path made relative to the root.

    A `meant` citation was declared, or held when it was recorded. `bar` is the confidence at which any other failure
    with no past is an alarm. `baselines` gives the commits at which its mention of a thing was written, if known.
    """

    mention: Mention
    readings: Mapping[Citation, Citation]
    meant: bool
    bar: Confidence
    baselines: Callable[[str], list[str]]

    def confidence(self, citation: Citation, finding: Finding) -> Confidence:
        return Confidence.GUESS if citation in self.mention.tentative else min(finding.confidence, self.mention.limit)


Failure = tuple[Citation, Finding]


class Judge:
    """For one look at the project."""

    def __init__(self, checkers: Checkers, tree: WorkTree, history: History | None, memo: Memo) -> None:
        self._checkers, self._tree, self._history, self._memo = checkers, tree, history, memo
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
            return unchecked(case.mention, first, "out-of-time", OUT_OF_TIME)
        except GitError as error:
            return unchecked(case.mention, first, "undecidable", str(error))
        finally:
            clock.deadline = deadline

    def _weigh(self, case: Case) -> Outcome | None:
        mention, failures, undecided = case.mention, list[Failure](), list[Failure]()
        for citation, placed in case.readings.items():
            finding = self._now(placed)
            if mention.is_pointer and finding.verdict == "changed":
                finding = replace(finding, verdict="unchecked", reason="lines-moved")
            # `requires-python` has a version, as a package has, and is a key.
            is_key = citation.kind == "key" and citation.value and finding.verdict in ("ok", "changed")
            packages = [(c, f) for c, f in failures if is_key and (c.kind, f.verdict) == ("dependency", "missing")]
            failures = [failure for failure in failures if failure not in packages]
            if finding.verdict == "ok":
                return self._held(case, citation, finding, failures)
            if finding.verdict != "unchecked":
                failures += [(citation, finding), *packages]
                continue
            undecided.append((citation, finding))
            if citation not in mention.tentative:
                break
        if alarm := self._alarm(case, failures):
            return alarm
        if undecided:
            citation, finding = undecided[-1]
            outcome = Outcome(mention, citation, check_of(citation, finding), finding)
        else:
            outcome = self._never_held(case, *max(failures, key=lambda failure: case.confidence(*failure)))
        believable = case.meant or outcome.check.doubtful or any(case.confidence(*failure) for failure in failures)
        return outcome if believable or not mention.quiet else None

    def _held(self, case: Case, citation: Citation, finding: Finding, failures: Sequence[Failure]) -> Outcome:
        """A weaker reading that holds must not hide that the stated file, owner or value does not."""
        stronger = [(c, f) for c, f in failures if c.kind == citation.kind or c.file or f.verdict == "changed"]
        if alarm := self._alarm(case, stronger) or self._displaced(case, citation, finding):
            return alarm
        for failed, failure in stronger:
            if failed not in case.mention.tentative and (failed.kind == citation.kind or failure.verdict == "changed"):
                return self._never_held(case, failed, failure)
        return Outcome(case.mention, citation, check_of(citation, finding), finding)

    def _displaced(self, case: Case, citation: Citation, finding: Finding) -> Outcome | None:
        """`src/a.py` may be short for `pkg/src/a.py`, but not if it was once at the root."""
        if finding.stricter is None or citation.seen or citation.absent:
            return None
        exact = replace(case.readings[citation], seen=finding.stricter)
        failure = self._now(exact)
        if failure.verdict not in BROKEN or not (past := self._past(case, exact, failure)):
            return None
        if self._excuse(case, exact, failure, past) or (case.baselines(citation.target) and not past.when_written):
            return None
        return self._broken(case, citation, exact, failure, past)

    def _never_held(self, case: Case, citation: Citation, finding: Finding) -> Outcome:
        detail = finding.timeless or finding.detail
        if finding.reason == "mentioned":
            if case.meant or citation.value or citation.params:
                return unchecked(case.mention, citation, "undecidable", detail)
            used = Finding("ok", f"used in {finding.file}", reason="mentioned")
            return Outcome(case.mention, citation, check_of(citation, used))
        doubtful = doubts.is_doubtful(case.mention, citation, finding, self._tree)
        if self._history and self._history.repo.shallow():
            detail += ", and a shallow clone cannot show whether it ever held"
            return unchecked(case.mention, citation, "shallow", detail, doubtful=doubtful)
        detail += ", and nothing shows that it ever held"
        return unchecked(case.mention, citation, "never-held", detail, doubtful=doubtful)

    def _alarm(self, case: Case, failures: Sequence[Failure]) -> Outcome | None:
        for citation, finding in failures:
            placed = case.readings[citation]
            is_declared = case.mention.start < 0
            believed = case.meant or case.confidence(citation, finding) >= case.bar
            believed = believed and (is_declared or finding.reason != "mentioned")
            try:
                past = self._past(case, placed, finding)
                if past and (why := self._excuse(case, placed, finding, past)):
                    doubtful = citation.kind == "word" and doubts.is_doubtful(
                        case.mention, citation, finding, self._tree
                    )
                    return unchecked(case.mention, citation, "undecidable", why, doubtful=doubtful)
                if past or believed:
                    return self._broken(case, citation, placed, finding, past)
            except TimeoutError:
                if not believed:
                    raise
                return Outcome(case.mention, citation, check_of(citation, finding), finding)
        return None

    def _excuse(self, case: Case, citation: Citation, failure: Finding, past: Past) -> str | None:
        return self._history and excuse(case.mention, citation, failure, past, self._history)

    def _broken(self, case: Case, citation: Citation, placed: Citation, finding: Finding, past: Past | None) -> Outcome:
        ended = None
        if past and self._history:
            ended = self._history.ended(placed, finding, past, partial(self._apply, placed))
        finding = replace(finding, reason=None) if finding.reason == "mentioned" else finding
        finding = self._followed(placed, finding, past, ended)
        return Outcome(case.mention, citation, check_of(citation, finding, commit=ended), finding, past is not None)

    def _now(self, citation: Citation) -> Finding:
        if citation not in self._findings:
            self._findings[citation] = (
                self._kept(citation) if self._is_worth_keeping(citation) else self._look(citation)
            )
        return self._findings[citation]

    def _is_worth_keeping(self, citation: Citation) -> bool:
        """Learning that no file has changed costs more than a look at one does. A file that git ignores may change."""
        if citation.kind in PATH_KINDS or not self._checkers.reads_only_files(citation.kind):
            return False
        if citation.file and not (self._tree.has_state and self._tree.named(posixpath.basename(citation.file))):
            return False
        return bool(self._tree.state())

    def _kept(self, citation: Citation) -> Finding:
        found = Finding(
            *recall(self._memo, ("now", citation), self._tree.state(), lambda: astuple(self._look(citation)))
        )
        return replace(found, confidence=Confidence(found.confidence), paths=tuple(found.paths))

    def _look(self, citation: Citation) -> Finding:
        try:
            return self._apply(citation, self._tree)
        except UndecidableError as reason:
            return Finding("unchecked", str(reason))

    def _apply(self, citation: Citation, tree: Tree) -> Finding:
        checker = self._checkers.of(citation.kind)
        self._tree.clock.left()
        finding = checker.check(citation, tree)
        if not citation.absent or finding.verdict == "unchecked":
            return finding
        if finding.verdict != "ok":
            return Finding("ok", "absent, as stated", reason="absent")
        where = "" if finding.file in (None, citation.target) else f" ({finding.file})"
        confidence = max(finding.confidence, Confidence.PLAUSIBLE)
        detail = f"{citation.target} exists{where}"
        return replace(finding, verdict="changed", detail=detail, confidence=confidence, reason="back")

    def _past(self, case: Case, citation: Citation, failure: Finding) -> Past | None:
        if self._history is None or not failure.paths:
            return None
        baselines = case.baselines(citation.target)
        is_guess = any(
            case.readings[reading] == citation for reading in case.mention.tentative if reading in case.readings
        )
        if not case.meant and (case.mention.loose or (is_guess and baselines)):
            failure = replace(failure, paths=())  # what held only at some other time is more likely a namesake
        return self._history.last_held(citation, failure, partial(self._apply, citation), baselines)

    def _followed(self, citation: Citation, finding: Finding, past: Past | None, ended: str | None) -> Finding:
        """The failure, with where the thing went or what it is called, if git or a unique name can tell."""
        history = self._history
        if citation.absent or finding.verdict == "changed":
            return finding
        if citation.kind in PATH_KINDS:
            if history:
                place = past and renames.destination(history, past.files[0], ended)
            else:
                namesakes = self._tree.named(posixpath.basename(citation.target)) if citation.seen else ()
                place = namesakes[0] if len(namesakes) == 1 else None
            moved = replace(finding, verdict="moved", detail=f"{citation.target} is now {place}", moved_to=place)
            return moved if place else finding
        if citation.kind not in ("symbol", "name", "word") or not (past and past.files and history):
            return finding
        if finding.moved_to:
            there = replace(citation, file=finding.moved_to, params=None, value=None, seen=None)
            key = "defined", past.held, there
            if not history.remembered(key, lambda: self._defines(history.tree(past.held), there)):
                return finding
            detail = f"`{citation.target}` is not defined in {citation.file}"  # the other is only a namesake
            finding = replace(finding, verdict="missing", detail=detail, moved_to=None)
        if new := renames.new_name(history, citation.target, past.files, ended):
            return replace(finding, detail=f"`{citation.target}` is now called `{new}`", reason="renamed", now=new)
        return finding

    def _defines(self, tree: Tree, citation: Citation) -> bool:
        """Whether the cited file has the definition itself, and does not import it."""
        try:
            finding = self._apply(citation, tree)
        except UndecidableError:
            return False
        return finding.verdict == "ok" and citation.file in finding.paths
