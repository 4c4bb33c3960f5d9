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
    + [f"goncho_md.{name}" for name in ("write.claims", "write.slots", "write.messages", "sync.remote", "sync.report")]
)


@dataclass(frozen=True)
class Ledger:
    """A word that is in one write only, and its author. A line is added after the write has returned."""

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


def write(memory: Memory, author: str, chance: random.Random) -> list[str]:
    """One write of a random kind. All writers share one slot and one transcript. Returns the words written."""
    kind = chance.choice(["claim", "claim", "slot", "slot", "message", "message", "batch"])
    words = [new_word(chance) for _ in range(3 if kind == "batch" else 1)]
    if kind == "claim":
        memory.remember(words[0])
    elif kind == "slot":
        memory.slots.append("shared", words[0])
    elif kind == "message":
        memory.add_messages("shared", [Message(author, words[0])])
    else:
        with memory.batch():
            memory.remember(words[0])
            memory.slots.append("shared", words[1])
            memory.add_messages("shared", [Message(author, words[2])])
    return words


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
