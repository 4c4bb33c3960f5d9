import asyncio
import json
import os
import subprocess
from contextlib import contextmanager
from subprocess import PIPE

import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import Implementation
from support import CHECKOUT, COMMAND, cli, eventually, git, put, texts

from goncho_md import Memory, Toolbox
from goncho_md.hosts.advice import INSTRUCTIONS
from goncho_md.text.text import count_tokens


def server(vault, project, *options, **client):
    args = [*COMMAND[1:], "--vault", str(vault), "mcp", *options]
    environment = {**os.environ, "PYTHONPATH": str(CHECKOUT)}
    return Client(StdioServerParameters(command=COMMAND[0], args=args, cwd=project.path, env=environment), **client)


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
            assert [item["verdict"] for item in context["items"]] == ["found"]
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


@pytest.mark.parametrize(("name", "options"), [("claude-code", []), ("any", ["--text"])])
def test_an_agent_host_gets_a_pack_once(mem, vault, project, name, options):
    mem.remember("Otters swim.")

    async def session():
        async with server(vault, project, *options, client_info=Implementation(name=name, version="1")) as client:
            assert not any(tool.output_schema for tool in (await client.list_tools()).tools)
            assert "goncho_review" in (await client.get_prompt("repair")).messages[0].content.text
            return await client.call_tool("goncho_context", {"query": "otters"})

    result = asyncio.run(session())
    assert (result.structured_content, texts(result.content)) == (None, [mem.context("otters").text])


def test_a_coding_agent_pays_little_for_its_tools_and_for_a_save(mem, vault, project):
    with mem.batch():
        old = [mem.remember(f"Package p{n} is installed with pnpm, from the lockfile at the top.") for n in range(6)]
    agent = Implementation(name="claude-code", version="1")

    async def session(*options):
        async with server(vault, project, *options, client_info=agent) as client:
            tools = (await client.list_tools()).tools
            listed = [{"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in tools]
            saved = await client.call_tool("goncho_remember", {"content": "Packages are installed with bun."})
            opened = await client.call_tool("goncho_context", {"ids": [old[1].id, old[0].id], "max_tokens": 900})
            assert "audit --answers" in (await client.get_prompt("audit")).messages[0].content.text
            return listed, saved.content[0].text, opened.content[0].text

    listed, saved, opened = asyncio.run(session())
    assert len(json.dumps(listed, separators=(",", ":")) + INSTRUCTIONS) <= 4 * 700
    assert count_tokens(saved) <= 100 and sum(claim.id in saved for claim in old) == 5
    assert opened.index("Package p1") < opened.index("Package p0") and "Package p2" not in opened
    assert asyncio.run(session("--all-tools"))[0] == Toolbox(mem).schemas()


def exchange(process, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline()) if "id" in message else None


@contextmanager
def started(vault, cwd, *options, capabilities=None):
    command = [*COMMAND, "--vault", str(vault), "mcp", *options]
    environment = {**os.environ, "PYTHONPATH": str(CHECKOUT)}
    with subprocess.Popen(command, cwd=cwd, env=environment, stdin=PIPE, stdout=PIPE, text=True) as process:
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": capabilities or {}, "clientInfo": client}
        process.greeting = exchange(process, id=0, method="initialize", params=hello)["result"]
        exchange(process, method="notifications/initialized")
        yield process


REMEMBER = {"method": "tools/call", "params": {"name": "goncho_remember", "arguments": {"content": "Herons wade."}}}


@pytest.mark.parametrize("by_roots", [True, False])
def test_a_root_that_the_host_did_not_fill_in_is_found_otherwise(mem, vault, project, home, by_roots):
    capabilities = {"roots": {}} if by_roots else {}
    with started(
        vault, home if by_roots else project, "--root", "${workspaceFolder}", capabilities=capabilities
    ) as process:
        asked = exchange(process, id=1, **REMEMBER)
        if by_roots:
            exchange(process, id=asked["id"], result={"roots": [{"uri": project.path.as_uri()}]})
    assert [hit.project for hit in mem.search("herons")] == [project.path.name]


@pytest.mark.skipif(os.name == "nt", reason="a process cannot be asked to end there")
def test_a_server_that_is_ended_by_a_signal_still_pushes(mem, vault, project, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    git(vault, "remote", "add", "origin", str(tmp_path / "remote.git"))
    with started(vault, project, "--sync") as process:
        exchange(process, id=1, **REMEMBER)
        process.terminate()
        process.wait(30)
    assert eventually(lambda: "Herons" in git(tmp_path / "remote.git", "log", "--all"))


def test_where_memory_is_off_there_are_no_tools_and_no_instructions(mem, vault, project):
    cli("off", cwd=project)
    with started(vault, project) as process:
        assert "tools" not in process.greeting["capabilities"] and not process.greeting.get("instructions")
        assert "error" in exchange(process, id=1, **REMEMBER)
