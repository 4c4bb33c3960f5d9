"""Deciding verdicts: a citation that fails is an alarm only if it was meant, or once held."""

from __future__ import annotations

import posixpath
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from goncho_md.errors import GitError
from goncho_md.model import BROKEN, Check, Citation, Record, Report, Verdict
from goncho_md.screen.text import printable
from goncho_md.vault.git import Repo
from goncho_md.vault.settings import LocalSettings
from goncho_md.verify.checker import Checker, Confidence, Finding, Tree, UndecidableError
from goncho_md.verify.checkers import commands, config, dependencies, endpoint, paths, refs, routes, scripts, symbols
from goncho_md.verify.extract import Mention, mentions
from goncho_md.verify.history import History, Past
from goncho_md.verify.trees import Clock, WorkTree

OUT_OF_TIME = "the time for checks ran out"
MAX_CITATIONS = 200
_PATH_KINDS = ("file", "folder")


class Memo(Protocol):
    def get(self, key: str, /) -> Any: ...

    def __setitem__(self, key: str, value: Any, /) -> None: ...


@dataclass(frozen=True, slots=True)
class Outcome:
    """A mention, the reading that decided it, and the check. `once_held` is None where history was not asked."""

    mention: Mention
    citation: Citation
    check: Check
    finding: Finding | None = None
    once_held: bool | None = None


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
        self.root, self.repo, self._memo = root, Repo.around(root), memo
        self._clock, self._lock = Clock(), threading.RLock()
        parses: dict[Any, Any] = {}
        self._tree = WorkTree(root, self.repo, self._clock, parses)
        self._history = self.repo and History(self.repo, self._tree, parses)
        self._head: str | None = None
        self._findings: dict[Citation, Finding] = {}
        own: list[Checker] = [
            paths.PathChecker(),
            paths.GlobChecker(),
            paths.SnippetChecker(),
            symbols.SymbolChecker(),
            config.KeyChecker(),
            dependencies.DependencyChecker(),
            scripts.MakeChecker(),
            scripts.ScriptChecker(),
            refs.RefChecker(self.repo),
            commands.CommandChecker(),
            commands.EnvChecker(),
            routes.RouteChecker(),
            endpoint.EndpointChecker(local.verify_allow_urls, local.verify_timeout_ms / 1000, self._clock),
        ]
        self._checkers = {kind: checker for checker in [*own, *extra] for kind in checker.kinds}

    @contextmanager
    def run(self, budget: float | None = None) -> Iterator[Verifier]:
        """One look at the project. What does not fit in `budget` seconds is unchecked."""
        with self._lock:
            self._tree.refresh()
            self._findings = {}
            self._head = self.repo.head() if self.repo else None
            self._clock.deadline = None if budget is None else time.monotonic() + budget
            yield self

    def ground(self, text: str, cites: Sequence[Citation]) -> tuple[list[Citation], tuple[Check, ...]]:
        """For a new claim: the citations to record, and what to tell its writer."""
        with self.run():
            outcomes = self.outcomes(text, cites, Confidence.PLAUSIBLE)
        held = [
            replace(outcome.citation, seen=f"{outcome.finding.file or ''}@{outcome.finding.fingerprint}")
            for outcome in outcomes
            if outcome.finding and outcome.check.verdict == "ok" and outcome.citation not in cites
        ]
        return [*cites, *dict.fromkeys(held)], tuple(dict.fromkeys(outcome.check for outcome in outcomes))

    def report(self, record: Record, folder: str = "") -> Report:
        """`folder` is where a document is under the root; its relative paths are tried from there too."""
        outcomes = self.outcomes(record.text, record.cites, folder=folder)
        checks = []
        broken = [outcome for outcome in outcomes if outcome.check.verdict in BROKEN]
        elsewhere = bool(broken) and all(outcome.once_held is False for outcome in broken) and self._unmerged(record)
        for outcome in outcomes:
            check = replace(outcome.check, line=record.line + record.text.count("\n", 0, max(outcome.mention.start, 0)))
            if elsewhere and outcome in broken:
                check = replace(
                    check,
                    verdict="unchecked",
                    detail=f"not on this branch: recorded on {record.branch or record.commit}",
                )
            checks.append(check)
        unique = tuple(
            {replace(check, line=None) if record.kind == "claim" else check: check for check in checks}.values()
        )
        return Report(record.id, record.path, record.line, record.text, verdict_of(unique), unique, elsewhere)

    def outcomes(
        self, text: str, cites: Sequence[Citation], bar: Confidence | None = None, folder: str = ""
    ) -> list[Outcome]:
        """`bar` is the confidence at which a failure with no past is an alarm."""
        bar = bar or (Confidence.SURE if self._head else Confidence.LIKELY)
        recorded = {replace(cite, seen=None): cite for cite in cites if cite.seen is not None}
        meant = [Mention((cite,), -1) for cite in cites if cite.seen is None]
        said = mentions(text)
        found = []
        for mention in [*meant, *said][:MAX_CITATIONS]:
            known = [
                recorded.get(reading, reading)
                for reading in mention.readings
                if reading in recorded or reading in cites
            ][:1]
            if outcome := self._decide(
                mention, known or mention.readings, bool(known) or mention.start < 0, bar, folder
            ):
                found.append(outcome)
        if len(meant) + len(said) > MAX_CITATIONS:
            rest = Citation("limit", f"{len(meant) + len(said) - MAX_CITATIONS} more citations")
            found.append(_unchecked(Mention((rest,), -1), rest, f"a passage is limited to {MAX_CITATIONS}"))
        return found

    def _decide(
        self, mention: Mention, readings: Sequence[Citation], meant: bool, bar: Confidence, folder: str
    ) -> Outcome | None:
        deadline = self._clock.deadline
        if readings[0].kind in _PATH_KINDS:
            self._clock.deadline = None  # path checks always run
        try:
            return self._weigh(mention, readings, meant, bar, folder)
        except TimeoutError:
            return _unchecked(mention, readings[0], OUT_OF_TIME)
        except GitError as error:
            return _unchecked(mention, readings[0], str(error))
        finally:
            self._clock.deadline = deadline

    def _weigh(
        self, mention: Mention, readings: Sequence[Citation], meant: bool, bar: Confidence, folder: str
    ) -> Outcome | None:
        failures: list[tuple[Citation, Finding]] = []
        for citation in readings:
            finding = self._now(self._placed(citation, mention, folder))
            if finding.verdict == "ok":
                # A weaker reading that holds must not hide that the stated file or value no longer does.
                stronger = [failure for failure in failures if failure[0].file or failure[1].verdict == "changed"]
                alarm = self._alarm(mention, stronger, meant, bar, folder)
                if alarm or not any(
                    failed.verdict == "changed" or failed.confidence >= Confidence.LIKELY <= mention.limit
                    for _, failed in stronger
                ):
                    return alarm or Outcome(mention, citation, _check(citation, finding), finding)
                break
            if finding.verdict == "unchecked" and not failures:
                return None if mention.quiet and not meant else _unchecked(mention, citation, finding.detail)
            if finding.verdict != "unchecked":
                failures.append((citation, finding))
        if alarm := self._alarm(mention, failures, meant, bar, folder):
            return alarm
        citation, finding = max(failures, key=lambda failure: failure[1].confidence)
        if mention.quiet and not min(finding.confidence, mention.limit):
            return None
        shallow = self.repo is not None and self.repo.shallow()
        reason = "a shallow clone cannot show whether it ever held" if shallow else "nothing shows that it ever held"
        return _unchecked(mention, citation, f"{finding.detail}, and {reason}".replace(" now", ""))

    def _alarm(
        self, mention: Mention, failures: Sequence[tuple[Citation, Finding]], meant: bool, bar: Confidence, folder: str
    ) -> Outcome | None:
        for citation, finding in failures:
            believed = meant or min(finding.confidence, mention.limit) >= bar
            try:
                past = self._past(self._placed(citation, mention, folder), finding)
                finding = self._followed(citation, finding, past)
            except TimeoutError:
                if not believed:
                    raise
                return Outcome(mention, citation, _check(citation, finding), finding)
            if past or believed:
                return Outcome(mention, citation, _check(citation, finding, past), finding, past is not None)
        return None

    def _placed(self, citation: Citation, mention: Mention, folder: str) -> Citation:
        """The citation with its path made relative to the root."""
        field = "target" if citation.kind in (*_PATH_KINDS, "glob") else "file"
        written = getattr(citation, field)
        if not written:
            return citation
        path = written.replace("\\", "/")
        if path.startswith("/") or path[1:2] == ":":
            # Only the folder is resolved: it may be the root under another name, as /tmp is on macOS.
            for parent in () if path.startswith("//") else Path(path).parents:
                if parent == self.root or (parent.name == self.root.name and parent.resolve() == self.root):
                    path = Path(path).relative_to(parent).as_posix()
                    break
        elif folder:
            beside = posixpath.normpath(posixpath.join(folder, path))
            link = mention.place is not None and mention.place.form == "link"
            path = (
                beside
                if link or path.startswith("../") or beside in self._tree.named(posixpath.basename(beside))
                else path
            )
        return replace(citation, **{field: path})

    def _now(self, citation: Citation) -> Finding:
        if citation not in self._findings:
            try:
                self._findings[citation] = self._apply(citation, self._tree)
            except UndecidableError as reason:
                self._findings[citation] = Finding("unchecked", str(reason))
        return self._findings[citation]

    def _apply(self, citation: Citation, tree: Tree) -> Finding:
        if citation.kind not in self._checkers:
            raise UndecidableError(f"no checker knows the kind {citation.kind!r}")
        self._clock.left()
        finding = self._checkers[citation.kind].check(citation, tree)
        if not citation.absent or finding.verdict == "unchecked":
            return finding
        if finding.verdict != "ok":
            return Finding("ok", "absent, as stated")
        detail = f"{citation.target} exists" + (
            f" ({finding.file})" if finding.file not in (None, citation.target) else ""
        )
        return replace(
            finding, verdict="changed", detail=detail, confidence=max(finding.confidence, Confidence.PLAUSIBLE)
        )

    def _past(self, citation: Citation, failure: Finding) -> Past | None:
        if not (self._history and self._head and failure.paths):
            return None
        key = repr(
            (
                "past",
                self._head,
                self._tree.prefix,
                self._history.repo.shallow(),
                citation,
                failure.needle,
                failure.paths,
            )
        )
        if (known := self._memo.get(key)) is None:
            past = self._history.last_held(
                self._head, failure, lambda tree: self._apply(citation, tree), citation.absent
            )
            self._memo[key] = known = astuple(past) if past else ()
        return Past(*known) if known else None

    def _followed(self, citation: Citation, finding: Finding, past: Past | None) -> Finding:
        """The failure, with where the thing went if git or a unique name can tell."""
        if citation.absent or finding.verdict == "changed":
            return finding
        if citation.kind == "symbol" and finding.moved_to and past and self._history:
            there = replace(citation, file=finding.moved_to, params=None, value=None, seen=None)
            key = repr(("namesake", past.held, self._tree.prefix, there))
            if (namesake := self._memo.get(key)) is None:
                try:
                    before = self._apply(there, self._history.tree(past.held))
                    namesake = before.verdict == "ok" and before.paths == (finding.moved_to,)
                except UndecidableError:
                    namesake = False
                self._memo[key] = namesake
            if namesake:  # that file had one of its own all along
                return replace(
                    finding,
                    verdict="missing",
                    detail=f"`{citation.target}` is not defined in {citation.file}",
                    moved_to=None,
                )
        if citation.kind not in _PATH_KINDS:
            return finding
        if past and self._history and self._head:
            key = repr(("moved", self._head, self._tree.prefix, past))
            place = self._memo.get(key)
            if not (place and self._tree.kind(place)) and (place := self._history.destination(self._head, past)):
                self._memo[key] = place
        else:
            namesakes = (
                self._tree.named(posixpath.basename(citation.target)) if citation.seen and not self._head else ()
            )
            place = namesakes[0] if len(namesakes) == 1 else None
        return (
            replace(finding, verdict="moved", detail=f"{citation.target} is now {place}", moved_to=place)
            if place
            else finding
        )

    def _unmerged(self, record: Record) -> bool:
        """Whether the record was written on a branch that this one does not contain."""
        repo, branch = self.repo, record.branch
        if repo is None or not re.fullmatch(r"[0-9a-f]{7,64}", record.commit or "") or branch == repo.branch():
            return False
        if repo.shallow() and not repo.commit(record.commit or ""):
            return branch not in ("main", "master")
        tip = branch and repo.commit(f"refs/heads/{branch}")
        return not repo.contains(record.commit or "") or bool(tip and not repo.contains(tip))


def _unchecked(mention: Mention, citation: Citation, reason: str) -> Outcome:
    return Outcome(mention, citation, _check(citation, Finding("unchecked", reason)))


def _check(citation: Citation, finding: Finding, past: Past | None = None) -> Check:
    detail, commit = finding.detail, past.ended[:10] if past and past.ended else None
    seen = (citation.seen or "").rpartition("@")[2]
    if finding.verdict == "ok" and seen and finding.fingerprint not in ("", seen):
        detail = ", ".join(filter(None, [detail, "edited since"]))
    target = f"{citation.file}::{citation.target}" if citation.kind == "symbol" and citation.file else citation.target
    detail += f" (commit {commit})" if commit else ""
    return Check(citation.kind, printable(target), finding.verdict, printable(detail), finding.moved_to, commit)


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
