"""The writes that every scenario makes, and the ledger of those that were acknowledged."""

from __future__ import annotations

import multiprocessing
import random
import string
import subprocess
from dataclasses import dataclass
from pathlib import Path

from goncho_md import Memory, Message

PERSON = "Stress Person"

# Forking from a server that has the imports puts a kill in the work, not in Python's start.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["git", "filelock", "benchmarks.stress.work"]
    + [f"goncho_md.write.{name}" for name in ("claims", "named", "transcripts")]
    + [f"goncho_md.{name}" for name in ("sync.remote", "sync.edits", "sync.status")]
)


@dataclass(frozen=True)
class Ledger:
    """A word that is in one write only, and its author or its file. A line is added after the write has returned."""

    file: Path

    def add(self, word: str, author: str) -> None:
        with open(self.file, "ab", buffering=0) as file:
            file.write(f"{word} {author}\n".encode())

    def read(self) -> dict[str, str]:
        lines = self.file.read_text().split("\n")[:-1] if self.file.exists() else []
        return {word: author for word, _, author in (line.partition(" ") for line in lines)}


def git(folder: Path, *args: str) -> str:
    return subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True, encoding="utf-8").stdout


def open_vault(vault: Path, author: str, create: bool = False) -> Memory:
    return Memory.open(vault, create=create, retrieval="lexical", actor=author)


def new_word(chance: random.Random) -> str:
    return "zq" + "".join(chance.choices(string.ascii_lowercase, k=10))


def write(memory: Memory, author: str, chance: random.Random) -> dict[str, str]:
    """One write of a random kind. All writers share one slot and one transcript. Returns each word, with its file."""
    kind = chance.choice(["claim", "claim", "slot", "slot", "message", "message", "batch"])
    if kind != "batch":
        return _write_word(memory, author, kind, new_word(chance))
    written: dict[str, str] = {}
    with memory.batch():
        for kind in ("claim", "slot", "message"):
            written |= _write_word(memory, author, kind, new_word(chance))
    return written


def _write_word(memory: Memory, author: str, kind: str, word: str) -> dict[str, str]:
    if kind == "claim":
        return {word: memory.remember(word).path}
    if kind == "slot":
        return {word: memory.slots.append("shared", word).path}
    return {word: memory.add_messages("shared", [Message(author, word)])[0].path}


def write_many(memory: Memory, author: str, ledger: Ledger, seed: str, count: int) -> None:
    chance = random.Random(seed)
    for _ in range(count):
        for word in write(memory, author, chance):
            ledger.add(word, author)


def edit(vault: Path, ledger: Ledger, chance: random.Random, name: str = "note") -> Path:
    """Add a line to a note as vim does: write a new file, and rename it over the old."""
    note, word = vault / "profiles/default/notes" / f"{name}-{chance.randrange(8)}.md", new_word(chance)
    note.parent.mkdir(exist_ok=True)
    aside = note.with_name(f".{note.name}.new")
    aside.write_text((note.read_text() if note.exists() else "") + f"- {word}\n")
    aside.replace(note)
    ledger.add(word, PERSON)
    return note


def clones(folder: Path, count: int) -> list[Path]:
    """Vaults that share a bare remote."""
    git(folder, "init", "--quiet", "--bare", "remote.git")
    vaults = [folder / f"clone-{number}" for number in range(count)]
    with open_vault(vaults[0], "agent:setup", create=True) as first:
        git(vaults[0], "remote", "add", "origin", str(folder / "remote.git"))
        first.push()
    for vault in vaults[1:]:
        Memory.open(vault, clone_from=str(folder / "remote.git")).close()
    return vaults
