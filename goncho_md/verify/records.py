"""Verifying stored memories: choosing the right root for each, and remembering what was stale."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from goncho_md.git.repo import Repo
from goncho_md.model import Check, Record, Report
from goncho_md.model.proofs import target_of
from goncho_md.project.store import stale_key, stale_keys
from goncho_md.verify.verifier import Verifier, Verifiers

Dated = Callable[[Record], datetime | None]
"""When a memory was written."""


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

    def verifier(self, record: Record) -> Verifier | None:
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
        report = verifier.report(verifier.memory(record, partial(self._dated, record)))
        if (memo := self._verifiers.memo) is None or not report.checks:
            return report
        key = stale_key(self._root or verifier.root, record)
        doubtful = report.verdict == "stale" or report.elsewhere
        if self._marks is None:
            self._marks = memo.under(stale_keys(self._root or verifier.root))
        was_stale = bool(self._marks.get(key))
        if not doubtful and ran_out(report):
            return replace(report, was_stale=was_stale)
        if doubtful != was_stale:
            memo[key] = self._marks[key] = doubtful
        return report


def ran_out(report: Report) -> bool:
    return any(check.reason == "out-of-time" for check in report.checks)


@contextmanager
def inspecting(
    verifiers: Verifiers, root: Path | None, budget: float | None = None, dated: Dated = lambda _: None
) -> Iterator[Inspection]:
    with ExitStack() as stack:
        yield Inspection(verifiers, root, budget, dated, stack)
