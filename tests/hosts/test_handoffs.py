"""A start gets the latest real work of its own checkout."""

import json
import os
import platform
import time

import pytest
from support import git, put

from goncho_md.hosts.hook import Hook


class Sessions:
    def __init__(self, mem, folder):
        self.mem = mem
        self.folder = folder

    def fire(self, name, session, folder=None, host="claude-code", **fields):
        folder = folder or self.folder
        event = {"hook_event_name": name, "session_id": session, "cwd": str(folder), **fields}
        answer = Hook(self.mem, event, folder, False, False, host=host).answer() or {}
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def work(self, session, *prompts, end=True, **how):
        for prompt in prompts or (f"Move the {session}.", "Go on."):
            self.fire("UserPromptSubmit", session, prompt=prompt, **how)
            self.fire("Stop", session, last_assistant_message="Done.", **how)
        if end:
            self.fire("SessionEnd", session, **how)

    def start(self, folder=None):
        return self.fire("SessionStart", "next", folder, source="startup").partition("## Where")[2]

    def wait(self, hours):
        for file in self.mem.spool.iterdir():
            os.utime(file, (time.time() - hours * 3600,) * 2)


@pytest.fixture
def sessions(mem, project, monkeypatch):
    monkeypatch.delenv("CLAUDE_CODE_ENTRYPOINT", raising=False)
    monkeypatch.delenv("CLAUDE_CODE_SESSION_ATTENDED", raising=False)
    project.commit({"a.py": ""})
    git(project, "checkout", "-qb", "refunds")
    return Sessions(mem, project.path)


def test_a_script_or_a_passing_question_hides_no_real_work(sessions, monkeypatch, tmp_path):
    sessions.work("question", "What is an otter?")
    assert "otter" in sessions.start()
    sessions.work("ledger")
    sessions.work("another", "What is a heron?")
    log = put(tmp_path, "log", json.dumps({"turn_trigger": "exec"}, separators=",:"))
    sessions.work("codex", host="codex", transcript_path=str(log))
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    sessions.work("script")
    assert "ledger" in sessions.start()
    assert "Move the script" in sessions.mem.handoffs.load("script")[0].text
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    sessions.work("person", "Find out why the kiln is slow.")
    assert "kiln" in sessions.start()


def test_each_checkout_gets_its_own(sessions, project, tmp_path, monkeypatch):
    tree, clone = tmp_path / "tree", tmp_path / "clone"
    git(project, "worktree", "add", "-qb", "banner", str(tree))
    git(tmp_path, "clone", "-q", str(project), str(clone))
    sessions.work("ledger")
    assert sessions.start(tree) == ""
    assert "(just now, on the branch refunds, in another checkout;" in sessions.start(clone)
    sessions.work("footer", folder=tree)
    sessions.work("kiln", folder=clone)
    assert "ledger" in sessions.start() and "footer" in sessions.start(tree) and "kiln" in sessions.start(clone)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(platform, "node", lambda: "laptop")
        sessions.work("glaze", folder=clone)
    assert "glaze" in sessions.start()


@pytest.mark.parametrize("hours", [0, 26, 2000])
def test_a_killed_session_leaves_one_handoff_with_its_own_branch(sessions, project, hours):
    sessions.work("banner")
    sessions.work("ledger", end=False)
    git(project, "checkout", "-qb", "other")
    sessions.wait(hours)
    for _ in range(2):
        told = sessions.start()
        assert "ledger" in told and "on the branch refunds" in told
    assert len(sessions.mem.handoffs.load("ledger", limit=9)) == 1
    sessions.wait(2000)
    sessions.start()
    sessions.wait(2000)
    sessions.start()
    assert len(list(sessions.mem.spool.iterdir())) == 1


def test_an_overnight_session_keeps_its_evening_and_asks_for_nothing_twice(sessions):
    sessions.work("ledger", "Move the ledger.", "Remember that the kiln needs the VPN.", end=False)
    sessions.wait(14)
    sessions.start()
    [proposal] = sessions.mem.review.list()
    sessions.mem.review.resolve(proposal.id, "reject")
    sessions.work("ledger", "That is all.")
    assert "Move the ledger" in sessions.start() and "That is all" in sessions.start()
    assert sessions.mem.review.list() == []


def test_closing_an_old_terminal_hides_nothing_newer(sessions):
    sessions.work("banner", end=False)
    sessions.work("ledger")
    sessions.fire("SessionEnd", "banner")
    assert "ledger" in sessions.start()


def test_a_purged_handoff_does_not_come_back_from_its_open_session(sessions):
    sessions.work("s", "Move the walrus.", end=False)
    assert "walrus" in sessions.start()
    sessions.mem.history.purge(sessions.mem.handoffs.load("s")[0].id)
    sessions.work("s", "That is all.")
    assert "walrus" not in git(sessions.mem.path, "log", "-p")


@pytest.mark.parametrize("is_over", [False, True])
def test_a_purged_claim_leaves_the_handoff_of_its_session(sessions, project, tmp_path, is_over):
    fact = "The spare key is kept at the Quillfeather bakery."
    log = put(tmp_path, "log", json.dumps({"message": {"role": "assistant", "content": f"Saved: {fact}"}}))
    sessions.fire("UserPromptSubmit", "s", prompt="Tidy the exporter. By the way, Quillfeather has our key.")
    sessions.fire("PreToolUse", "s", tool_name="goncho_remember", tool_input={"content": fact})
    claim = sessions.mem.remember(fact, root=project)
    if not is_over:
        sessions.mem.history.purge(claim.id)
    sessions.fire("SessionEnd", "s", transcript_path=str(log))
    if is_over:
        sessions.mem.history.purge(claim.id)
    assert "Tidy the exporter" in sessions.start()
    assert "Quillfeather" not in git(sessions.mem.path, "log", "-p")


@pytest.mark.parametrize("count", [12, 250])
def test_old_handoffs_take_no_claims_place(mem, project, count):
    mem.remember("The invoice export runs at night, and the warehouse reads its file.", root=project)
    with mem.batch():
        for number in range(count):
            mem.handoffs.save(f"s{number}", f"Asked: Fix the failing invoice export test for otter {number}.")
    assert [item.kind for item in mem.context("Fix the failing invoice export test", root=project).items] == ["claim"]
    listed = mem.context("Fix the failing invoice export test", root=project, titles=True)
    assert [item.kind for item in (*listed.items, *listed.titles)] == ["claim"]
    assert {item.kind for item in mem.context("otter", root=project).items} == {"handoff"}


def test_work_outside_any_project_is_not_this_ones(sessions):
    sessions.mem.handoffs.save("taxes", "Next: the tax return.")
    assert sessions.start() == ""


def test_the_next_start_is_not_told_what_was_forgotten_since(sessions, project):
    sessions.fire("UserPromptSubmit", "s", prompt="Tidy the exporter. By the way, Quillfeather has our key.")
    claim = sessions.mem.remember("The spare key is kept at the Quillfeather bakery.", root=project)
    sessions.fire("SessionEnd", "s")
    sessions.mem.forget(claim.id)
    assert sessions.start().endswith("Asked: Tidy the exporter. [...]\n")
