"""An agent's notes, remembered at an old commit and verified a year or more later."""

from __future__ import annotations

import hashlib
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.verify.labelled import clone, entries, switch
from benchmarks.verify.tables import count
from goncho_md import Memory
from goncho_md.model import BROKEN
from goncho_md.model.proofs import Proof, as_asked
from goncho_md.vault.textfile import text_of
from goncho_md.verify import proofs
from goncho_md.verify.documents import verifying

LABELS = ("true", "false", "unclear")


@dataclass(frozen=True)
class Replayed:
    """`label` is "true" or "false". `said` is "stale", "recheck" or "quiet"."""

    id: str
    label: str
    said: str
    message: str


def replay(split: str, clones: Path, sort: str = "notes", *, with_proofs: bool = True) -> Iterator[Replayed]:
    for entry in entries(sort, split):
        with tempfile.TemporaryDirectory() as scratch:
            project = Path(scratch, entry["repo"].partition("/")[2])
            clone(clones, entry["repo"], project)
            switch(project, entry["then"])
            with Memory.open(Path(scratch, "vault"), create=True, retrieval="lexical") as memory:
                with memory.batch():
                    ids = [_remember(memory, note, project, with_proofs) for note in entry["notes"]]
                switch(project, entry["now"])
                reports = {report.id: report for report in memory.verify(project)}
        for key, note in zip(ids, entry["notes"], strict=True):
            report = reports[key]
            broken = "; ".join(check.detail for check in report.checks if check.verdict in BROKEN)
            said = "stale" if broken else "recheck" if report.recheck else "quiet"
            if note["label"] != "unclear":
                message = broken or (report.recheck.path if report.recheck else "")
                yield Replayed(f"{entry['repo']} {note['id']}", note["label"], said, message)


def _remember(memory: Memory, note: dict[str, Any], project: Path, with_proofs: bool) -> str:
    proof = [_with_text(one, project) for one in note.get("proof", ()) if with_proofs]
    return memory.remember(note["text"], root=project, cites=note.get("cites", ()), proof=proof).id


def without_text(proof: Proof, project: Path) -> Proof:
    """A quote is someone else's text, so only its place and its hash are kept."""
    if "quote" not in proof:
        return as_asked(proof)
    text = text_of((project / proof["file"]).read_bytes())
    with verifying(project) as verifier:
        first = proofs.check(proof, verifier.tree).line
    lines = text.split("\n")
    start = sum(len(line) + 1 for line in lines[: first - 1])
    # A quote that is not to the letter is kept as the lines that it matched.
    end = start + len("\n".join(lines[first - 1 : first + proof["quote"].count("\n")]))
    if found := re.compile(r"\s*".join(map(re.escape, proof["quote"].split()))).search(text, start):
        start, end = found.span()
    return {"file": proof["file"], "characters": [start, end], "sha256": _hash(text[start:end])}


def _with_text(proof: Proof, project: Path) -> Proof:
    if "characters" not in proof:
        return proof
    quote = text_of((project / proof["file"]).read_bytes())[slice(*proof["characters"])]
    if _hash(quote) != proof["sha256"]:
        raise SystemExit(f"{project / proof['file']} is not as it was when it was quoted.")
    return {"file": proof["file"], "quote": quote}


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def proved(splits: Sequence[str], clones: Path) -> Iterator[str]:
    """The notes that were saved with proofs, and the same notes without them."""
    ways = {"with their proofs": True, "without": False}
    rows = {f"{split}, {name}": (split, way) for split in splits for name, way in ways.items()}
    yield from table(
        {row: list(replay(split, clones, "proved", with_proofs=way)) for row, (split, way) in rows.items()}
    )


def table(rows: dict[str, Sequence[Replayed]]) -> Iterator[str]:
    yield "| Notes | False: stale | False: stale or recheck | True: stale | True: stale or recheck |"
    yield "|---|--:|--:|--:|--:|"
    for name, notes in rows.items():
        false, true = ([note.said for note in notes if note.label == label] for label in ("false", "true"))
        columns = (
            [said == "stale" for said in false],
            [said != "quiet" for said in false],
            [said == "stale" for said in true],
            [said != "quiet" for said in true],
        )
        yield f"| {name} | {' | '.join(map(count, columns))} |"
