"""Edits made behind the product's back, and a daemon with none to attend to."""

import os
import random
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed import corpus, material
from benchmarks.speed.measure import Job, Result, require, timed
from benchmarks.speed.processes import daemon
from goncho_md import Memory

_PATIENCE = 20.0


def changed(job: Job) -> Iterator[Result]:
    vault, source, rng = corpus.sized(job.work, job.size), material.load(job.work), random.Random(1)
    paths, samples = _memories(vault), []
    with Memory.open(vault) as memory:
        memory.search(source.questions[0])
        for _ in job.rounds(15, 2):
            chosen = rng.sample(paths, min(50, len(paths)))
            for path in chosen:
                _save(vault / path, source.text(rng, 1))
            start = time.perf_counter()
            result = memory.reindex(chosen)
            samples.append(1000 * (time.perf_counter() - start))
            require(result.changed == len(chosen), f"{result.changed} of {len(chosen)} files were indexed.")
    yield Result("changed", job.size, samples)


def save(job: Job) -> Iterator[Result]:
    """With the daemon running, from the start of a save until a long-lived handle finds the new word."""
    vault, rng = corpus.sized(job.work, job.size), random.Random(2)
    paths, samples = _memories(vault), []

    def save_and_find(path: str, word: str, atomic: bool) -> None:
        _save(vault / path, f"The password hint is {word}.", atomic)
        end = time.monotonic() + _PATIENCE
        while not any(word in hit.text for hit in memory.search(word)):
            require(time.monotonic() < end, f"A save to {path} was never found.")
            time.sleep(0.002)

    with daemon(job, vault), Memory.open(vault) as memory:
        for _ in range(4):
            memory.search("warm")
            time.sleep(0.3 * job.scale)
        for number in job.rounds(40, 8):
            word = "".join(rng.choices("bcdfghjkmnpqrtvwxz", k=12))
            samples.append(timed(save_and_find, rng.choice(paths), word, number % 2))
            # After one long pause, saves arrive while the daemon commits the earlier ones.
            time.sleep(job.scale * (2.05 if number == 20 else rng.uniform(0.01, 0.08)))
    yield Result("save", job.size, samples)


def idle(job: Job) -> Iterator[Result]:
    stop, window = threading.Event(), max(3 * job.scale, 0.2)

    def busy(seconds: float) -> float:
        start = time.process_time()
        time.sleep(seconds)
        return 100 * (time.process_time() - start) / seconds

    with Memory.open(corpus.sized(job.work, job.size)) as memory:
        thread = threading.Thread(target=memory.watch, args=(stop,))
        thread.start()
        try:
            end = time.monotonic() + _PATIENCE
            while busy(0.5) > 10 and time.monotonic() < end:  # its first scan
                pass
            share = busy(window)
            require(thread.is_alive(), "The daemon stopped.")
        finally:
            stop.set()
            thread.join()
    yield Result("idle", job.size, [share], "% CPU", note=f"over {window:g} s, so without its rare full scan")


def _memories(vault: Path) -> list[str]:
    """A sample, so that the list adds little to the process's memory."""
    paths = corpus.git(vault, "ls-files", f"{corpus.SHELF}/*/*").splitlines()
    return random.Random(0).sample(paths, min(len(paths), 1000))


def _save(file: Path, sentence: str, atomic: bool = False) -> None:
    text = file.read_bytes() + f"{'> ' if 'evidence' in file.parts else ''}{sentence}\n".encode()
    target = file.with_name(f"{file.name}~") if atomic else file
    target.write_bytes(text)
    if atomic:
        os.replace(target, file)
