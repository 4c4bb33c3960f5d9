"""Once a fact is corrected or removed, no pack states it through what was said."""

import json
from datetime import UTC, datetime

import pytest
from support import put

from goncho_md import Memory, Message
from goncho_md.hosts.toolbox import Toolbox

OLD = "The staging database is on the host Quillfeather."
NEW = "The staging database is on the host Marigold."
QUESTION = "Which host is the staging database on?"
WAYS = {
    "superseded": lambda mem, claim: mem.remember(NEW, supersedes=[claim.id]),
    "forgotten": lambda mem, claim: mem.forget(claim.id),
    "edited": lambda mem, claim: mem.update(claim.id, NEW),
    "by hand": lambda mem, claim: put(mem.path, claim.path, (mem.path / claim.path).read_text().replace(OLD, NEW)),
    "purged": lambda mem, claim: mem.history.purge(claim.id),
}


def said(mem, *texts, session="chat", role="user"):
    return mem.add_messages(session, [Message(role, text, role=role) for text in texts])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("words", [OLD, "Our staging database lives on Quillfeather now."])
def test_evidence_is_served_without_the_fact(mem, way, words):
    [turn] = said(mem, f"{words} The printer is called Larkspur.")
    claim = mem.remember(OLD, evidence=[turn.id])
    assert words in mem.context("printer").text
    WAYS[way](mem, claim)
    for pack in (mem.context(QUESTION), mem.context("printer"), mem.context("", session="chat")):
        assert "Quillfeather" not in pack.text
    assert "Larkspur" in mem.context("printer").text


@pytest.mark.parametrize("way", ["superseded", "forgotten"])
def test_echoes_in_answers_and_handoffs_go_too(mem, project, way):
    turn, _ = said(mem, OLD, f"As I said: {OLD}")
    said(mem, OLD, session="later", role="assistant")
    claim = mem.remember(OLD, evidence=[turn.id])
    mem.handoffs.save("third", f"Next: the exporter.\nLast answer: {OLD}", root=project)
    WAYS[way](mem, claim)
    assert "Quillfeather" not in mem.context(QUESTION, root=project).text
    assert "Quillfeather" not in mem.context("exporter", root=project).text
    assert [one.text for one in mem.handoffs.load(root=project)] == ["Next: the exporter."]
    assert way in {row.reason for row in mem.explain(QUESTION).rows if row.id == turn.id}
    assert mem.sessions.messages("chat")[0].text == OLD


def test_what_is_said_anew_or_restored_is_served(mem):
    [turn] = said(mem, f"{OLD} The printer is called Larkspur.")
    claim = mem.remember(OLD, evidence=[turn.id])
    mem.update(claim.id, tags=["db"])
    assert OLD in mem.context("printer").text
    mem.forget(claim.id)
    said(mem, OLD, session="later")
    assert OLD in mem.context(QUESTION).text
    assert OLD not in mem.context("printer").text
    mem.remember(OLD)
    assert OLD in mem.context(QUESTION).text


@pytest.mark.parametrize("way", WAYS)
def test_no_tool_gives_the_fact_either(mem, way):
    [turn] = said(mem, f"{OLD} The printer is called Larkspur.")
    WAYS[way](mem, mem.remember(OLD, evidence=[turn.id]))
    for name in ("goncho_search", "goncho_recall", "goncho_context"):
        result = json.dumps(Toolbox(mem).call(name, {"query": "printer", "session_key": "chat"}))
        assert "Larkspur" in result and "Quillfeather" not in result


def test_a_handoff_that_an_agent_asks_for_is_without_it(mem):
    claim = mem.remember(OLD)
    mem.handoffs.save("chat", f"Next: the exporter.\n{OLD}")
    mem.forget(claim.id)
    [item] = Toolbox(mem).call("goncho_handoff", {"action": "load", "session_id": "chat"})["items"]
    assert item["content"] == "Next: the exporter."


def test_the_prompt_that_led_to_a_claim_needs_no_link(mem):
    asked = Message("user", f"Remember: {OLD} The printer is Larkspur.", datetime(2026, 1, 1, tzinfo=UTC), "user")
    mem.add_messages("chat", [asked])
    mem.forget(mem.remember(OLD).id)
    told = mem.context("printer").text
    assert "Larkspur" in told and "Quillfeather" not in told


@pytest.mark.parametrize("edit", [(OLD, NEW), ("---\nid:", "---\nstatus: forgotten\nid:")])
def test_a_shared_claim_that_the_team_changed_by_hand(mem, project, edit):
    Memory.open(project.path / "memory", create=True).close()
    with Memory.open(mem.path, team=project.path / "memory", actor="person:Ana") as both:
        [turn] = said(both, f"{OLD} The printer is called Larkspur.")
        file = project.path / "memory" / both.share(both.remember(OLD, evidence=[turn.id]).id, project).path
        assert OLD in both.context("printer").text
        file.write_text(file.read_text().replace(*edit))
        told = both.context("printer").text
    assert "Larkspur" in told and "Quillfeather" not in told


@pytest.mark.parametrize("committed", [False, True])
def test_an_edit_by_hand_in_a_vault_that_the_user_commits(project, committed):
    with Memory.open(project.path / "memory", create=True) as mem:
        [turn] = said(mem, f"{OLD} The printer is called Larkspur.")
        claim = mem.remember(OLD, evidence=[turn.id])
        if committed:
            project.commit({})
        WAYS["by hand"](mem, claim)
        told = mem.context("printer").text
    assert "Larkspur" in told and "Quillfeather" not in told
