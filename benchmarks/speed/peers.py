"""basic-memory and bettermemory, each in an environment of its own, lexical, and with no use of the network."""

import json
import os
import random
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed import corpus, material
from benchmarks.speed.measure import GONCHO, Job, Ran, Result, of_runs, require, run
from benchmarks.speed.reads import QUESTIONS
from benchmarks.speed.stdio import connected

VERSIONS = {"basic-memory": "0.24.1", "bettermemory": "8.0.0"}
# Ten times as many files would keep basic-memory busy for a large part of an hour.
LARGEST = 1000
_QUIET = {
    "BASIC_MEMORY_NO_PROMOS": "1",
    "BASIC_MEMORY_AUTO_UPDATE": "false",
    "BASIC_MEMORY_LOGFIRE_ENABLED": "false",
    "BASIC_MEMORY_FORCE_LOCAL": "true",
    "BASIC_MEMORY_DEFAULT_SEARCH_TYPE": "text",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
}
# Without these, bettermemory sends a personal sentence back with a question, and stores nothing.
_UNASKED = {"acknowledge_transient": True, "acknowledge_user_claim": True, "force": True}


def install(work: Path, python: str) -> dict[str, str]:
    for name, version in VERSIONS.items():
        ready = work / "peers" / name / f"{version}.ready"
        if not ready.exists():
            if not (found := shutil.which(os.path.expanduser(python))):
                sys.exit(f"There is no {python} for the peers. Pass --peer-python PATH, or --no-peers.")
            subprocess.run([found, "-m", "venv", ready.parent], check=True)
            pip = ["-I", "-m", "pip", "install", "-q", "--compile", "--disable-pip-version-check"]
            subprocess.run([_program(work, name, "python"), *pip, f"{name}=={version}"], check=True)
            ready.touch()
    return VERSIONS


def basic_memory_index(job: Job) -> Iterator[Result]:
    home = _home(job, "basic-memory")
    shutil.rmtree(home, ignore_errors=True)
    (home / "notes").mkdir(parents=True)
    _basic_memory(job, "reindex", "--search")  # untimed, like `goncho-md init`: it makes the tables
    shutil.copytree(corpus.sized(job.work, job.size) / corpus.SHELF, home / "notes", dirs_exist_ok=True)
    ran = _basic_memory(job, "reindex", "--search")
    require(f"{job.size + 1} indexed, 0 failed" in " ".join(ran.output.split()), f"Not all was indexed: {ran.output}")
    (home / "indexed").touch()
    yield of_runs("cold.peer", job.size, [ran])


def basic_memory_search(job: Job) -> Iterator[Result]:
    if not (_home(job, "basic-memory") / "indexed").exists():
        yield from basic_memory_index(job)
    questions = material.load(job.work).questions
    runs = [_basic_memory(job, "tool", "search-notes", questions[n], "--json") for n in job.rounds(3, 10, least=2)]
    require(any(json.loads(ran.output)["results"] for ran in runs), "basic-memory found nothing.")
    yield of_runs("cli.peer", job.size, runs)


def bettermemory_search(job: Job) -> Iterator[Result]:
    shutil.rmtree(_home(job, "bettermemory") / "store", ignore_errors=True)
    files = sorted((corpus.sized(job.work, job.size) / corpus.SHELF).glob("*/**/*.md"))
    texts = [file.read_text("utf-8").split("---\n", 2)[-1] for file in files]
    questions = material.load(job.work).questions
    given = {"texts": texts, "warm": questions[-3:], "questions": questions[: job.scaled(QUESTIONS, 5)]}
    script = Path(__file__).with_name("ask_bettermemory.py")
    ran = _run(job, "bettermemory", "python", "-I", script, given=json.dumps(given))
    for name, (samples, answered) in json.loads(ran.output).items():
        require(answered, "bettermemory found nothing.")
        note = f"{answered} of {len(samples)} questions had hits"
        yield Result(f"search.{name}", job.size, samples, peak_mb=ran.peak_mb, note=note)


def bettermemory_index(job: Job) -> Iterator[Result]:
    if not (_home(job, "bettermemory") / "store").exists():
        yield from bettermemory_search(job)
    runs = [_run(job, "bettermemory", "bettermemory", "reindex") for _ in job.rounds(5, 5)]
    require(str(job.size) in runs[-1].output, f"Not all was indexed: {runs[-1].output}")
    yield of_runs("cold.bettermemory", job.size, runs)


def as_servers(job: Job) -> Iterator[Result]:
    """A search and a save through each MCP server, with the same files, questions and texts."""
    if not (_home(job, "bettermemory") / "store").exists():
        yield from bettermemory_search(job)
    if not (_home(job, "basic-memory") / "indexed").exists():
        yield from basic_memory_index(job)
    source = material.load(job.work)
    questions, rng = source.questions[: job.scaled(30)], random.Random(5)
    texts = [" ".join(source.sentences(rng, 2)) for _ in questions]
    servers = {
        "": (
            [*GONCHO, "--vault", corpus.sized(job.work, job.size), "mcp"],
            lambda question: ("goncho_search", {"query": question}),
            lambda text: ("goncho_remember", {"content": text}),
        ),
        "bettermemory": (
            [_program(job.work, "bettermemory", "bettermemory")],
            lambda question: ("memory_search", {"query": question, "max_results": 10}),
            lambda text: ("memory_write", {"content": text, "scopes": ["bench"], **_UNASKED}),
        ),
        "basic-memory": (
            [_program(job.work, "basic-memory", "basic-memory"), "mcp"],
            lambda question: ("search_notes", {"query": question}),
            lambda text: ("write_note", {"title": uuid.uuid4().hex, "content": text, "directory": "new"}),
        ),
    }
    for peer, (command, search, save) in servers.items():
        folder, env = (_home(job, peer), _environment(job, peer)) if peer else (corpus.project(job.work), None)
        kept = folder if peer else corpus.sized(job.work, job.size)
        before = len([*kept.rglob("*.md")])
        with connected(command, folder, env) as ask:
            for name, call, inputs in (("tool-search", search, questions), ("tool-save", save, texts)):
                samples = [ask("tools/call", {"name": tool, "arguments": it})[0] for tool, it in map(call, inputs)]
                yield Result(f"{name}.{peer}".rstrip("."), job.size, samples)
        require(len([*kept.rglob("*.md")]) - before > len(texts) / 2, f"{peer or 'goncho-md'} saved too few.")
    for peer in VERSIONS:  # they now hold more than the vault's files
        shutil.rmtree(_home(job, peer))


def _basic_memory(job: Job, *arguments: str) -> Ran:
    return _run(job, "basic-memory", "basic-memory", *arguments)


def _run(job: Job, peer: str, program: str, *arguments: object, given: str = "") -> Ran:
    env = _environment(job, peer)
    return run(_program(job.work, peer, program), *arguments, cwd=_home(job, peer), env=env, given=given)


def _environment(job: Job, peer: str) -> dict[str, str]:
    home = _home(job, peer)
    home.mkdir(parents=True, exist_ok=True)
    foreign = ("PYTHONPATH", "XDG_", "BASIC_MEMORY_", "BETTERMEMORY_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | _QUIET
    env |= {"HOME": str(home), "USERPROFILE": str(home), "BASIC_MEMORY_HOME": str(home / "notes")}
    return env | {"BETTERMEMORY_DIR": str(home / "store")}


def _home(job: Job, peer: str) -> Path:
    return job.work / "peers" / f"{peer}-home-{job.size}"


def _program(work: Path, peer: str, name: str) -> Path:
    return work / "peers" / peer / ("Scripts" if os.name == "nt" else "bin") / name
