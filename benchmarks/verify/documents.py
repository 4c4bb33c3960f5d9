"""Instruction files and READMEs that other people wrote, scored by line, with ctxlint beside us."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.verify.labelled import Snapshot, checkout
from benchmarks.verify.packages import NPM, OUT, run
from benchmarks.verify.tables import count
from goncho_md.model import BROKEN

CTXLINT = "0.14.1"


@dataclass(frozen=True)
class Reading:
    """What one tool said of a snapshot: a message for each line. `seconds` is for a cold run and a repeated one."""

    snapshot: Snapshot
    alarms: dict[int, str]
    doubts: dict[int, str]
    verified: frozenset[int] = frozenset()
    seconds: tuple[float, float] = (0.0, 0.0)


def ours(snapshot: Snapshot, clones: Path) -> Reading:
    """The whole command, as a user runs it: first with an empty cache, then again."""
    folder = checkout(clones, snapshot.repo, snapshot.commit)
    # With -P, nothing in the checkout can be imported.
    command = [sys.executable, "-P", "-m", "goncho_md", "verify", snapshot.file, "--root", ".", "--json"]
    seconds = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            began = time.perf_counter()
            done = subprocess.run(
                command, cwd=folder, env=os.environ | {"GONCHO_CACHE_DIR": cache}, capture_output=True
            )
            seconds.append(time.perf_counter() - began)
            if done.returncode not in (0, 1) or not done.stdout:
                raise SystemExit(f"{snapshot.name}: {done.stderr.decode()[-2000:]}")
    alarms, doubts, verified = dict[int, str](), dict[int, str](), set[int]()
    for report in json.loads(done.stdout)["claims"]:
        if report["verdict"] == "verified":
            verified.update(range(report["line"], report["line"] + report["text"].count("\n") + 1))
        for check in report["checks"]:
            if _is_scored(snapshot, check["line"]) and (check["verdict"] in BROKEN or check.get("doubtful")):
                found = alarms if check["verdict"] in BROKEN else doubts
                found[check["line"]] = "; ".join(filter(None, [found.get(check["line"]), check["detail"]]))
    doubts = {line: message for line, message in doubts.items() if line not in alarms}
    return Reading(snapshot, alarms, doubts, frozenset(verified), (seconds[0], seconds[1]))


def ctxlint(snapshot: Snapshot, clones: Path) -> Reading:
    """Its errors are its alarms. Its warnings are about size and age, not about a line."""
    tools = OUT / "tools" / "ctxlint"
    if not tools.is_dir():
        run(NPM, "install", "--ignore-scripts", "--prefix", tools, f"@yawlabs/ctxlint@{CTXLINT}")
    folder = checkout(clones, snapshot.repo, snapshot.commit)
    command = ["node", tools / "node_modules/@yawlabs/ctxlint/dist/index.js", "--format", "json", folder]
    alarms, wanted = {}, (folder / snapshot.file).resolve()
    with tempfile.TemporaryFile() as output:  # it exits before a pipe is drained
        began = time.perf_counter()
        subprocess.run(command, stdout=output, stderr=subprocess.DEVNULL)
        seconds = time.perf_counter() - began
        output.seek(0)
        files = json.load(output)["files"]
    for file in files:
        if (folder / file["path"]).resolve() == wanted:
            errors = [issue for issue in file["issues"] if issue["severity"] == "error"]
            alarms |= {issue["line"]: issue["message"] for issue in errors if _is_scored(snapshot, issue["line"])}
    return Reading(snapshot, alarms, {}, seconds=(seconds, seconds))


def _is_scored(snapshot: Snapshot, line: int) -> bool:
    return snapshot.scored is None or line in snapshot.scored


def table(rows: dict[str, Sequence[Reading]]) -> Iterator[str]:
    """A report on a line that has no label counts as wrong until it is judged."""
    yield "| Documents | Alarms that are right | Stale lines with an alarm | With an alarm or a doubt | Doubts that are right | Misses called verified | Unjudged |"  # noqa: E501
    yield "|---|--:|--:|--:|--:|--:|--:|"
    for name, readings in rows.items():
        alarms = [line in r.snapshot.stale | r.snapshot.judged for r in readings for line in r.alarms]
        doubts = [line in r.snapshot.stale | r.snapshot.judged for r in readings for line in r.doubts]
        caught = [line in r.alarms for r in readings for line in r.snapshot.stale]
        noticed = [line in r.alarms or line in r.doubts for r in readings for line in r.snapshot.stale]
        overstated = sum(len(r.snapshot.stale & r.verified) for r in readings)
        unjudged = sum(len(unlabelled(reading)) for reading in readings)
        shares = " | ".join(map(count, (alarms, caught, noticed, doubts)))
        yield f"| {name} | {shares} | {overstated} | {unjudged} |"


def times(readings: Sequence[Reading]) -> str:
    cold, again = zip(*(reading.seconds for reading in readings), strict=True)
    return (
        f"Seconds for one file, of {len(readings)}: cold, median {statistics.median(cold):.2f} and at most "
        f"{max(cold):.2f}; repeated, median {statistics.median(again):.2f} and at most {max(again):.2f}."
    )


def unlabelled(reading: Reading) -> dict[int, str]:
    labelled = reading.snapshot.stale | reading.snapshot.judged | reading.snapshot.holds
    return {line: message for line, message in (reading.alarms | reading.doubts).items() if line not in labelled}


def verdicts(reading: Reading) -> Iterator[tuple[str, str]]:
    """For each line that is stale or reported: what we said, what its label says, and our message."""
    snapshot, messages = reading.snapshot, reading.alarms | reading.doubts
    for line in sorted(snapshot.stale | messages.keys()):
        said = "alarm" if line in reading.alarms else "doubt" if line in reading.doubts else "quiet"
        label = "stale" if line in snapshot.stale | snapshot.judged else "holds" if line in snapshot.holds else "none"
        yield f"{snapshot.name}:{line}", f"{said}/{label} {messages.get(line, '')}".strip()
