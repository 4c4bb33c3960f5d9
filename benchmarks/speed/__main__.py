"""python -m benchmarks.speed --data DIR"""

import argparse
import compileall
import os
import platform
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import goncho_md
from benchmarks.speed import corpus, material, peers, processes, report
from benchmarks.speed.measure import Job, MeasureError, Result
from benchmarks.speed.rows import ROWS, Row, Step, take

_HERE = Path(__file__).resolve().parent
_OUT = _HERE.parent / "out"


def main() -> int:
    options = _options()
    work, sizes = options.work.resolve(), sorted(options.sizes)
    rows = [row for name, row in ROWS.items() if name in options.only]
    rivals = [step for row in rows for step in row.peers if not options.no_peers and sizes[0] <= peers.LARGEST]
    _isolate(work)
    material.load(work, options.data)
    fixed, jobs = Job(work, 0, options.scale), [Job(work, size, options.scale) for size in sizes]
    sized = [row for row in rows if row.sized]
    for job in jobs if any(not row.own_vault for row in sized) else ():
        corpus.sized(work, job.size)
    for row in rows:
        if row.prepare:
            row.prepare(fixed)
    about = _about(options.scale) | (peers.install(work, options.peer_python) if rivals else {})
    if options.prepare:
        return 0
    results: dict[tuple[str, int], Result] = {}
    start = time.monotonic()

    def keep(result: Result) -> None:
        results[result.name, result.size] = result
        report.write(options.out, results, about)
        said = result.error or report.amount(result.median, result.unit)
        print(f"{time.monotonic() - start:4.0f} s  {result.name} {result.size or ''}: {said}", file=sys.stderr)

    def measure(step: Step, job: Job) -> None:
        try:
            for result in take(step, job):
                keep(result)
        except MeasureError as error:
            keep(Result(f"step {step.__name__}", job.size, error=str(error)))

    for job in jobs if sized else ():
        spoiled = True  # by an earlier run that was cut short, for all we know
        for row in sized:
            if spoiled and not row.own_vault:
                _reset(job, row)
            for step in row.steps:
                measure(step, job)
            spoiled = spoiled if row.own_vault else row.writes
    for step in (step for row in rows if not row.sized for step in row.steps):
        measure(step, fixed)
    # basic-memory takes minutes, so nothing waits for it.
    for step in rivals:
        corpus.restore(corpus.sized(work, sizes[0]))
        measure(step, jobs[0])
    print(report.markdown(results, about))
    return int(any(result.error for result in results.values()))


def _reset(job: Job, row: Row) -> None:
    vault = corpus.sized(job.work, job.size)
    corpus.restore(vault)
    if row is not ROWS["cold"]:
        processes.goncho(job, vault, "sync")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description="Measure goncho-md's speed.")
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds locomo/ and beam/")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000], help="numbers of files")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS), metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--work", type=Path, default=_OUT / "speed-work", help="keeps vaults and peers between runs")
    parser.add_argument("--out", type=Path, default=_OUT / "speed")
    parser.add_argument("--no-peers", action="store_true", help="leave out basic-memory and bettermemory")
    parser.add_argument("--peer-python", default="python3.12", help="Python 3.12 or newer, to install the peers with")
    parser.add_argument("--prepare", action="store_true", help="make the vaults and install the peers, then stop")
    parser.add_argument("--scale", type=float, default=1.0, help="under 1, a trial run with less of everything")
    return parser.parse_args()


def _isolate(work: Path) -> None:
    """Every process gets this copy of the code, compiled, and none of the user's settings."""
    package = Path(goncho_md.__file__).parent
    for name in [name for name in os.environ if name.startswith("GONCHO_") and name != "GONCHO_RUNTIME_DIR"]:
        del os.environ[name]
    path = os.pathsep.join(dict.fromkeys(map(str, (package.parent, _HERE.parent.parent))))
    os.environ.update(GONCHO_RETRIEVAL="lexical", GONCHO_CONFIG_DIR=str(work / "config"), PYTHONPATH=path)
    os.environ.update(VISUAL="true", EDITOR="true")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for folder in (package, _HERE):
        compileall.compile_dir(folder, quiet=1)


def _about(scale: float) -> dict[str, object]:
    describe = ["git", "describe", "--always", "--dirty"]
    return {
        "commit": subprocess.run(describe, cwd=_HERE, capture_output=True, text=True).stdout.strip() or "unknown",
        "platform": platform.platform(),
        "cores": os.cpu_count(),
        "load at start": round(os.getloadavg()[0], 2) if hasattr(os, "getloadavg") else "unknown",
        "python": platform.python_version(),
        "sqlite": sqlite3.sqlite_version,
        "git": corpus.git(_HERE, "version").removeprefix("git version "),
        "scale": scale,
    }


if __name__ == "__main__":
    sys.exit(main())
