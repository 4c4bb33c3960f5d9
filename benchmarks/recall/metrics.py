"""Scores for one ranking, and statistics over many."""

import math
import random
from collections.abc import Sequence

from benchmarks.recall.model import DEPTH, Place, Question

CUTOFFS = (1, 5, DEPTH)
METRICS = (*(f"any@{k}" for k in CUTOFFS), *(f"all@{k}" for k in CUTOFFS[1:]), "MRR", f"nDCG@{DEPTH}")
RESAMPLES = 1000


def score(question: Question, ranking: Sequence[Place]) -> dict[str, float]:
    """A second hit on evidence that was already found takes up a rank and gains nothing."""
    first: dict[int, int] = {}
    for rank, place in enumerate(ranking[:DEPTH], 1):
        for evidence in question.found_by(place):
            first.setdefault(evidence, rank)
    best = min(first.values(), default=math.inf)
    last = max(first.values()) if len(first) == len(question.gold) else math.inf
    gain = sum(1 / math.log2(rank + 1) for rank in set(first.values()))
    ideal = sum(1 / math.log2(rank + 1) for rank in range(1, min(len(question.gold), DEPTH) + 1))
    values = [*(best <= k for k in CUTOFFS), *(last <= k for k in CUTOFFS[1:]), 1 / best, gain / ideal]
    return dict(zip(METRICS, map(float, values), strict=True))


def percentile(values: Sequence[float], share: float) -> float:
    """By nearest rank."""
    return sorted(values)[max(math.ceil(share * len(values)) - 1, 0)]


def paired_interval(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, float, float]:
    """The mean difference on the same questions, and its 95% bootstrap interval."""
    differences = [a - b for a, b in zip(ours, theirs, strict=True)]
    count, chance = len(differences), random.Random(0)
    if not any(differences):
        return 0.0, 0.0, 0.0
    means = [sum(chance.choices(differences, k=count)) / count for _ in range(RESAMPLES)]
    return sum(differences) / count, percentile(means, 0.025), percentile(means, 0.975)
