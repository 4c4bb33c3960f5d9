"""Results, and the two ways to get one: time calls in this process, or time whole processes."""

import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

GONCHO = (sys.executable, "-P", "-m", "goncho_md")


class MeasureError(Exception):
    """The work was not done, or not done right, so its time means nothing."""


@dataclass(frozen=True)
class Result:
    """`size` is the number of files, or 0 where the measure has a vault of its own."""

    name: str
    size: int
    samples: list[float] = field(default_factory=list)
    unit: str = "ms"
    peak_mb: float | None = None
    note: str = ""
    error: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def p95(self) -> float:
        return sorted(self.samples)[math.ceil(0.95 * len(self.samples)) - 1]


@dataclass(frozen=True)
class Job:
    """`scale` shrinks sample counts, waits and the fixed workloads, for a trial run."""

    work: Path
    size: int
    scale: float = 1.0

    def scaled(self, count: int, least: int = 2) -> int:
        return max(round(count * self.scale), least)

    def rounds(self, most: int, seconds: float, least: int = 3) -> Iterator[int]:
        """Count to `most`, or stop early once `seconds` are spent."""
        end = time.monotonic() + seconds
        for number in range(self.scaled(most)):
            if number >= least and time.monotonic() > end:
                return
            yield number


@dataclass(frozen=True)
class Ran:
    ms: float
    peak_mb: float | None
    output: str
    cpu_ms: float


def cpu_ms() -> float:
    """What this process and its finished children have used. Unlike the clock, it holds on a busy machine."""
    times = os.times()
    return 1000 * (time.process_time() + times.children_user + times.children_system)


def timed(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - start)


def run(
    *command: object,
    cwd: Path | None = None,
    given: str = "",
    env: Mapping[str, str] | None = None,
    may_find: bool = False,
) -> Ran:
    """With `may_find`, exit status 1 is a finding and no failure."""
    launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launch.py")), *map(str, command)]
    done = subprocess.run(launcher, cwd=cwd, env=env, input=given.encode(), capture_output=True)
    if done.returncode not in (0, may_find):
        said = (done.stderr or done.stdout).decode("utf-8", "replace").strip()
        raise MeasureError(f"Exit {done.returncode}: {said[-1500:]}")
    return Ran(*json.loads(done.stdout))


def of_runs(name: str, size: int, runs: Sequence[Ran], note: str = "") -> Result:
    peak = max((ran.peak_mb for ran in runs if ran.peak_mb), default=None)
    return Result(name, size, [ran.ms for ran in runs], peak_mb=peak, note=note)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise MeasureError(otherwise)
