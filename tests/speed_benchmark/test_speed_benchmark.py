"""The speed benchmark runs, and judges figures rightly. No test here depends on a time."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmarks.speed import corpus, report
from benchmarks.speed.doors import routes, terminal
from benchmarks.speed.measure import Result
from benchmarks.speed.targets import growth, verdicts
from goncho_md import Memory
from goncho_md.hosts.tools import TOOLS

ANIMALS = ["otter", "heron", "badger", "lynx", "newt"]


@pytest.fixture
def work(tmp_path):
    topics = [[f"The {animal} crossed river number {n} at dawn." for n in range(60)] for animal in ANIMALS]
    questions = [f"When did the {animal} cross the river?" for animal in ANIMALS] * 2
    (tmp_path / "material.json").write_text(json.dumps({"topics": topics, "questions": questions}))
    return tmp_path


def keyed(*results):
    return {(result.name, result.size): result for result in results}


def test_a_tiny_run_writes_the_table_the_json_and_the_plot(work):
    options = ["--data", work, "--work", work, "--out", work / "out", "--sizes", "40", "--scale", "0.002", "--no-peers"]
    command = [sys.executable, "-m", "benchmarks.speed", *options, "--only", "cold", "search", "remember"]
    root = Path(__file__).parents[2]
    subprocess.run(command, cwd=root, env=os.environ | {"PYTHONPATH": str(root)}, check=True)
    results = json.loads((work / "out/results.json").read_text())["results"]
    names = {"cold", "cold.floor", "search", "search.floor", "remember", "remember.floor", "batch"}
    names |= {"cold-cpu", "cold-cpu.floor", "remember-cpu", "remember-cpu.floor", "batch-cpu"}
    assert {result["name"] for result in results} == names
    table = (work / "out/report.md").read_text("utf-8")
    assert "A trial run" in table and "| warm lexical search | 40 |" in table and "≤ 1.3× git plumbing" in table
    assert len(ElementTree.parse(work / "out/cost.svg").findall("{*}polyline")) == 3


@pytest.mark.skipif(os.name == "nt", reason="It needs a terminal of its own.")
def test_a_tiny_run_of_the_million_gives_each_figure_its_target(work):
    options = ["--data", work, "--work", work, "--size", "60", "--scale", "0.002"]
    root = Path(__file__).parents[2]
    command = [sys.executable, "-m", "benchmarks.speed.million", *options]
    table = subprocess.check_output(command, cwd=root, env=os.environ | {"PYTHONPATH": str(root)}, encoding="utf-8")
    judged = dict(re.findall(r"(?m)^\| ([^|]+) \|[^|]+\| ([^|]+) \| (?:met|MISSED) \|$", table))
    wanted = {"A warm search": "250 ms", "A warm pack": "250 ms", "A committed save": "2×"}
    assert judged.items() >= {*wanted.items(), ("Peak memory of the first index", "1 GB")}
    assert not corpus.git(work / "vault-60", "status", "--porcelain")


def test_no_command_or_tool_is_left_untimed():
    lines = (*terminal.EVERYDAY, *terminal.RARER, *terminal.WITH_A_REMOTE, *terminal.WITH_A_TEAM, *terminal.ERASING)
    timed = "\n".join(map(terminal.title, lines))
    documented = re.findall(r"(?m)^###? (.+)$", (Path(__file__).parents[2] / "docs/cli.md").read_text("utf-8"))
    in_other_ways = {"review resolve", "serve", "lsp", "watch", "mcp", "hook"}
    assert {name for name in documented if not re.search(rf"`{name}\b", timed)} == in_other_ways
    assert {tool.name for tool in TOOLS} <= set(routes.TOOLS)


def test_the_corpus_is_a_sound_vault_and_can_be_restored(work):
    vault = corpus.sized(work, 100)
    with Memory.open(vault) as memory:
        memory.remember("Left by a measurement.")
    corpus.restore(vault)
    with Memory.open(vault) as memory:
        status = memory.status()
        assert not status.problems and not status.uncommitted and not memory.search("measurement")
        found = [claim.verdict for claim in memory.verify(corpus.project(work))]
    texts = [file.read_text("utf-8") for file in vault.glob("profiles/default/*/**/*.md")]
    assert len(texts) == 100
    assert found.count("found") == sum("cites:" in text for text in texts) > 0


@pytest.mark.parametrize(
    ("result", "others", "expected"),
    [
        (Result("search", 10_000, [3, 9, 900]), [Result("search.floor", 10_000, [3])], [True]),
        (Result("search", 10_000, [10]), [Result("search.floor", 10_000, [3])], [False]),
        (Result("search", 10_000, [1]), [Result("search.floor", 1000, [3])], [None]),
        (Result("cold", 1000, [100]), [Result("cold.peer", 1000, [5000])], [True, None]),
        (Result("cold", 1000, [101]), [Result("cold.peer", 1000, [5000])], [False, None]),
        (Result("cold", 1000, [101]), [Result("cold.bettermemory", 1000, [201])], [None, False]),
        (Result("save", 1000, [1] * 18 + [201] * 2), [], [False]),
        (Result("save", 1000, [1] * 19 + [201]), [], [True]),
        (Result("chats", 0, [999], "a second"), [], [False]),
        (Result("changed", 100_000, [80], peak_mb=301), [Result("changed", 1000, [50])], [True, False, False]),
        (Result("hybrid", 100_000, [40], peak_mb=340), [Result("hybrid.floor", 100_000, [10])], [False, True]),
    ],
)
def test_targets(result, others, expected):
    assert [verdict.met for verdict in verdicts(result, keyed(result, *others))] == expected


def test_growth_of_time_memory_and_rates():
    results = keyed(
        *(Result("cold", size, [ms], peak_mb=mb) for size, ms, mb in [(10, 1, 1), (100, 10, 2), (1000, 13, 40)]),
        *(Result("batch", size, [rate], "a second") for size, rate in [(10, 1000), (100, 50)]),
    )
    assert [(step.name, step.met) for step in growth(results)] == [("cold", True), ("cold", False), ("batch", False)]


def test_a_failure_and_a_miss_are_both_shown():
    results = (
        Result("step pack", 1000, error="No pack."),
        Result("pack", 10_000, [51]),
        Result("pack.floor", 10_000, [25]),
    )
    text = report.markdown(keyed(*results), {})
    assert "step pack at 1,000: No pack." in text and "| ≤ 1.5× the search alone | **missed** (2.04×) |" in text


def test_the_worst_ratio_is_first():
    times = {"slow": 90, "slow.floor": 30, "worst": 50, "worst.floor": 5, "alone": 500}
    text = report.markdown(keyed(*(Result(name, 10, [ms]) for name, ms in times.items())), {})
    assert "| worst | 10 | 50.0 ms | 5.00 ms | 10.0× |  |\n| slow | 10 | 90.0 ms | 30.0 ms | 3.0× |  |\n\n" in text
