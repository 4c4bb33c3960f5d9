"""Whether `remember` shows the claim that a new one replaces among the nearest five."""

import json
import tomllib
from pathlib import Path
from typing import Any

from benchmarks.trust.labelled import share, table
from goncho_md import Memory

SETS = Path(__file__).with_name("sets")


def subjects(work: Path, halves: tuple[str, ...] = ("tuning", "aside")) -> str:
    # One model wrote these for the older claims, and another for the changes, neither with sight of the other's.
    written = json.loads((SETS / "subjects_titles.json").read_bytes())
    sets = [("named", "named", {}), ("subjects", "subjects", {}), ("titled", "subjects", written)]
    rows = [
        [name, half, mode, *_measure(work / f"{name}-{half}-{mode}", SETS / f"{file}_{half}.toml", mode, titles)]
        for name, file, titles in sets
        for half in halves
        for mode in ("lexical", "hybrid")
    ]
    return table(["Set", "Half", "Retrieval", "In search's top 3", "In `similar`"], rows)


def _measure(vault: Path, file: Path, mode: str, titles: dict[str, Any]) -> list[str]:
    cases = tomllib.loads(file.read_text(encoding="utf-8"))
    with Memory.open(vault, create=True, retrieval=mode) as memory:
        with memory.batch():
            for text in [*cases["claims"], *(old for old, _ in cases["changes"])]:
                memory.remember(text, **titles.get(text, {}))
        memory.sync()

        def similar(text: str) -> list[str]:
            written = memory.remember(text, **titles.get(text, {}))
            if written.status == "active":
                (vault / written.path).unlink()
                memory.reindex([written.path])
            return [claim.text for claim in written.similar]

        searched = [old in [hit.text for hit in memory.search(new, 3)] for old, new in cases["changes"]]
        shown = [old in similar(new) for old, new in cases["changes"]]
    return [share(sum(results), len(results), 0) for results in (searched, shown)]
