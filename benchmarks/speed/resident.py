"""Work that a resident process does, its start, and a search beside a writer.

Each run takes turns with its floor.
"""

import json
import sqlite3
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing

from benchmarks.speed import corpus, material, reads
from benchmarks.speed.measure import GONCHO, Job, Ran, Result, of_runs, require, run
from benchmarks.speed.processes import daemon, goncho
from benchmarks.speed.stdio import connected

_COMMANDS = ("git status", "pytest -q tests", "ls -la src", "npm run build", "grep -rn limit src")
_CLIENT_MB = 20  # a process that does the work itself needs more
_SDK = "import mcp.server.lowlevel, mcp.server.stdio; print(flush=True)"


def beside(job: Job) -> Iterator[Result]:
    vault = corpus.sized(job.work, job.size)
    questions = material.load(job.work).questions
    files = list(dict(corpus.SYMBOLS))

    def tool(name: str, **arguments: str) -> Ran:
        return _hook(job, "lexical", hook_event_name="PreToolUse", tool_name=name, tool_input=arguments)

    with daemon(job, vault):
        yield from _in_turns("tool-daemon", job, lambda n: tool("Bash", command=_COMMANDS[n % len(_COMMANDS)]))
        yield from _in_turns("read-daemon", job, lambda n: tool("Read", file_path=files[n % len(files)]), "Memory")
        yield from _in_turns("hook-daemon", job, lambda n: _prompt(job, "lexical", questions[n]), "Memory")
        yield from _in_turns("cli-daemon", job, lambda n: goncho(job, vault, "search", questions[n], "--json"), "path")


def beside_by_meaning(job: Job) -> Iterator[Result]:
    vault = corpus.sized(job.work, job.size)
    questions = material.load(job.work).questions
    reads.seed_vectors(job)
    with daemon(job, vault):
        # A hook does not say how it searched. A search is handed over only once the model is loaded.
        for _ in range(10):
            ran = goncho(job, vault, "--retrieval", "hybrid", "search", questions[-1], "--json")
            if _was_handed_over(ran):
                break
        require(_was_handed_over(ran) and not json.loads(ran.output)["warnings"], "The resident has no model.")
        yield from _in_turns("hybrid-daemon", job, lambda n: _prompt(job, "hybrid", questions[n]), "Memory")


def _hook(job: Job, retrieval: str, **event: object) -> Ran:
    """A session is not told the same thing twice, so each event is the first of a new one."""
    given = json.dumps({"session_id": uuid.uuid4().hex, "cwd": str(corpus.project(job.work)), **event})
    return goncho(job, corpus.sized(job.work, job.size), "--retrieval", retrieval, "hook", given=given)


def _prompt(job: Job, retrieval: str, text: str) -> Ran:
    return _hook(job, retrieval, hook_event_name="UserPromptSubmit", prompt=text)


def _was_handed_over(ran: Ran) -> bool:
    return (ran.peak_mb or 0) < _CLIENT_MB


def _in_turns(name: str, job: Job, work: Callable[[int], Ran], sign: str = "") -> Iterator[Result]:
    """`sign` is in an answer that has found something."""
    pairs = [(work(number), run(sys.executable, "-P", "-c", "")) for number in job.rounds(40, 12, least=5)]
    runs = [ran for ran, _ in pairs]
    found = sum(bool(ran.output) and sign in ran.output for ran in runs)
    require(found or not sign, f"Nothing was ever found for {name}.")
    note = f"of {len(runs)}, {sum(map(_was_handed_over, runs))} were handed over and {found} found something"
    yield of_runs(name, job.size, runs, note)
    yield of_runs(f"{name}.floor", job.size, [floor for _, floor in pairs])


def locked(job: Job) -> Iterator[Result]:
    """A file is saved that the search cannot index, since this process holds the lock."""
    vault = corpus.sized(job.work, job.size)
    questions = material.load(job.work).questions
    pairs = []
    for number in job.rounds(7, 10):
        free = goncho(job, vault, "search", questions[number], "--json")
        index = max(vault.glob(".goncho/cache/*/*-fts5.db"), key=lambda file: file.stat().st_size)
        with closing(sqlite3.connect(index, isolation_level=None)) as db:
            db.execute("BEGIN IMMEDIATE")
            (vault / corpus.SHELF / "locked.md").write_text(f"Edit {number}.")
            pairs.append((goncho(job, vault, "search", questions[number], "--json"), free))
        require('"degraded"' in pairs[-1][0].output, "The search did not say that it may lack an edit.")
        goncho(job, vault, "search", "edit")
    yield of_runs("locked", job.size, [ran for ran, _ in pairs])
    yield of_runs("locked.floor", job.size, [free for _, free in pairs])


def tool_list(job: Job) -> Iterator[Result]:
    """Neither side is charged for its exit."""

    def ours() -> float:
        start = time.perf_counter()
        with connected([*GONCHO, "--vault", corpus.sized(job.work, job.size), "mcp"], corpus.project(job.work)) as ask:
            require(ask("tools/list", {})[1]["tools"], "There are no tools.")
            return 1000 * (time.perf_counter() - start)

    def sdk() -> float:
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, "-P", "-c", _SDK], stdout=subprocess.PIPE) as process:
            require(process.stdout and process.stdout.readline(), "The SDK was not imported.")
            return 1000 * (time.perf_counter() - start)

    pairs = [(ours(), sdk()) for _ in job.rounds(11, 30)]
    yield Result("mcp", job.size, [ms for ms, _ in pairs])
    yield Result("mcp.floor", job.size, [ms for _, ms in pairs])
