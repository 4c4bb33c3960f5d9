"""Outcome replay: feedback is simulated on every other question, and recall is measured on the rest."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.recall.metrics import paired_interval, score
from benchmarks.recall.model import Corpus, Dataset, Place, Question
from benchmarks.recall.product import ask, build_vault
from benchmarks.trust.labelled import table
from goncho_md import Memory

_SHOWN = 5
_METRICS = ("any@5", "any@10", "MRR")
_USERS = {"helped only": False, "helped and harmed": True}


def replay(datasets: Sequence[Dataset], work: Path) -> str:
    lines = []
    for dataset in datasets:
        for user, blames in _USERS.items():
            runs = [replayed(corpus, work / user, blames) for corpus in dataset.corpora]
            for metric in _METRICS:
                off, on = ([scores[metric] * 100 for run in runs for scores in run[side]] for side in (0, 1))
                change = "{:+.1f} ({:+.1f} to {:+.1f})".format(*paired_interval(on, off))
                figures = [f"{fmean(off):.1f}", f"{fmean(on):.1f}", change]
                lines.append([f"{dataset.name} ({len(off)})", user, metric, *figures])
    return table(["Questions", "Feedback", "Metric", "Off", "On", "Change (95% interval)"], lines)


def replayed(corpus: Corpus, folder: Path, blames: bool) -> tuple[list[dict[str, float]], list[dict[str, float]]]:
    """Gold among the first hits helped. With `blames`, the top hit harmed if none of them was gold."""
    vault, questions = build_vault(corpus, folder), [question for question in corpus.questions if question.gold]
    with Memory.open(vault, retrieval="lexical") as memory, memory.batch():
        for question in questions[::2]:
            hits = memory.search(question.text, _SHOWN, now=corpus.now)
            helpful = [hit for hit in hits if question.found_by(Place(hit.ref or ""))]
            for hit in helpful:
                memory.feedback(hit.id, "helped")
            if blames and hits and not helpful:
                memory.feedback(hits[0].id, "harmed")
    off = _scores(vault, corpus, questions[1::2])
    with (vault / "goncho.toml").open("a", encoding="utf-8") as settings:
        settings.write("\n[profiles.default.recall]\noutcomes = true\n")
    return off, _scores(vault, corpus, questions[1::2])


def _scores(vault: Path, corpus: Corpus, questions: Sequence[Question]) -> list[dict[str, float]]:
    with Memory.open(vault, retrieval="lexical") as memory:
        traces = [ask(memory, corpus, "lexical", question.text) for question in questions]
    return [
        score(question, [Place(hit.ref or "") for hit in trace.hits])
        for question, trace in zip(questions, traces, strict=True)
    ]
