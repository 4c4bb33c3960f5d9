"""A person's word that a claim holds although its checks fail. It lasts while text and failures stay the same."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from goncho_md.index.visible import Visible
from goncho_md.model import BROKEN, Check, Report
from goncho_md.vault.textfile import content_hash

_RELEASED_KINDS = """file folder glob snippet symbol name branch tag commit command subcommand flag key dependency make
    script env route url image"""


def failure_hash(report: Report) -> str:
    return _hash(
        report.text, [f"{_named(check)} {check.now}" if check.now else _named(check) for check in _failed(report)]
    )


def _released_hashes(report: Report) -> list[str]:
    """Release 0.1 hashed no values, and knew fewer ways to fail."""
    failures = [_named(check) for check in _failed(report) if check.kind in _RELEASED_KINDS.split()]
    return [_hash(report.text, failures)] if failures else []


def _failed(report: Report) -> list[Check]:
    return [check for check in report.checks if check.verdict in BROKEN]


def _named(check: Check) -> str:
    return f"{check.kind} {check.target} {check.verdict}"


def _hash(text: str, failures: Sequence[str]) -> str:
    return content_hash("\0".join([text, *sorted(failures)]).encode())


def waived(spaces: Sequence[Visible], report: Report) -> Report:
    if report.verdict != "stale":
        return report
    if not any(visible.index.approves([failure_hash(report), *_released_hashes(report)]) for visible in spaces):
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
