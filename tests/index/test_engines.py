"""Search and the index, on both engines."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from support import eventually, git, put, texts

from goncho_md import Memory, Message
from goncho_md.vault import document

HOME = "profiles/default"


@pytest.fixture(params=["fts5", "whoosh"])
def mem(request, vault):
    Memory.open(vault, create=True).close()
    put(vault, "goncho.toml", f'format = 1\n[index]\nengine = "{request.param}"\n')
    with Memory.open(vault) as memory:
        assert memory.status().engine == request.param
        yield memory


def notes(mem, *contents):
    for number, content in enumerate(contents):
        put(mem.path, f"{HOME}/n{number}.md", content)


def cached(mem, pattern):
    found = [file for file in (mem.path / ".goncho/cache").rglob(pattern) if file.is_file()]
    assert found
    return found


def test_syntax_is_searched_as_text(mem):
    found = {
        "src/app.py": "The entry point is src/app.py.",
        "multi-agent": "A multi-agent setup.",
        "C++": "The engine is C++.",
        '"helm': "Charts use helm.",
    }
    notes(mem, *found.values(), "Don't panic.", "Vitamin C helps.")
    for query, text in found.items():
        assert mem.search(query)[0].text == text
    assert texts(mem.search("don't panic")) == ["Don't panic."]
    for query in ["don't", "NOT", "a AND", "NEAR(a b)", "title:x", "\ud800", "x " * 50_000]:
        assert mem.context(query).tokens <= 2000
    for query in ['"', "", "  ", "*", "(", "^", "\0"]:
        assert mem.search(query) == []


def test_words_are_found_however_they_are_written(mem):
    found = {
        "how do we deploy": "we deploy with helm",
        "部署": "今天讨论了部署方案",
        "cafe": "The café is closed.",
        "refresh token": "Call refreshToken first.",
        "МОСКВА": "Офис: Москва.",
        "migrations": "One migration a week.",
    }
    notes(mem, *found.values())
    assert {query: mem.search(query)[0].text for query in found} == found


def test_a_vault_of_two_notes(mem):
    notes(mem, "Otters hold hands.", "Seals bark.")
    (hit,) = mem.search("otters")
    assert (hit.path, hit.line, hit.text, hit.score > 0) == (f"{HOME}/n0.md", 1, "Otters hold hands.", True)


def test_a_hit_names_its_passage(mem):
    notes(mem, "---\ntitle: Zoo\n---\n# Water\n\n- Seals bark.\n- Otters hold hands.\n\n## Air\n\nHerons wait.\n")
    assert [(hit.line, hit.heading) for query in ("otters", "herons") for hit in mem.search(query)] == [
        (7, "Water"),
        (11, "Water > Air"),
    ]


def test_edits_renames_and_removals_show_without_sync(mem):
    notes(mem, "Otters.", "Seals.", "Herons.")
    assert len(mem.search("otters seals herons")) == 3
    notes(mem, "Badgers.")
    (mem.path / HOME / "n1.md").unlink()
    (mem.path / HOME / "n2.md").rename(mem.path / HOME / "moved.md")
    assert mem.search("otters") == mem.search("seals") == []
    assert [hit.path for query in ("badgers", "herons") for hit in mem.search(query)] == [
        f"{HOME}/n0.md",
        f"{HOME}/moved.md",
    ]


def test_a_long_lived_handle_on_a_large_profile_sees_an_edit(mem):
    notes(mem, *(f"Seal {number}." for number in range(250)))
    assert mem.search("otters") == mem.search("otters") == []
    notes(mem, "Otters.")
    assert texts(eventually(lambda: mem.search("otters"))) == ["Otters."]


def test_only_changed_files_are_parsed_again(mem, monkeypatch):
    notes(mem, "Otters.", "Seals.", "Herons.")
    assert mem.sync().added == 3
    parsed, parse = [], document.parse
    monkeypatch.setattr(document, "parse", lambda path, data: parsed.append(path) or parse(path, data))
    notes(mem, "Badgers.", "Seals.")
    (mem.path / HOME / "n2.md").unlink()
    with Memory.open(mem.path) as again:
        result = again.sync()
    assert (parsed, result.added, result.changed, result.removed) == ([f"{HOME}/n0.md"], 0, 1, 1)


def run_sql(mem, statement):
    for file in cached(mem, f"*-{mem.status().engine}.db"):
        mem.close()
        with closing(sqlite3.connect(file)) as db:
            db.executescript(statement)


def rewrite(change):
    return lambda mem: [file.write_bytes(change(file.read_bytes())) for file in cached(mem, "*")]


DAMAGE = {
    "deleted": lambda mem: shutil.rmtree(mem.path / ".goncho"),
    "emptied": rewrite(lambda data: b""),
    "truncated": rewrite(lambda data: data[: len(data) // 2]),
    "overwritten": rewrite(lambda data: b"junk" * 5000),
    "damaged inside": rewrite(lambda data: data[:8192] + b"\xff" * len(data[8192:])),
    "another version": lambda mem: run_sql(mem, "PRAGMA user_version = 999"),
    "a table missing": lambda mem: run_sql(mem, "DROP TABLE passages"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_index_repairs_itself(mem, damage):
    notes(mem, "Otters hold hands.", "Otters swim in rivers.", "Seals bark.")
    before = mem.search("otters")
    mem.close()
    DAMAGE[damage](mem)
    with Memory.open(mem.path) as again:
        assert again.search("otters") == before != []
        assert again.remember("Herons wait.").id == again.search("herons")[0].id


def test_the_cache_can_be_deleted_under_an_open_handle(mem):
    claim = mem.remember("Otters hold hands.")
    before = mem.search("otters")
    shutil.rmtree(mem.path / ".goncho", ignore_errors=True)  # Windows keeps open files
    assert mem.remember("Otters hold hands.").id == claim.id
    assert mem.search("otters") == before


def test_long_indexing_reports_progress(mem):
    notes(mem, *["Otters."] * 600)
    steps = []
    with Memory.open(mem.path, progress=lambda *step: steps.append(step)) as again:
        again.search("seals")
    assert len(steps) > 1 and steps[-1][1] == steps[-1][2] >= 600


def test_a_first_index_that_is_stopped_goes_on_where_it_was(mem, monkeypatch):
    def stop(label, done, total):
        if done >= 150:
            raise KeyboardInterrupt

    notes(mem, *(f"Otter {number}." for number in range(200)))
    monkeypatch.setattr("goncho_md.index.update._CHUNK", 60)
    monkeypatch.setattr("goncho_md.index.update.settled", lambda _: True)
    with Memory.open(mem.path, progress=stop) as first, pytest.raises(KeyboardInterrupt):
        first.search("otter")
    totals = []
    with Memory.open(mem.path, progress=lambda label, done, total: totals.append(total)) as second:
        assert second.status().counts["note"] == 200
    assert 50 <= max(totals) < 100


def test_an_index_kept_up_to_date_equals_that_of_a_clone(mem, tmp_path):
    notes(mem, "Otters hold hands.", "Otters swim.")
    old = mem.remember("Otters eat fish.")
    mem.search("otters")
    mem.remember("Otters eat crabs.", supersedes=old.id)
    mem.add_messages("chat", [Message("Ana", "I saw otters swim today.")])
    notes(mem, "Otters sleep and swim.")
    mem.sync()
    git(tmp_path, "clone", "--quiet", str(mem.path), "clone")
    with Memory.open(tmp_path / "clone") as clone:
        assert clone.search("otters swim") == mem.search("otters swim") != []


def test_many_hidden_matches_do_not_crowd_out_a_visible_one(mem):
    for number in range(450):
        put(mem.path, f"{HOME}/claims/{number}.md", "---\npeer: bo\n---\nOtters otters.")
    notes(mem, "Down by the river one can now and then see some otters.")
    assert [hit.path for hit in mem.for_peer("ana").search("otters")] == [f"{HOME}/n0.md"]


def test_where_very_many_match_the_best_still_come_first_and_none_is_lost(mem, monkeypatch):
    singles = [f"{word} {number}." for word in ("Otter", "River", "Stone") for number in range(12)]
    notes(mem, "Otter river stone.", "Otter by a stone wall today.", "Heron stands.", *singles)
    mem.search("otter")
    index = mem._reader.within().index
    queries = [["otter", "river", "stone", "heron"], ["otter", "stone"], ["heron", "otter"], ["otter", "absent"]]
    whole = [index.match(terms, 100, False) for terms in queries]
    monkeypatch.setattr("goncho_md.index.engine._SCORED_FOR_EACH", 0.02)
    for terms, expected in zip(queries, whole, strict=True):
        bounded = index.match(terms, 100, False)
        assert (bounded[0], sorted(bounded)) == (expected[0], sorted(expected))
    with monkeypatch.context() as patch:
        patch.setattr("goncho_md.index.engine._FOUND_FOR_EACH", 0.03)
        assert sorted(index.match(queries[0], 100, False)) == sorted(whole[0])
    monkeypatch.setattr("goncho_md.index.engine._SCORED_FOR_EACH", 1)
    assert index.match(queries[0], 3, False) == whole[0][:3]


def test_counts_follow_additions_without_counting_again_and_stay_exact(mem, monkeypatch):
    old = mem.remember("Otters swim with otters.")
    index, counted = mem._reader.within().index, []
    assert index.frequencies(["otter", "heron"]) == {"otter": 1, "heron": 0}
    count = index._engine.frequencies
    monkeypatch.setattr(index._engine, "frequencies", lambda db, terms: counted.extend(terms) or count(db, terms))
    with Memory.open(mem.path) as other:
        other.remember("A heron watches an otter, and another otter.")
        assert (index.frequencies(["otter", "heron"]), counted) == ({"otter": 2, "heron": 1}, [])
        put(mem.path, old.path, "Herons wade.")
        other.sync()
    assert index.frequencies(["otter", "heron"]) == {"otter": 1, "heron": 2}


def test_a_passage_of_only_the_commonest_words_of_a_long_query_is_scored(mem, monkeypatch):
    rarer = [f"bird{number}" for number in range(20)]
    notes(mem, "Otter river stone moss.", *(f"{word} {filler}." for word in rarer for filler in ("sings", "nests")))
    for number in range(12):
        word = ("otter", "river", "stone", "moss")[number % 4]
        put(mem.path, f"{HOME}/claims/{number}.md", f"The {word} lies far away down the long valley {number}.")
    mem.search("otter")
    index, terms = mem._reader.within().index, [*rarer, "otter", "river", "stone", "moss"]
    best = index.match(terms, 100, False)[0]
    monkeypatch.setattr("goncho_md.index.engine._SCORED_FOR_EACH", 0.02)
    assert index.match(terms, 3, False)[0] == best
