from support import put, texts

from goncho_md import Memory


def test_retired_memories_do_not_include_proposals(vault):
    put(vault, "goncho.toml", 'format = 1\npolicy = "propose"\n')
    with Memory.open(vault, create=True) as memory:
        assert memory.remember("Otters may deploy.").status == "proposed"
        assert memory.search("otters", retired=True) == []


def test_a_teams_conflict_is_resolved_in_the_teams_vault(vault, project):
    team = project.path / "memory"
    Memory.open(team, create=True).close()
    with Memory.open(vault, create=True, team=team) as memory:
        old = memory.remember("The API listens on port 8080.", scope="workspace")
        memory.remember("The API listens on port 6060.", scope="workspace")
        memory.review.resolve(memory.review.list()[0].id, "superseded")
        assert texts(memory.search("port")) == ["The API listens on port 6060."]
        assert "status: superseded" in (team / old.path).read_text()
        assert {link.type for link in memory.links(old.id)} == {"supersedes", "conflicts_with"}
