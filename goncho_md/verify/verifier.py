"""One look at a root, and the report on each text or memory: from the store, or else from the examiner."""

from __future__ import annotations

import gc
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goncho_md.errors import GitError
from goncho_md.git import project as git
from goncho_md.git.repo import Position, Repo
from goncho_md.index.cache import Memo
from goncho_md.model import Check, Citation, Record, Report
from goncho_md.model.proofs import Proof, target_of
from goncho_md.project.store import Store, stale_key, stale_keys
from goncho_md.project.tree import UndecidableError
from goncho_md.project.work_tree import WorkTree
from goncho_md.vault.settings import LocalSettings
from goncho_md.verify.history import History, Recorded, uncommitted
from goncho_md.verify.passage import Passage, packed, ran_out, unpacked

if TYPE_CHECKING:
    from goncho_md.index.visible import Brief
    from goncho_md.verify.checkers import Checker
    from goncho_md.verify.examiner import Examiner
    from goncho_md.verify.mentions import Outcome

_SECONDS_TO_GROUND = 20.0
_ROOTS_KEPT = 4

Dated = Callable[[Record], datetime | None]
"""When a memory was written."""


class Verifier:
    """Checks against one root. Use it inside `run`."""

    def __init__(self, root: Path, local: LocalSettings, memo: Memo | None, extra: Sequence[Checker] = ()) -> None:
        self.root = root
        self._store = Store(root, memo)
        self.tree = WorkTree(root, self._store)
        self.repo = self.tree.repo
        self.history: History | None = None
        self._lock = threading.RLock()
        self._setting = local.verify_allow_urls, sorted(kind for checker in extra for kind in checker.kinds)
        self._extra = extra
        self._local = local
        self._position = Position(None, None, False)
        self._head_version = ""

    @contextmanager
    def run(self, budget: float | None = None) -> Iterator[Verifier]:
        """One look at the project. What does not fit in `budget` seconds is unchecked."""
        with self._lock:
            repo = self.repo
            depth = git.depth(repo) if repo else ""
            self._store.start(budget, (depth, self._setting))
            self.tree.refresh()
            self.history = None
            try:
                # Starting git would be much of a warm pack's time. Each process asks once, as git may refuse the root.
                if repo and (version := git.head_version(repo) + depth) != self._head_version:
                    self._position, self._head_version = repo.position(), version
                if repo and self._position.commit:
                    self.history = History(repo, self.tree, self._position, is_whole=not depth)
                yield self
            finally:
                self.tree.index.close()
                self._store.finish()

    @property
    def head(self) -> str | None:
        return self._position.commit

    def memory(self, record: Record, written: Callable[[], datetime | None]) -> Passage:
        """A passage of a note is shown under its heading, or the line that introduces its list."""
        baselines = Recorded(self.history, record, written) if self.history else None
        return Passage(record, baselines, falls_with_heading=True)

    def ground(
        self, text: str, cites: Sequence[Citation], *, is_proved: bool = False
    ) -> tuple[list[Citation], tuple[Check, ...]]:
        """For a new claim, inside `run`: the citations to record, and what to tell its writer.

        One with a proof may be served as verified, so its writer is told of no alarm that its readers would not get.
        """
        record = Record(id="", kind="claim", path="", line=1, text=text, cites=tuple(cites))
        self._store.deadline = time.monotonic() + _SECONDS_TO_GROUND
        try:
            return self._examiner.ground(Passage(record), is_proved=is_proved)
        finally:
            self._store.deadline = None

    def prove(self, asked: object) -> list[Proof]:
        """A claim's proofs as they are stored. One that does not match is refused."""
        from goncho_md.verify import proofs

        with self.run():
            return proofs.record(asked, self.tree)

    def baseline(self, text: str) -> dict[str, object]:
        """Inside `run`: the header keys that say what the project is like as this text is written or confirmed."""
        history = self.history
        return {
            "commit": history and history.head[:12],
            "branch": self._position.branch,
            "uncommitted": uncommitted(history, text) if history else [],
            "folder": self.tree.prefix.removesuffix("/") or None,
        }

    def report(self, passage: Passage, *, is_saved: bool = False) -> Report:
        """From the store, unless something that it read has changed. A memory that `is_saved` goes by its hash."""
        record = passage.record

        def work() -> list[Any]:
            report = self._examine(passage)[0]
            return [report.verdict, report.elsewhere, *packed(report.checks, report.recheck, record.line)]

        key = self._saved_as(record) if is_saved else _key_of(passage)
        return _report(record, self._store.kept(key, work) if key else work())

    def stored(self, memory: Brief) -> Report | None:
        return (stored := self._store.known(self._saved_as(memory))) and _report(memory, stored)

    def _saved_as(self, memory: Record | Brief) -> Hashable:
        """The hash of its file stands for its header. So a record with another header must be given no hash.

        A report that was made with no history has asked nothing that the first commit would change.
        """
        return "memory", memory.path, memory.hash, memory.kind, memory.line, memory.text, self.history is None

    def examine(self, passage: Passage) -> tuple[Report, list[Outcome]]:
        """The report, and the outcome of each mention, with the check that the report gives it."""
        record, work = passage.record, partial(self._examine, passage)
        key = _key_of(passage)
        return self._store.kept((key, record.id, record.path, record.line), work, saved=False) if key else work()

    def _examine(self, passage: Passage) -> tuple[Report, list[Outcome]]:
        """A method of its own, so that a stored result loads no examiner."""
        return self._examiner.examine(passage)

    def outcomes(self, passage: Passage) -> list[Outcome]:
        return self._examiner.outcomes(passage)

    @cached_property
    def _examiner(self) -> Examiner:
        from goncho_md.verify.examiner import Examiner  # slow to load, and a stored report has no need of it

        return Examiner(self.tree, lambda: self.history, self.examine, self._extra, self._local)


def _key_of(passage: Passage) -> Hashable:
    try:
        return "passage", passage.key()
    except (GitError, TimeoutError, UndecidableError):  # each check that needs a baseline will say why it has none
        return None


def _report(of: Record | Brief, stored: list[Any]) -> Report:
    checks, recheck = unpacked(stored[2:], of.line)
    return Report(of.id, of.path, of.line, of.text, stored[0], checks, stored[1], False, recheck)


class Verifiers:
    """A verifier for each of the latest roots, so that what it has parsed is kept."""

    def __init__(self, local: LocalSettings, memo: Memo | None, extra: Sequence[Checker] = ()) -> None:
        self._local = local
        self.memo = memo
        self._extra = extra
        self._by_root: dict[Path, Verifier] = {}
        self._lock = threading.Lock()

    @cached_property
    def for_surveys(self) -> Verifiers:
        """A verifier serves one look at a time, so a look at every memory has its own, and holds up no other."""
        return Verifiers(self._local, self.memo, self._extra)

    def at(self, root: Path) -> Verifier:
        with self._lock:
            verifier = self._by_root.pop(root, None)
            if verifier is None or verifier.repo != Repo.around(root):
                verifier = Verifier(root, self._local, self.memo, self._extra)
                self._make_room()
            self._by_root[root] = verifier
            return verifier

    def _make_room(self) -> None:
        """Drop the roots that are gone, such as removed worktrees, and those used longest ago."""
        kept = [root for root in self._by_root if root.is_dir()][1 - _ROOTS_KEPT :]
        if len(kept) < len(self._by_root):
            self._by_root = {root: self._by_root[root] for root in kept}
            gc.collect()  # a verifier's parts refer to each other, and the collector counts objects, not their bytes


class Inspection:
    """One pass over any number of records, against one root."""

    def __init__(
        self, verifiers: Verifiers, root: Path | None, budget: float | None, dated: Dated, stack: ExitStack
    ) -> None:
        self._dated = dated
        self._verifiers = verifiers
        self._root = root
        self._stack = stack
        self._deadline = None if budget is None else time.monotonic() + budget
        self._running: dict[Path, Verifier] = {}
        self._by_folder: dict[str | None, Verifier | None] = {}
        self._marks: dict[str, bool] | None = None
        repo = root and Repo.around(root)
        self._top = repo.top if repo else root

    def verifier(self, record: Record | Brief) -> Verifier | None:
        """A claim's paths are relative to the folder that it was written in, which must be inside this root."""
        folder = (record.folder or "") if record.commit or record.branch or record.folder else None
        if folder not in self._by_folder:
            self._by_folder[folder] = self._verifier_in(folder)
        return self._by_folder[folder]

    def _verifier_in(self, folder: str | None) -> Verifier | None:
        if self._root is None or self._top is None:
            return None
        root = self._root if folder is None else (self._top / folder).resolve()
        if not root.is_relative_to(self._root):
            return None
        root = root if root.is_dir() else self._root
        if root not in self._running:
            left = None if self._deadline is None else self._deadline - time.monotonic()
            self._running[root] = self._stack.enter_context(self._verifiers.at(root).run(left))
        return self._running[root]

    def report(self, record: Record) -> Report:
        if record.kind == "message":  # evidence of what was said, not a claim about today
            return Report(record.id, record.path, record.line, record.text, "unchecked", ())
        verifier = self.verifier(record)
        if verifier is None:
            from goncho_md.verify.mentions import mentions

            why = "it was recorded for a folder outside this root" if self._root else "no root was given"
            cited = record.cites or [mention.readings[0] for mention in mentions(record.text) if not mention.quiet]
            named = [*((one.kind, one.target) for one in cited), *(("proof", target_of(one)) for one in record.proof)]
            checks = tuple(Check(kind, target, "unchecked", why, reason="no-root") for kind, target in named)
            return Report(record.id, record.path, record.line, record.text, "unchecked", checks)
        passage = verifier.memory(record, partial(self._dated, record))
        return self._marked(record, verifier.report(passage, is_saved=bool(record.hash)))

    def stored(self, memory: Brief) -> Report | None:
        """What `report` would give, if that takes no work. So a survey need not read whole records."""
        verifier = self.verifier(memory)
        report = verifier.stored(memory) if verifier else None
        return report and self._marked(memory, report)

    def _marked(self, record: Record | Brief, report: Report) -> Report:
        """Whether it was stale is noted under its hash, for a look that has no time to check."""
        if not (report.checks and record.hash and self._root and (memo := self._verifiers.memo)):
            return report
        key = stale_key(self._root, record)
        doubtful = report.verdict == "stale" or report.elsewhere
        if self._marks is None:
            self._marks = memo.under(stale_keys(self._root))
        was_stale = bool(self._marks.get(key))
        if not doubtful and ran_out(report):
            return replace(report, was_stale=was_stale)
        if doubtful != was_stale:
            memo[key] = self._marks[key] = doubtful
        return report


@contextmanager
def inspecting(
    verifiers: Verifiers, root: Path | None, budget: float | None = None, dated: Dated = lambda _: None
) -> Iterator[Inspection]:
    with ExitStack() as stack:
        yield Inspection(verifiers, root, budget, dated, stack)
