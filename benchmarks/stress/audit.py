"""What must hold after any scenario. Files and history are read without goncho-md."""

from __future__ import annotations

import os
import re
import subprocess
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.stress.work import Ledger, git, open_vault
from goncho_md import Memory
from tests.rebuilt import both_indexes

_WORD = re.compile(r"\bzq[a-z]{10}\b")


@dataclass
class Outcome:
    counts: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)

    def audit(self, vault: Path, ledger: Ledger) -> None:
        acknowledged = ledger.read()
        self.counts["acknowledged writes"] = len(acknowledged)
        with open_vault(vault, "agent:audit") as memory:
            memory.sync()
            self.failures += [f"{vault.name}: {failure}" for failure in _failures(memory, acknowledged)]

    def audit_readable(self, vault: Path, files: Ledger) -> None:
        """For when git has been moved about. The ledger has each word's file, which `status` may name in its place."""
        acknowledged = files.read()
        self.counts["acknowledged writes"] = len(acknowledged)
        with open_vault(vault, "agent:audit") as memory:
            memory.sync()
            named = {problem.path for problem in memory.status().problems}
            missing = {word: path for word, path in acknowledged.items() if not is_found(memory, word)}
            in_history = git(vault, "log", "--patch") if missing else ""
            lost = {word: path for word, path in missing.items() if path not in named or word not in in_history}
            self.counts["not readable, but named by status"] = len(missing) - len(lost)
            self.failures += [f"{word} is not readable, and status does not name {path}" for word, path in lost.items()]
            self.failures += _damage(memory)


def _failures(memory: Memory, acknowledged: dict[str, str]) -> Iterator[str]:
    vault = memory.path
    on_disk = Counter(word for file in vault.glob("profiles/**/*.md") for word in _WORD.findall(file.read_text()))
    authors = _authors(vault)
    for word, author in acknowledged.items():
        if on_disk[word] != 1:
            yield f"{word} is in the files {on_disk[word]} times"
        elif authors.get(word) != author:
            yield f"{word} was written by {author}, and git says {authors.get(word)}"
        elif not is_found(memory, word):
            yield f"{word} is not found by a search"
    yield from (f"status reports {problem}" for problem in memory.status().problems)
    yield from _damage(memory)


def is_found(memory: Memory, word: str) -> bool:
    return any(word in hit.text for hit in memory.search(word))


def _damage(memory: Memory) -> Iterator[str]:
    vault = memory.path
    if changed := git(vault, "status", "--porcelain"):
        yield f"files differ from HEAD: {changed}"
    checked = subprocess.run(["git", "fsck", "--strict", "--no-dangling"], cwd=vault, capture_output=True, text=True)
    if checked.returncode or checked.stdout or checked.stderr:
        yield f"git fsck: {checked.stdout} {checked.stderr}"
    yield from (f"{lock} was left" for lock in (vault / ".git").rglob("*.lock") if "goncho" not in lock.parts[-3:])
    kept, rebuilt = both_indexes(memory)
    if kept != rebuilt:
        yield "the index differs from a rebuild"


def traces(vault: Path, words: Collection[str]) -> Iterator[str]:
    """This process must have no handle open: closing a file of SQLite's would drop that handle's locks."""
    for place, data in _contents(vault):
        yield from (f"{word} is in {place}" for word in words if word.encode() in data)


def _contents(vault: Path) -> Iterator[tuple[str, bytes]]:
    for folder, folders, files in os.walk(vault):
        place = Path(folder).relative_to(vault)
        yield f"a name in {place}", os.fsencode("/".join([*folders, *files]))
        for name in files:
            with suppress(FileNotFoundError):
                yield str(place / name), Path(folder, name).read_bytes()
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    yield "a git object", subprocess.run(command, cwd=vault, check=True, capture_output=True).stdout


def _authors(vault: Path) -> dict[str, str]:
    """Who first committed each word."""
    authors: dict[str, str] = {}
    listed = git(vault, "log", "--reverse", "--topo-order", "--patch", "--unified=0", "--format=%x00%an")
    for commit in listed.split("\0")[1:]:
        author, *lines = commit.split("\n")
        for word in _WORD.findall(" ".join(line for line in lines if line.startswith("+"))):
            authors.setdefault(word, author)
    return authors
