"""Verdicts on claims about an old release, checked against a new one, and alarms on a release's own docs."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.verify.claims import Claim, claims
from benchmarks.verify.oracle import Release
from benchmarks.verify.packages import Package, commit, release
from goncho_md import Memory, verify_files
from goncho_md.model import Check, Report

# These describe other releases.
_ABOUT_THE_PAST = re.compile(r"(?i)change_?log|history|release|migrat|upgrad")


@dataclass(frozen=True)
class Result:
    """`verdicts` and `details` are by method: remembered, hand-written, path exists."""

    package: Package
    claim: Claim
    verdicts: dict[str, str]
    details: dict[str, str]


@dataclass(frozen=True)
class Cited:
    """One citation in a release's docs. `baseline` is what history the checkers had."""

    package: Package
    baseline: str
    path: str
    check: Check


def measure(package: Package) -> tuple[list[Result], list[Cited]]:
    old, new = release(package, package.old), release(package, package.new)
    made = claims(Release(old, package.language), Release(new, package.language), package.name)
    with tempfile.TemporaryDirectory() as scratch:
        project, notes = Path(scratch, package.label), Path(scratch, "notes.md")
        commit(project, old)
        with Memory.open(Path(scratch, "vault"), create=True, retrieval="lexical") as memory:
            with memory.batch():
                ids = [memory.remember(claim.text, root=project).id for claim in made]
            commit(project, new)
            remembered = {report.id: report for report in memory.verify(project)}
        notes.write_text("".join(f"- {claim.text}\n" for claim in made), "utf-8")
        written = {report.line: report for report in verify_files([notes], project)}
        results = [
            _result(package, claim, new, {"remembered": remembered.get(key), "hand-written": written.get(line)})
            for line, (key, claim) in enumerate(zip(ids, made, strict=True), 1)
        ]
        bare = Path(shutil.copytree(new, Path(scratch, "bare")))
        return results, [*_docs(package, bare, "no git"), *_docs(package, project, "old release in git")]


def _result(package: Package, claim: Claim, root: Path, reports: dict[str, Report | None]) -> Result:
    verdicts: dict[str, str] = {how: report.verdict if report else "unchecked" for how, report in reports.items()}
    # The baseline is handed the path, and whether the claim says that it is absent.
    there = os.path.exists(root / claim.fact.file) != (claim.fact.sort == "no file")
    verdicts["path exists"] = "verified" if there else "stale"
    return Result(package, claim, verdicts, {how: _detail(r.checks if r else ()) for how, r in reports.items()})


def _detail(checks: Sequence[Check]) -> str:
    return "; ".join(f"{check.kind} {check.target} {check.verdict} {check.detail}" for check in checks)


def _docs(package: Package, root: Path, baseline: str) -> Iterator[Cited]:
    files = [file for file in sorted(root.rglob("*.md")) if not _ABOUT_THE_PAST.search(str(file.relative_to(root)))]
    for report in verify_files(files, root):
        path = Path(report.path).relative_to(root).as_posix()
        # Web addresses are never contacted here, so counting them would only pad the total.
        yield from (Cited(package, baseline, path, check) for check in report.checks if check.kind != "url")
