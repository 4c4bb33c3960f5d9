"""Rows as a Markdown report."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

from benchmarks.recall.failures import BUCKETS
from benchmarks.recall.metrics import METRICS, RESAMPLES, paired_interval, percentile
from benchmarks.recall.model import HALVES
from benchmarks.recall.product import MODES
from benchmarks.recall.run import Row

_COMPARED = ("any@5", "any@10", "MRR")
_REMARKS = {
    "beam": "The halves are alternate chats.",
    "notes": "The queries are model-labelled. A hit is right if it overlaps any gold range. Baselines rank whole "
    "sections and the product its own smaller passages, so ten of a baseline's hits hold more text.",
    "longmemeval": "A hit is one turn, and is right if it is in an answer session. The halves are alternate questions.",
}


def render(rows: Sequence[Row], manifest: Mapping[str, Any]) -> str:
    parts = [
        "# Recall benchmark",
        f"Commit {manifest['commit']}{' with uncommitted changes' if manifest['dirty'] else ''}, "
        f"on {manifest['platform']} with {manifest['cpus']} CPUs. Scores are percentages. Differences are in points, "
        f"with a 95% paired bootstrap interval from {RESAMPLES:,} resamples of the questions; * marks one that "
        "excludes zero. Questions about one conversation are not independent, so the intervals are somewhat narrow.",
    ]
    for name, answered in _by("dataset", (row for row in rows if row.kind == "answerable")).items():
        parts += [f"## {name}", _REMARKS.get(name, ""), *_dataset(answered)]
    parts += [
        "## Abstention",
        "Abstaining is wrong on an answerable question. It is right on a foreign one, which is put to a vault of the "
        "other data set, and on one that its own data set marks unanswerable.",
        _table(("questions of", "kind", "mode", "half", "n", "abstained"), _abstention(rows)),
        "## Leakage",
        "\n".join(f"- {leak}" for leak in manifest["leaks"])
        or "Passed: no question or withheld annotation is in a vault, and no question or benchmark's name in the code.",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _dataset(rows: Sequence[Row]) -> Iterator[str]:
    whole = [row for row in rows if not row.without]
    yield _table(
        ("half", "system", "n", *METRICS, "p50 ms", "p95 ms"),
        (
            (half, system, *_means(group), *(f"{percentile([row.ms for row in group], p):.1f}" for p in (0.5, 0.95)))
            for half, part in _halves(whole)
            for system, group in _by("system", part).items()
        ),
    )
    yield "### Differences"
    yield _table(("half", "systems", *_COMPARED), _differences(whole))
    yield "### By category"
    yield _table(
        ("half", "category", "system", "n", *METRICS),
        (
            (half, category, system, *_means(group))
            for half, part in _halves(whole)
            for category, members in sorted(_by("category", part).items())
            for system, group in _by("system", members).items()
        ),
    )
    yield "### Failures\n\nQuestions with no gold in the top ten, each in the first bucket that applies."
    yield _table(("half", "mode", *BUCKETS), _failures(whole))
    if len(whole) < len(rows):
        yield "### Ablation\n\nThe change when one signal's weight is zero. A signal that helps shows a loss."
        yield _table(("half", "mode", "without", *_COMPARED), _ablation(rows))


def _differences(rows: Sequence[Row]) -> Iterator[Sequence[object]]:
    for half, part in _halves(rows):
        systems = _by("system", part)
        modes = [mode for mode in MODES if mode in systems]
        pairs = [(base, mode) for mode in modes for base in ("bm25", "fts5")] + list(pairwise(modes))
        for base, mode in pairs:
            yield half, f"{mode} − {base}", *_intervals(systems[mode], systems[base])


def _failures(rows: Sequence[Row]) -> Iterator[Sequence[object]]:
    for half, part in _halves(rows):
        for mode, group in _by("system", (row for row in part if row.system in MODES)).items():
            counts = Counter(row.failure for row in group)
            yield half, mode, *(counts[name] for name in BUCKETS)


def _ablation(rows: Sequence[Row]) -> Iterator[Sequence[object]]:
    for half, part in _halves(rows):
        for mode, group in _by("system", part).items():
            variants = _by("without", group)
            whole = variants.pop(None)
            for signal, ablated in variants.items():
                yield half, mode, signal, *_intervals(ablated, whole)


def _abstention(rows: Sequence[Row]) -> Iterator[Sequence[object]]:
    asked = (row for row in rows if row.system in MODES and not row.without)
    for name, members in _by("dataset", asked).items():
        for kind, alike in sorted(_by("kind", members).items()):
            for mode, group in _by("system", alike).items():
                for half, part in _halves(group):
                    yield name, kind, mode, half, len(part), f"{100 * fmean(bool(row.abstained) for row in part):.1f}"


def _intervals(ours: Sequence[Row], theirs: Sequence[Row]) -> Iterator[str]:
    other = {row.id: row for row in theirs}
    for metric in _COMPARED:
        mean, low, high = paired_interval(
            [100 * row.metrics[metric] for row in ours], [100 * other[row.id].metrics[metric] for row in ours]
        )
        yield f"{mean:+.1f} [{low:+.1f}, {high:+.1f}]{' *' if low > 0 or high < 0 else ''}"


def _means(rows: Sequence[Row]) -> list[object]:
    return [len(rows), *(f"{100 * fmean(row.metrics[metric] for row in rows):.1f}" for metric in METRICS)]


def _halves(rows: Sequence[Row]) -> list[tuple[str, Sequence[Row]]]:
    groups = _by("half", rows)
    parts: list[tuple[str, Sequence[Row]]] = [(half, groups[half]) for half in HALVES if half in groups]
    return [*parts, ("both", rows)] if len(parts) > 1 else parts


def _by(name: str, rows: Iterable[Row]) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, name)].append(row)
    return dict(groups)


def _table(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in (header, ["---"] * len(header), *lines))
