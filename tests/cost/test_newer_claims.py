"""What a pack reads to find the newer claims on a subject."""

from support import put, texts

from goncho_md.read import neighbours


def test_newer_claims_are_found_among_many_without_reading_them(mem, monkeypatch):
    claims = {f"{number}": f"Team{number} lives by rule{number} of handbook{number}." for number in range(250)}
    claims |= {"paris": "Ana lives in Paris.", "rome": "Ana lives in Rome."}
    for name, text in claims.items():
        year = 2020 if name == "paris" else 2021
        put(mem.path, f"profiles/default/claims/{name}.md", f"---\ncreated: {year}-01-01\n---\n{text}")
    mem.sync()
    scored, score = [], neighbours._Subject.score
    monkeypatch.setattr(neighbours._Subject, "score", lambda *given: scored.append(1) or score(*given))
    assert texts(mem.context("Paris").items) == ["Ana lives in Rome.", "Ana lives in Paris."]
    assert len(scored) == 1
