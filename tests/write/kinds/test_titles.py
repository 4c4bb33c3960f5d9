import pytest
from support import put, texts

from goncho_md import InputError, LimitError, Memory, Toolbox
from goncho_md.hosts.mcp_server import saved
from goncho_md.vault.layout import title_of

CENTS = "Money is stored as integer cents."
RULE = "Never push without asking."


def test_a_title_and_a_when_are_kept_and_find_the_claim(mem):
    arguments = {"content": CENTS, "title": "Amounts:\n no floats", "when": "Adding a discount or a refund"}
    record = mem.get(Toolbox(mem).call("goncho_remember", arguments)["id"])
    assert (record.title, record.when, record.pinned) == ("Amounts: no floats", arguments["when"], False)
    assert texts(mem.context("add a refund button").items) == texts(mem.search("floats")) == [CENTS]


def test_an_update_or_a_repeat_sets_and_removes_them(mem):
    key = mem.remember(RULE).id
    assert mem.remember(RULE, title="Ask first", pinned=True).id == key
    assert texts(mem.context("bake a cake").items) == [RULE]
    mem.update(key, when="Finishing a task")
    assert (mem.get(key).title, mem.get(key).when, mem.get(key).pinned) == ("Ask first", "Finishing a task", True)
    mem.update(key, title="", when="", pinned=False)
    assert (mem.get(key).title, mem.get(key).when, mem.context("bake a cake").items) == ("", "", ())


def test_a_title_goes_with_the_words_that_it_repeats(mem):
    key = mem.remember("We deploy on Fridays.", title="Friday deploys").id
    assert mem.update(key, "We deploy on Fridays, after lunch.").warnings == ()
    assert "title" in mem.review.correct(key, "We deploy on Mondays.").warnings[0]
    assert title_of(mem.get(key)) == "We deploy on Mondays."


def test_what_replaces_a_rule_is_a_rule(mem):
    second = mem.remember("Push only to your fork.", supersedes=mem.remember(RULE, pinned=True).id)
    third = mem.remember("Pushing is fine.")
    mem.review.supersede(second.id, third.id)
    assert texts(mem.context("bake a cake").items) == ["Pushing is fine."]


def test_under_propose_a_pin_waits_for_a_person(mem, person, request):
    key = mem.remember(RULE, title="Ask first").id
    put(mem.path, "goncho.toml", 'format = 1\npolicy = "propose"\n')
    mem = Memory.open(mem.path)
    request.addfinalizer(mem.close)
    proposed = mem.remember(RULE, pinned=True)
    assert (proposed.status, mem.context("bake a cake").items) == ("proposed", ())
    assert mem.remember(RULE, pinned=True).id == proposed.id
    (item,) = person.review.list()
    person.review.resolve(item.id, "accepted")
    assert texts(mem.context("bake a cake").items) == [RULE]
    assert (mem.get(key).pinned, mem.get(key).title) == (True, "Ask first")
    assert (mem.remember(RULE, pinned=False).status, mem.get(key).pinned) == ("proposed", True)
    person.review.resolve(person.review.list()[0].id, "rejected")

    waiting = mem.remember(CENTS)
    assert (mem.remember(CENTS, pinned=True).id, mem.get(waiting.id).status) == (waiting.id, "proposed")
    (item,) = person.review.list()
    assert "pinned rule" in item.reason
    assert len(list(mem.path.glob("profiles/default/claims/*/*.md"))) == 2


def test_a_repeat_says_what_it_has_changed(mem):
    key, old = mem.remember(RULE).id, mem.remember("Deploys are on Fridays.").id
    box = Toolbox(mem)
    arguments = {"content": RULE, "pinned": True, "supersedes": [old]}
    first, again = (saved(box.call("goncho_remember", arguments)).splitlines() for _ in range(2))
    assert first[:3] == [f"Duplicate {key}.", "It is now pinned.", f"It now supersedes {old}."]
    assert again == [f"Duplicate {key}."]
    assert mem.remember(RULE, pinned=False).warnings == ("It is now unpinned.",)


def test_bad_ones_are_refused(mem):
    with pytest.raises(LimitError, match="`when`"):
        mem.remember(RULE, when="always " * 100)
    with pytest.raises(InputError, match="pinned"):
        mem.remember(RULE, pinned="no")


def test_without_a_title_a_memory_goes_by_its_heading_or_first_words(mem):
    put(mem.path, "profiles/default/notes/ops.md", "# Releasing\n\n## Steps\n\nTag the otter first.\n")
    mem.remember(CENTS)
    assert [title_of(mem.search(word)[0], 20) for word in ("otter", "cents")] == ["Releasing", "Money is stored as…"]
