"""Writers, a reader and the daemon work while another process writes doomed memories and purges them."""

from __future__ import annotations

import random
import time
from functools import partial
from pathlib import Path

from benchmarks.stress.audit import Outcome, traces
from benchmarks.stress.beside import Step, daemon, repeating
from benchmarks.stress.work import PERSON, Ledger, new_word, open_vault, write_many
from goncho_md import GonchoError, Memory, Message


def purges(folder: Path, seed: int, writers: int, rounds: int) -> Outcome:
    vault = folder / "vault"
    ledger = Ledger(folder / "ledger")
    outcome = Outcome()
    chance = random.Random(f"{seed} purges")
    open_vault(vault, "agent:setup", create=True).close()
    steps: dict[str, Step] = {f"agent:writer-{number}": partial(_write, ledger) for number in range(writers)}
    steps["agent:reader"] = partial(_read, ledger)
    doomed: list[str] = []
    with daemon(vault, outcome), repeating(vault, steps, seed, outcome):
        for number in range(1, rounds + 1):
            try:
                words = _write_and_purge(vault, chance)
            except GonchoError as error:
                outcome.failures.append(f"purge {number} failed: {error!r}")
                continue
            outcome.counts["purges"] += 1
            doomed += words
            # The next purge wipes the cache again, and would hide what this one left there.
            outcome.failures += [f"after purge {number}, {trace}" for trace in traces(vault, words)]
    outcome.audit(vault, ledger)
    outcome.counts["doomed words"] = len(doomed)
    outcome.failures += [f"at the end, {trace}" for trace in traces(vault, doomed)]
    return outcome


def _write(ledger: Ledger, memory: Memory, author: str, chance: random.Random) -> str:
    write_many(memory, author, ledger, str(chance.random()), 1)
    return "calls that wrote"


def _read(ledger: Ledger, memory: Memory, _: str, chance: random.Random) -> str:
    """It meets the doomed memories, but never asks with their words."""
    memory.context("doomed")
    memory.status()
    if words := list(ledger.read()):
        word = chance.choice(words)
        trace = memory.recall(word, explain=False)
        if not any(word in hit.text for hit in trace.hits):
            if trace.warnings:
                return "searches that said that they may lack edits"
            raise LookupError(f"{word} is not found by a search, which gave no warning")
    return "reads"


def _write_and_purge(vault: Path, chance: random.Random) -> list[str]:
    """Returns the doomed words. One of them is the peer's id."""
    words = [new_word(chance) for _ in range(6)]
    claim, turn, peer, own_claim, own_slot, own_turn = words
    with open_vault(vault, f"person:{PERSON}") as memory:
        ids = [memory.remember(f"{claim} is doomed").id]
        ids += [written.id for written in memory.add_messages("shared", [Message("Ana", f"{turn} is doomed")])]
        memory.for_peer(peer).remember(f"{own_claim} is doomed")
        memory.for_peer(peer).slots.set("own", f"{own_slot} is doomed")
        memory.add_messages("shared", [Message(peer, f"{own_turn} is doomed")])
        time.sleep(chance.uniform(0, 0.5))  # so that others read these, and write after them
        memory.history.purge(ids, peer=peer)
    return words
