"""What a command that starts cold may load, read and ask, counted in a whole process."""

import json
import subprocess
import sys
import time
from collections import Counter

import pytest
from support import put

COUNTED = """
import atexit, collections, json, sqlite3, sys
counts = collections.Counter()

def audited(event, arguments):
    counts["processes"] += event == "subprocess.Popen"
    counts["listings of the claims"] += event in ("open", "os.scandir") and str(arguments[0]).endswith("/claims")
    counts["claims read"] += event == "open" and "/claims/" in (path := str(arguments[0])) and path[-3:] == ".md"

def connect(*arguments, real=sqlite3.connect, **options):
    db = real(*arguments, **options)
    db.set_trace_callback(lambda statement: counts.update(queries=1))
    return db

sys.addaudithook(audited)
sqlite3.connect = connect
atexit.register(lambda: print(json.dumps([counts, list(sys.modules)]), file=sys.stderr))
from goncho_md.__main__ import run
run()
"""
CLAIMS = 700
PARSERS = {"yaml", "markdown_it", "tree_sitter", "git", "watchdog"}
EXAMINER = "goncho_md.verify.examiner"


@pytest.fixture
def counted(mem, project):
    project.commit({"src/kiln.py": "def light_kiln():\n    pass\n", "src/clay.py": "def wedge_clay():\n    pass\n"})
    mem.remember("The kiln is lit by `light_kiln` in `src/kiln.py`.", root=project)
    mem.remember("Clay is prepared by `wedge_clay` in `src/clay.py`.", root=project)
    for number in range(CLAIMS):
        put(mem.path, f"profiles/default/claims/{number}.md", f"Shelf{number} holds part{number}.")
    time.sleep(0.1)  # files saved within the clock's last tick are read again
    mem.sync()

    def count(*words, **event):
        given = json.dumps({"session_id": str(time.time()), "cwd": str(project), **event})
        command = [sys.executable, "-c", COUNTED, "--vault", str(mem.path), *words]
        done = subprocess.run(command, cwd=project, input=given, capture_output=True, text=True)
        assert done.stdout, done.stderr
        counts, modules = json.loads(done.stderr.splitlines()[-1])
        return Counter(counts), set(modules), done.stdout

    return count


def test_with_stored_reports_a_command_scans_once_and_examines_nothing(counted):
    read = {"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": "src/kiln.py"}}
    work = {
        "verify": ({}, 2),
        "list": ({}, 1),
        "context kiln": ({}, 1),
        "search kiln": ({}, 0),
        "status": ({}, 7),
        "hook": (read, 1),
    }
    counted("verify")
    counted("hook", **read)
    for line, (event, processes) in work.items():
        counts, modules, _ = counted(*line.split(), **event)
        assert not modules & {*PARSERS, EXAMINER}, line
        assert (counts["listings of the claims"], counts["claims read"]) == (1, 0), line
        assert counts["processes"] <= processes, line
        assert counts["queries"] < CLAIMS / 2, line


def test_the_status_of_a_sound_vault_loads_nothing_that_parses_or_commits(counted):
    assert not counted("status")[1] & {"goncho_md.vault.document", "goncho_md.vault.commits"}


def test_a_survey_that_reads_its_reports_at_once_still_sees_an_edit(counted, project):
    assert "0 stale, 0 verified, 2 found" in counted("verify")[2]
    project.commit({"src/clay.py": "def knead():\n    pass\n"})
    time.sleep(0.1)
    for is_examined in (True, False):
        _, modules, said = counted("verify")
        assert "1 stale, 0 verified, 1 found" in said
        assert (EXAMINER in modules) == is_examined


def test_a_hook_that_only_reads_loads_no_writer_and_no_heavy_library(counted, mem, project):
    project.commit({"CLAUDE.md": "Fire the kiln at dawn.\n"})
    mem.handoffs.save("old", "The glaze is half done.", root=project)
    counted("verify")
    heavy = {*PARSERS, "bs4", "logging", "goncho_md.write.writer"} | (
        {"platformdirs"} if sys.platform == "linux" else set()
    )
    for name, said in (("SessionStart", "glaze"), ("UserPromptSubmit", "light_kiln")):
        counts, modules, answer = counted("hook", hook_event_name=name, prompt="how is the kiln lit")
        assert said in answer and not modules & heavy and counts["processes"] <= 1, name


def test_reading_a_file_or_a_memory_loads_no_decoder(counted, mem):
    claim = mem.remember("Glazes are mixed on Mondays.")
    counted("verify")
    _, modules, said = counted("get", claim.id)
    assert "Mondays" in said and "bs4" not in modules
    read = {"tool_name": "Read", "tool_input": {"file_path": "src/kiln.py"}}
    _, modules, said = counted("hook", hook_event_name="PreToolUse", **read)
    assert "light_kiln" in said and "bs4" not in modules
