"""Whether anchors warn of a plan that repeats a dead end, and stay quiet on one that only shares words with it."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.trust.labelled import HALVES, rows, share, table
from goncho_md import Memory


def anchors(work: Path, unrelated: Sequence[str]) -> str:
    lines = []
    for half in HALVES:
        with Memory.open(work / f"anchors-{half}", create=True, retrieval="lexical") as memory:
            labelled = rows("anchors", half, 6)
            with memory.batch():
                ids = [memory.add_anchor(row[0], instead=row[1]).id for row in labelled]
            fired = [
                identity in [warning.id for warning in memory.check_drift(plan)]
                for identity, row in zip(ids, labelled, strict=True)
                for plan in row[2:4]
            ]
            near = [plan for row in labelled for plan in row[4:]]
            noise = [[bool(memory.check_drift(plan)) for plan in plans] for plans in (near, unrelated)]
        lines.append([half, *(share(sum(found), len(found)) for found in (fired, *noise))])
    return table(["Half", "Warned of a repeat", "Warned on shared words", "Warned on a BEAM user turn"], lines)
