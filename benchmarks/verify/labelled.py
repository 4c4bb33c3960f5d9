"""The labels on public repositories, and a checkout for each commit that they name."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.verify.packages import OUT, run

LABELS = Path(__file__).with_name("labels")
SPLITS = ("tuning", "aside")


@dataclass(frozen=True)
class Snapshot:
    """One document at one commit.

    `stale` is the lines that an audit or a person's correction found false. `judged` is lines found false only when
    an alarm or a doubt was judged afterwards: they make that report right, but would flatter recall.
    `scored` is the lines that the labels speak for, or None for all.
    """

    repo: str
    language: str
    commit: str
    file: str
    stale: frozenset[int]
    judged: frozenset[int]
    holds: frozenset[int]
    scored: frozenset[int] | None

    @property
    def name(self) -> str:
        return f"{self.repo}@{self.commit[:10]}:{self.file}"


def entries(sort: str, split: str) -> Iterator[Any]:
    for file in sorted((LABELS / sort / split).glob("*.json")):
        yield json.loads(file.read_text("utf-8"))


def snapshots(sort: str, split: str) -> list[Snapshot]:
    """`sort` is "files" or "corrections"."""
    return [_snapshot(entry, sort) for listed in entries(sort, split) for entry in listed]


def _snapshot(entry: dict[str, Any], sort: str) -> Snapshot:
    def lines(label: str, afterwards: bool) -> frozenset[int]:
        chosen = [one for one in entry["labels"] if one["label"] == label]
        return frozenset(one["line"] for one in chosen if one.get("afterwards", False) == afterwards)

    stale = lines("stale", False)
    judged = lines("stale", True) - stale
    holds = (lines("holds", False) | lines("holds", True)) - stale - judged
    scored = frozenset(range(1, entry["lines"] + 1)) if "lines" in entry else None
    if sort == "corrections":
        scored = stale | holds
    return Snapshot(entry["repo"], entry["language"], entry["commit"], entry["file"], stale, judged, holds, scored)


def checkout(clones: Path, repo: str, commit: str) -> Path:
    """A work tree of the repository at that commit, kept between runs."""
    folder = OUT / "checkouts" / commit[:10] / repo.partition("/")[2]
    if not folder.is_dir():
        clone(clones, repo, folder)
        switch(folder, commit)
    return folder


def clone(clones: Path, repo: str, folder: Path) -> None:
    source = clones / repo.replace("/", "+")
    if not source.is_dir():
        raise SystemExit(f"{source} is missing. Clone {repo} there, with its whole history.")
    run("git", "clone", "--quiet", "--shared", "--no-checkout", source, folder)


def switch(folder: Path, commit: str) -> None:
    """Put the current branch at the commit. A file whose content the clone lacks is left empty."""
    if (folder / ".git/index").exists():
        run("git", "rm", "-rqf", "--ignore-unmatch", ".", cwd=folder)
    run("git", "update-ref", "HEAD", commit, cwd=folder)
    run("git", "read-tree", commit, cwd=folder)
    subprocess.run(["git", "checkout-index", "--all", "--force", "--index"], cwd=folder, capture_output=True)
    for path in run("git", "ls-files", "--deleted", "-z", cwd=folder).split("\0")[:-1]:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).touch()
