"""Checking memories against a project: when each was written, what a person has vouched for, and `verify` over all."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from goncho_md import files
from goncho_md.errors import GitError, StorageError
from goncho_md.git import log, objects, worktree
from goncho_md.git.repo import Repo
from goncho_md.index.visible import Visible, briefs
from goncho_md.model import BROKEN, Check, Record, Report
from goncho_md.read.reader import Reader
from goncho_md.vault.layout import KINDS, WORKSPACE, space_of
from goncho_md.vault.textfile import content_hash
from goncho_md.verify.verifier import Inspection, Verifiers, inspecting


def written_at(reader: Reader, record: Record) -> datetime | None:
    """The date in its header, else that of its last commit. A file's mtime says nothing: a clone resets it."""
    stated = record.created if record.kind == "message" else record.updated or record.created
    if reader.team and (reader.team.store.vault / record.path).is_file() and space_of(record.path) == WORKSPACE:
        reader = reader.team
    repo = reader.store.repo
    if stated or repo is None:
        return stated
    if space_of(record.path) is None:
        return None
    path = reader.store.committer.prefix + record.path
    if commit := reader.indexes.revision:
        last = log.last_change(repo, path, commit)
        return last.written.astimezone(UTC) if last else None
    memo = reader.indexes.memo
    key = f"age {record.path} {record.hash}"
    known = memo.get(key)
    try:
        if known is None or (known[1] and known[1] != repo.head()):
            last = log.last_change(repo, path)
            last = None if last and _differs(repo, last.id, path) else last
            # An uncommitted file gets its date from a later commit, so its answer lasts only as long as HEAD does.
            memo[key] = known = [int(last.written.timestamp()), None] if last else [None, repo.head() or "unborn"]
    except GitError:
        return None  # it is shown as undated, and asked about again next time
    return datetime.fromtimestamp(known[0], UTC) if known[0] else None


def _differs(repo: Repo, commit: str, path: str) -> bool:
    """`git status` reads git's whole index, so it is asked only where the bytes differ, as a filter can make them."""
    stored = objects.ids_at(repo, commit, [path]).get(path)
    with suppress(StorageError):
        if stored == worktree.raw_id(files.read_bytes(repo.top, path) or b"", len(commit)):
            return False
    return bool(worktree.changed(repo, [path]))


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
    """A person's word that a claim holds although its checks fail lasts while text and failures stay the same."""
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
    dated = partial(written_at, reader)
    if key is None:
        searched = [kind.name for kind in KINDS.values() if kind.searched and kind.body != "turns"]
        searched = [name for name in searched if check_notes or name != "note"]
        spaces = [space.surveyed().only(*searched) for space in reader.visible(scope, root)]
        with inspecting(verifiers.for_surveys, root, dated=dated) as inspection:
            found = [pair for space in spaces for pair in _survey(reader, space, inspection)]
    else:
        named = reader.get(key, scope)
        spaces = reader.visible(scope, root, session=named.session)
        records = [record for space in spaces for record in space.records(path=named.path)]
        with inspecting(verifiers, root, dated=dated) as inspection:
            found = [(record.kind, inspection.report(record)) for record in records]
    reports = [report for kind, report in found if report.checks or report.recheck or kind == "claim"]
    if not since:
        return reports
    from goncho_md.verify.documents import new_since

    return new_since(reports, Repo.around(root) if root else None, since)


def _survey(reader: Reader, space: Visible, inspection: Inspection) -> list[tuple[str, Report]]:
    """The kind and the report of each memory. Only the files that lack a stored report are read whole."""
    stored = [(memory, inspection.stored(memory)) for memory in briefs(space)]
    due = {memory.path for memory, report in stored if report is None}
    found = [(memory.kind, report) for memory, report in stored if report and memory.path not in due]
    records = space.records(paths=json.dumps(list(due)))
    for done, record in enumerate(records, 1):
        found.append((record.kind, inspection.report(record)))
        if progress := reader.indexes.progress:
            progress("Verifying", done, len(records))
    return sorted(found, key=lambda pair: (pair[1].path, pair[1].line))
