"""Checking a text against one root: its mentions are found, given to the judge, and made into a report."""

from __future__ import annotations

import posixpath
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from goncho_md.model import BROKEN, Check, Citation, Record, Report, Verdict
from goncho_md.vault.git import Repo
from goncho_md.vault.settings import LocalSettings
from goncho_md.verify.checker import Checker, Confidence, Memo
from goncho_md.verify.checkers import Checkers
from goncho_md.verify.extract import THE_REST, Mention, mentions
from goncho_md.verify.history import History
from goncho_md.verify.judge import PATH_KINDS, Case, Judge, Outcome, unchecked, without_now
from goncho_md.verify.trees import Clock
from goncho_md.verify.work_tree import WorkTree

MAX_CITATIONS = 200
_SECONDS_TO_GROUND = 20.0


def verdict_of(checks: Sequence[Check]) -> Verdict:
    if any(check.verdict in BROKEN for check in checks):
        return "stale"
    return "verified" if checks and all(check.verdict == "ok" for check in checks) else "unchecked"


def still_cited(text: str, cites: Sequence[Citation]) -> tuple[Citation, ...]:
    """A recorded citation counts only while the text still says it."""
    said = {reading for mention in mentions(text) for reading in mention.readings}
    return tuple(cite for cite in cites if cite.seen is None or replace(cite, seen=None) in said)


class Verifier:
    """Checks against one root. Use it inside `run`."""

    def __init__(self, root: Path, local: LocalSettings, memo: Memo, extra: Sequence[Checker] = ()) -> None:
        self.root, self.repo = root, Repo.around(root)
        self._clock, self._lock = Clock(), threading.RLock()
        parses: dict[Any, Any] = {}
        self._tree = WorkTree(root, self.repo, self._clock, parses, memo)
        self._history = self.repo and History(self.repo, self._tree, parses, memo)
        self._checkers = Checkers(extra, self.repo, local, self._clock)
        self._judge = Judge(self._checkers, self._tree, None)

    @contextmanager
    def run(self, budget: float | None = None) -> Iterator[Verifier]:
        """One look at the project. What does not fit in `budget` seconds is unchecked."""
        with self._lock:
            self._tree.refresh()
            if self._history:
                self._history.refresh()
            self._judge = Judge(self._checkers, self._tree, self._committed())
            self._clock.deadline = None if budget is None else time.monotonic() + budget
            yield self

    def _committed(self) -> History | None:
        return self._history if self._history and self._history.head else None

    def ground(self, text: str, cites: Sequence[Citation]) -> tuple[list[Citation], tuple[Check, ...]]:
        """For a new claim: the citations to record, and what to tell its writer."""
        with self.run(_SECONDS_TO_GROUND):
            outcomes = self.outcomes(text, cites, Confidence.PLAUSIBLE)
        held = [
            replace(outcome.citation, seen=f"{outcome.finding.file or ''}@{outcome.finding.fingerprint}")
            for outcome in outcomes
            if outcome.finding and outcome.check.verdict == "ok" and outcome.citation not in cites
        ]
        checks = (
            outcome.check if outcome.once_held else replace(outcome.check, detail=without_now(outcome.check.detail))
            for outcome in outcomes
        )
        return [*cites, *dict.fromkeys(held)], tuple(dict.fromkeys(checks))

    def report(self, record: Record, folder: str = "") -> Report:
        """`folder` is where a document is under the root; its relative paths are tried from there too."""
        outcomes, history = self.outcomes(record.text, record.cites, folder=folder), self._committed()
        broken = [outcome for outcome in outcomes if outcome.check.verdict in BROKEN]
        never_here = bool(broken) and all(outcome.once_held is False for outcome in broken)
        elsewhere = bool(never_here and history and history.lacks(record))
        checks: dict[Check, Check] = {}
        for outcome in outcomes:
            check = replace(outcome.check, line=record.line + record.text.count("\n", 0, max(outcome.mention.start, 0)))
            if elsewhere and check.verdict in BROKEN:
                detail = f"not on this branch: recorded on {record.branch or record.commit}"
                check = replace(check, verdict="unchecked", detail=detail, moved_to=None)
            checks.setdefault(replace(check, line=None) if record.kind == "claim" else check, check)
        unique = tuple(checks.values())
        return Report(record.id, record.path, record.line, record.text, verdict_of(unique), unique, elsewhere)

    def outcomes(
        self, text: str, cites: Sequence[Citation], bar: Confidence | None = None, folder: str = ""
    ) -> list[Outcome]:
        """`bar` is the confidence at which a failure with no past is an alarm."""
        bar = bar or (Confidence.SURE if self._committed() else Confidence.LIKELY)
        known = {replace(cite, seen=None): cite for cite in cites}
        every = [*(Mention((cite,), -1) for cite in cites if cite.seen is None), *mentions(text)]
        found: list[Outcome | None] = []
        for count, mention in enumerate(every):
            if count == MAX_CITATIONS or THE_REST in mention.readings:
                found.append(unchecked(mention, THE_REST, f"a passage is limited to about {MAX_CITATIONS} citations"))
                break
            meant = [known[reading] for reading in mention.readings if reading in known][:1]
            readings = {reading: self._placed(reading, mention, folder) for reading in meant or mention.readings}
            found.append(self._judge.decide(Case(mention, readings, bool(meant), bar)))
        return [outcome for outcome in found if outcome]

    def _placed(self, citation: Citation, mention: Mention, folder: str) -> Citation:
        """The citation with its path made relative to the root."""
        is_path = citation.kind in (*PATH_KINDS, "glob")
        written = (citation.target if is_path else citation.file or "").replace("\\", "/")
        if not written:
            return citation
        path = written
        if written.startswith("/") or written[1:2] == ":":
            path = self._under_root(written)
        elif folder:
            beside = posixpath.normpath(posixpath.join(folder, written))
            link = mention.place is not None and mention.place.form == "link"
            if link or written.startswith("../") or beside in self._tree.named(posixpath.basename(beside)):
                path = beside
        return replace(citation, target=path) if is_path else replace(citation, file=path)

    def _under_root(self, path: str) -> str:
        # Only the folder is resolved: it may be the root under another name, as /tmp is on macOS.
        for parent in () if path.startswith("//") else Path(path).parents:
            if parent == self.root or (parent.name == self.root.name and parent.resolve() == self.root):
                return Path(path).relative_to(parent).as_posix()
        return path


class Verifiers:
    """One verifier for each root, so that what it has parsed is kept."""

    def __init__(self, local: LocalSettings, memo: Memo, extra: Sequence[Checker] = ()) -> None:
        self._local, self.memo, self._extra = local, memo, extra
        self._by_root: dict[Path, Verifier] = {}

    def at(self, root: Path) -> Verifier:
        verifier = self._by_root.get(root)
        if verifier is None or verifier.repo != Repo.around(root):
            verifier = self._by_root[root] = Verifier(root, self._local, self.memo, self._extra)
        return verifier
