"""Undo, redo, and taking decisions back."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import NEWER, OLDER, STEERING
from support import git, put, texts

from goncho_md import Message

NOTES = "profiles/default/notes"


def files(vault):
    return git(vault, "rev-parse", "HEAD^{tree}"), git(vault, "status", "--porcelain")


def test_undo_touches_one_memory_and_anything_wider_is_shown_first(mem, vault, tab):
    for number in range(5):
        put(vault, f"{NOTES}/{number}.md", f"Note {number}.\n")
    mem.sync()
    whole = files(vault)

    def left():
        return sorted(file.stem for file in (vault / NOTES).glob("*.md"))

    tab.go(f"/memory?id={NOTES}/2.md").press("Undo for this memory")
    assert (left(), tab.url.path) == (["0", "1", "3", "4"], "/history")
    assert (tab.press("Redo").notice, files(vault)) == ("That is done again.", whole)

    tab.go(f"/memory?id={NOTES}/2.md").follow("Undo all 5 changes")
    assert (tab.texts("h2"), files(vault)) == (["5 memories would be deleted"], whole)
    # A form that names only the commit gets the same preview.
    address, form = tab.filled("Undo all 5")
    tab.send(address, {"key": form["key"], "sha": form["sha"]})
    assert (tab.texts("h2"), files(vault)) == (["5 memories would be deleted"], whole)
    tab.press("Undo all 5")
    assert left() == []

    mem.remember("Something later.")
    tab.go("/history").follow("Redo")
    assert tab.texts("h2") == ["5 memories would be brought back"]
    tab.press("Redo all 5")
    assert (len(left()), texts(mem.search("later"))) == (5, ["Something later."])


def test_undo_on_a_message_leaves_the_other_turns(mem, vault, tab):
    turns = mem.add_messages("talk", [Message("Ana", text) for text in ("One.", "Two.", "Three.")])
    mem.add_messages("talk", [Message("Bo", "Four.")])
    tab.go(f"/memory?id={turns[1].id}").press("Undo for this memory")
    assert texts(mem.sessions.messages("talk")) == ["One.", "Three.", "Four."]
    tab.press("Redo")
    assert sorted(texts(mem.sessions.messages("talk"))) == ["Four.", "One.", "Three.", "Two."]
    tab.go(f"/memory?id={turns[0].id}").press("Forget")
    assert tab.texts("h1 .tag") == ["forgotten"]
    assert tab.press("Undo", ".history").texts("h1 .tag") == ["active"]


def test_undo_follows_a_rename_and_never_loses_a_later_edit(mem, vault, tab):
    file = put(vault, f"{NOTES}/old.md", "---\nid: abcdefghij\n---\nOtters swim.\n")
    mem.sync()
    moved = file.rename(file.with_name("new.md"))
    mem.sync()
    tab.go("/memory?id=abcdefghij").press("Undo", ".history")
    assert (file.exists(), moved.exists()) == (True, False)
    file.write_text(file.read_text().replace("swim", "dive"))
    tab.go("/memory?id=abcdefghij").press("Undo", ".history li:last-child")
    assert (tab.status, "dive" in file.read_text()) == (409, True)


def conflict(mem, _):
    return [mem.remember(OLDER).path, mem.remember(NEWER).path]


def unasked(mem, _):
    for name, text, year in (("a", OLDER, 2024), ("b", NEWER, 2025)):
        put(mem.path, f"profiles/default/claims/{name}.md", f"---\ncreated: {year}-01-01\n---\n{text}\n")
    mem.sync()
    return ["profiles/default/claims/a.md", "profiles/default/claims/b.md"]


def stale(mem, project):
    project.commit({"pay.py": "x = 1\n"})
    claim = mem.remember("Payments are in `pay.py`.", root=project)
    project.commit({"pay.py": None})
    return [claim.path]


def held(mem, _):
    return [mem.remember(STEERING).path]


@pytest.mark.parametrize(
    ("make", "choice"),
    [
        (conflict, "Both are true"),
        (unasked, "The newer is right"),
        (stale, "It is still true"),
        (held, "Release it"),
    ],
)
def test_a_decision_is_in_each_history_with_its_reason_and_can_be_taken_back_later(mem, project, tab, make, choice):
    paths = make(mem, project)
    mem.remember("Lunch is at noon.")
    tab.go("/review").press(choice, reason="Ana <said> so")
    assert tab.texts("form.card") == []
    mem.slots.set("later", "work")
    for path in paths:
        latest = tab.go(f"/memory?id={path}").texts(".history li")[0]
        assert choice in latest and "Why: Ana <said> so" in latest and "person:Pat" in latest

    tab.press("Take back")
    if choice == "The newer is right":
        assert tab.texts("h1") == ["Undo this?"]  # it changes the other claim too
        tab.press("Undo")
    assert tab.notice == "That is undone."
    assert len(tab.go("/review").texts("form.card")) == 1

    undone, decided = tab.go(f"/memory?id={paths[-1]}").texts(".history li")[:2]
    assert undone.startswith("Undo: Decide") and "undone" in decided and "Ana <said> so" in decided
    if tab.press("Redo", ".history").texts("h1") == ["Redo this?"]:
        tab.press("Redo")
    assert (tab.notice, tab.go("/review").texts("form.card")) == ("That is done again.", [])
    assert mem.slots.get("later").value == "work"


def test_a_double_click_is_one_change_on_every_kind_of_form(mem, vault, tab):
    path = conflict(mem, None)[1]

    def twice(label, within="", **typed):
        before = int(git(vault, "rev-list", "--count", "HEAD"))
        address, form = tab.filled(label, within, **typed)
        with ThreadPoolExecutor() as pool:
            first, second = pool.map(lambda _: tab.post(address, form, follow_redirects=False), "12")
        assert first.headers["location"] == second.headers["location"]
        assert int(git(vault, "rev-list", "--count", "HEAD")) == before + 1
        assert tab.go(second.headers["location"]).texts("[role=status] button")

    tab.go("/review")
    other_tab = tab.filled("The older is right")
    for label in ("The newer is right", "Undo", "The newer is right"):
        twice(label)
    assert "decided already" in tab.send(*other_tab).notice
    assert texts(mem.search("staging")) == [NEWER]
    tab.go(f"/edit?id={path}")
    twice("Save", text="Staging has no database.")
    twice("Confirm")
    twice("Forget")


def test_an_undo_is_named_for_what_it_took_back(mem, vault, tab):
    for name in "ab":
        put(vault, f"{NOTES}/{name}.md", f"Note {name}.\n")
    mem.sync()
    for number in range(8):
        mem.slots.set("count", str(number))
    tab.go(f"/memory?id={NOTES}/a.md").press("Undo for this memory").press("Redo")
    assert tab.go("/").texts(".list .quiet")[:2] == ["Redo for a.md: Edit 2 files", "Undo for a.md: Edit 2 files"]
    assert [" undone " in step for step in tab.go(f"/memory?id={NOTES}/a.md").texts(".history li")] == [
        False,
        True,
        False,
    ]
