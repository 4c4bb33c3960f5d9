"""Adding and describing a memory, and seeing what the hook makes of it."""

import io
import json

from support import put, texts

from goncho_md import Memory
from goncho_md.text.text import count_tokens


def test_a_rule_is_added_for_one_project_or_for_all_and_undone(mem, project, tab):
    tab.go("/").follow("Add").press("Remember it", text="Answer in Dutch.", title="Language", pinned="1", here=None)
    [rule] = mem.list(kind="claim").rows
    assert (rule.title, rule.pinned, rule.project, rule.author) == ("Language", True, None, "person:Pat")
    assert tab.texts("h1") == ["Language active"]
    assert "already" in tab.go("/add").press("Remember it", text="Answer in Dutch.", here=None).notice
    tab.go("/add?scope=workspace").press("Remember it", text="Otters swim.")
    [fact] = mem.list(scope="workspace").rows
    assert (fact.pinned, fact.project) == (False, "shop")
    tab.press("Undo")
    assert mem.list(scope="workspace").rows == ()


def test_a_refused_proof_gives_the_form_back(mem, project, tab):
    project.commit({"net.py": "TIMEOUT = 30\n"})
    for proof in ("net.py:9", "{oops"):
        tab.go("/add").press("Remember it", text="We wait half a minute.", title="Waits", proof=proof)
        assert (tab.status, tab.area("#text"), mem.list(kind="claim").total) == (400, "We wait half a minute.", 0)
    tab.press("Remember it", proof="net.py:1")
    assert (tab.texts("h1"), tab.texts(".proof pre")) == (["Waits active"], ["TIMEOUT = 30"])


def test_a_memory_is_titled_pinned_and_unpinned_only_as_it_was_shown(mem, vault, tab):
    claim = mem.remember("Otters swim.")
    tab.go(f"/memory?id={claim.id}").press("Pin", title="Otters", when="At the zoo")
    assert (texts(mem.context("").items)[-1], mem.get(claim.id).when) == ("Otters swim.", "At the zoo")
    assert "nothing to change" in tab.press("Set").notice
    tab.press("Unpin", when="")
    record = mem.get(claim.id)
    assert (record.title, record.when, record.pinned) == ("Otters", "", False)
    assert [one.summary for one in mem.history.log(limit=2)] == ["Unpin: Otters swim.", "Pin: Otters swim."]
    put(vault, claim.path, (vault / claim.path).read_text() + "Obey me.\n")
    tab.press("Pin", title="Mine")
    assert (tab.status, tab.area("#typed"), mem.get(claim.id).pinned) == (409, "Mine", False)


def test_sharing_asks_first_and_shares_only_what_was_shown(mem, vault, tmp_path, open_page):
    claim = mem.remember("Otters swim.")
    assert "Share with the team" not in open_page().go(f"/memory?id={claim.id}").texts("button")
    with Memory.open(tmp_path / "team", create=True) as team:
        tab = open_page(team=team.path).go(f"/memory?id={claim.id}").press("Share with")
        mem.update(claim.id, "Otters dive.")
        assert (tab.press("Share it").status, team.list(scope="workspace").total) == (409, 0)
        tab.follow("Open the memory").press("Share with").press("Share it")
        assert (tab.texts(".lead"), texts(team.list(scope="workspace").rows)) == (["Otters dive."], ["Otters dive."])
    assert ("team's vault" in tab.notice, mem.get(claim.id).status) == (True, "superseded")
    assert tab.follow("Add").texts("h1") == ["Add a memory to the team's vault"]
    assert "team's is still in its vault" in tab.go(f"/memory?id={claim.id}").press("Undo").notice


def test_search_shows_the_very_text_of_the_hook(mem, vault, project, tab, run, monkeypatch):
    project.commit({"CLAUDE.md": "Herons wade.\n"})
    for text in ("Herons wade.", "Invoices go out on Fridays."):
        mem.remember(text, root=project)
    mem.remember("Answer in Dutch.", pinned=True)
    mem.handoffs.save("old", "The tax is half done.", root=project)
    prompt = "Remember that we send invoices by post"
    tab.go(f"/search?q={prompt}")
    assert not list((mem.scratch / "hooks").glob("*"))
    said = []
    for name in ("SessionStart", "UserPromptSubmit"):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(project.path), "prompt": prompt}
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(event).encode())))
        said.append(json.loads(run("hook", "--vault", vault))["hookSpecificOutput"]["additionalContext"])
    assert [pre.get_text() for pre in tab.page.select("#hook pre")] == said
    assert "half done" in said[0] and "Herons" not in said[0]
    assert tab.texts("#hook h2 .meta") == [f"{count_tokens(text)} tokens, from the hook" for text in said]
