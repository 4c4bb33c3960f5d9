"""Whatever is wrong with a resident, the client does the work, and the event counts once."""

import os
import shutil
import signal
import sys

import pytest
from residents import client, event
from support import CHECKOUT, eventually

# It does a hook's work only when the test says so, and says when it has.
LATE = """
import pathlib, time
from goncho_md.__main__ import run
from goncho_md.cli.resident import _Resident
answer = _Resident._answer
def late(self, request):
    while not pathlib.Path("go").exists():
        time.sleep(0.05)
    found = answer(self, request)
    pathlib.Path("done").touch()
    return found
_Resident._answer = late
run()
"""


@pytest.fixture
def ask(mem, vault):
    mem.remember("Tea is in the tin.")
    return lambda **options: client("--vault", vault, "hook", "--capture", stdin=event(prompt="tea"), **options)


def state(mem):
    return {file: file.read_bytes() for file in [*mem.spool.glob("*"), *mem.scratch.glob("hooks/*")]}


def did_it_itself(done):
    return not done.handed_over and "tin" in done.out and not done.err


def test_with_nothing_resident_nothing_is_started(ask, residents, sockets):
    assert did_it_itself(ask())
    assert not list(sockets.iterdir())


def test_a_killed_resident_is_passed_over(ask, residents, sockets):
    first = residents.start()
    first.kill()
    first.wait()
    assert did_it_itself(ask())
    assert not list(sockets.iterdir())


def test_a_stopped_resident_does_not_act_when_it_wakes(mem, vault, ask, residents):
    process = residents.start()
    process.send_signal(signal.SIGSTOP)
    assert did_it_itself(ask(patient=False))
    before = state(mem)
    process.send_signal(signal.SIGCONT)
    assert client("--vault", vault, "search", "tea").handed_over
    assert state(mem) == before


def test_a_late_answer_marks_and_captures_nothing(mem, ask, residents, home):
    residents.start(command=[sys.executable, "-c", LATE])
    assert did_it_itself(ask(patient=False))
    for file in mem.scratch.glob("hooks/*"):
        file.unlink()  # so the resident has something to tell
    before = state(mem)
    (home / "go").touch()
    eventually((home / "done").exists)
    assert state(mem) == before
    assert b"".join(before.values()).count(b'["event"') == 1


def test_another_installation_or_changed_code_declines(vault, ask, residents, tmp_path):
    copy = shutil.copytree(CHECKOUT / "goncho_md", tmp_path / "copy/goncho_md")
    env = {"PYTHONPATH": str(copy.parent)}
    residents.start(env=env)
    assert did_it_itself(ask())
    assert client("--vault", vault, "search", "tea", env=env).handed_over
    os.utime(copy / "memory.py")
    assert not client("--vault", vault, "search", "tea", env=env).handed_over


def test_a_folder_that_others_can_enter_is_not_used(ask, residents, sockets):
    residents.start()
    sockets.chmod(0o750)
    assert did_it_itself(ask())


def test_a_path_too_long_for_a_socket_costs_only_speed(mem, ask, monkeypatch, tmp_path):
    from goncho_md.cli.resident import answering

    monkeypatch.setenv("GONCHO_RUNTIME_DIR", str(tmp_path / ("long" * 30)))
    with answering(mem):
        assert did_it_itself(ask())


@pytest.mark.parametrize(("words", "status"), [(["hook"], 0), (["search"], 2), (["search", "x", "--limit", "0"], 2)])
def test_the_client_reports_bad_input_as_ever(vault, residents, words, status):
    residents.start()
    done = client("--vault", vault, *words, stdin="not JSON")
    assert (done.status, done.err[:6]) == (status, "error:")
