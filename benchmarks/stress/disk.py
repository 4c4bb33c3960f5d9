"""Writes, reads, syncs and pulls while the disk fills. Once there is room again, all must work with no repair."""

from __future__ import annotations

import os
import random
import resource
import shutil
import subprocess
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.stress.audit import Outcome
from benchmarks.stress.work import PROCESSES, Ledger, clones, edit, open_vault, write, write_many
from goncho_md import GonchoError, Memory

_CALLS = 8


def full_disk(folder: Path, seed: int, rounds: int, may_mount: bool) -> Outcome:
    (other,), ledger, outcome = clones(folder, 1), Ledger(folder / "ledger"), Outcome()
    chance, vault = random.Random(f"{seed} disk"), folder / "disk" / "vault"
    with (
        _small_disk(vault.parent, may_mount) as mounted,
        ProcessPoolExecutor(1, PROCESSES) as pool,
        open_vault(other, "agent:other") as remote_writer,
    ):
        Memory.open(vault, clone_from=str(folder / "remote.git")).close()
        for _ in range(rounds):
            write_many(remote_writer, "agent:other", ledger, str(chance.random()), 1)
            remote_writer.push()
            edit(vault, ledger, chance)
            words, refused, crashes = pool.submit(_squeezed, vault, str(chance.random()), mounted).result()
            for word in words:
                ledger.add(word, "agent:squeezed")
            outcome.counts.update({"rounds on a tmpfs" if mounted else "rounds under a file size limit": 1})
            outcome.counts.update({"calls refused with a clear error": refused, "writes taken when short": len(words)})
            outcome.failures += crashes
            with open_vault(vault, "agent:next") as memory:
                write_many(memory, "agent:next", ledger, str(chance.random()), 1)
                memory.pull()
        outcome.audit(vault, ledger)
    return outcome


def _squeezed(vault: Path, seed: str, mounted: bool) -> tuple[list[str], int, list[str]]:
    """The words that were acknowledged, the number of clear errors, and the other errors."""
    chance, words, refused, crashes = random.Random(seed), list[str](), 0, list[str]()
    with (_filled if mounted else _limited)(vault.parent, chance), open_vault(vault, "agent:squeezed") as memory:
        others: list[Callable[[], object]] = [memory.sync, memory.pull, memory.status, lambda: memory.search("shared")]
        for _ in range(_CALLS):
            try:
                if chance.random() < 0.6:
                    words += write(memory, "agent:squeezed", chance)
                else:
                    chance.choice(others)()
            except GonchoError:
                refused += 1
            except Exception:  # noqa: BLE001 - these are what the scenario looks for
                crashes.append(traceback.format_exc(limit=-4))
    return words, refused, crashes


@contextmanager
def _filled(disk: Path, chance: random.Random) -> Iterator[None]:
    room = 4096 * chance.randrange(chance.choice([4, 30, 150]))
    with suppress(OSError):
        (disk / "ballast").write_bytes(bytes(max(shutil.disk_usage(disk).free - room, 0)))
    try:
        yield
    finally:
        (disk / "ballast").unlink()


@contextmanager
def _limited(_: Path, chance: random.Random) -> Iterator[None]:
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(2 ** chance.uniform(7, 17)), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def _small_disk(folder: Path, may_mount: bool) -> Iterator[bool]:
    """Whether the folder is now a file system of its own. That takes root on Linux."""
    folder.mkdir()
    if may_mount and os.geteuid() == 0 and shutil.which("mount"):
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", str(folder)], capture_output=True)
    mounted = folder.is_mount()
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", str(folder)], check=True)
