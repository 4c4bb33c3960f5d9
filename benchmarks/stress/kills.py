"""`kill -9` at random points of writes, syncs and pulls. After each, a new handle must work with no repair."""

from __future__ import annotations

import os
import random
import signal
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.stress.audit import Outcome
from benchmarks.stress.work import PROCESSES, Ledger, clones, edit, open_vault, write_many
from goncho_md import GonchoError

_KINDS = ("write", "sync", "pull")
_PER_VAULT = 100


def kills(folder: Path, seed: int, count: int) -> Outcome:
    outcome, acknowledged = Outcome(), 0
    for start in range(0, count, _PER_VAULT):
        (place := folder / str(start)).mkdir()
        _series(place, random.Random(f"{seed} kills {start}"), min(count, start + _PER_VAULT), outcome)
        acknowledged += outcome.counts["acknowledged writes"]
    outcome.counts["acknowledged writes"] = acknowledged
    return outcome


def _series(folder: Path, chance: random.Random, until: int, outcome: Outcome) -> None:
    (vault, other), ledger, counts = clones(folder, 2), Ledger(folder / "ledger"), outcome.counts
    takes = dict.fromkeys(_KINDS, 0.3)
    with open_vault(other, "agent:other") as remote_writer:
        while counts["kills"] < until:
            kind = _KINDS[counts["kills"] % len(_KINDS)]
            for _ in range(3 * (kind == "sync")):
                edit(vault, ledger, chance)
            if kind == "pull":
                write_many(remote_writer, "agent:other", ledger, str(chance.random()), 2)
                remote_writer.push()
            if took := _kill_during(kind, vault, ledger, chance, chance.uniform(0, takes[kind]), outcome):
                takes[kind] = took  # it had finished, which is no kill and says how long there is to aim at
                continue
            takes[kind] *= 1.05
            counts.update(["kills", f"during a {kind}"])
            counts["holding git's lock"] += (vault / ".git/index.lock").exists()
            counts["halfway through a checkout"] += (vault / ".git/goncho/vault/checkout").exists()
            try:
                _next_call(vault, ledger, chance, kind)
            except GonchoError as error:
                outcome.failures.append(f"the call after kill {counts['kills']}, of a {kind}, failed: {error}")
    with open_vault(vault, "agent:next") as memory:
        memory.pull()
    outcome.audit(vault, ledger)


def _kill_during(
    kind: str, vault: Path, ledger: Ledger, chance: random.Random, delay: float, outcome: Outcome
) -> float | None:
    """How long the work took, if it ended before the kill."""
    ours, theirs = PROCESSES.Pipe(duplex=False)
    victim = PROCESSES.Process(target=_victim, args=(kind, vault, ledger, str(chance.random()), theirs))
    victim.start()
    theirs.close()
    with ours:
        pid = ours.recv()
        # Half the kills take the process's git with it, and half leave that running.
        kill = chance.choice([os.killpg, os.kill])
        if not ours.poll(delay):
            with suppress(ProcessLookupError):
                kill(pid, signal.SIGKILL)
        victim.join()
        with suppress(EOFError):
            return float(ours.recv())
    if victim.exitcode != -signal.SIGKILL:
        outcome.failures.append(f"a {kind} failed by itself, with status {victim.exitcode}")
    return None


def _victim(kind: str, vault: Path, ledger: Ledger, seed: str, pipe: Connection) -> None:
    os.setsid()
    with open_vault(vault, "agent:victim") as memory:
        pipe.send(os.getpid())
        started = time.monotonic()
        if kind == "write":
            write_many(memory, "agent:victim", ledger, seed, 3)
        else:
            memory.sync() if kind == "sync" else memory.pull()
        pipe.send(time.monotonic() - started)


def _next_call(vault: Path, ledger: Ledger, chance: random.Random, killed: str) -> None:
    with open_vault(vault, "agent:next") as memory:
        if chance.random() < 0.3:
            memory.pull() if killed == "pull" else memory.sync()
        write_many(memory, "agent:next", ledger, str(chance.random()), 1)
        if memory.status().pending and (problems := memory.sync().problems):
            raise GonchoError(str(problems[0]))
