"""`python -m benchmarks.stress`. Exits 1 if any guarantee was broken. Needs Linux or macOS."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.stress.audit import Outcome
from benchmarks.stress.converge import converge
from benchmarks.stress.crowd import crowd
from benchmarks.stress.disk import full_disk
from benchmarks.stress.kills import kills
from benchmarks.stress.person import person
from benchmarks.stress.purges import purges
from benchmarks.stress.together import together
from benchmarks.stress.work import PERSON

SCENARIOS: dict[str, Callable[[Path, argparse.Namespace], Outcome]] = {
    "crowd": lambda folder, given: crowd(folder, given.seed, 8, 2 if given.short else 40),
    "kills": lambda folder, given: kills(folder, given.seed, given.kills or (12 if given.short else 500)),
    "disk": lambda folder, given: full_disk(folder, given.seed, 4 if given.short else 40, not given.no_mount),
    "clones": lambda folder, given: converge(folder, given.seed, 2 if given.short else 30),
    "purges": lambda folder, given: purges(folder, given.seed, 4, 2 if given.short else 25),
    "together": lambda folder, given: together(folder, given.seed, 1 if given.short else 10),
    "person": lambda folder, given: person(folder, given.seed, 3, 1 if given.short else 25),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stress", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--seed", type=int, default=1, help="fixes the work and the delays, but not the scheduler")
    parser.add_argument("--kills", type=int, help="how many, in place of 500")
    parser.add_argument("--short", action="store_true", help="the same scenarios in a few seconds")
    parser.add_argument("--no-mount", action="store_true", help="use a file size limit even where a tmpfs is allowed")
    parser.add_argument("--keep", action="store_true", help="keep the vaults, to look into a failure")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="goncho-stress-") as aside:
        work = Path(tempfile.mkdtemp(prefix="goncho-stress-") if given.keep else aside).resolve()
        _isolate(work)
        failed = [_run(name, work / name, given) for name in given.only]
    print(*(["The vaults are in", work] if given.keep else []), "FAILED" if any(failed) else "passed")
    return int(any(failed))


def _isolate(work: Path) -> None:
    """Keep the user's own settings out of the run."""
    for name in [name for name in os.environ if name.startswith(("GONCHO_", "GIT_"))]:
        del os.environ[name]
    (work / "gitconfig").write_text(f"[user]\nname = {PERSON}\nemail = person@example.invalid\n[gc]\nauto = 0\n")
    os.environ.update(GIT_CONFIG_GLOBAL=str(work / "gitconfig"), GIT_CONFIG_NOSYSTEM="1")
    os.environ.update(GONCHO_CONFIG_DIR=str(work / "config"), GONCHO_RETRIEVAL="lexical")


def _run(name: str, folder: Path, given: argparse.Namespace) -> bool:
    folder.mkdir()
    started = time.monotonic()
    outcome = SCENARIOS[name](folder, given)
    counts = ", ".join(f"{number:,} {what}" for what, number in outcome.counts.items())
    print(f"{name}: {len(outcome.failures)} failures in {time.monotonic() - started:.0f} s; {counts}", flush=True)
    for failure in outcome.failures[:20]:
        print(f"  {failure}", flush=True)
    return bool(outcome.failures)


if __name__ == "__main__":
    sys.exit(main())
