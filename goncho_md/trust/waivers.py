"""A person's word that a claim holds although its checks fail. It lasts while text and failures stay the same."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from goncho_md.index.shelf import Index
from goncho_md.model import BROKEN, Report
from goncho_md.vault.textfile import content_hash


def failure_hash(report: Report, *, with_values: bool = True) -> str:
    failed = sorted(
        f"{check.kind} {check.target} {check.verdict}" + (f" {check.now}" if with_values and check.now else "")
        for check in report.checks
        if check.verdict in BROKEN
    )
    return content_hash("\0".join([report.text, *failed]).encode())


def waived(indexes: Sequence[Index], report: Report) -> Report:
    if report.verdict != "stale":
        return report
    hashes = failure_hash(report), failure_hash(report, with_values=False)  # release 0.1 wrote the second
    if not any(index.sql("SELECT 1 FROM files WHERE approves IN (?, ?)", hashes) for index in indexes):
        return report
    checks = tuple(
        replace(
            check, verdict="unchecked", detail=f"a person vouched for it, although {check.detail}", reason="vouched"
        )
        if check.verdict in BROKEN
        else check
        for check in report.checks
    )
    return replace(report, verdict="unchecked", checks=checks)
