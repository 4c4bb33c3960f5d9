"""Marking the hits of a search that the project contradicts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from goncho_md.model import Hit, Trace
from goncho_md.project.store import stale_key
from goncho_md.read.reader import Reader

if TYPE_CHECKING:
    from goncho_md.verify.verifier import Verifiers


def marked(reader: Reader, verifiers: Callable[[], Verifiers], trace: Trace, root: Path, *, every: bool) -> Trace:
    suspects = [hit for hit in trace.hits if every or reader.indexes.memo.get(stale_key(root, hit))]
    if not suspects:
        return trace
    # Slow to load, and most searches have no need of them.
    from goncho_md.read.beliefs.waivers import waived
    from goncho_md.read.render import now_true
    from goncho_md.read.reports import checking

    spaces = reader.visible("all", hurried=True)

    def mark(hit: Hit) -> Hit:
        report = waived(spaces, inspection.report(hit))
        if report.verdict == "stale":
            return replace(hit, stale=now_true(report))
        if report.was_stale:
            return replace(hit, stale="it was stale when last checked")
        return replace(hit, recheck=report.recheck.summary) if report.recheck else hit

    with checking(reader, verifiers(), root) as inspection:
        return replace(trace, hits=tuple(mark(hit) if hit in suspects else hit for hit in trace.hits))
