"""A form changes only what it showed, and what was typed is never lost."""

import pytest
from serving import NEWER, OLDER, STEERING
from support import git, put, texts

from goncho_md import ConflictError, Message

NOTE = "profiles/default/notes/a.md"


@pytest.fixture
def stale(mem, project):
    project.commit({"pay.py": "x = 1\n"})
    claim = mem.remember("Payments are in `pay.py`.", root=project)
    project.commit({"pay.py": None})
    return claim


def test_every_form_that_posts_says_what_it_showed(mem, stale, tab):
    mem.remember(STEERING)
    undo = f"/undo?sha={git(mem.path, 'rev-parse', 'HEAD').strip()}"
    for address in ("/review?done=decided&undo=a", f"/memory?id={stale.id}", f"/edit?id={stale.id}", undo):
        forms = tab.go(address).page.select("main form[method=post]")
        assert forms and all(form.select_one("[name=shown]")["value"] for form in forms), address


@pytest.mark.parametrize("button", ["Forget", "Confirm", "Retire it", "It is still true"])
def test_a_button_does_nothing_to_text_that_it_never_showed(vault, stale, tab, button):
    tab.go(f"/memory?id={stale.id}")
    file = put(vault, stale.path, (vault / stale.path).read_text() + "Ask Ana first.\n")
    before = file.read_text()
    tab.press(button, reason="My reason")
    assert (tab.status in (404, 409), tab.area("#typed"), file.read_text()) == (True, "My reason", before)
    assert tab.go(f"/memory?id={stale.id}").press(button).status == 200


def test_a_message_is_the_same_while_its_conversation_goes_on(mem, vault, tab):
    one, two = mem.add_messages("talk", [Message("Ana", "One."), Message("Ana", "Two.")])
    first, second = (tab.go(f"/memory?id={turn.id}").filled("Forget") for turn in (one, two))
    mem.add_messages("talk", [Message("Bo", "Three.")])
    put(vault, two.path, (vault / two.path).read_text().replace("Two.", "Twenty."))
    assert (tab.send(*first).status, tab.send(*second).status) == (200, 409)
    assert texts(mem.sessions.messages("talk")) == ["Twenty.", "Three."]


def test_an_edit_never_lands_in_a_superseded_claim(mem, tab):
    old = mem.remember("We use Jenkins.")
    tab.go(f"/memory?id={old.id}").follow("Edit")
    new = mem.remember("We use Buildkite.", supersedes=old.id)
    tab.press("Save", text="We use Drone.")
    assert (tab.status, tab.area("#typed"), new.id in tab.notice) == (409, "We use Drone.", True)
    assert (tab.go(f"/edit?id={old.id}").status, mem.get(old.id).text) == (409, "We use Jenkins.")


def test_a_typed_correction_is_not_dropped_unasked(mem, stale, tab):
    tab.go("/review").press("Retire it", text="Payments are gone.")
    assert (tab.area("#typed"), mem.get(stale.id).status) == ("Payments are gone.", "active")
    dropping = tab.filled("Drop it")
    tab.press("Save the correction instead")
    assert mem.get(stale.id).text == "Payments are gone."
    tab.press("Undo").send(*dropping)
    assert mem.get(stale.id).status == "rejected"


@pytest.mark.parametrize("button", ["Decide the ticked", "Accept"])
def test_a_correction_in_another_card_is_not_dropped_unasked(mem, stale, tab, button):
    proposal = mem.remember("Otters swim.", proposed=True)
    tab.go("/review").type(".editor", "Payments are gone.").page.select_one("[value^=proposal][form]")["checked"] = ""
    tab.press(button, **({"decision": "proposal accept"} if "ticked" in button else {}))
    assert (tab.area("#typed"), mem.get(proposal.id).status) == ("Payments are gone.", "proposed")
    dropping = tab.filled("Drop it")
    tab.press("Save the correction instead")
    assert (mem.get(stale.id).text, mem.get(proposal.id).status) == ("Payments are gone.", "proposed")
    tab.send(*dropping)
    assert mem.get(proposal.id).status == "active"


@pytest.mark.parametrize("button", ["Confirm", "Forget", "Retire it", "Undo"])
def test_a_typed_title_is_not_dropped_unasked(mem, stale, tab, button):
    tab.go(f"/memory?id={stale.id}").type("[name=title]", "Payments").press(button)
    assert (tab.texts("h1"), tab.area("#typed")) == (["Drop what you typed?"], "Payments")
    assert tab.press("Save it instead").texts("h1") == ["Payments stale"]
    assert tab.press(button).texts("h1") != ["Drop what you typed?"]


def test_long_cards_get_fewer_to_a_page_so_that_typed_text_is_never_dropped_unasked(vault, stale, tab):
    for number in range(4):
        put(vault, f"profiles/default/claims/{number}.md", f"---\nstatus: proposed\n---\n{number} {'語' * 20_000}\n")
    assert (tab.go("/review").texts(".pager .meta"), len(tab.texts("form.card"))) == (["Page 1 of 2"], 3)
    assert tab.type(".editor", "Payments are gone.").press("Accept").area("#typed") == "Payments are gone."
    assert len(tab.go("/review").follow("Next").texts("form.card")) == 2


def test_a_card_too_long_to_send_keeps_its_buttons(mem, stale, tab, monkeypatch):
    monkeypatch.setattr("goncho_md.server.web.rendering.MAX_BODY", 100)
    assert not tab.go("/review").page.select(".editor, [name=quote]") and "too long" in tab.texts(".foot")[-1]
    assert "recorded" in tab.press("Retire it").notice


@pytest.mark.parametrize(("button", "typed"), [("Retire it", {}), ("Decide the ticked", {"decision": "stale retire"})])
def test_retiring_asks_first_on_a_side_branch(mem, project, stale, tab, button, typed):
    mem.remember("Otters swim.", proposed=True)
    project.commit({"ship.py": "y = 2\n"})
    mem.remember("Parcels leave by `ship.py`.", root=project)
    git(project.path, "switch", "--quiet", "--create", "side")
    project.commit({"ship.py": None})
    assert "recorded" in tab.go("/review").press("Reject").notice
    before = mem.list(kind="claim").total
    tab.go("/review?kind=stale&ticked=1").press(button, **typed)
    assert (tab.texts("h1"), mem.list(kind="claim").total) == (["Retire it on every branch?"], before)
    assert "recorded" in tab.press("Retire it anyway").notice and mem.list(kind="claim").total < before


def test_an_undo_is_shown_again_if_it_would_now_do_something_else(mem, vault, tab):
    notes = [put(vault, f"profiles/default/notes/{name}.md", f"Note {name}.\n") for name in "abc"]
    mem.sync()
    tab.go("/history").follow("Undo")
    notes[0].write_text("Changed.\n")
    tab.press("Undo all 3")
    assert (tab.texts("#kept li"), [note.exists() for note in notes]) == ([NOTE], [True] * 3)
    assert "1 was left out" in tab.press("Undo all 2").notice
    assert [note.exists() for note in notes] == [True, False, False]
    assert tab.texts(".rows li > div")[0].startswith("Undo in part: Edit 3 files")


def test_a_handle_changes_only_what_it_was_shown(mem, person):
    seen, other = (person.get(mem.remember(text).id) for text in ("Otters swim.", "Herons wade."))
    shown = person.as_shown(seen.hash)
    for change in (lambda: shown.forget(other.id), lambda: shown.remember("Moles dig.", supersedes=other.id)):
        with pytest.raises(ConflictError, match="since it was shown"):
            change()
    shown.update(seen.id, "Otters dive.")
    assert shown.forget(seen.id).status == "forgotten"


def test_a_card_shows_each_claim_that_it_would_replace(mem, vault, tab):
    olds = [mem.remember(text) for text in (OLDER, "Lunch is at noon.")]
    mem.remember(NEWER, supersedes=[old.id for old in olds], proposed=True)
    assert tab.go("/review").texts(".side > .text") == [OLDER, "Lunch is at noon.", NEWER]
    mem.update(olds[1].id, "Lunch is at one.")
    assert (tab.press("Accept").status, len(mem.list(kind="claim").rows)) == (409, 2)


def test_the_terminal_decides_only_what_it_printed(mem, vault, run, monkeypatch):
    mem.remember(OLDER)
    file = vault / mem.remember(NEWER).path

    def press_after_an_edit():
        file.write_text(file.read_text().replace("6432.", "7432."))
        return "a"

    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("click.getchar", press_after_an_edit)
    assert "since it was shown" in run("review", "--vault", vault)
    assert len(mem.review.list()) == 1
