"""What a pack does not do twice."""

from support import put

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
