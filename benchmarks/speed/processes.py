"""Whole processes, from start to exit."""

import json
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed import corpus, floors, material
from benchmarks.speed.measure import GONCHO, Job, Ran, Result, of_runs, require, run


def goncho(job: Job, vault: Path, *arguments: str, given: str = "") -> Ran:
    return run(*GONCHO, "--vault", vault, *arguments, cwd=corpus.project(job.work), given=given)


def cold(job: Job) -> Iterator[Result]:
    vault, runs = corpus.sized(job.work, job.size), []
    cache = vault / ".goncho" / "cache"
    for _ in job.rounds(5, 3, least=1):
        shutil.rmtree(cache, ignore_errors=True)
        runs.append(goncho(job, vault, "sync", "--json"))
    # Any command that counts memories would finish the index first, so its size is the evidence.
    written = sum(entry.stat().st_size for entry in floors.walk(cache))
    require(written > 200 * job.size and not json.loads(runs[-1].output)["problems"], "Not every file was indexed.")
    yield of_runs("cold", job.size, runs, f"an index of {written / 2**20:,.1f} MB")
    yield Result("cold-cpu", job.size, [ran.cpu_ms for ran in runs])


def cold_floor(job: Job) -> Iterator[Result]:
    command = sys.executable, "-P", floors.__file__, corpus.sized(job.work, job.size) / corpus.SHELF, floor_index(job)
    runs = [run(*command) for _ in job.rounds(5, 2, least=1)]
    yield of_runs("cold.floor", job.size, runs)
    yield Result("cold-cpu.floor", job.size, [ran.cpu_ms for ran in runs])


def floor_index(job: Job) -> Path:
    return job.work / f"floor-{job.size}.db"


def cli(job: Job) -> Iterator[Result]:
    vault = corpus.sized(job.work, job.size)
    yield _searches("cli", job, vault)


def hook(job: Job) -> Iterator[Result]:
    vault = corpus.sized(job.work, job.size)
    yield _prompts("hook", job, vault)


def history(job: Job) -> Iterator[Result]:
    vault = history_vault(job)
    goncho(job, vault, "sync")
    # The oldest claims are the worst case: their history reaches back to the start.
    claims = sorted(path.relative_to(vault).as_posix() for path in vault.glob(f"{corpus.SHELF}/claims/2025-0[12]/*.md"))
    note = f"{int(corpus.git(vault, 'rev-list', '--count', 'HEAD')):,} commits"
    logs, plain = [], []
    for number in job.rounds(7, 6):
        path = claims[number % len(claims)]
        logs.append(goncho(job, vault, "log", path[-13:-3], "--json"))
        plain.append(run("git", "log", "--format=%H", "--", path, cwd=vault))
        listed = [commit["sha"] for commit in json.loads(logs[-1].output)["commits"]]
        require(listed and set(listed) <= set(plain[-1].output.split()), "The log is not that of the claim.")
    yield of_runs("log", 0, logs, note)
    yield of_runs("log.floor", 0, plain)
    yield of_runs("status", 0, [goncho(job, vault, "status", "--json") for _ in job.rounds(7, 3)], note)
    yield of_runs("status.floor", 0, [run("git", "status", "--porcelain", cwd=vault) for _ in job.rounds(7, 1)])


def history_vault(job: Job) -> Path:
    return corpus.long_history(job.work, job.scaled(10_000), job.scaled(50_000))


def profile_vaults(job: Job) -> tuple[Path, Path]:
    size = job.scaled(1000, 30)
    return corpus.many_profiles(job.work, size, job.scaled(1000)), corpus.many_profiles(job.work, size, 1)


def profiles(job: Job) -> Iterator[Result]:
    """The two vaults take turns, so that a slow moment costs both the same."""
    vaults, questions = profile_vaults(job), material.load(job.work).questions
    for vault in vaults:
        corpus.restore(vault)
        goncho(job, vault, "sync")
    for command in ("search", "remember"):
        pairs = [[goncho(job, vault, command, questions[n]) for vault in vaults] for n in job.rounds(11, 4)]
        yield of_runs(f"profiles-{command}", 0, [pair[0] for pair in pairs])
        yield of_runs(f"profiles-{command}.alone", 0, [pair[1] for pair in pairs])


@contextmanager
def daemon(job: Job, vault: Path) -> Iterator[None]:
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([*GONCHO, "--vault", str(vault), "watch"], stdout=quiet, stderr=quiet)
    try:
        while not json.loads(goncho(job, vault, "status", "--json").output)["daemon"]:
            require(process.poll() is None, "The daemon stopped.")
        time.sleep(job.scale * (3 + job.size / 40_000))  # for its first scan, and to warm up
        yield
        require(process.poll() is None, "The daemon stopped.")
    finally:
        process.terminate()
        process.wait()


def _searches(name: str, job: Job, vault: Path) -> Result:
    questions = material.load(job.work).questions
    runs = [goncho(job, vault, "search", questions[number], "--json") for number in job.rounds(20, 2, least=5)]
    require(any(json.loads(ran.output)["hits"] for ran in runs), "No search found anything.")
    return of_runs(name, job.size, runs)


def _prompts(name: str, job: Job, vault: Path) -> Result:
    questions, runs = material.load(job.work).questions, []
    event = {"hook_event_name": "UserPromptSubmit", "cwd": str(corpus.project(job.work))}
    for number in job.rounds(20, 2, least=5):
        # A session is not told the same thing twice, so each prompt is the first of a new one.
        asked = event | {"session_id": uuid.uuid4().hex, "prompt": questions[number]}
        runs.append(goncho(job, vault, "hook", given=json.dumps(asked)))
    answered = sum("additionalContext" in ran.output for ran in runs)
    require(answered, "The hook never gave any context.")
    return of_runs(name, job.size, runs, f"{answered} of {len(runs)} prompts got context")
