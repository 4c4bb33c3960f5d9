"""The overview, Browse and Search say what the library says."""

import os
import re
import shlex
import threading
import time
from datetime import UTC, datetime
from unittest import mock

import pytest
from serving import NEWER, OLDER, STEERING
from support import git, put
from tabs import words

from goncho_md import Memory, Message
from goncho_md.read.ledger import SENTENCES
from goncho_md.server.web import visit
from goncho_md.verify.verifier import Verifier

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
        "project=shop&kind=claim": ["Ana likes tea."],
        "path=profiles/default/notes/7.md": ["Note 7."],
        "status=retired": [],
    }.items():
        assert tab.go(f"/browse?{query}").texts(".rows .quiet") == wanted


def test_many_notes_are_checked_too(mem, vault, project, tab):
    project.commit({"pay.py": ""})
    put(vault, "profiles/default/notes/long.md", "".join(f"# Part {number}\n\nWords.\n\n" for number in range(400)))
    put(vault, "profiles/default/notes/pay.md", "See `pay.py`.\n")
    mem.sync()
    project.commit({"pay.py": None})
    assert counts(tab.go("/")) == {"verified": 0, "found": 0, "stale": 1, "unchecked": 1, "to review": 1, "notes": 2}


def test_a_long_check_holds_up_no_other_tab_and_a_browser_is_told_of_it(mem, project, tab, monkeypatch):
    project.commit({"pay.py": ""})
    claim = mem.remember("See `pay.py`.", root=project)
    mem.remember("Otters swim.")
    begun, go_on, report = threading.Event(), threading.Event(), Verifier.report

    def slow(self, passage, **more):
        if "Otters" in passage.record.text and not begun.is_set():
            begun.set()
            assert go_on.wait(60)
        return report(self, passage, **more)

    monkeypatch.setattr(Verifier, "report", slow)
    monkeypatch.setattr(visit, "_LONGEST", 0)
    answer = tab.client.get("/?profile=default", headers={"Sec-Fetch-Mode": "navigate"})
    try:
        assert "being checked" in answer.text and begun.wait(60)
        assert tab.go(f"/memory?id={claim.id}").texts(".list .tag") == ["ok"]
        assert tab.go("/browse").texts(".rows .tag").count("found") == 1
    finally:
        go_on.set()
    assert tab.go(answer.headers["Refresh"].removeprefix("0; url=")).texts(".tiles .card")[1] == "1found"


def test_search_gives_the_packs_own_reasons_in_each_retrieval_mode(mem, project, claims, open_page):
    for mode in ("lexical", "hybrid", "rerank"):
        tab = open_page(retrieval=mode).go("/search?q=how+are+invoices+exported")
        rows = {words(row.a): (words(row.span), words(row.select_one(".why"))) for row in tab.page.select(".list li")}
        assert f"{mode} search" in tab.texts("#pack h2")[0]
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
        assert "Ignore" not in "".join(tab.texts("pre"))


def test_an_empty_vault_says_what_to_do_next(mem, open_page):
    tab = open_page(root=None)
    assert [line.split()[1] for line in tab.go("/").texts(".start pre")] == ["connect", "remember", "import"]
    assert "--scope workspace" in tab.follow("workspace").texts(".start pre")[0]
    tab.go("/").follow("Open the front page").follow("Edit").press("Save", text="We sell tea.")
    assert "We sell tea." in mem.context().text
    mem.remember("Otters swim.")
    assert tab.go("/").texts(".start") == []


@pytest.mark.parametrize("query", ["", "&scope=workspace"])
def test_the_commands_of_an_empty_page_write_to_what_it_shows(mem, vault, open_page, run, query):
    Memory.open(vault, "work", create=True).close()
    tab = open_page(root=None).go(f"/?profile=work{query}")
    run(*shlex.split(next(line for line in tab.texts(".start pre") if " remember " in line))[1:])
    assert (tab.go(str(tab.url)).texts(".start"), mem.list(kind="claim").total) == ([], 0)


def test_notes_written_by_hand_pass_the_filters(mem, vault, project, tmp_path, tab):
    put(vault, "profiles/default/notes/committed.md", "Committed.\n")
    git(vault, "add", "--all")
    git(vault, "commit", "--quiet", "--message", "By hand", "--author=Bo <bo@example.com>", "--date=2024-05-05T12:00Z")
    put(vault, "profiles/default/notes/saved.md", "Saved.\n")
    put(vault, "profiles/default/notes/blog.md", "---\nproject: blog\nauthor: agent:bot\n---\nBlog.\n")
    mem.mount(put(tmp_path, "mounted/a.md", "Mounted.\n").parent)
    for query, wanted in {
        "author=Bo": "Committed.",
        "author=person": "Committed. Mounted. Saved.",
        "after=2024-05-01&before=2024-06-01": "Committed.",
        "after=2025-01-01": "Blog. Mounted. Saved.",
        "project=shop": "Committed. Mounted. Saved.",
    }.items():
        assert sorted(tab.go(f"/browse?kind=note&{query}").texts(".rows .quiet")) == wanted.split(), query


def test_an_empty_number_of_tokens_is_the_default(tab):
    assert tab.go("/search?q=otters&tokens=").page.select_one("[name=tokens]")["value"] == "2000"


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="The time zone cannot be changed")
@pytest.mark.parametrize(("zone", "day"), [("LOC-14", 5), ("LOC+12", 3)])
def test_one_event_has_one_local_date_everywhere(mem, vault, tab, run, zone, day):
    path = "profiles/default/claims/a.md"
    put(vault, path, "---\ncreated: 2024-03-04T11:00:00Z\n---\nOtters swim.\n")
    put(vault, "profiles/default/notes/2024-02-10.md", "A day is that day everywhere.\n")
    git(vault, "add", "--all")
    git(vault, "commit", "--quiet", "--message", "By hand", "--date=2024-03-04T11:00:00Z")
    try:
        with mock.patch.dict(os.environ, TZ=zone):
            time.tzset()
            for address in ("/", "/browse", "/history", f"/memory?id={path}"):
                assert set(re.findall(r"(\d+) Mar 2024", tab.go(address).page.get_text())) == {str(day)}, address
            for command in (["list"], ["log"], ["why", path]):
                assert set(re.findall(r"2024-03-0(\d)", run(*command, "--vault", vault))) == {str(day)}, command
            assert tab.go(f"/browse?after=2024-03-0{day}&before=2024-03-0{day + 1}").texts(".quiet") == ["Otters swim."]
            assert "10 Feb 2024" in tab.go("/browse?after=2024-02-10&before=2024-02-11").texts(".rows")[0]
            assert len(mem.search(f"otters after:2024-03-0{day} before:2024-03-0{day + 1}")) == 1
            assert len(mem.search("everywhere after:2024-02-10 before:2024-02-11")) == 1
    finally:
        time.tzset()


def test_search_by_meaning_says_so_and_agrees_with_the_library(mem, vault, open_page):
    query = "which automobile does the boss drive?"
    for text in ("Our chief executive's car is a blue Volvo.", "Otters swim."):
        mem.remember(text)
    mem.forget(mem.remember("The boss drives a red automobile.").id)
    assert "Volvo" not in open_page(retrieval="lexical").go(f"/search?q={query}").texts("#pack pre")[0]
    tab = open_page(retrieval="hybrid").go(f"/search?q={query}")
    with Memory.open(vault, actor="person:Pat", retrieval="hybrid") as person:
        rows = person.explain(query).rows
    assert tab.texts(".list .tag, .list .why") == [said for row in rows for said in (row.fate, row.why)]
    assert {row.text.split()[1]: row.reason for row in rows} == {"chief": "match", "boss": "forgotten"}
    assert "(meaning" in tab.texts(".list li")[0]


def test_the_hook_says_nothing_where_memory_is_switched_off(mem, project, tab, run):
    mem.remember("Otters swim.")
    assert "Otters" in tab.go("/search").texts("#hook pre")[0]
    run("off", "--root", project.path)
    assert tab.go("/search").texts("#hook pre") == []
