import json
import re

from programs import only
from scripted import Call
from support import CHECKOUT, cli_json, git, put, texts

pytestmark = only("claude-code")
SESSION = "11111111-1111-4111-8111-111111111111"


def test_notifications_and_summaries_are_not_the_users_words(host, mem, project):
    host.connect()
    steps = [Call("Bash", command="sleep 3", run_in_background=True), host.subagent("Count the teapots.", True)]
    talk = host.talk("Build it", *steps, "Waiting.", "Waiting.", options=("--session-id", SESSION))
    assert "<task-notification>" in talk.last.text
    [handoff] = mem.handoffs.load(root=project)
    assert "notification" not in handoff.text
    host.talk("/compact", options=("--resume", SESSION))
    assert "Answer in British English." in host.talk("Go on", "Built.", options=("--resume", SESSION)).first.text
    host.connect("--transcripts")
    assert [said.text for said in mem.sessions.messages(SESSION) if said.speaker == "user"] == ["Build it", "Go on"]


def test_automatic_memory_is_found_from_a_worktree(host, mem, project, tmp_path):
    git(project, "worktree", "add", "--quiet", str(tmp_path / "shop-next"))
    host.folder = tmp_path / "shop-next"
    folder = re.search(r"/[^\s`]*/projects/[^\s`]*/memory/", host.talk("Hello", "Hello.").first.text)[0]
    put(folder, "MEMORY.md", "The glaze is celadon.\n")
    host.connect("--import")
    assert texts(mem.search("glaze", root=project)) == ["The glaze is celadon."]


def test_the_plugin_is_valid_and_works(host, mem):
    for folder in (CHECKOUT, CHECKOUT / "plugins" / "claude-code"):
        host.run("plugin", "validate", "--strict", folder)
    host.run("plugin", "marketplace", "add", CHECKOUT)
    host.run("plugin", "install", "goncho-md@goncho-md")
    allowed = json.dumps({"permissions": {"allow": ["mcp__plugin_goncho-md_goncho-md"]}})
    steps = [Call("goncho_remember", content="Deploys happen on Tuesdays."), "Saved."]
    talk = host.talk("Hello", *steps, options=("--settings", allowed))
    assert "Answer in British English." in talk.first.text
    assert "goncho-md:goncho-memory" in talk.first.text
    assert sum("goncho_" in name for name in talk.first.tools) == 5
    assert texts(mem.search("deploys", kind="claim")) == ["Deploys happen on Tuesdays."]
    host.connect()
    assert "runs twice" in cli_json("doctor")["findings"][0]["message"]
