"""Deciding one mention: a citation that fails is an alarm only if it was meant, or once held."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from goncho_md.errors import GitError
from goncho_md.model import BROKEN, Citation, Reason
from goncho_md.project.manifests import package_of
from goncho_md.project.tree import UndecidableError, Within, is_aside
from goncho_md.verify.checker import Confidence, Finding
from goncho_md.verify.checkers import IN_PACKAGE, PATH_KINDS, Present, is_searched_for
from goncho_md.verify.excuses import excuse, is_doubtful
from goncho_md.verify.extract import Mention
from goncho_md.verify.history import History, Past
from goncho_md.verify.outcomes import OUT_OF_TIME, Outcome, check_of, unchecked
from goncho_md.verify.renames import followed


class Case(NamedTuple):
    """`readings` maps each reading as written to the same with its path made relative to the root.

    A `meant` citation was declared, or held when it was recorded. `bar` is the confidence at which any other failure
    with no past is an alarm. `baselines` gives the commits at which its mention of a thing was written, if known.
    `document` is the file of the project that has the mention, if one does.
    """

    mention: Mention
    readings: Mapping[Citation, Citation]
    meant: bool
    bar: Confidence
    baselines: Callable[[str], list[str]]
    document: str = ""

    def confidence(self, citation: Citation, finding: Finding) -> Confidence:
        return Confidence.GUESS if citation in self.mention.tentative else min(finding.confidence, self.mention.limit)

    def believes(self, citation: Citation, finding: Finding) -> bool:
        """Whether this failure is an alarm whatever history says. A name that is still in use has not failed so."""
        if finding.reason == "mentioned":
            return self.mention.is_declared
        return self.meant or self.confidence(citation, finding) >= self.bar


Failure = tuple[Citation, Finding]


class Judge:
    """For one look at the project."""

    def __init__(self, present: Present, history: History | None) -> None:
        self._present = present
        self._history = history

    def decide(self, case: Case) -> Outcome | None:
        """None where the mention turns out to be no citation at all."""
        store = self._present.tree.store
        first = next(iter(case.readings))
        deadline = store.deadline
        if first.kind in PATH_KINDS and not case.mention.loose:
            store.deadline = None  # path checks always run
        try:
            return self._weigh(case)
        except TimeoutError:
            store.do_not_keep()
            return unchecked(case.mention, first, "out-of-time", OUT_OF_TIME)
        except (GitError, UndecidableError) as error:
            if isinstance(error, GitError):
                store.do_not_keep()
            return unchecked(case.mention, first, "undecidable", str(error))
        finally:
            store.deadline = store.deadline or deadline

    def _weigh(self, case: Case) -> Outcome | None:
        mention = case.mention
        failures = list[Failure]()
        undecided = list[Failure]()
        for citation, placed in case.readings.items():
            finding = self._present.look(placed)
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
        alarm = self._alarm(case, stronger) or self._displaced(case, citation, finding)
        alarm = alarm or self._left_its_package(case, citation, finding)
        if alarm and alarm.check.verdict in BROKEN:
            return alarm
        for failed, failure in stronger:
            if failed not in case.mention.tentative and (failed.kind == citation.kind or failure.verdict == "changed"):
                return self._never_held(case, failed, failure)
        return Outcome(case.mention, citation, check_of(citation, finding), finding)

    def _displaced(self, case: Case, citation: Citation, finding: Finding) -> Outcome | None:
        """`src/a.py` may be short for `pkg/src/a.py`, but not if it was at the root when the text was written."""
        if finding.stricter is None or citation.seen or citation.absent:
            return None
        if citation.kind == "word" and is_aside(case.document):
            return None
        exact = replace(case.readings[citation], seen=finding.stricter)
        failure = self._present.look(exact)
        if failure.verdict not in BROKEN or not (past := self._past(case, citation, exact, failure, is_guess=True)):
            return None
        return self._with_past(case, citation, exact, failure, past)

    def _left_its_package(self, case: Case, citation: Citation, finding: Finding) -> Outcome | None:
        """A package's own document means that package's task or function, if it had one. A namesake is no stand-in."""
        history = self._history
        if not (history and "/" in case.document and finding.file) or citation.kind in PATH_KINDS:
            return None
        package = package_of(case.document, self._present.tree)
        if not package or finding.file.startswith(f"{package}/") or citation.seen or citation.absent:
            return None
        placed = case.readings[citation]
        own = replace(placed, seen=IN_PACKAGE + package)
        failure = self._present.look(own)
        is_shared = citation.kind in ("dependency", "word", "env") and failure.verdict != "changed"
        if failure.verdict not in BROKEN or failure.reason == "mentioned" or is_shared:
            return None
        if not (past := self._past(case, citation, own, failure, is_guess=True)):
            return None
        others = Within(history.tree(past.held), package, inside=False)
        if failure.verdict != "changed" and self._present.apply(placed, others).verdict != "ok":
            return None  # it has only moved to another package
        return self._with_past(case, citation, own, replace(failure, detail=f"{failure.detail} ({package})"), past)

    def _hidden_in(self, placed: Citation, failure: Finding, past: Past | None) -> str | None:
        """Something unseen that may have it. What is just as it was when it held elsewhere cannot have got it since."""
        work = self._present.tree
        if failure.verdict != "missing" or not is_searched_for(placed) or not (unseen := work.unseen()):
            return None
        then = self._history.tree(past.held).ids if past and self._history else {}
        ids = work.store.ask("ids", *unseen)
        pairs = zip(unseen, ids, strict=True)
        return next((path for path, now in pairs if not past or path in past.files or then.get(path, "") != now), None)

    def _alarm(self, case: Case, failures: Sequence[Failure]) -> Outcome | None:
        for citation, finding in failures:
            placed = case.readings[citation]
            is_guess = citation in case.mention.tentative and not (
                citation.kind == "word" and case.mention.form != "word"
            )
            try:
                past = self._past(case, citation, placed, finding, is_guess=is_guess and not case.meant)
                if (past or case.believes(citation, finding)) and (place := self._hidden_in(placed, finding, past)):
                    detail = f"{finding.detail}, but it may be in {place}, which cannot be read here"
                    return unchecked(case.mention, citation, "undecidable", detail)
                if past:
                    return self._with_past(case, citation, placed, finding, past)
                if case.believes(citation, finding):
                    failure = followed(placed, finding, None, ended=None, now=self._present, history=self._history)
                    return Outcome(case.mention, citation, check_of(citation, failure), failure, once_held=False)
            except (GitError, TimeoutError):
                self._present.tree.store.do_not_keep()
                if not case.believes(citation, finding) or self._hidden_in(placed, finding, None):
                    raise
                return Outcome(case.mention, citation, check_of(citation, finding), finding)
        return None

    def _past(
        self, case: Case, citation: Citation, placed: Citation, failure: Finding, *, is_guess: bool
    ) -> Past | None:
        """A guess counts only if it held when it was written: what held at some other time may be a namesake."""
        if self._history is None or not failure.paths:
            return None
        baselines = case.baselines(citation.target)
        if not baselines and case.mention.loose and case.mention.form not in ("code", "bold"):
            return None
        failure = replace(failure, paths=()) if is_guess and baselines else failure
        return self._history.last_held(placed, failure, partial(self._present.apply, placed), baselines)

    def _with_past(self, case: Case, citation: Citation, placed: Citation, finding: Finding, past: Past) -> Outcome:
        """It held once and does not now. That is an alarm, unless there is a reason to think otherwise."""
        history = self._history
        assert history
        if why := excuse(case.mention, placed, finding, past, history):
            return unchecked(case.mention, citation, "undecidable", why)
        is_short_path = placed.kind in PATH_KINDS and posixpath.normpath(placed.target) not in past.files[:1]
        is_faint = is_short_path and not (placed.absent or past.when_written or case.believes(citation, finding))
        if is_faint and case.baselines(citation.target):
            detail = f"{finding.detail}, and did not when this was written"
            return self._unsure(case, citation, finding, "gone-before", detail)
        ended = history.ended(placed, finding, past, partial(self._present.apply, placed))
        failure = followed(placed, finding, past, ended=ended, now=self._present, history=history)
        return Outcome(case.mention, citation, check_of(citation, failure, commit=ended), failure, once_held=True)

    def _never_held(self, case: Case, citation: Citation, finding: Finding) -> Outcome:
        detail = finding.timeless or finding.detail
        if finding.reason == "mentioned":
            if case.meant or citation.value or citation.params:
                return unchecked(case.mention, citation, "undecidable", detail)
            used = Finding("ok", f"used in {finding.file}", reason="mentioned")
            return Outcome(case.mention, citation, check_of(citation, used))
        if self._history and not self._history.is_whole:
            detail += ", and a partial or shallow clone cannot show whether it ever held"
            return self._unsure(case, citation, finding, "shallow", detail)
        return self._unsure(case, citation, finding, "never-held", f"{detail}, and nothing shows that it ever held")

    def _unsure(self, case: Case, citation: Citation, finding: Finding, reason: Reason, detail: str) -> Outcome:
        doubtful = is_doubtful(case.mention, citation, finding, self._present.look)
        return unchecked(case.mention, citation, reason, detail, doubtful=doubtful)
