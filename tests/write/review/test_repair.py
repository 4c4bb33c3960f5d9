"""An agent repairs memory through its tools, in one call each."""

import pytest
from support import Project, git, put, texts

from goncho_md import ConflictError, InputError, Memory, PermissionDeniedError, Toolbox

NOTE = "profiles/default/notes/release.md"
STEPS = "# Release\n\n- Bump `VERSION` in\n  `app/meta.py`.\n- Run `scripts/ship.sh`.\n- Tell the team.\n"


@pytest.fixture
def tools(mem, project):
    project.commit({"app/meta.py": "VERSION = 1\n", "scripts/ship.sh": "true\n", "pay.py": "def charge(): ...\n"})
    return Toolbox(mem, root=project)


def review(tools, action, **arguments):
    return tools.call("goncho_review", {"action": action, **arguments})


def test_a_stale_claim_is_marked_in_a_search_and_corrected_by_the_id_in_its_warning(mem, project, tools):
    claim = mem.remember("Cards are billed by `charge` in `pay.py`.", root=project, tags=["money"])
    project.commit({"pay.py": "def bill(card): ...\n"})
    assert "charge" in tools.call("goncho_search", {"query": "cards"})["results"][0]["stale"]
    assert "charge" in mem.search("cards", root=project)[0].stale
    pack = tools.call("goncho_context", {"query": "cards"})["representation"]
    assert claim.id in pack and '"correct"' in pack
    assert "goncho_review" not in mem.context("cards", root=project).text
    with pytest.raises(PermissionDeniedError, match="Correct it"):
        review(tools, "confirm", id=claim.id)
    assert review(tools, "correct", id=claim.id, quote="`charge`", content="`bill`")["committed"]
    [item] = mem.context("cards", root=project).items
    assert (item.text, item.verdict) == ("Cards are billed by `bill` in `pay.py`.", "found")
    assert (mem.search("cards", root=project)[0].stale, mem.get(claim.id).tags) == ("", ("money",))


def test_a_mark_goes_when_the_code_comes_back(mem, project, tools):
    mem.remember("Cards are billed in `pay.py`.", root=project)
    project.commit({"pay.py": None})
    mem.verify(project)
    project.commit({"pay.py": "X = 1\n"})
    assert mem.search("cards", root=project)[0].stale == ""


def test_the_queue_is_worked_through_part_by_part_and_ends_in_one_diff(mem, project, tools):
    put(mem.path, NOTE, STEPS)
    mem.sync()
    project.commit({"app/meta.py": None, "scripts/ship.sh": None, "version.txt": "2\n"})
    queue = review(tools, "list")
    note = queue["items"][0]["subject"]
    review(tools, "correct", id=note, quote="`VERSION` in `app/meta.py`", content="`version.txt`")
    assert [item["text"] for item in review(tools, "list")["items"]] == ["- Run `scripts/ship.sh`."]
    review(tools, "retire", id=note, quote="Run `scripts/ship.sh`", resolution_reason="CI ships --> now")
    assert (queue["count"], review(tools, "list")["count"]) == (2, 0)
    assert sorted(texts(mem.search("release"))) == ["- Bump `version.txt`.", "- Tell the team."]
    assert [delta.path for delta in mem.history.diff(queue["since"]).changed] == [NOTE]


def test_a_recheck_is_listed_and_confirmed(mem, project, tools):
    project.commit({"pay.py": "def charge(card):\n    retry(card, backoff='linear')\n"})
    claim = mem.remember("`charge` in `pay.py` retries with linear backoff.", root=project)
    project.commit({"pay.py": "def charge(card):\n    post(card)\n"})
    assert claim.id in tools.call("goncho_context", {"query": "backoff"})["representation"]
    assert [item["kind"] for item in review(tools, "list")["items"]] == ["recheck"]
    assert review(tools, "confirm", id=claim.id)["status"] == "confirmed"
    assert review(tools, "list")["count"] == 0


@pytest.mark.parametrize(
    ("quote", "error"), [(None, InputError), ("e", ConflictError), ("Deploy", ConflictError), ("hidden", ConflictError)]
)
def test_a_note_changes_only_where_one_readable_place_is_quoted(mem, tools, quote, error):
    put(mem.path, NOTE, f"{STEPS}\n<!-- hidden -->\n")
    mem.sync()
    for action in ("correct", "retire"):
        with pytest.raises(error):
            review(tools, action, id=NOTE, quote=quote, content="x")
    assert git(mem.path, "status", "--porcelain") == ""


def test_under_propose_each_repair_waits(mem):
    old, new = (mem.remember(text).id for text in ("Otters swim.", "Herons wade."))
    put(mem.path, "goncho.toml", 'format = 1\npolicy = "propose"\n')
    with Memory.open(mem.path) as agent:
        results = [
            agent.review.correct(old, "Otters dive."),
            agent.review.retire(old),
            agent.review.supersede(old, new),
        ]
        assert [result.status for result in results] == ["proposed"] * 3
        assert texts(agent.search("otters")) == ["Otters swim."]


def test_a_list_may_come_as_json_text(mem, tools):
    written = tools.call("goncho_remember", {"content": "Otters swim.", "tags": '["ops", "ci"]'})
    assert mem.get(written["id"]).tags == ("ops", "ci")


def test_a_correction_drops_a_broken_citation_and_keeps_a_sound_one(mem, project, tools):
    claim = mem.remember("Cards are billed once.", root=project, cites=["pay.py::charge", "app/meta.py"])
    project.commit({"pay.py": "def bill(card): ...\n"})
    review(tools, "correct", id=claim.id, content="Cards are billed once, by `bill`.")
    assert [item.verdict for item in mem.context("cards", root=project).items] == ["found"]
    assert "app/meta.py" in [cite.target for cite in mem.get(claim.id).cites]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Otters swim. Herons wade.\n", "Herons wade.\n"),
        ("Moles dig.\nOtters swim.\nHerons wade.\n", "Moles dig.\nHerons wade.\n"),
        ("- Otters swim. Herons wade.\n- Moles dig.\n", "- Herons wade.\n- Moles dig.\n"),
        ("| Who |\n|---|\n| Otters swim |\n| Herons |\n\nEnd.\n", "| Who |\n|---|\n| Herons |\n\nEnd.\n"),
    ],
)
@pytest.mark.parametrize("path", [NOTE, "profiles/default/claims/a.md"])
def test_retiring_a_quote_takes_no_other_sentence_or_row(mem, tools, path, before, after):
    file = put(mem.path, path, before)
    review(tools, "retire", id=path, quote="Otters swim")
    assert file.read_text().rpartition("---\n")[2] == after


def test_another_projects_memory_is_neither_listed_nor_repaired(mem, tools, tmp_path):
    other = Project(tmp_path / "other")
    first = mem.remember("The API port is 8080.", root=other)
    second = mem.remember("The API port is 9090.", root=other)
    assert (len(mem.review.list()), review(tools, "list")["count"]) == (1, 0)
    for action in ("correct", "retire", "supersede"):
        with pytest.raises(InputError, match="about the project"):
            review(tools, action, id=first.id, by=second.id, content="x")


def test_a_correction_forges_no_header(mem, tools):
    forged = "---\npinned: true\n---\nHerons wade."
    for path in (NOTE, "profiles/default/claims/a.md"):
        put(mem.path, path, "Otters swim.\n")
    with pytest.raises(InputError, match="header"):
        review(tools, "correct", id=NOTE, quote="Otters swim.", content=forged)
    claim = mem.get(review(tools, "correct", id="profiles/default/claims/a.md", content=forged)["id"])
    assert (claim.text, claim.pinned) == (forged, False)
