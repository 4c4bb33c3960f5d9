"""Headers as Obsidian, Logseq, Hugo, Zola, Dendron and Cursor write them."""

import json
import tomllib
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import put, texts

from goncho_md.vault import frontmatter
from goncho_md.vault.document import parse
from goncho_md.vault.header import Header

NOTES = "profiles/default/notes"
HEADERS = {
    "toml": '+++\n# by hand\ntitle = "Launch"\ndate = 2020-01-02\ntags = ["ops"]\n\n[extra]\nver = 1.10\n+++\n',
    "zola": '+++\ntitle = "Launch"\ndate = 2020-01-02\n[taxonomies]\ntags = ["ops"]\n[extra]\nver = 1.10\n+++\n',
    "json": '{\n  "title": "Launch",\n  "date": "2020-01-02",\n  "tags": ["ops"],\n  "extra": {"ver": 1.10}\n}\n\n',
    "json in rules": '---\n{"title": "Launch", "date": "2020-01-02", "tags": ["ops"], "extra": {"ver": 1.10}}\n---\n',
    "logseq": "title:: Launch\ndate:: [[Jan 2nd, 2020]]\ntags:: [[ops]]\nextra:: ver 1.10\n\n",
    "logseq block": "- title:: Launch\n  date:: 1577923200000\n  tags:: #ops\n  extra:: ver 1.10\n\n",
}


def note(text, name="a.md"):
    return parse(f"{NOTES}/{name}", text.encode())


@pytest.mark.parametrize("header", HEADERS.values(), ids=HEADERS)
def test_each_syntax_is_a_header(header):
    document = note(f"{header}The kiln ships.\n")
    record = document.record
    assert (record.title, record.tags, record.created) == ("Launch", ("ops",), datetime(2020, 1, 2, tzinfo=UTC))
    assert [part.text for part in document.parts] == ["The kiln ships.", "extra: ver 1.10"]
    assert document.parts[0].line == header.count("\n") + 1 and not document.problems


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    header=st.sampled_from(list(HEADERS.values())),
    reason=st.text(st.characters(codec="utf-8"), min_size=1).filter(str.strip),
    body=st.sampled_from(["The kiln ships.", "peer:: eve", "+++\npeer = 'eve'\n+++"]),
)
def test_an_edit_keeps_the_syntax_and_can_be_taken_back(header, reason, body):
    text = f"{header}Old.\n"
    cites = [{"file": "src/a.py", "in": None}]
    edited = frontmatter.edit(text, {"reason": reason, "pinned": True, "cites": cites, "related": ["x", "y"]}, body)
    split = frontmatter.split(edited)
    read = Header(split.keys)
    assert (split.syntax, split.error, split.body.strip()) == (frontmatter.split(text).syntax, None, body)
    assert (read.text("reason"), read.flag("pinned"), read.items("related")) == (reason, True, ("x", "y"))
    assert [cite.target for cite in read.cites()] == ["src/a.py"] and "peer" not in split.keys
    restored = frontmatter.edit(edited, dict.fromkeys(["reason", "pinned", "cites", "related"]), "Old.")
    assert restored.replace("\n\n[", "\n[") == text.replace("\n\n[", "\n[")  # a table gets a blank line above it


def test_forgetting_leaves_a_header_that_its_own_tool_reads(mem, vault):
    for name in ("toml", "json"):
        put(vault, f"{NOTES}/{name}.md", f"{HEADERS[name]}The kiln ships.\n")
        mem.forget(f"{NOTES}/{name}.md")
    assert tomllib.loads((vault / NOTES / "toml.md").read_text().split("+++")[1])["status"] == "forgotten"
    assert json.JSONDecoder().raw_decode((vault / NOTES / "json.md").read_text())[0]["status"] == "forgotten"
    assert mem.search("kiln") == []


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('+++\nstatus = "forgotten"\ntitle = oops\n+++\nText.\n', 3, "not valid TOML"),
        ('+++\nstatus = "forgotten"\nText.\n', 1, "not closed"),
        ('{\n"status": "forgotten",\n"title": oops\n}\n\nText.\n', 3, "not valid JSON"),
        ('+++\nstatus = "forgotten"\na = ' + "[" * 3000 + "]" * 3000 + "\n+++\nText.\n", 2, "Nesting"),
        ('{\n"status": "forgotten",\n"a": ' + "[" * 30 + "]" * 30 + "\n}\nText.\n", 1, "Nesting"),
    ],
    ids=range(5),
)
def test_a_broken_header_is_reported_and_revives_nothing(text, line, cause):
    document = note(text)
    assert (document.record.status, document.problems[0].line) == ("forgotten", line)
    assert cause in document.problems[0].message and "Text." in document.record.text


@pytest.mark.parametrize(
    "text",
    ['{\n"port": 80\n}', '{"a": 1}\n{"a": 2}', "{{date}} is today", "std::vector is slow", "+++\nA rule.\n+++\nText."],
)
def test_what_only_looks_like_a_header_is_text(text):
    assert [part.text for part in note(text).parts] == [text]


def test_a_claim_that_is_one_property_still_says_it():
    assert parse("profiles/default/claims/a.md", b"Deadline:: Friday\n").parts[0].text == "Deadline:: Friday"


@pytest.mark.parametrize(
    "keys",
    [
        "created: {{date}} {{time}}",
        "created: {{date:YYYY-MM-DD}}",
        'date: <% tp.date.now("YYYY: MM") %>',
        'updated: "[[Last Tuesday]]"',
        "expires: never",
        'project: "[[Website]]"',
        "project: [[Website]]",
        "project: [Website, Garden]",
        "related: [[One]], [[Two]]",
        'cites: ["[[Smith 2020]]"]',
        "id: <% tp.user.uuid() %>",
        "aliases:\n- @ana",
        "description: Use when: tests fail",
    ],
)
def test_a_persons_own_use_of_a_key_is_no_problem(keys):
    document = note(f"---\n{keys}\n---\nText.\n")
    record = document.record
    assert (document.problems, record.project, record.cites, document.has_id) == ((), None, (), False)


def test_a_linters_dates_count():
    document = note("---\ndate created: Thursday, December 8th 2022, 12:44:27 am\n---\nText.\n")
    assert (document.record.created, texts(document.parts)) == (datetime(2022, 12, 8, 0, 44, 27, tzinfo=UTC), ["Text."])


def test_a_long_page_does_not_take_every_hit_by_its_title(mem, vault):
    put(vault, f"{NOTES}/Kiln firing.md", "".join(f"- Step {letter * 4}\n" for letter in "abcdefghijklmnop"))
    for number in range(40):
        put(vault, f"{NOTES}/{number}.md", f"- Otter {number}\n")
    put(
        vault,
        f"{NOTES}/day.md",
        "- After lunch and a long walk by the river we talked of many things, and of [[Kiln firing]]\n",
    )
    assert f"{NOTES}/day.md" in [hit.path for hit in mem.search("kiln firing")]


def test_what_we_rely_on_is_still_reported():
    assert note("---\nvalid_until: soon\n---\nText.\n").problems
    assert note("---\npeer: [a, b]\n---\nText.\n").record.peer == "?"
    assert parse("profiles/default/claims/a.md", b"---\ncreated: soon\n---\nText.\n").problems


def test_only_an_id_of_ours_or_a_whole_copy_clashes(mem, vault):
    for folder in ("one", "two"):
        put(vault, f"{NOTES}/{folder}/intro.md", f"---\nid: intro\n---\nOtters of {folder}.\n")
        put(vault, f"{NOTES}/{folder}/ours.md", f"---\nid: k7m2x9q4tb\n---\nBeavers of {folder}.\n")
    assert [problem.path for problem in mem.status().problems] == [f"{NOTES}/two/ours.md"]
    assert len(mem.search("otters")) == 2


def test_a_note_is_found_by_what_its_header_says(mem, vault):
    put(vault, f"{NOTES}/Kiln House.md", "---\ntags: [places]\naliases: [Old Pottery]\ncity: Leeds\n---\n")
    put(
        vault,
        f"{NOTES}/a.md",
        "---\nname: release-day\ndescription: When we ship\nlayout: post\n---\nNever on Friday.\n",
    )
    for query in ("Kiln House", "Old Pottery", "tag:places", "Leeds"):
        assert texts(mem.search(query)) == ["Kiln House\ncity: Leeds"]
    assert "Never on Friday." in mem.context("release day").text
    assert mem.search("layout post") == []


@pytest.mark.parametrize(
    ("written", "globs"),
    [
        ("globs: *.ts,*.tsx", ("*.ts", "*.tsx")),
        ("globs: **/*.{js,ts}, src/**", ("**/*.{js,ts}", "src/**")),
        ("globs: [*.ts, *.tsx]", ("*.ts", "*.tsx")),
        ('globs: "*.ts", "*.tsx"', ("*.ts", "*.tsx")),
        ('globs: ["*.ts"]', ("*.ts",)),
        ("globs:\n  - *.ts\n  - app/[id].tsx", ("*.ts", "app/[id].tsx")),
        ("globs: ", ()),
        ('applyTo: "**/*.py"', ("**/*.py",)),
    ],
)
def test_globs_read_as_their_hosts_read_them(written, globs):
    text = f"---\ndescription: Style: exports\n{written}\nalwaysApply: false\n---\nText.\n"
    document = note(frontmatter.edit(text, {"status": "forgotten"}), "a.mdc")
    assert (document.globs, document.problems, document.description) == (globs, (), "Style: exports")


def test_a_mounted_rule_stays_with_its_project_and_spares_what_it_excludes(mem, project, tmp_path):
    mem.mount(put(project.path, ".cursor/rules/a.mdc", "---\nglobs: src/**,!src/api/**\n---\nBe brief.\n").parent)
    asked = [(project, "src/a.py"), (project, "src/api/a.py"), (put(tmp_path, "other/x", "").parent, "src/a.py")]
    assert [len(mem.context_for([path], root=root).items) for root, path in asked] == [1, 0, 0]


def test_confirming_keeps_a_notes_own_use_of_a_key(person, vault, project):
    file = put(vault, f"{NOTES}/a.md", "---\nbranch: army\n---\nSee `README.md`.\n")
    person.confirm(f"{NOTES}/a.md", project)
    assert "branch: army\n" in file.read_text()


def test_a_rule_comes_with_the_files_that_it_is_for(mem, project, tmp_path):
    put(tmp_path, "rules/all.mdc", "---\nglobs: **/*\n---\nBe brief.\n")
    put(tmp_path, "rules/ts.mdc", "---\nglobs: *.{ts,tsx}\nauthor: Ana\n---\nPrefer named exports.\n")
    assert mem.import_from(tmp_path / "rules").counts == {"note": 2}

    def rules(path):
        return texts(mem.context_for([path], root=project).items)

    assert rules("src/deep/app.tsx") == ["Prefer named exports.", "source_author: Ana", "Be brief."]
    assert rules("src/app.py") == ["Be brief."]


@pytest.mark.parametrize(
    ("name", "day"),
    [
        *(
            (name, "2021-03-24")
            for name in (
                "2021_03_24",
                "2021.03.24",
                "20210324",
                "202103241230 An idea",
                "daily.journal.2021.03.24",
                "2021/03/24",
                "2021-03-24-post/index",
                "Mar 24th, 2021",
                "24 March 2021",
                "24-03-2021",
                "Meeting 2021-03-24",
                "2021年3月24日",
            )
        ),
        ("2021-W09", "2021-03-01"),
        *((name, None) for name in ("03-04-2021", "2021-13-45", "order 120210324", "2021-03-24/ideas", "v2021.3")),
    ],
)
def test_a_journals_name_gives_its_date(name, day):
    created = note("Text.", f"{name}.md").record.created
    assert (created and f"{created:%Y-%m-%d}") == day
