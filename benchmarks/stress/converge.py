"""Clones write and push to one bare remote at the same time, and must end with the same commit."""

from __future__ import annotations

import random
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.stress.audit import Outcome
from benchmarks.stress.work import PROCESSES, Ledger, clones, edit, git, open_vault, write_many


def converge(folder: Path, seed: int, rounds: int) -> Outcome:
    vaults, ledger, outcome = clones(folder, 3), Ledger(folder / "ledger"), Outcome()
    with ProcessPoolExecutor(len(vaults), PROCESSES) as pool:
        jobs = [pool.submit(_machine, vault, ledger, seed, rounds) for vault in vaults]
    outcome.failures += [f"a clone raised {job.exception()!r}" for job in jobs if job.exception()]
    for vault in vaults * 2:
        with open_vault(vault, "agent:last") as memory:
            memory.push()
    if len({git(vault, "rev-parse", "main") for vault in [*vaults, folder / "remote.git"]}) != 1:
        outcome.failures.append("the clones did not converge")
    outcome.counts.update(clones=len(vaults), merges=int(git(vaults[0], "rev-list", "--count", "--merges", "HEAD")))
    for vault in vaults:
        outcome.audit(vault, ledger)
    return outcome


def _machine(vault: Path, ledger: Ledger, seed: int, rounds: int) -> None:
    author, chance = f"agent:{vault.name}", random.Random(f"{seed} {vault.name}")
    with open_vault(vault, author) as memory:
        for _ in range(rounds):
            write_many(memory, author, ledger, str(chance.random()), chance.randint(1, 3))
            edit(vault, ledger, chance, vault.name)
            chance.choice([memory.push, memory.push, memory.pull])()
