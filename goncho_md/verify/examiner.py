"""Examining one text: its mentions are found, given to the judge, and made into a report."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from goncho_md.errors import GitError
from goncho_md.model import BROKEN, Check, Citation, Recheck, Record, Report
from goncho_md.project.tree import UndecidableError, upward
from goncho_md.project.work_tree import WorkTree
from goncho_md.vault.header import audit_of
from goncho_md.vault.settings import LocalSettings
from goncho_md.verify import drift
from goncho_md.verify.checkers import PATH_KINDS, Checker, Confidence, Present, writable
from goncho_md.verify.history import History, Recorded
from goncho_md.verify.judge import Judge, unchecked
from goncho_md.verify.mentions import THE_REST, THIS_FILE, Mention, Outcome, mentions
from goncho_md.verify.passage import OUT_OF_TIME, Passage, verdict_of
from goncho_md.verify.rechecks import recheck
from goncho_md.verify.sentences import is_disowning, without_ignored

MAX_CITATIONS = 200


class Examiner:
    def __init__(
        self,
        tree: WorkTree,
        history: Callable[[], History | None],
        kept: Callable[[Passage], tuple[Report, list[Outcome]]],
        extra: Sequence[Checker],
        local: LocalSettings,
    ) -> None:
        """`history` gives that of the present look. `kept` is `examine` through the store."""
        self._history = history
        self._kept = kept
        self.root = Path(tree.root)
        self.tree = tree
        self._present = Present(self.tree, extra, local)

    @property
    def history(self) -> History | None:
        return self._history()

    def ground(self, passage: Passage, *, is_proved: bool) -> tuple[list[Citation], tuple[Check, ...]]:
        cites = passage.record.cites
        outcomes = self.outcomes(passage, None if is_proved else Confidence.PLAUSIBLE)
        held = [
            replace(outcome.citation, seen=f"{writable(outcome.finding.file) or ''}@{outcome.finding.fingerprint}")
            for outcome in outcomes
            if outcome.finding and outcome.check.verdict == "ok" and outcome.citation not in cites
        ]
        checks = (
            replace(check, detail=finding.timeless) if finding and finding.timeless and not once_held else check
            for _, _, check, finding, once_held in outcomes
        )
        return [*cites, *dict.fromkeys(held)], tuple(dict.fromkeys(checks))

    def examine(self, passage: Passage) -> tuple[Report, list[Outcome]]:
        record = passage.record
        history = self.history
        more, found = self._proofs(record)  # first, as they say the most in the least time
        outcomes = self.outcomes(passage)
        broken = [outcome for outcome in outcomes if outcome.check.verdict in BROKEN]
        never_here = bool(broken) and all(outcome.once_held is False for outcome in broken)
        elsewhere = bool(never_here and history and history.lacks(record))
        if elsewhere:
            outcomes = [_on_another_branch(outcome, record) for outcome in outcomes]
        checks: dict[Check, Check] = {}
        for outcome in outcomes:
            check = replace(outcome.check, line=passage.line_at(outcome.mention.start))
            checks.setdefault(replace(check, line=None) if record.kind == "claim" else check, check)
        if above := self._fallen_heading(passage):
            checks = {check: check for check in above} | checks
        if broken or above:
            found = None
        elif not record.proof:
            more, found = self._guessed(passage, outcomes)
        unique = (*checks.values(), *more, *_judged(record))
        verdict = verdict_of(
            unique, has_value=any(one.compares_a_value for one in outcomes), has_recheck=found is not None
        )
        report = Report(record.id, record.path, record.line, record.text, verdict, unique, elsewhere, recheck=found)
        return report, outcomes

    def _fallen_heading(self, passage: Passage) -> Sequence[Check]:
        record = passage.record
        if not (passage.falls_with_heading and "`" in record.heading):
            return ()
        heading = replace(record, text=record.heading, heading="", cites=(), proof=(), fields={})
        report = self._kept(passage._replace(record=heading))[0]
        return report.checks if report.verdict == "stale" else ()

    def _proofs(self, record: Record) -> tuple[list[Check], Recheck | None]:
        if not record.proof:
            return [], None
        from goncho_md.verify.proofs.reports import examined

        return examined(record, self.tree)

    def _guessed(self, passage: Passage, outcomes: Sequence[Outcome]) -> tuple[list[Check], Recheck | None]:
        """For a text with no proof, the lines that it rests on are guessed from its words."""
        record = passage.record
        history = self.history
        if not (history and passage.baselines) or is_disowning(record.heading):
            return [], None
        # A claim is short, and alone. Searching all the code for each passage of a document would take too long.
        only_cited = record.kind != "claim"
        cited = sorted({cite.seen_in for cite in record.cites if cite.seen_in} or drift.files_of(outcomes))
        try:
            if not (commit := passage.baselines.commit(record.line)):
                return [], None
            text = without_ignored(record.text)
            found = recheck(history, passage.baselines, commit, text, cited, only_cited=only_cited)
        except TimeoutError:
            late = Check("recheck", "the code that it rests on", "unchecked", OUT_OF_TIME, reason="out-of-time")
            return [late], None
        except (GitError, UndecidableError):
            return [], None
        return [], found

    def outcomes(self, passage: Passage, bar: Confidence | None = None) -> list[Outcome]:
        """`bar` is the confidence at which a failure with no past is an alarm."""
        text = passage.record.text
        cites = passage.record.cites
        bar = bar or (Confidence.SURE if self.history else Confidence.LIKELY)
        known = {replace(cite, seen=None): cite for cite in cites}
        is_disowned = is_disowning(passage.record.heading)
        said = () if is_disowned else mentions(text)
        found: list[Outcome] = []
        for mention in (*(Mention((cite,), -1, -1) for cite in cites if cite.seen is None), *said):
            if len(found) == MAX_CITATIONS or THE_REST in mention.readings:
                limit = f"a passage is limited to about {MAX_CITATIONS} citations"
                found.append(unchecked(mention, THE_REST, "limit", limit))
                break
            meant = [known[reading] for reading in mention.readings if reading in known][:1]
            readings = {reading: self._placed(reading, mention, passage) for reading in meant or mention.readings}
            judge = Judge(self._present, self.history, passage, mention, readings, meant=bool(meant), bar=bar)
            if mention.loose:
                found = _with_loose(found, mention, judge, text) if self.history else found
            elif (outcome := judge.decide()) and not _links_a_note(outcome, passage):
                found.append(outcome)
        return found if is_disowned else self._with_drift(passage, found)

    def _with_drift(self, passage: Passage, outcomes: list[Outcome]) -> list[Outcome]:
        if not (self.history and passage.baselines):
            return outcomes
        try:
            outcomes = [drift.with_lines(one, passage, passage.baselines, self.tree) for one in outcomes]
            return [*outcomes, *drift.changed_values(outcomes, passage, passage.baselines, self.history)]
        except (GitError, UndecidableError):
            return outcomes
        except TimeoutError:
            values = Citation("value", "its numbers")
            return [*outcomes, unchecked(Mention((values,), 0, 0), values, "out-of-time", OUT_OF_TIME)]

    def _placed(self, citation: Citation, mention: Mention, passage: Passage) -> Citation:
        """The citation with its path made relative to the root."""
        is_path = citation.kind in (*PATH_KINDS, "glob")
        written = (citation.target if is_path else citation.file or "").replace("\\", "/")
        if not written:
            return citation
        path = written
        folder = posixpath.dirname(passage.document)
        if written == THIS_FILE and citation.kind == "heading":
            path = passage.document
        elif written.startswith("/") or written[1:2] == ":":
            path = self._under_root(written)
            if path.startswith("/") and mention.form == "link" and passage.document:
                path = f".{written}"  # as a forge reads it
        elif passage.document:
            beside = posixpath.normpath(posixpath.join(folder, written))
            if citation.kind == "heading" or written.startswith("../"):
                path = beside
            elif mention.form == "link" or passage.record.text.startswith(f"@{written}", mention.start):
                path = f"./{beside}"
            elif folder:
                with suppress(GitError, TimeoutError, UndecidableError):
                    path = self._nearest(written, mention, passage)
        return replace(citation, target=path) if is_path else replace(citation, file=path)

    def _nearest(self, written: str, mention: Mention, passage: Passage) -> str:
        """A document speaks first for its own folder, then for those above it: as they are, or as they were then."""
        for folder in upward(posixpath.dirname(passage.document)):
            path = posixpath.normpath(posixpath.join(folder, written))
            if path in self.tree.named(posixpath.basename(path)) or self.tree.files(f"{path}/"):
                return path
            then = passage.baselines_of(mention, written)[:1]
            if then and self.history and self.history.had(then[0], path):
                return f"./{path}"
        return written

    def _under_root(self, path: str) -> str:
        # Only the folder is resolved: it may be the root under another name, as /tmp is on macOS.
        for parent in () if path.startswith("//") else Path(path).parents:
            if parent == self.root or (parent.name == self.root.name and parent.resolve() == self.root):
                return Path(path).relative_to(parent).as_posix()
        return path


def _judged(record: Record) -> list[Check]:
    said = audit_of(record)
    if said.get("audit") != "stale":
        return []
    from goncho_md.verify.proofs.reports import judged_stale

    return [judged_stale(said.get("audit_reason", ""), record.line, said.get("audit_fix"))]


def _on_another_branch(outcome: Outcome, record: Record) -> Outcome:
    if outcome.check.verdict not in BROKEN:
        return outcome
    detail = f"not on this branch: recorded on {record.branch or record.commit}"
    check = replace(outcome.check, verdict="unchecked", detail=detail, moved_to=None, reason="other-branch")
    return outcome._replace(check=check)


def _with_loose(found: list[Outcome], word: Mention, judge: Judge, text: str) -> list[Outcome]:
    """A loose mention adds only trouble: that a word is still somewhere in the code verifies nothing."""
    sharper = [outcome for outcome in found if _is_about(outcome, word, text)]
    if any(outcome.check.verdict != "unchecked" for outcome in sharper) or not (outcome := judge.decide()):
        return found
    if outcome.check.verdict in BROKEN:
        return [*(other for other in found if other not in sharper), outcome]
    return [*found, outcome] if outcome.check.reason == "out-of-time" and not sharper else found


def _is_about(outcome: Outcome, word: Mention, text: str) -> bool:
    """Whether a sharper reading on the same line has covered the word."""
    first, last = sorted((max(outcome.mention.start, 0), word.start))
    cited = f"{outcome.citation.target} {outcome.citation.file or ''} {outcome.citation.params or ''}"
    return word.readings[0].target in cited and "\n" not in text[first:last]


def _links_a_note(outcome: Outcome, passage: Passage) -> bool:
    """In a note, a link to a Markdown file that the project never had is to another note."""
    citation = outcome.citation
    is_to_markdown = outcome.mention.form == "link" and (citation.file or citation.target).endswith(".md")
    is_in_note = passage.record.kind == "note" and isinstance(passage.baselines, Recorded) and not passage.document
    return is_to_markdown and is_in_note and outcome.check.reason == "never-held"
