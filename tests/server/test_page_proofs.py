"""A broken proof, of a memory or of a statement in an instruction file, is ended in one step."""

import pytest
from support import put

from goncho_md.hosts.auditing import Subject

NET = "TIMEOUT = 30\nTRIES = 3\n"
GUIDE = "# Guide\r\n\r\n- Be <b>kind</b>.\r\n- We wait half a minute.\r\n- We try five times.\r\n"


@pytest.fixture
def claim(mem, project):
    project.commit({"net.py": NET})
    claim = mem.remember("We wait half a minute.", root=project, proof="net.py:1")
    put(project, "net.py", NET.replace("30", "60"))
    return claim


@pytest.mark.parametrize(
    ("button", "typed", "proof"),
    [
        ("It still holds", {}, ["TIMEOUT = 60"]),
        ("It still holds", {"proof": "net.py:2"}, ["TRIES = 3"]),
        ("Save the correction", {"text": "We wait a minute."}, ["TIMEOUT = 60"]),
        ("Save the correction", {"text": "We wait a minute.", "proved": None}, []),
        ("Retire it", {}, ["TIMEOUT = 30"]),
    ],
)
def test_a_claim_shows_then_beside_now(claim, tab, button, typed, proof):
    assert tab.go(f"/memory?id={claim.id}").texts(".side:has(.lines)") == ["Then- TIMEOUT = 30", "Now+ TIMEOUT = 60"]
    tab.press(button, "form.card", **typed)
    assert (tab.status, tab.texts("form.card"), tab.texts(".proof pre")) == (200, [], proof)
    assert len(tab.press("Undo").texts("form.card")) == 1


def test_a_claim_whose_proof_has_gone_asks_for_a_new_one(claim, project, tab):
    put(project, "net.py", "import os\n")
    [card] = tab.go("/review").texts("form.card")
    assert "type a new one" in card and "net.py:0" not in card
    assert tab.press("It still holds", proof="net.py:1").texts("form.card") == []


def test_lines_that_were_never_shown_do_not_become_a_proof(mem, claim, project, tab):
    tab.go("/review")
    forms = [tab.filled("It still holds"), tab.filled("Save the correction", text="We wait a minute.")]
    put(project, "net.py", NET.replace("30", "90"))
    assert [tab.send(*form).status for form in forms] == [409, 400]
    assert mem.get(claim.id).proof[0]["quote"] == "TIMEOUT = 30"


@pytest.fixture
def guide(project):
    project.commit({"net.py": NET, "CLAUDE.md": GUIDE, "sub/AGENTS.md": "Run the tests.\n"})
    subject = Subject(project.path, [str(project.path / "CLAUDE.md")], None, None)
    answers = [
        {"verdict": "not-code"},
        {"verdict": "holds", "proof": ["net.py:1"]},
        {"verdict": "stale", "reason": "It is three.", "fix": "We try three times.", "proof": ["net.py:2"]},
    ]
    subject.record([one | {"id": row.statement.id} for one, row in zip(answers, subject.standings(), strict=True)])
    put(project, "net.py", NET.replace("30", "60"))
    return project.path / "CLAUDE.md"


def test_an_instruction_file_shows_each_state_and_is_mended(guide, tab):
    tab.go("/").follow("Instructions")
    assert tab.texts(".rows .tag") == ["not-code", "proof broken", "stale"]
    assert (tab.texts(".rows .text")[0], tab.texts(".lines ins")) == ("Be <b>kind</b>.", ["+ TIMEOUT = 60"])
    tab.press("Use this wording").press("Delete it", text="We wait a minute.").press("Save the correction instead")
    assert guide.read_bytes().decode() == GUIDE.replace("half a", "a").replace("five", "three")
    assert (tab.texts(".rows .tag")[1:], tab.texts(".proof pre")) == (["verified"] * 2, ["TIMEOUT = 60", "TRIES = 3"])
    assert tab.follow("sub/AGENTS.md").texts(".rows .tag") == ["not audited"]
    assert tab.go("/instructions?file=../x.md").status == 404


@pytest.mark.parametrize("text", ["", " \n"])
def test_an_emptied_correction_deletes_the_statement(guide, tab, text):
    assert "It is saved" in tab.go("/instructions").press("Save the correction", text=text).notice
    assert guide.read_bytes().decode() == GUIDE.replace("- We wait half a minute.\r\n", "")


def test_a_statement_is_decided_only_as_it_was_shown(guide, project, tab):
    tab.go("/instructions")
    put(project, "net.py", NET.replace("30", "90"))
    assert tab.press("It still holds").status == 409
    tab.follow("Back to the file").press("It still holds").press("Delete it")
    assert (tab.texts(".rows .tag"), tab.texts(".proof pre")) == (["not-code", "verified"], ["TIMEOUT = 90"])
    assert guide.read_bytes().decode() == GUIDE.replace("- We try five times.\r\n", "")


@pytest.mark.parametrize(
    ("button", "typed", "state"), [("It still holds", {}, "unknown"), ("Save the", {"text": "We wait."}, "not audited")]
)
def test_a_statement_whose_proof_has_gone_is_decided_too(guide, project, tab, button, typed, state):
    put(project, "net.py", "TRIES = 3\n")
    assert tab.go("/instructions").texts(".proof p")[0].startswith("Proof, as it was: net.py")
    assert tab.texts("[name=proved]") == []
    assert tab.press(button, **typed).texts(".rows .tag") == ["not-code", state, "stale"]


def test_only_the_lines_that_changed_are_marked(mem, project, tab):
    project.commit({"net.py": NET})
    claim = mem.remember("We wait half a minute, thrice.", root=project, proof="net.py:1-2")
    put(project, "net.py", NET.replace("30", "60"))
    tab.go(f"/memory?id={claim.id}")
    assert tab.texts(".lines > *") == ["- TIMEOUT = 30", "TRIES = 3", "+ TIMEOUT = 60", "TRIES = 3"]
    assert tab.texts(".proof p")[0].startswith("Proof, as it was")


def test_a_stale_claim_is_offered_the_wording_of_its_audit(mem, project, tab):
    project.commit({"net.py": NET})
    claim = mem.remember("We try five times.", root=project)
    answer = {"id": claim.id, "verdict": "stale", "reason": "It is three.", "fix": 'We try "<b>3</b>" times.'}
    Subject(project.path, [], mem, None).record([answer])
    tab.go("/review").press("Use this wording", text="We try.").press("Drop it")
    assert (mem.get(claim.id).text, tab.texts("form.card")) == (answer["fix"], [])
