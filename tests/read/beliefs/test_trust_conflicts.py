import random
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import git, put, texts

from goncho_md.read.rivals import contradiction, may_contradict, rivals, same_statement, shapes_of

OLD, NEW = "The API listens on port 8080.", "The API listens on port 9090."


@pytest.mark.parametrize(
    "pair",
    [
        "The limit is 5. | The limit is .5.",
        "The offset is 5. | The offset is -5.",
        "The ratio is 1:2. | The ratio is 1.2.",
        "The count is 5 | The count is 5!",
        "the link does 10 mb | the link does 10 Mb",
        "Ask Robert first. | Ask Roberts first.",
        "The employer pays. | The employee pays.",
        "We use Redis. | We used Redis.",
        "It can't start. | It won't start.",
        "Deploy on Friday. | Don't deploy on Friday.",
        "Ana calls Bo. | Bo calls Ana.",
        "Retry if x > 3. | Retry if x < 3.",
        "Skip it if ready. | Skip it if !ready.",
        "Read the env file. | Read the .env file.",
        "Pass -v to it. | Pass -V to it.",
        "Set `PATH` first. | set `path` first",
        "Set PATH first. | Set path first.",
        "It is in C. | It is in C++.",
        "Take vitamin A daily. | take vitamin daily",
        "Return a > b. | Return > b.",
        "The build is green. | The build is green?",
        "No, deploy now. | No deploy now.",
    ],
)
def test_a_change_of_number_name_negation_order_or_symbol_is_no_duplicate(pair):
    assert not same_statement(*pair.split(" | "))


def test_a_near_duplicate_reinforces(mem):
    first = mem.remember("The parser isn't thread-safe.")
    again = mem.remember("parser is not thread-safe", tags=["threads"])
    assert (again.id, again.status) == (first.id, "reinforced")
    assert (mem.get(first.id).fields["reinforced"], mem.get(first.id).tags) == ("1", ("threads",))


def test_a_repeat_that_adds_a_citation_or_an_earlier_start_is_kept(mem):
    first = mem.remember(OLD)
    assert mem.remember(OLD, valid_from=datetime(2020, 1, 1, tzinfo=UTC)).id != first.id
    assert mem.get(mem.remember(OLD, cites=[{"file": "api.py"}]).id).cites


def test_a_contradiction_is_returned_queued_and_shown_with_both_sides(mem):
    old, new = mem.remember(OLD), mem.remember(NEW)
    (conflict,), (item,) = new.conflicts, mem.review.list()
    assert (conflict.id, conflict.review) == (old.id, item.id)
    assert (item.kind, item.subject, item.related) == ("conflict", new.id, old.id)
    (warning,) = mem.context("8080").warnings
    day = f"{mem.get(new.id).created:%Y-%m-%d}"
    assert warning.kind == "conflict" and f"{day}: {NEW}" in warning.message and OLD in warning.message


@pytest.mark.parametrize(
    ("resolution", "left"), [("accepted", [NEW]), ("superseded", [NEW]), ("rejected", [OLD]), ("verified", [OLD, NEW])]
)
def test_a_resolution_changes_recall_in_one_commit_and_lasts(mem, person, vault, resolution, left):
    mem.remember(OLD)
    new = mem.remember(NEW)
    commits = int(git(vault, "rev-list", "--count", "HEAD"))
    person.review.resolve(new.id, resolution, reason="I looked")
    assert int(git(vault, "rev-list", "--count", "HEAD")) == commits + 1
    assert git(vault, "log", "-1", "--format=%an") == "Pat"
    (past,) = person.review.list(resolved=True)
    assert past.resolved_by == "person:Pat" and "why: I looked" in (vault / past.path).read_text()
    assert sorted(texts(person.search("API port"))) == left
    person.remember(left[-1])
    assert person.review.list() == person.review.tidy() == list(person.context("API port").warnings) == []


def test_an_update_that_contradicts_asks_once(mem):
    old, other = mem.remember(OLD), mem.remember("The API is fast.")
    (conflict,) = mem.update(other.id, NEW).conflicts
    assert conflict.id == old.id
    mem.review.resolve(conflict.review, "verified")
    assert mem.update(other.id, "The API now listens on port 9090.").conflicts == ()
    assert mem.update(old.id, "The API listens on port 8080").conflicts == ()


def test_a_conflict_ends_when_a_side_is_retired_or_dismissed_in_an_editor(mem, person, vault):
    mem.remember(OLD)
    mem.forget(mem.remember(NEW).id)
    assert mem.review.list() == [] and mem.context("API", retired=True).warnings == ()
    (conflict,) = mem.remember("The API listens on port 7070.").conflicts
    (file,) = vault.rglob(f"conflict-{conflict.review}.md")
    file.write_text(file.read_text().replace("kind:", "resolution: verified\nkind:"))
    person.sync()
    assert person.review.list() == []


def test_peers_projects_and_times_apart_do_not_conflict(mem, project):
    mem.for_peer("ana").remember(OLD)
    assert mem.for_peer("bo").remember(NEW).conflicts == ()
    mem.remember("The database is MySQL.", root=project)
    assert mem.remember("The database is SQLite.").conflicts == ()
    assert mem.remember("The database is Oracle.", valid_until=datetime(2020, 1, 1, tzinfo=UTC)).conflicts == ()


def test_a_conflict_is_found_among_many_claims_and_inside_a_longer_one(mem):
    with mem.batch():
        old = mem.remember(f"We met about hosting. {OLD}")
        others = [mem.remember(f"Service s{n} listens on port {9000 + n}.") for n in range(30)]
    assert not any(other.conflicts for other in others)
    assert [conflict.id for conflict in mem.remember(NEW).conflicts] == [old.id]


@pytest.mark.parametrize(
    "pair",
    [
        "The worker calls `send`. | The worker calls `log`.",
        "Bo works on Search. | Bo works on Billing.",
        "Sockets: `connect()`. | Sockets: `src/net.py`.",
        "Sockets: `MAX_RETRIES` is 3. | Sockets: `MAX_PEERS` is 5.",
        "Fixed issue 12. | Fixed issue 13.",
        "Fact number 1 about otters. | Fact number 2 about otters.",
        "This is note 1. | This is note 2.",
        "The app supports Python 3.11. | The app supports Python 3.12.",
        "The tests pass on Linux. | The tests pass on Windows.",
        "The cache is enabled in staging. | The cache is enabled in production.",
        "We deploy daily. | We don't deploy on Fridays.",
        "The timeout is 120 seconds. | The timeout is 2 minutes.",
        "It listens on port 1. | It listens on port 2.",
        "Ana moved to Lyon. | Ana is vegetarian.",
        "The parser is fast. | The parser is thread-safe.",
        "Ana does not call Bo. | Bo calls Ana.",
    ],
)
def test_claims_that_can_both_be_true(pair):
    assert contradiction(*pair.split(" | ")) is None


@pytest.mark.parametrize(
    "pair",
    [
        "The user owns a car. | The user doesn't own a car.",
        "Always squash commits. | Never squash commits.",
        "The worker pool has 4 threads. | The worker pool has 16 threads.",
        "The default branch is master. | The default branch is main.",
        "We deploy on Tuesdays. | We deploy on Fridays.",
        "Maria lives in Lisbon. | Maria lives in Porto.",
        "Caching is enabled in production. | Caching is disabled in production.",
    ],
)
def test_nearly_the_same_sentence_with_another_value_or_a_denial(pair):
    assert contradiction(*pair.split(" | "))


@pytest.mark.parametrize(
    "text", ["提交信息使用简体中文。", "リリースは火曜日です！", "बैठक सोमवार को है।", "「了解」と書く（必須）。"]
)
def test_a_full_stop_of_any_script_makes_no_second_claim(mem, text):
    assert mem.remember(text).id == mem.remember(text[:-1]).id


VOCABULARY = (
    "the a is not was API port 80 5 minutes on in to from moved uses for : , . `x` Ana owned by instead of 日本 ½ İ"
)
SENTENCES = st.lists(st.sampled_from(VOCABULARY.split()) | st.text(max_size=3), max_size=8).map(" ".join)


@given(SENTENCES, SENTENCES, SENTENCES)
def test_any_texts_can_be_compared_and_none_contradicts_itself(start, one, other):
    assert contradiction(f"{start} {one}", f"{start} {other}") != ""
    assert contradiction(one, one) is None
    assert same_statement(one, other) == same_statement(other, one)


def test_the_sieve_for_a_survey_keeps_every_claim_that_contradicts_another():
    rng = random.Random(3)
    slots = ["The cache|The queue|Ana", "is|is not|holds|lives in", "on|off|Berlin|Paris|3|40", "|entries|by default"]
    for _ in range(200):
        texts = {" ".join(rng.choice(slot.split("|")) for slot in slots).strip() + "." for _ in range(6)}
        clashing = {one for one in texts for other in texts if contradiction(one, other) or contradiction(other, one)}
        assert clashing <= may_contradict(texts)
    assert may_contradict({"The cache is on.", "The cache is off.", "Herons wade."}) == {
        "The cache is on.",
        "The cache is off.",
    }


def test_every_contradiction_is_found_among_many_claims_that_are_alike(mem):
    rng = random.Random(5)
    slots = [
        "The cache|Ana|Service 7|Service 8",
        "is|isn't|holds|lives in|mustn't use",
        "on|off|Paris|3|40",
        "|entries",
    ]
    texts = sorted({" ".join(rng.choice(slot.split("|")) for slot in slots).strip() + "." for _ in range(60)})
    for number, text in enumerate([*texts, *(f"Host {number} holds 3 entries." for number in range(100, 140))]):
        put(mem.path, f"profiles/default/claims/c{number}.md", f"---\nid: c{number}\n---\n{text}\n")
    visible = mem._reader.within()
    for text in texts:
        opposed = {other for other in texts if contradiction(text, other)}
        assert opposed <= {claim.text for claim, _ in rivals(visible, text)[1]}, text
        assert all(shapes_of(text) & shapes_of(other) for other in opposed)
