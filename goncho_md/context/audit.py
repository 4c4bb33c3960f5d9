"""`verify` over a whole profile."""

from __future__ import annotations

from pathlib import Path

from goncho_md.index.access import Access
from goncho_md.model import Report
from goncho_md.vault.git import Repo
from goncho_md.verify.documents import new_since
from goncho_md.verify.records import inspecting
from goncho_md.verify.verifier import Verifiers


def audit(
    access: Access, verifiers: Verifiers, root: Path | None, scope: str | None, since: str | None = None
) -> list[Report]:
    view = access.view(root, any_session=True)
    records = [record for index in access.indexes(scope) for record in index.records(view, "f.kind != 'transcript'")]
    reports, progress = [], access.shelves.progress
    with inspecting(verifiers, root) as inspection:
        for done, record in enumerate(records, 1):
            report = inspection.report(record)
            if report.checks or record.kind == "claim":
                reports.append(report)
            if progress:
                progress("Verifying", done, len(records))
    return new_since(reports, Repo.around(root) if root else None, since) if since else reports
