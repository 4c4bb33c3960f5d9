import asyncio
import json

import pytest
from support import cli, git, put, texts

from goncho_md import AsyncMemory, Memory, Message, Toolbox
from goncho_md.vault.settings import default_vault

FACT = "Releases are cut by `release.py`."


@pytest.fixture
def team(run, project, monkeypatch):
    project.commit({"release.py": "X = 1\n", "src/app.py": "Y = 1\n"})
    monkeypatch.chdir(project)
    run("init", "memory")
    run("remember", FACT, "--scope", "workspace")
    project.commit({})
    return project.path / "memory"


def hits(run, query="releases"):
    return [hit["text"] for hit in run("search", query, "--json")["hits"]]


def test_it_is_read_beside_the_personal_vault_from_anywhere_in_the_checkout(run, team, project, monkeypatch):
    monkeypatch.chdir(project.path / "src")
    run("remember", "I dislike releases on Fridays.")
    run("handoff", "save", "s1", "Next: tag it.")
    assert set(hits(run)) == {FACT, "I dislike releases on Fridays."}
    assert git(project, "status", "--porcelain") == ""
    project.commit({"release.py": None})
    assert [warning["kind"] for warning in run("context", "releases", "--json")["warnings"]] == ["stale"]
    monkeypatch.chdir(project.path.parent)
    assert hits(run) == ["I dislike releases on Fridays."]


def test_a_clone_is_read_only_while_trusted_and_worktrees_share_that(run, team, project, tmp_path, monkeypatch):
    git(tmp_path, "clone", "--quiet", str(project), "clone")
    git(tmp_path / "clone", "worktree", "add", "--quiet", str(tmp_path / "tree"))
    monkeypatch.chdir(tmp_path / "clone")
    assert hits(run) == []
    run("trust")
    monkeypatch.chdir(tmp_path / "tree")
    assert [item["verdict"] for item in run("context", "releases", "--json")["items"]] == ["found"]
    run("trust", "--remove")
    assert hits(run) == []


def test_only_its_workspace_is_read_and_written(team, project):
    put(team, "profiles/default/notes/own.md", "Releases scare me.\n")
    put(team, "workspace/GONCHO_MEMORY.md", "- Review before you merge.\n")
    head = project.commit({})
    with Memory.open(default_vault(), team=team) as mem:
        assert texts(mem.search("releases")) == [FACT]
        assert mem.search("releases", scope="profile") == []
        assert "Review before you merge" in mem.context("", root=project).text
        mem.add_messages("s1", [Message("Ana", "Hello")], scope="workspace")
        mem.capture({"event": "user_prompt", "session_key": "s1", "content": "Hi"})
        assert git(project, "status", "--porcelain") == ""
        written = Toolbox(mem).call("goncho_remember", {"content": "Staging resets nightly.", "scope": "workspace"})
        assert (team / written["path"]).is_file() and not written["committed"]
        assert mem.get(written["id"]).text == "Staging resets nightly."
        mem.forget(written["id"], scope="workspace")
        assert mem.search("staging") == []
    assert git(project, "rev-parse", "HEAD") == head


def test_an_async_write_there_is_not_called_committed(team):
    async def main():
        async with AsyncMemory.open(default_vault(), team=team) as mem:
            return await asyncio.gather(mem.remember("Mine."), mem.remember("Ours.", scope="workspace"))

    assert [written.committed for written in asyncio.run(main())] == [True, False]


def test_an_agent_is_told_of_it_while_it_is_trusted(run, team, project):
    def told(session):
        event = {"hook_event_name": "SessionStart", "session_id": session, "cwd": str(project)}
        return cli("hook", input=json.dumps(event)).stdout

    assert "goncho-md share" in told("one")
    run("trust", "--remove")
    assert "goncho-md share" not in told("two")


def test_trust_names_the_remedy_where_there_is_no_vault(run, project, monkeypatch):
    monkeypatch.chdir(project)
    assert "init memory" in run("trust", status=2)
