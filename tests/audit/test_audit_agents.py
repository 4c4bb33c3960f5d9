"""A stand-in for `claude` that speaks MCP to the real tool, and a chat endpoint on loopback."""

import json
import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support import cli, put

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in is a script with a shebang")

AGENT = """\
import asyncio, json, re, sys
from mcp import ClientSession, StdioServerParameters, stdio_client
import os

(server,) = json.load(open(sys.argv[sys.argv.index("--mcp-config") + 1]))["mcpServers"].values()
asked = dict((text, id) for id, text in re.findall(r"(?m)^\\[(\\w+)\\] line \\d+: (.*)", sys.stdin.read()))
answers = [{"id": id, "verdict": "stale", "reason": "Three."} if "five" in text else {"id": id, "verdict": "not-code"}
           for text, id in asked.items() if "kind" not in text or len(asked) == 1]

async def main():
    ours = StdioServerParameters(command=server["command"], args=server["args"], env=dict(os.environ))
    async with stdio_client(ours) as streams, ClientSession(*streams) as session:
        await session.initialize()
        print((await session.call_tool("answer", {"answers": answers})).content[0].text)

asyncio.run(main())
"""


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The only folder on PATH, so that no real agent can be started."""
    (folder := tmp_path / "bin").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def agent(programs):
    script = put(programs, "agent.py", AGENT)
    put(programs, "claude", f'#!/bin/sh\nexec "{sys.executable}" "{script}" "$@"\n').chmod(0o755)


def test_it_says_what_it_will_spend_and_asks_first(audit, agent):
    done = cli("audit", input="n\n")
    assert done.returncode == 2
    assert "Claude Code will judge 3 statements in 1 run" in done.stderr
    assert not Path("goncho.lock").exists()


def test_an_agent_answers_through_the_tool_and_the_next_audit_goes_on_from_there(audit, agent):
    done = cli("audit", input="y\n")
    assert done.returncode == 1, done.stderr
    assert "CLAUDE.md:5: stale: Three." in done.stdout
    assert "1 of 3 statements left open" in done.stderr
    assert "Still open: 1 statement." in done.stdout
    done = cli("audit", "--yes")
    assert "left open" not in done.stderr
    assert "Still open" not in done.stdout
    assert "will judge 1 statement " in done.stderr
    assert audit.open() == {}


def test_an_agent_that_fails_is_named_with_its_own_words(audit, programs):
    put(programs, "claude", "#!/bin/sh\necho Not logged in >&2\nexit 1\n").chmod(0o755)
    assert "Claude Code failed: Not logged in" in audit.run("audit", "--yes", status=2)


def test_with_no_agent_it_says_what_to_install_and_checks_the_names(audit, programs):
    audit.project.commit({"src/net.py": None})
    said = audit.run("audit", status=1)
    assert "install Claude Code" in said
    assert "src/net.py" in said


def test_the_judge_endpoint_serves_and_mends_what_was_refused(audit, programs, home):
    id = audit.open()["Requests time out after 30 seconds."]["id"]
    replies = [{"id": id, "verdict": "holds"}, {"id": id, "verdict": "holds", "proof": ["src/net.py:1"]}]
    requests = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            content = json.dumps({"answers": [replies.pop(0)]})
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        put(home, "config/config.toml", f'judge_url = "{url}"\njudge_model = "small"\n')
        assert "1 verified" in audit.run("audit", "--yes")
        server.shutdown()
    assert "needs a `proof`" in requests[1]
