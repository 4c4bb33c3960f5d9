"""A process is stopped dead before each step that changes the disk, in turn."""

import itertools
import os
import subprocess
import sys

import pytest
from support import CHECKOUT, git, put, texts
from vault_checks import NOTES, assert_sound, read

from goncho_md import Memory

posix = pytest.mark.skipif(os.name == "nt", reason="needs fork and signals")

# A fork for each step saves starting Python again. The parent waits for a line, so the test can look in between.
DYING = """if True:
    import os, sys
    import git, goncho_md.sync.remote, goncho_md.write.claims, goncho_md.write.named
    from goncho_md import Memory

    def count_down(event, args):
        global steps
        if event in ("os.rename", "os.remove", "os.link", "os.truncate", "subprocess.Popen"):
            if event != "subprocess.Popen" or {"fast-import", "update-index", "update-ref"} & set(args[1]):
                steps -= 1
                if steps < 0:
                    os._exit(9)

    for line in sys.stdin:
        steps, call = int(line.split()[0]), line.partition(" ")[2]
        if os.fork() == 0:
            memory = Memory.open(".", actor="agent:victim")
            sys.addaudithook(count_down)
            eval(call)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.fixture
def finishes(mem):
    """Makes a call that dies at a step, and says whether there were fewer steps than that."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", DYING], cwd=mem.path, text=True, **pipes) as server:

        def call(step, code):
            print(step, code, file=server.stdin, flush=True)
            return {"0\n": True, "9\n": False}[server.stdout.readline()]

        yield call


@posix
def test_a_write_of_two_files_is_whole_or_absent_and_stays_the_agents(mem, finishes):
    for step in itertools.count():
        old = mem.remember(f"old{step}")
        done = finishes(step, f"memory.remember('new{step}', supersedes='{old.id}')")
        mem.sync()
        outcomes = [{f"new{step}"}] + [{f"old{step}"}] * (not done)
        assert {f"old{step}", f"new{step}"} & set(texts(mem.search("old new", 100))) in outcomes
        assert_sound(mem)
        if done:
            break
    assert step > 6 and mem.history.log(actor="person:Pat") == []


@posix
def test_a_pull_is_finished_by_the_next_call(laptop, desktop, finishes):
    for step in itertools.count():
        with desktop.batch():
            desktop.slots.append("todo", f"theirs{step}")
            desktop.remember(f"claim{step}")
        desktop.push()
        laptop.slots.append("todo", f"ours{step}")
        done = finishes(step, "memory.pull()")
        assert laptop.slots.append("todo", f"after{step}").committed
        assert laptop.pull().clashes == ()
        if done:
            break
    wanted = [f"{word}{number}" for word in ("theirs", "ours", "after") for number in range(step + 1)]
    assert sorted(laptop.slots.get("todo").value.split()) == sorted(wanted)
    assert step > 6 and laptop.history.log(actor="person:Pat") == []
    assert_sound(laptop)


@posix
def test_the_locks_of_a_killed_git_are_cleared(mem, finishes):
    step = 0
    while not (mem.path / ".git/index.lock").exists():
        assert not finishes(step := step + 1, f"memory.slots.set('step{step}', 'x')")
    for name in ("HEAD.lock", "refs/heads/main.lock"):
        put(mem.path, f".git/{name}", "")
    assert "left git's index locked" in mem.doctor()[0].message
    assert mem.remember("Otters swim.").committed
    assert_sound(mem)


@posix
def test_a_git_that_is_killed_alone_leaves_no_lock(mem, home, monkeypatch):
    script = 'case "$*" in *update-ref*) touch .git/HEAD.lock .git/refs/heads/main.lock; kill -9 $$;; esac'
    dying = put(home, "git", f'#!/bin/sh\n{script}\nexec git "$@"\n')
    dying.chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("GIT_PYTHON_GIT_EXECUTABLE", str(dying))
        assert not mem.remember("Otters swim.").committed
    assert mem.remember("Herons wade.").committed
    assert_sound(mem)


def test_half_a_journal_entry_is_dropped(mem):
    put(mem.path, ".git/goncho/vault/journal", '["agent:x", "remember", "Rem')
    assert mem.remember("Otters swim.").committed
    assert_sound(mem)


def test_a_hand_edit_is_committed_as_the_persons_before_an_agent_changes_the_file(mem):
    put(mem.path, f"{NOTES}/a.md", "By hand.\n")
    with Memory.open(mem.path, actor="agent:coder") as agent:
        agent.update(f"{NOTES}/a.md", "By an agent.")
    assert git(mem.path, "log", "-2", "--format=%an").split() == ["agent:coder", "Pat"]
    assert git(mem.path, "show", f"HEAD^:{NOTES}/a.md") == "By hand."
    assert read(mem, f"{NOTES}/a.md").endswith("By an agent.\n")


@posix
def test_a_short_stress_run():
    command = [sys.executable, "-m", "benchmarks.stress", "--short", "--no-mount"]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count(": 0 failures")) == (0, 7), done.stdout + done.stderr
