from datetime import UTC, datetime, timedelta

import pytest
from support import cli_json, git, put, texts

from goncho_md import GonchoError, Message

NOW = datetime.now(UTC)
DAY = timedelta(days=1)


def test_an_observation_with_an_id_or_a_time_is_stored_once(mem, vault):
    first = mem.observe("s", "tool_result", "12 otters", tool="Bash", input="count otters", id="call-1")
    timed = mem.observe("s", "prompt", "count the badgers", at=NOW)
    head = git(vault, "rev-parse", "HEAD")
    again = mem.observe("s", "tool_result", "other words", id="call-1")
    assert (again.id, again.status) == (first.id, "duplicate")
    assert mem.observe("s", "prompt", "count the badgers", at=NOW).id == timed.id
    assert git(vault, "rev-parse", "HEAD") == head
    assert texts(mem.search("otters")) == ["$ count otters\n12 otters"]


def test_the_same_words_with_no_id_are_a_second_event(mem):
    assert mem.observe("s", "prompt", "yes").id != mem.observe("s", "prompt", "yes").id


def test_an_observation_is_bounded_and_may_be_binary(mem):
    text = mem.get(mem.observe("s", "tool_result", "\0\udc80é" * 400_000).id).text
    assert len(text.encode()) <= 16 * 1024
    assert text.endswith("[cut]")


@pytest.mark.parametrize("bad", [{"kind": "dream"}, {"text": None}, {"input": {"a": 1}}, {"at": "today"}])
def test_a_bad_observation_is_a_plain_error(mem, bad):
    with pytest.raises(GonchoError):
        mem.observe(**{"session": "s", "kind": "event", "text": "x"} | bad)


def test_a_pack_shows_origin_and_marks_what_has_no_evidence(mem, person):
    seen = mem.observe("s", "tool_result", "disk: 91%", tool="df")
    claim = mem.remember("The otter disk is nearly full.", evidence=[seen.id])
    person.remember("The badger is shy.")
    assert (mem.get(claim.id).origin, mem.get(claim.id).evidence) == ("tool", (seen.id,))
    otter, badger = mem.context("otter").text, mem.context("badger").text
    assert "agent:default" in otter and "from tool output" in otter and "no evidence" not in otter
    assert "person:Pat" in badger and mem.context("otter disk or shy badger").text.count("no evidence") == 1


@pytest.mark.parametrize(
    "bad",
    [{"origin": "person"}, {"evidence": ["nope"]}, {"expires": "soon"}, {"valid_from": NOW, "valid_until": NOW - DAY}],
)
def test_a_claim_with_false_grounds_or_times_is_refused(mem, bad):
    with pytest.raises(GonchoError):
        mem.remember("Otters swim.", **bad)
    assert mem.search("otters", retired=True) == []


def test_a_superseded_claim_is_there_when_asked_for(mem):
    old = mem.remember("We use Jenkins for CI.", valid_from=NOW - 90 * DAY)
    new = mem.remember("We use Buildkite for CI.", supersedes=old.id, valid_from=NOW - 10 * DAY)
    assert new.conflicts == ()
    assert [hit.id for hit in mem.search("CI")] == [new.id]
    assert [hit.id for hit in mem.search("CI", valid_at=NOW - 30 * DAY)] == [old.id]
    assert [item.id for item in mem.context("CI", valid_at=NOW - 30 * DAY).items if item.kind == "claim"] == [old.id]
    assert mem.search("CI", valid_at=NOW - 100 * DAY) == []
    assert old.id in [hit.id for hit in mem.search("what did we use for CI before?")]
    assert "NO LONGER TRUE" in mem.context("Jenkins", retired=True).text


def test_a_replacement_from_next_week_leaves_the_old_claim_in_force_until_then(mem):
    old = mem.remember("The rent is 900 euros.")
    new = mem.remember("The rent is 950 euros.", supersedes=old.id, valid_from=NOW + 7 * DAY)
    assert [hit.id for hit in mem.search("rent")] == [old.id]
    assert [hit.id for hit in mem.search("rent", now=NOW + 8 * DAY)] == [new.id]


def test_expired_and_forgotten_memories_leave_but_are_not_deleted(mem, vault):
    expired = mem.remember("The otter gate is open.", expires=NOW - DAY)
    forgotten = mem.remember("The otter is called Ned.")
    (said,) = mem.add_messages("s", [Message("Ana", "An otter bit me.")])
    mem.forget(forgotten.id)
    mem.forget(said.id)
    assert mem.search("otter") == [] and mem.context("otter").abstained
    assert {hit.id for hit in mem.search("otter", retired=True)} == {expired.id, forgotten.id, said.id}
    assert mem.context("otter", retired=True).text.count("NO LONGER TRUE") == 3
    assert (vault / forgotten.path).exists()


def test_tidy_proposes_and_changes_nothing(mem, vault):
    expired = mem.remember("The sale is on.", expires=NOW - DAY)
    claims = {
        "a": "Otters eat the fish.",
        "b": "Otters eat fish",
        "c": "The pool is 2 m deep.",
        "d": "The pool is 3 m deep.",
    }
    for name, text in claims.items():
        put(vault, f"profiles/default/claims/{name}.md", f"---\nid: {name}\n---\n{text}\n")
    before = git(vault, "status", "--porcelain"), git(vault, "rev-parse", "HEAD")
    found = {(item["action"], *sorted(item["ids"])) for item in cli_json("--vault", vault, "tidy")["suggestions"]}
    assert found == {("retire", expired.id), ("merge", "a", "b"), ("choose", "c", "d")}
    assert (git(vault, "status", "--porcelain"), git(vault, "rev-parse", "HEAD")) == before
