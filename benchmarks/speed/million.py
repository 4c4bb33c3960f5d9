"""A million files in one vault: `python -m benchmarks.speed.million --data DIR --work DIR [--size N]`.

The first index is built by `sync` on a terminal, stopped with Ctrl-C, killed, and finished. It needs POSIX for that.
"""

import argparse
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from typing import NamedTuple

from benchmarks.speed import corpus, floors, material, reads, writes
from benchmarks.speed.measure import GONCHO, Job, Result, require, run

_BAR = re.compile(rb"Indexing +\[[#-]+\] +(\d+)/(\d+)")
_MB = 2**20 if sys.platform == "darwin" else 2**10


class Attempt(NamedTuple):
    """`done` and `total` are the last that the progress bar showed, or 0 if it showed nothing."""

    done: int
    total: int
    seconds: float
    cpu_seconds: float
    peak_mb: float


def sync(vault: Path, stop: signal.Signals | None) -> Attempt:
    """With `stop`, the signal is sent once the bar shows a quarter. Only Ctrl-C reaches the workers too."""
    screen, terminal = pty.openpty()
    start, done, total = time.perf_counter(), 0, 0
    command = [*GONCHO, "--vault", vault, "--retrieval", "lexical", "sync"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, start_new_session=True)
    os.close(terminal)
    sent = False
    with suppress(OSError), open(screen, "rb", buffering=0) as shown:  # Linux ends a terminal's output with an error
        while text := shown.read(4096):
            done, total = map(int, [(done, total), *_BAR.findall(text)][-1])
            if stop and not sent and total / 4 <= done < total:
                (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
                sent = True
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    require(sent or process.returncode == 0, f"`sync` failed with {process.returncode}.")
    return Attempt(done, total, time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / _MB)


def first_index(vault: Path, size: int) -> float:
    """Returns the peak memory."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it, as would `sync`
    shutil.rmtree(vault / ".goncho" / "cache", ignore_errors=True)
    attempts = [sync(vault, stop) for stop in (signal.SIGINT, signal.SIGKILL, None)]
    for how, stopped, resumed in zip(("Ctrl-C", "a kill"), attempts, attempts[1:], strict=False):
        if stopped.done == stopped.total:
            show(f"First index, after {how}", "too quick to stop", "resumes", None)
        else:
            again = resumed.total - (stopped.total - stopped.done)
            figure = f"stopped at {stopped.done:,} of {stopped.total:,}, then did {resumed.total:,}"
            show(f"First index, after {how}", figure, "a twentieth done again at most", again <= size / 20)
    stored = sum(entry.stat().st_size for entry in floors.walk(vault / ".goncho" / "cache")) / 2**20
    show("First index, in all", f"{sum(one.seconds for one in attempts):,.0f} s, for {stored:,.0f} MB", "", None)
    last = attempts[-1]
    if last.total:  # a killed run's workers are not counted
        show("First index, CPU time of the last run", f"{1000 * last.cpu_seconds / last.total:.2f} ms a file", "", None)
    return max(one.peak_mb for one in attempts)


def apart(measure: Callable[[Job], Iterator[Result]], job: Job) -> tuple[dict[str, Result], float]:
    """The results, and the peak memory of the largest process, git's included."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_measured, measure, job).result()


def _measured(measure: Callable[[Job], Iterator[Result]], job: Job) -> tuple[dict[str, Result], float]:
    results = {result.name: result for result in measure(job)}
    return results, max(getrusage(who).ru_maxrss for who in (RUSAGE_SELF, RUSAGE_CHILDREN)) / _MB


def show(work: str, figure: str, target: str, is_met: bool | None) -> None:
    print(f"| {work} | {figure} | {target} | {({True: 'met', False: 'MISSED', None: ''})[is_met]} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the number of samples, for a trial")
    parser.add_argument("--keep-index", action="store_true", help="use the index that is there")
    options = parser.parse_args()
    job = Job(options.work.resolve(), options.size, options.scale)
    question = material.load(job.work, options.data).questions[0]
    vault = corpus.sized(job.work, job.size)
    if corpus.git(vault, "rev-parse", "HEAD") != vault.with_suffix(".ready").read_text():
        corpus.restore(vault)
    os.environ["GONCHO_RETRIEVAL"] = "lexical"
    print(f"| Work at {job.size:,} files | Result | Target | |\n|---|---|---|---|", flush=True)
    peaks = {} if options.keep_index else {"the first index": first_index(vault, job.size)}
    ran = run(*GONCHO, "--vault", vault, "search", question, may_find=True)
    show("The command `search`, with no resident process", f"{ran.ms / 1000:.1f} s", "", None)
    for name, measure in (("search", reads.search), ("pack", reads.pack)):
        results, peaks[f"a {name}"] = apart(measure, job)
        warm = results[name]
        show(f"A warm {name}", f"{warm.median:.0f} ms, p95 {warm.p95:.0f} ms", "250 ms", warm.median <= 250)
    try:
        results, peaks["a save"] = apart(writes.remember, job)
        ours, floor = results["remember"].median, apart(writes.remember_floor, job)[0]["remember.floor"].median
    finally:
        corpus.restore(vault)
    figure = f"{ours:,.0f} ms, which is {ours / floor:.2f}× git's plumbing"
    show("A committed save", figure, "2×", ours <= 2 * floor)
    for name, peak in peaks.items():
        show(f"Peak memory of {name}", f"{peak:,.0f} MB", "1 GB", peak < 1024)


if __name__ == "__main__":
    main()
