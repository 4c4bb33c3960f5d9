"""What packs and lists do not do twice."""

from pathlib import Path

from support import put, texts

from goncho_md.index import candidates
from goncho_md.read import overview


def test_a_start_names_its_groups_anew_only_when_the_memories_change(mem, monkeypatch):
    def fill(subject):
        for number in range(60):
            put(mem.path, f"profiles/default/claims/{number}.md", f"The {subject} holds part{number} of the stock.")
        mem.sync()

    grouped, group = [], overview._groups_of
    monkeypatch.setattr(overview, "_groups_of", lambda *given: grouped.append(1) or group(*given))
    fill("cellar")
    first = mem.overview(max_tokens=400).text
    assert "> cellar\n" in first and mem.overview(max_tokens=400).text == first and len(grouped) == 1
    fill("attic")
    assert "cellar" not in mem.overview(max_tokens=400).text and len(grouped) == 2


def test_a_list_of_what_is_stale_reads_only_what_may_be(mem, project, monkeypatch):
    project.commit({"src/kiln.py": "x = 1\n", "src/clay.py": "y = 1\n"})
    for text in ("The kiln is in `src/kiln.py`.", "Clay is in `src/clay.py`.", "Glazes dry overnight."):
        mem.remember(text, root=project)
    assert mem.list(status="stale", root=project).total == 0
    read, fields = [], candidates.fields
    monkeypatch.setattr(candidates, "fields", lambda *given: read.append(1) or fields(*given))
    Path(project, "src/clay.py").unlink()
    assert texts(mem.list(status="stale", root=project).rows) == ["Clay is in `src/clay.py`."]
    assert len(read) <= 2
