"""`verify` over a whole profile, or one memory."""

from __future__ import annotations

from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from goncho_md.git.repo import Repo
from goncho_md.model import Report
from goncho_md.read.ages import written_at
from goncho_md.read.reader import Reader
from goncho_md.vault.layout import KINDS
from goncho_md.verify.records import Inspection, inspecting
from goncho_md.verify.verifier import Verifiers


def checking(reader: Reader, verifiers: Verifiers, root: Path | None) -> AbstractContextManager[Inspection]:
    """For a reader who waits: the checks get the time that the settings allow."""
    return inspecting(verifiers, root, reader.store.settings.verify_budget_ms / 1000, partial(written_at, reader))


def audit(
    reader: Reader,
    verifiers: Verifiers,
    root: Path | None,
    scope: str | None,
    *,
    since: str | None = None,
    key: str | None = None,
    check_notes: bool = True,
) -> list[Report]:
    if key is None:
        searched = [kind.name for kind in KINDS.values() if kind.searched and kind.body != "turns"]
        searched = [name for name in searched if check_notes or name != "note"]
        records = [
            record for space in reader.visible(scope, root) for record in space.surveyed().only(*searched).records()
        ]
        verifiers = verifiers.for_surveys
    else:
        named = reader.get(key, scope)
        spaces = reader.visible(scope, root, session=named.session)
        records = [record for space in spaces for record in space.records(path=named.path)]
    reports = []
    progress = reader.indexes.progress
    with inspecting(verifiers, root, dated=partial(written_at, reader)) as inspection:
        for done, record in enumerate(records, 1):
            report = inspection.report(record)
            if report.checks or report.recheck or record.kind == "claim":
                reports.append(report)
            if progress:
                progress("Verifying", done, len(records))
    if not since:
        return reports
    from goncho_md.verify.documents import new_since

    return new_since(reports, Repo.around(root) if root else None, since)
