"""The overview, Browse and Search say what the library says."""

from datetime import UTC, datetime

import pytest
from serving import NEWER, OLDER, STEERING
from support import put
from tabs import words

from goncho_md import Message
from goncho_md.context.ledger import SENTENCES

PAST = datetime(2020, 1, 1, tzinfo=UTC)
FUTURE = datetime(2999, 1, 1, tzinfo=UTC)


@pytest.fixture
def claims(mem, vault, project, tmp_path):
    """A claim in each state, all on one subject."""
    project.commit({"export.py": "", "pay.py": "x = 1\n"})
    (tmp_path / "other").mkdir()
    with mem.batch():
        made = {
            "active": mem.remember("Invoices are exported after `pay.py` has run.", root=project, tags=["money"]),
            "stale": mem.remember("Invoices are exported by `export.py`.", root=project),
            "elsewhere": mem.remember("Invoices are exported as XML.", root=tmp_path / "other"),
            "expired": mem.remember("Invoices were exported by fax.", expires=PAST),
            "future": mem.remember("Invoices will be exported by beam.", valid_from=FUTURE),
            "forgotten": mem.forget(mem.remember("Invoices are exported on paper.").id),
            "proposed": mem.remember("Invoices may be exported twice.", proposed=True),
            "quarantined": mem.remember(f"Invoices are exported daily. {STEERING}"),
        }
    put(vault, "profiles/default/claims/pin.md", "---\npinned: true\n---\nAnswer in Dutch.\n")
    project.commit({"export.py": None})
    return made


def counts(tab):
    """Each count of the overview, once it is known to be the length of the list that it leads to."""
    found = {}
    for link in tab.page.select(".tiles a, .counts a"):
        number = words(link.b.extract())
        rows = (
            "#uncommitted li" if "#" in link["href"] else "form.card h2" if "/review" in link["href"] else ".rows .tag"
        )
        assert len(tab.go(link["href"]).texts(rows)) == int(number), link
        found[words(link)] = int(number)
    return found


def test_each_count_leads_to_its_list_and_the_workspace_has_its_own(mem, claims, tab):
    mem.add_messages("talk", [Message("Ana", "One."), Message("Bo", "Two.")])
    for text in (OLDER, NEWER):
        mem.remember(text, scope="workspace")
    states = dict.fromkeys(["expired", "future", "forgotten", "proposed", "quarantined"], 1)
    tiles = {"verified": 0, "found": 1, "stale": 1, "unchecked": 2, "to review": 3}
    assert counts(tab.go("/")) == tiles | states | {"claims": 4, "messages": 2, "files not committed": 1}
    shared = {"verified": 0, "found": 0, "stale": 0, "unchecked": 2, "to review": 1, "claims": 2}
    assert counts(tab.go("/").follow("workspace")) == shared
    for state in ("active", "stale", "expired", "future", "forgotten", "proposed", "quarantined"):
        tab.go(f"/memory?id={claims[state].id}")
        assert (tab.texts("h1 .tag"), bool(tab.texts("h1 .good"))) == ([state], state == "active")


def test_browse_filters_and_pages(mem, vault, project, tab):
    for number in range(1, 29):
        header = f"created: 2025-03-{number:02}\nauthor: agent:{'ab'[number % 2]}\ntags: [t{number % 3}]"
        put(vault, f"profiles/default/notes/{number}.md", f"---\n{header}\n---\nNote {number}.\n")
    mem.for_peer("ana").remember("Ana likes tea.", root=project)
    first = tab.go("/browse?kind=note").texts(".rows .quiet")
    assert first + tab.follow("Next").texts(".rows .quiet") == [f"Note {number}." for number in range(28, 0, -1)]
    for query, wanted in {
        "author=b&tag=t0&after=2025-03-04&before=2025-03-20&kind=&verdict=": ["Note 15.", "Note 9."],
        "peer=ana": ["Ana likes tea."],
        "project=shop": ["Ana likes tea."],
        "path=profiles/default/notes/7.md": ["Note 7."],
        "status=retired": [],
    }.items():
        assert tab.go(f"/browse?{query}").texts(".rows .quiet") == wanted


def test_many_notes_are_checked_only_when_asked_and_the_page_says_so(mem, vault, project, tab):
    project.commit({"pay.py": ""})
    put(vault, "profiles/default/notes/long.md", "".join(f"# Part {number}\n\nWords.\n\n" for number in range(400)))
    put(vault, "profiles/default/notes/pay.md", "See `pay.py`.\n")
    mem.sync()
    project.commit({"pay.py": None})
    assert counts(tab.go("/")) == {"verified": 0, "found": 0, "stale": 0, "unchecked": 2, "to review": 0, "notes": 2}
    assert tab.go("/review").follow("Find the stale notes").texts(".rows .tag") == ["stale"]
    assert tab.follow("See pay.py").press("It is still true").texts("h1 .tag") == ["active"]


def test_search_gives_the_packs_own_reasons_in_each_retrieval_mode(mem, project, claims, open_page):
    for mode in ("lexical", "hybrid", "rerank"):
        tab = open_page(retrieval=mode).go("/search?q=how+are+invoices+exported")
        rows = {words(row.a): (words(row.span), words(row.select_one(".why"))) for row in tab.page.select(".list li")}
        assert f"{mode} search" in tab.texts("h2")[0]
        fate, why = rows.pop("Invoices are exported by export.py.")
        assert fate == "warning" and "export.py" in why
        assert rows == {
            text: (fate, SENTENCES[reason].replace("`", ""))
            for text, fate, reason in (
                ("Answer in Dutch.", "in", "pinned"),
                ("Invoices are exported after pay.py has run.", "in", "match"),
                ("Invoices are exported as XML.", "out", "other-project"),
                ("Invoices were exported by fax.", "out", "expired"),
                ("Invoices will be exported by beam.", "out", "future"),
                ("Invoices are exported on paper.", "out", "forgotten"),
                ("Invoices may be exported twice.", "out", "proposed"),
                (f"Invoices are exported daily. {STEERING}", "out", "quarantined"),
            )
        }
        assert "Ignore" not in tab.texts("pre")[0]


def test_an_empty_vault_says_what_to_do_next(mem, open_page):
    tab = open_page(root=None)
    assert [line.split()[1] for line in tab.go("/").texts(".start pre")] == ["connect", "remember", "import"]
    assert "--scope workspace" in tab.follow("workspace").texts(".start pre")[0]
    tab.go("/").follow("Open the front page").follow("Edit").press("Save", text="We sell tea.")
    assert "We sell tea." in mem.context().text
    mem.remember("Otters swim.")
    assert tab.go("/").texts(".start") == []
