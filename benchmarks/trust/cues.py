"""Which prompts are taken for a request to remember: people's own, from public chat logs, and some by a model."""

import json
import subprocess
import tomllib
from collections.abc import Iterator
from pathlib import Path

from benchmarks.trust.labelled import share, table
from goncho_md.hosts.cues import requests_in

SETS = Path(__file__).with_name("sets")
LABELS = ("request", "rule", "correction", "none")


def cues(clones: Path | None) -> str:
    written = tomllib.loads((SETS / "prompts_written.toml").read_text(encoding="utf-8"))
    sets = {"model-written, tuning": [(label, text) for label in LABELS for text in written[label]]}
    sets |= {f"real, {half}": list(_real(clones, half)) for half in ("tuning", "aside") if clones}
    rows = []
    for name, prompts in sets.items():
        cued = {label: [bool(requests_in(text)) for own, text in prompts if own == label] for label in LABELS}
        rows.append([name, *(share(sum(results), len(results), 0) for results in cued.values())])
    return table(["Prompts with a cue", *LABELS], rows)


def _real(clones: Path, half: str) -> Iterator[tuple[str, str]]:
    """The labels hold only where each prompt is. `clones` has a folder `OWNER+NAME` for each repository."""
    for log in json.loads((SETS / f"prompts_{half}.json").read_text(encoding="utf-8")):
        command = ["git", "show", f"{log['commit']}:{log['path']}"]
        shown = subprocess.run(command, cwd=clones / log["repo"].replace("/", "+"), check=True, capture_output=True)
        text = shown.stdout.decode(errors="replace")
        yield from ((label, text[start : start + length]) for start, length, label in log["prompts"])
