import asyncio
import json
import os

import pytest
from mcp import Client, MCPError, StdioServerParameters
from support import CHECKOUT, COMMAND, eventually, git, put

from goncho_md import Memory


def server(vault, project, *options):
    args = [*COMMAND[1:], "--vault", str(vault), "mcp", *options]
    environment = {**os.environ, "PYTHONPATH": str(CHECKOUT)}
    return Client(StdioServerParameters(command=COMMAND[0], args=args, cwd=project.path, env=environment))


async def call(client, name, **arguments):
    result = await client.call_tool(f"goncho_{name}", arguments)
    assert not result.is_error, result.content
    return result.structured_content


def test_a_real_client_across_a_restart_with_a_bad_note(mem, vault, project, caplog):
    project.commit({"pay.py": "def charge(): ...\n"})
    put(vault, "profiles/default/notes/bad.md", "---\ntitle: A: B\n\tx\n---\nWalrus facts.\n")

    async def first():
        async with server(vault, project) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert len(tools) == 6 and all(tool.output_schema for tool in tools.values())
            assert tools["goncho_search"].annotations.read_only_hint
            assert not tools["goncho_remember"].annotations.read_only_hint
            await call(client, "remember", content="Cards are charged by `charge` in `pay.py`.")
            await call(client, "remember", slot="editor", content="vim")
            await call(client, "handoff", action="save", content="Next: refunds.")
            refused = await client.call_tool("goncho_search", {"query": "x", "profile_id": "ops"})
            assert refused.is_error and "bound to the profile" in refused.content[0].text

            put(vault, "profiles/default/notes/hand.md", "Narwhals have tusks.\n")
            await asyncio.to_thread(eventually, lambda: "hand.md" in git(vault, "ls-tree", "-r", "HEAD"))
            assert (await call(client, "search", query="narwhals"))["count"] == 1

    async def second():
        async with server(vault, project) as client:
            context = await call(client, "context", query="how are cards charged")
            assert [item["verdict"] for item in context["items"]] == ["verified"]
            assert (await call(client, "handoff", action="load"))["items"][0]["content"] == "Next: refunds."
            assert (await call(client, "recall", query="walrus"))["selected"]
            assert (await call(client, "review"))["count"] == 0
            read = {
                resource.name: json.loads((await client.read_resource(resource.uri)).contents[0].text)
                for resource in (await client.list_resources()).resources
            }
            assert read.keys() == {"status", "profile", "latest", "graph/stats"}
            assert read["status"]["problems"][0]["path"].endswith("bad.md")
            assert "pay.py" in read["latest"]["results"][0]["content"]
            with pytest.raises(MCPError, match="no such resource"):
                await client.read_resource("goncho://nope")
            project.commit({"pay.py": None})
            assert "STALE" in (await client.get_prompt("recall", {"query": "cards charged"})).messages[0].content.text

    asyncio.run(first())
    asyncio.run(second())
    # The client logs any line of standard output that is no protocol message.
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []


def test_with_sync_a_session_pulls_as_it_starts_and_pushes_as_it_ends(mem, vault, project, tmp_path):
    remote = tmp_path / "remote.git"
    git(tmp_path, "init", "-q", "--bare", str(remote))
    git(vault, "remote", "add", "origin", str(remote))
    mem.push()
    with Memory.open(tmp_path / "laptop", clone_from=str(remote)) as laptop:
        theirs = laptop.remember("Otters hold hands.")
        laptop.push()

    async def session():
        async with server(vault, project, "--sync") as client:
            await asyncio.to_thread(eventually, (vault / theirs.path).exists)
            await call(client, "remember", content="Herons wade.")

    asyncio.run(session())
    eventually(lambda: "herons-wade" in git(remote, "ls-tree", "-r", "main"))
