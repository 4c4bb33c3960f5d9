"""Once a fact is corrected or removed, no pack states it through what was said."""

import pytest
from support import put

from goncho_md import Message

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
