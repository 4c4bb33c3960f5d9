"""Warm reads, each in a process of its own."""

import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import cycle
from typing import Any

from benchmarks.speed import corpus, floors, material
from benchmarks.speed.measure import Job, Result, require, timed
from benchmarks.speed.processes import floor_index
from goncho_md import Memory

QUESTIONS = 60


def search(job: Job) -> Iterator[Result]:
    with Memory.open(corpus.sized(job.work, job.size)) as memory:
        samples, answers = _ask(job, memory.search)
    require(any(answers), "No search found anything.")
    yield Result("search", job.size, samples, note=f"{sum(map(bool, answers))} of {len(answers)} questions had hits")


def search_floor(job: Job) -> Iterator[Result]:
    if not floor_index(job).exists():
        floors.build(corpus.sized(job.work, job.size) / corpus.SHELF, floor_index(job))
    with closing(sqlite3.connect(floor_index(job))) as db:
        samples, answers = _ask(job, lambda question: floors.query(db, question))
    require(any(answers), "No search found anything.")
    yield Result("search.floor", job.size, samples)


def stat_floor(job: Job) -> Iterator[Result]:
    shelf = corpus.sized(job.work, job.size) / corpus.SHELF
    samples = [timed(lambda: sum(entry.stat().st_size for entry in floors.walk(shelf))) for _ in job.rounds(5, 1)]
    yield Result("cli.floor", job.size, samples)


def pack(job: Job) -> Iterator[Result]:
    """Every other prompt names a function too, as few questions would bring up a claim that there is code to check."""
    root, endings = corpus.project(job.work), cycle(end for _, name in corpus.SYMBOLS for end in (f" See {name}.", ""))
    with Memory.open(corpus.sized(job.work, job.size)) as memory:
        samples, packs = _ask(job, lambda question: memory.context(question + next(endings), 2000, root=root))
        searches, _ = _ask(job, lambda question: memory.search(question + next(endings), root=root))
    checked = sum(item.verdict in ("verified", "found") for pack in packs for item in pack.items)
    require(checked or job.size < 1000, "No pack held a checked claim.")
    tokens = sum(pack.tokens for pack in packs) / len(packs)
    note = f"a pack averages {tokens:,.0f} tokens and {checked / len(packs):.1f} checked claims"
    yield Result("pack", job.size, samples, note=note)
    yield Result("pack.floor", job.size, searches)


def hybrid(job: Job) -> Iterator[Result]:
    embedder = _Embedder(material.load(job.work).questions)
    with Memory.open(corpus.sized(job.work, job.size), retrieval="hybrid", embedder=embedder) as memory:
        memory.sync()
        samples, traces = _ask(job, lambda question: memory.recall(question, explain=False))
    require(all(trace.retrieval == "hybrid" and not trace.warnings for trace in traces), "A search was degraded.")
    yield Result("hybrid", job.size, samples, note="real model for the query, seeded vectors for passages")


def hybrid_floor(job: Job) -> Iterator[Result]:
    """In a process of its own, so that its matrix is no part of the search's memory."""
    import numpy as np

    embedder = _Embedder(material.load(job.work).questions)
    matrix = np.ones((job.size, embedder.width), np.float32)
    samples, _ = _ask(job, lambda question: np.argmax(matrix @ embedder.embed([question])[0]))
    yield Result("hybrid.floor", job.size, samples)


def seed_vectors(job: Job) -> None:
    """Under the default model's own name, so that a process that loads it finds every passage embedded."""
    embedder = _Embedder([])
    embedder.name = embedder.real_name
    with Memory.open(corpus.sized(job.work, job.size), retrieval="hybrid", embedder=embedder) as memory:
        memory.sync()


class _Embedder:
    """The default model for questions. Passages get seeded noise, as the model would need an hour for them."""

    name = "seeded-passages"

    def __init__(self, questions: Sequence[str]) -> None:
        import numpy as np

        from goncho_md.index import hub
        from goncho_md.index.encoder import LocalEmbedder
        from goncho_md.vault.settings import LocalSettings

        model = LocalSettings().semantic_model
        files = hub.locate(model, hub.EMBEDDER_FILES) or []
        require(files, f"{model} is not on this machine. Run `goncho-md --retrieval hybrid sync` on any vault.")
        self._model, self._questions = LocalEmbedder(model, files), set(questions)
        self.real_name = self._model.name
        self.width = len(self._model.embed(["width"])[0])
        self._noise = np.random.default_rng(8).standard_normal(2**20 + self.width, np.float32)

    def embed(self, texts: Sequence[str]) -> Any:
        if len(texts) == 1 and texts[0] in self._questions:
            return self._model.embed(texts)
        starts = (zlib.crc32(text.encode()) % 2**20 for text in texts)
        return [self._noise[start : start + self.width] for start in starts]


def _ask(job: Job, call: Callable[[str], Any]) -> tuple[list[float], list[Any]]:
    """Warm up on other questions than those timed, so that no answer comes from a cache."""
    questions, samples, answers = material.load(job.work).questions, [], []
    call(questions[-1])
    end = time.monotonic() + 0.7 * job.scale
    while time.monotonic() < end:
        for question in questions[-5:]:
            call(question)
    # The same questions for every side, however slow it is.
    for question in questions[: job.scaled(QUESTIONS, 5)]:
        samples.append(timed(lambda asked: answers.append(call(asked)), question))
    return samples, answers
