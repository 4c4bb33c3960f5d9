"""Puts every question to every system, and gives a row for each answer."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from pathlib import Path

from benchmarks.recall import product
from benchmarks.recall.baselines import baselines
from benchmarks.recall.failures import bucket
from benchmarks.recall.metrics import score
from benchmarks.recall.model import HALVES, Corpus, Dataset, Place, Question
from goncho_md import Memory

FOREIGN = {"locomo": "beam", "beam": "locomo"}


@dataclass(frozen=True)
class Row:
    """`kind` is answerable, unanswerable (marked so by its data set) or foreign (put to another set's vault)."""

    dataset: str
    vault: str
    system: str
    id: str
    question: str
    half: str
    category: str
    kind: str
    gold: list[list[str]]
    hits: list[str]
    metrics: Mapping[str, float]
    ms: float
    without: str | None = None
    abstained: bool | None = None
    failure: str | None = None
    signals: Mapping[str, Mapping[str, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Visit:
    """One vault and all that is put to it."""

    dataset: str
    corpus: Corpus
    own: Sequence[Question]
    foreign: Sequence[Question]


def plan(datasets: Sequence[Dataset], halves: Sequence[str]) -> list[Visit]:
    """Foreign questions rotate over the vaults of their own half, so a half gives the same rows when run alone."""
    corpora = {data.name: data.corpora for data in datasets}
    foreign: dict[tuple[str, str], list[Question]] = defaultdict(list)
    for guest, host in FOREIGN.items():
        for half in HALVES:
            vaults = [corpus for corpus in corpora.get(host, ()) if any(q.half == half for q in corpus.questions)]
            asked = [q for corpus in corpora.get(guest, ()) for q in corpus.questions if q.half == half and q.gold]
            for question, vault in zip(asked, cycle(vaults)):
                foreign[host, vault.name].append(replace(question, gold=()))
    return [
        Visit(name, corpus, own, foreign[name, corpus.name])
        for name in corpora
        for corpus in corpora[name]
        if (own := [question for question in corpus.questions if question.half in halves])
    ]


def baseline_rows(visit: Visit) -> Iterator[Row]:
    with baselines(visit.corpus.units) as rankers:
        for system, rank in rankers.items():
            for question in (question for question in visit.own if question.gold):
                start = time.perf_counter()
                hits = [visit.corpus.units[position].place for position in rank(question.text)]
                yield _row(visit, system, question, hits, time.perf_counter() - start)


def product_rows(visit: Visit, vault: Path, mode: str, ablated: Sequence[str]) -> Iterator[Row]:
    with product.opened(vault, visit.corpus, mode) as memory:
        for question in visit.own:
            yield _answer(visit, memory, mode, question)
        for question in visit.foreign:
            yield replace(_answer(visit, memory, mode, question), dataset=FOREIGN[visit.dataset], kind="foreign")
        for signal in ablated:
            yield from (_answer(visit, memory, mode, question, signal) for question in visit.own if question.gold)


def _answer(visit: Visit, memory: Memory, mode: str, question: Question, without: str | None = None) -> Row:
    start = time.perf_counter()
    trace = product.ask(memory, visit.corpus, mode, question.text, {without: 0.0} if without else None)
    seconds = time.perf_counter() - start
    hits = [product.place_of(hit.ref, hit.path, hit.line, hit.text) for hit in trace.hits]
    row = replace(_row(visit, mode, question, hits, seconds), without=without, abstained=trace.abstained)
    if without or not question.gold:
        return row
    candidates = {product.place_of(c.ref, c.path, c.line, c.text): dict(c.signals) for c in trace.candidates}
    # The top hit's signals beside the gold's show what outweighed what.
    signals = {str(at): shares for at, shares in candidates.items() if at in hits[:1] or question.found_by(at)}
    failure = None if row.metrics["MRR"] else bucket(visit.corpus, question, hits, list(candidates))
    return replace(row, signals=signals, failure=failure)


def _row(visit: Visit, system: str, question: Question, hits: Sequence[Place], seconds: float) -> Row:
    return Row(
        dataset=visit.dataset,
        vault=visit.corpus.name,
        system=system,
        id=question.id,
        question=question.text,
        half=question.half,
        category=question.category,
        kind="answerable" if question.gold else "unanswerable",
        gold=[list(map(str, places)) for places in question.gold],
        hits=list(map(str, hits)),
        metrics=score(question, hits) if question.gold else {},
        ms=round(seconds * 1000, 3),
    )
