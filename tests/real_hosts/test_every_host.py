"""What the model is really sent, after nothing but `connect --write`."""

import random
import re

from programs import OTHERS, PROGRAMS, every_host, only
from scripted import Call
from support import Project, cli_json, eventually, git, put, texts

from goncho_md.text.text import count_tokens

RENEWAL = "Login tokens are renewed by `refresh_token` in `src/auth.py`."


def everything_saved(mem):
    return "\n".join(file.read_text() for file in (mem.path / "profiles").rglob("*.md"))


@every_host
def test_the_first_request_has_memory_tools_and_skill_and_the_end_leaves_a_handoff(host, mem, project):
    mem.remember(RENEWAL, root=project)
    host.connect()
    talk = host.talk("Why do login tokens expire early?", host.write("src/new.py"), "The clock was wrong.")
    assert talk.first.text.count("Answer in British English.") == 1
    assert talk.first.text.count(RENEWAL) == 1
    assert "goncho-memory" in talk.first.text
    if host.name == "codex":
        assert "mcp__goncho_md__goncho_remember" in talk.first.text
    else:
        assert sum("goncho_" in name for name in talk.first.tools) == 5
    assert talk.printed == "The clock was wrong."
    [handoff] = eventually(lambda: mem.handoffs.load(root=project))
    assert "Why do login tokens expire early?" in handoff.text
    assert "Edited: src/new.py" in handoff.text
    assert "The clock was wrong." in handoff.text
    assert "British" not in handoff.text


@every_host
def test_a_pack_arrives_once_and_within_its_budget(host, mem, project):
    nouns = "refund invoice ledger coupon basket courier pallet voucher tariff warehouse supplier parcel rebate".split()  # noqa: SIM905
    choose = random.Random(1)
    with mem.batch():
        for number in range(90):
            mem.remember(f"Billing rule {number}: the {' and the '.join(choose.sample(nouns, 7))} are checked nightly.")
    host.connect()
    talk = host.talk("Hello", Call("goncho_context", query="billing rule", max_tokens=2000), "Done.")
    [sent] = talk.last.results
    rules = re.findall(r"Billing rule \d+:", sent)
    print(f"\n{host.name}: {count_tokens(sent)} tokens sent for a budget of 2000, with {len(rules)} claims")
    assert len(rules) == len(set(rules))
    assert 1600 < count_tokens(sent) <= 2200


@only(*OTHERS)
def test_the_hooks_bring_memory_and_leave_a_handoff(host, mem, project):
    host.connect()
    talk = host.talk("Why do login tokens expire early?", host.write("src/new.py"), "The clock was wrong.")
    assert "Answer in British English." in talk.first.text
    [handoff] = eventually(lambda: mem.handoffs.load(root=project))
    assert "Why do login tokens expire early?" in handoff.text
    assert "Edited: src/new.py" in handoff.text
    assert "The clock was wrong." in handoff.text or host.name == "vscode"  # which sends no answer to a hook


@only(*PROGRAMS, *OTHERS)
def test_a_file_or_a_command_brings_up_its_memories_once(host, mem, project):
    about_file = "Rates in `src/tax.py` are whole percent."
    about_command = "Never run `git status` with a pager here."
    mem.remember(about_file, title="Rates", root=project)
    mem.remember(about_command, title="Pagers", root=project)
    mem.remember("With this much in memory, a start has only titles. " * 300)
    host.connect()
    steps = [host.read("src/tax.py"), host.shell("git status"), host.shell("cat src/tax.py"), "Done."]
    talk = host.talk("Hello", *steps)
    assert [request.text.count(about_file) for request in talk.requests] == [0, 1, 1, 1]
    assert [request.text.count(about_command) for request in talk.requests] == [0, 0, 1, 1]
    assert "def add_vat" in talk.last.results[0]


@only("claude-code", "opencode", "opencode-2")
def test_a_subagent_starts_with_the_front_page(host, mem, project):
    host.connect()
    talk = host.talk("Delegate it", host.subagent("Count the teapots."), "Seven.", "There are seven.")
    assert "Delegate it" not in talk.requests[1].text
    assert talk.requests[1].text.count("Answer in British English.") == 1
    [handoff] = eventually(lambda: mem.handoffs.load(root=project))
    assert "teapots" not in handoff.text


@every_host
def test_capture_leaves_out_our_own_output_and_stays_in_its_project(host, mem, project, tmp_path):
    claim = mem.remember("The kiln service listens on port 8123.", root=project)
    host.connect("--capture")
    steps = [Call("goncho_context", query="kiln"), host.shell("expr 4000 + 711"), "The glaze is celadon."]
    talk = host.talk("Which glaze do we use?", *steps)
    assert "port 8123" in talk.last.results[0]
    eventually(lambda: mem.handoffs.load(root=project))
    mem.forget(claim.id)
    assert "8123" not in mem.context("kiln port", root=project).text
    assert "celadon" in " ".join(texts(mem.search("glaze", root=project)))
    host.folder = Project(tmp_path / "other").path
    assert "celadon" not in host.talk("Which glaze do we use?", "No idea.").last.text
    assert "4711" in everything_saved(mem)


@every_host
def test_sync_pushes_what_the_conversation_saved(host, mem, remote):
    git(mem.path, "remote", "add", "origin", str(remote))
    mem.push()
    host.connect("--sync")
    host.talk("Hello", Call("goncho_remember", content="Deploys happen on Tuesdays."), "Saved.")
    assert eventually(lambda: "Tuesdays" in git(remote, "log", "--all"))


@every_host
def test_project_settings_work_and_doctor_says_so(host, mem, project):
    host.connect("--project")
    options = ("--settings", '{"enableAllProjectMcpServers": true}') if host.name == "claude-code" else ()
    talk = host.talk("Hello", Call("goncho_search", query="British"), "Done.", options=options)
    assert "Answer in British English." in talk.first.text
    assert "goncho-memory" in talk.first.text
    assert "goncho_search" in talk.first.text
    assert "British English" in talk.last.results[0]
    [connection] = cli_json("doctor", cwd=project)["hosts"]
    assert [problem for problem in connection["problems"] if "not trusted yet" not in problem] == []


@only("claude-code", "codex")
def test_the_project_does_not_follow_the_agent_into_a_nested_repository(host, mem, project):
    (project.path / "vendor").mkdir()
    Project(project.path / "vendor" / "lib")
    rule = "Never run `git status` with a pager here."
    mem.remember(rule, root=project)
    host.connect()
    talk = host.talk("Look at the library", host.shell("true", "vendor/lib"), host.shell("git status"), "It is fine.")
    assert rule in talk.last.text
    [handoff] = mem.handoffs.load(root=project)
    assert handoff.project == "shop"


@only("claude-code", "codex")
def test_past_conversations_are_imported_with_only_what_was_said(host, mem, project, tmp_path):
    put(project, "AGENTS.md", "Indent with tabs.\n")
    host.connect()
    host.talk("Which glaze do we use?", host.shell("expr 4000 + 711"), "The glaze is celadon.")
    git(project, "worktree", "add", "--quiet", str(tmp_path / "shop-next"))
    host.folder = tmp_path / "shop-next"
    host.talk("And for the teapots?", "Tenmoku.")
    host.folder = Project(tmp_path / "shop-other").path
    host.talk("Which kiln do we use?", "The gas one.")
    host.folder = project.path
    assert "Imported: message 4." in host.connect("--transcripts")
    assert "Imported: nothing. Already here: 4." in host.connect("--transcripts")
    assert sorted(texts(mem.search("", kind="message", root=project))) == [
        "And for the teapots?",
        "Tenmoku.",
        "The glaze is celadon.",
        "Which glaze do we use?",
    ]
