"""Speed as counts of work, so that a regression fails on any machine."""

import json
import os
import subprocess
import sys
import threading
import time

import pytest
from support import eventually, put

from goncho_md import Memory, Message
from goncho_md.git.repo import Repo
from goncho_md.index import indexes, update, watcher
from goncho_md.vault import document
from goncho_md.vault.folder import Folder

HEAVY = {"git", "watchdog", "numpy", "onnxruntime", "mcp", "yaml", "markdown_it", "whoosh", "filelock", "fastapi"}
HEAVY |= {"goncho_md.vault.document", "tempfile", "bs4"}
LOADED = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from goncho_md.__main__ import run
run()
"""


def calls(monkeypatch, owner, name):
    seen, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **options: seen.append(args) or original(*args, **options))
    return seen


def modules(*args, stdin=""):
    done = subprocess.run([sys.executable, "-c", LOADED, *map(str, args)], input=stdin, capture_output=True, text=True)
    assert "hammers" in done.stdout, done.stderr
    return set(done.stderr.split())


def test_a_search_and_a_hook_load_nothing_heavy(mem, project):
    project.commit({"tools.txt": "x"})
    mem.remember("The hammers are listed in `tools.txt`.", root=project)
    time.sleep(0.1)  # files saved within the clock's last tick are read again
    mem.context("hammers", root=project)
    assert not HEAVY & modules("--vault", mem.path, "search", "hammers")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(project), "prompt": "hammers"}
    assert not HEAVY & modules("--vault", mem.path, "hook", stdin=json.dumps(event))


def test_a_batch_starts_no_more_processes_than_one_write(mem, monkeypatch):
    mem.remember("Warm.")
    started = calls(monkeypatch, Repo, "call")
    mem.remember("One.")
    alone = len(started)
    with mem.batch():
        for number in range(30):
            mem.remember(f"Shelf{number} holds part{number}.")
    assert (alone <= 5, len(started) - alone) == (True, alone)


def test_an_append_parses_one_bounded_segment(mem, monkeypatch):
    mem.add_messages("long", [Message("Ana", f"This is the turn {number}.") for number in range(450)])
    parsed = calls(monkeypatch, document, "read_turns")
    mem.add_messages("long", [Message("Ana", "One more.")])
    assert [body.count("\n## ") for body, *_ in parsed] == [51]


def test_known_paths_cost_no_scan(mem, monkeypatch):
    paths = [f"profiles/default/{number}.md" for number in range(20)]
    for path in paths:
        put(mem.path, path, "Old.")
    mem.sync()
    put(mem.path, paths[3], "New.")
    walked, parsed = calls(monkeypatch, Folder, "walk"), calls(monkeypatch, document, "parse")
    assert mem.reindex(paths[:5]).changed == 1
    assert (len(walked), len(parsed)) == (0, 1)


@pytest.mark.parametrize("start", [update._START, "raise SystemExit"])
def test_workers_build_the_same_index_and_may_fail(mem, monkeypatch, start):
    for number in range(30):
        put(mem.path, f"profiles/default/{number}.md", f"Crate {number} holds bolts.")
    expected = mem.search("crate bolts", 50)
    mem.close()
    for file in mem.path.glob(".goncho/cache/*/*.db*"):
        file.unlink()
    monkeypatch.setattr(update, "_SPREAD_FROM", 10)
    monkeypatch.setattr(update, "_PARCEL", 4)
    monkeypatch.setattr(update, "_START", start)
    with Memory.open(mem.path) as again:
        assert again.search("crate bolts", 50) == expected


def test_beside_a_daemon_a_reader_scans_nothing_and_misses_nothing(mem, monkeypatch):
    monkeypatch.setattr(indexes, "_ASK_DAEMON_FROM", 0)
    monkeypatch.setattr(watcher, "_PATIENCE", 30)
    stop, rounds = threading.Event(), []
    daemon = threading.Thread(target=mem.watch, args=(stop,), kwargs={"quiet": 600, "report": rounds.append})
    daemon.start()
    try:
        eventually(lambda: rounds)
        walked = calls(monkeypatch, Folder, "walk")
        for word in ("otter", "heron", "stoat"):
            put(mem.path, "profiles/default/animal.md", f"The {word}.")
            with Memory.open(mem.path) as reader:
                assert [hit.text for hit in reader.search(word)] == [f"The {word}."]
        assert not walked
    finally:
        stop.set()
        daemon.join()
    assert not list(mem.path.glob("profiles/.goncho-*"))


def test_a_hook_that_must_list_the_project_asks_git_only_after_a_change(mem, project):
    project.commit({"kit/tools.txt": "x"})
    put(mem.path, "profiles/default/claims/a.md", "---\ncreated: 2026-01-01\n---\nThe hammers are in `tools.txt`.\n")
    time.sleep(0.1)
    assert [item.verdict for item in mem.context("hammers", root=project).items] == ["found"]
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(project), "prompt": "hammers"}
    assert "git" not in modules("--vault", mem.path, "hook", stdin=json.dumps(event))
    os.remove(f"{os.fspath(project)}/kit/tools.txt")
    with Memory.open(mem.path) as later:
        assert [warning.kind for warning in later.context("hammers", root=project).warnings] == ["stale"]


def test_a_batch_sees_each_of_its_writes_without_a_scan(mem, monkeypatch):
    mem.remember("Warm.")
    monkeypatch.setattr(indexes, "_A_MOMENT", 600)
    walked = calls(monkeypatch, Folder, "walk")
    with mem.batch():
        port = mem.remember("The API listens on port 8080.")
        said = mem.add_messages("talk", [Message("Ana", "Otters hold hands.", ref="1")])
        walked.clear()
        assert mem.add_messages("talk", [Message("Ana", "Otters hold hands.", ref="1")])[0].id == said[0].id
        cache = mem.remember("The cache holds 50 entries.")
        assert mem.remember("The cache holds 50 entries.").id == cache.id
        queue = mem.remember("The queue has 3 workers.")
        assert [conflict.id for conflict in mem.remember("The queue has 4 workers.").conflicts] == [queue.id]
        heron = mem.remember("Herons wade.")
        assert [hit.id for hit in mem.search("herons")] == [heron.id]
        assert mem.get(port.id).text == "The API listens on port 8080."
        assert not walked


def test_dating_a_note_reads_gits_index_only_if_the_note_was_edited(mem, monkeypatch):
    put(mem.path, "profiles/default/otters.md", "Otters swim.")
    mem.sync()
    started = calls(monkeypatch, Repo, "call")
    assert "undated" not in mem.context("otters").text
    assert started and "status" not in str([call[1:] for call in started])
    put(mem.path, "profiles/default/otters.md", "Otters dive.")
    assert "undated" in mem.context("otters").text
