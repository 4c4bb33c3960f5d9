"""An agent's notes, remembered at an old commit and verified a year or more later."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.verify.labelled import clone, entries, switch
from benchmarks.verify.tables import count
from goncho_md import Memory
from goncho_md.model import BROKEN


@dataclass(frozen=True)
class Replayed:
    """`label` is "true" or "false". `said` is "stale", "recheck" or "quiet"."""

    id: str
    label: str
    said: str
    message: str


def replay(split: str, clones: Path) -> Iterator[Replayed]:
    for entry in entries("notes", split):
        with tempfile.TemporaryDirectory() as scratch:
            project = Path(scratch, entry["repo"].partition("/")[2])
            clone(clones, entry["repo"], project)
            switch(project, entry["then"])
            with Memory.open(Path(scratch, "vault"), create=True, retrieval="lexical") as memory:
                with memory.batch():
                    ids = [memory.remember(note["text"], root=project).id for note in entry["notes"]]
                switch(project, entry["now"])
                reports = {report.id: report for report in memory.verify(project)}
        for key, note in zip(ids, entry["notes"], strict=True):
            report = reports[key]
            broken = "; ".join(check.detail for check in report.checks if check.verdict in BROKEN)
            said = "stale" if broken else "recheck" if report.recheck else "quiet"
            if note["label"] != "unclear":
                message = broken or (report.recheck.path if report.recheck else "")
                yield Replayed(f"{entry['repo']} {note['id']}", note["label"], said, message)


def table(rows: dict[str, Sequence[Replayed]]) -> Iterator[str]:
    yield "| Notes | False: stale | False: stale or recheck | True: stale | True: recheck |\n|---|--:|--:|--:|--:|"
    for name, notes in rows.items():
        false, true = ([note.said for note in notes if note.label == label] for label in ("false", "true"))
        columns = (
            [said == "stale" for said in false],
            [said != "quiet" for said in false],
            [said == "stale" for said in true],
            [said == "recheck" for said in true],
        )
        yield f"| {name} | {' | '.join(map(count, columns))} |"
