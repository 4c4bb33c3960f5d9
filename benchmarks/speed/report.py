"""The Markdown report, the JSON and the plot."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.speed.measure import Result
from benchmarks.speed.plot import plot
from benchmarks.speed.targets import GROWTH, REFERENCES, TITLES, Results, growth, series, verdicts

_WORDS = {True: "met", False: "**missed**", None: "not judged"}
_METHOD = """\
- Files are 80% claims (a tenth of them cite code), 15% notes and 5% transcripts of 4 to 24 turns, made of sentences
  from LoCoMo and BEAM, whose questions are the queries. The files are in the system's cache: "cold" is no index.
- The rows "doors" and "doors-large" have claims only, of which a fifth cite real libraries, and new inputs in each run.
  A process's floor is a Python that looks at every file of the vault and the project, or beside a resident process an
  empty Python. That of a tool, a route or an editor's request is a search. Commands are in CPU time with git's, tools
  in CPU time without, and the rest by the clock.
- Everything is lexical but the hybrid rows. There the real model embeds each query, and passages have seeded random
  vectors, so it measures cost and says nothing of recall.
- A figure is judged by its median, unless the target says p95. With under 20 samples, p95 is the slowest.
- Every other prompt for a pack also names a function, so that there are citations to check.
- Peak memory is that of the largest single process, in MB. Rows measured in one process share it.
- The floors keep one FTS5 row, or one vector, for each file, where goncho-md keeps one for each passage. Plain FTS5
  joins every word of the question with OR. Git plumbing is update-index, write-tree, commit-tree and update-ref.
- The peers get the same files and questions, at the smallest size only, if that is 1,000 or less. The row "peers"
  calls each MCP server. The warm search is also set against bettermemory's ranker, with and without its prefilter.
"""


def write(out: Path, results: Results, about: Mapping[str, Any]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    entries = [asdict(result) | _summary(result, results) for result in results.values()]
    grown = [asdict(step) | {"met": step.met} for step in growth(results)]
    (out / "results.json").write_text(json.dumps({"about": about, "results": entries, "growth": grown}), "utf-8")
    (out / "report.md").write_text(markdown(results, about), "utf-8")
    (out / "cost.svg").write_text(plot(results), "utf-8")


def markdown(results: Results, about: Mapping[str, Any]) -> str:
    lines = ["# Speed", "", "; ".join(f"{key}: {value}" for key, value in about.items()), ""]
    if about.get("scale", 1) != 1:
        lines += ["**A trial run: the workloads are smaller than their titles say.**", ""]
    if ratios := _worst_first(results):
        lines += [*_table("Work, the worst first", "Files", "Median", "Floor", "Ratio", "Note"), *ratios, ""]
    lines += _table("Work", "Files", "Median", "p95", "n", "Peak MB", "Floor, peer", "Target", "Verdict", "Note")
    lines += [_line(*_cells(result, results)) for name in TITLES for result in series(name, results)]
    if failed := [result for result in results.values() if result.error]:
        lines += ["", "## Failed", ""]
        lines += [f"- {result.name} at {result.size:,}: {result.error.splitlines()[-1]}" for result in failed]
    lines += ["", "## Growth", "", f"Time and memory may grow {GROWTH} times as fast as the number of files.", ""]
    lines += _table("Work", "Files", "Time", "Memory", "Verdict")
    for step in growth(results):
        sizes, memory = f"{step.small:,} to {step.large:,}", f"{step.memory:.1f}×" if step.memory else ""
        lines.append(_line(TITLES[step.name], sizes, f"{step.time:.1f}×", memory, _WORDS[step.met]))
    return "\n".join([*lines, "", "![Cost against size](cost.svg)", "", "## Method", "", _METHOD])


def _worst_first(results: Results) -> list[str]:
    pairs = [(result, results.get((f"{name}.floor", size))) for (name, size), result in results.items()]
    ratios = [(one.median / floor.median, one, floor) for one, floor in pairs if floor and not one.error]
    return [
        _line(
            TITLES.get(one.name, one.name),
            f"{one.size:,}" if one.size else "",
            *(amount(each.median, each.unit) for each in (one, floor)),
            f"{ratio:.1f}×",
            one.note,
        )
        for ratio, one, floor in sorted(ratios, key=lambda entry: -entry[0])
    ]


def amount(value: float, unit: str) -> str:
    if unit == "ms" and value >= 1000:
        value, unit = value / 1000, "s"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def _summary(result: Result, results: Results) -> dict[str, Any]:
    if result.error:
        return {}
    judged = verdicts(result, results) if result.name in TITLES else []
    return {"median": result.median, "p95": result.p95, "verdicts": [asdict(verdict) for verdict in judged]}


def _cells(result: Result, results: Results) -> Iterator[str]:
    judged = verdicts(result, results)
    yield TITLES[result.name]
    yield f"{result.size:,}" if result.size else ""
    yield amount(result.median, result.unit)
    yield amount(result.p95, result.unit) if len(result.samples) > 1 else ""
    yield str(len(result.samples))
    yield f"{result.peak_mb:.0f}" if result.peak_mb else ""
    others = [results.get((name, result.size)) for name in REFERENCES if name.startswith(f"{result.name}.")]
    yield "; ".join(f"{REFERENCES[r.name]} {amount(r.median, r.unit)}" for r in others if r and not r.error)
    yield "; ".join(verdict.target for verdict in judged)
    yield "; ".join(_WORDS[verdict.met] + (f" ({verdict.reached})" if verdict.reached else "") for verdict in judged)
    yield result.note


def _table(*headings: str) -> list[str]:
    return [_line(*headings), "|---" * len(headings) + "|"]


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
