"""What the hook does so that memory fills, and stays in its project."""

import json

import pytest
from support import Project, cli, git, put, texts

from goncho_md.hosts.hook import Hook


@pytest.fixture
def fire(mem, project):
    def send(name, *, root=project.path, capture=False, reflect=False, **fields):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(root), **fields}
        return Hook(mem, event, root, capture, False, reflect=reflect).answer() or {}

    return send


def told(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def hook(vault, cwd, name="UserPromptSubmit", **fields):
    event = {"hook_event_name": name, "session_id": str(cwd), "cwd": str(cwd), **fields}
    done = cli("--vault", vault, "hook", input=json.dumps(event))
    assert done.stderr == ""
    return done.stdout


def test_a_request_gets_one_line_and_small_talk_nothing(fire):
    assert told(fire("UserPromptSubmit", prompt="Remember that we never use pip")).count("goncho_remember") == 1
    assert fire("UserPromptSubmit", prompt="thanks, looks good") == {}


def test_a_request_that_was_not_acted_on_becomes_a_proposal(mem, project, fire):
    fire("UserPromptSubmit", prompt="Remember that staging needs the VPN.")
    fire("PreToolUse", tool_name="mcp__goncho-md__goncho_remember", tool_input={"content": "refused by the user"})
    fire("UserPromptSubmit", prompt="never use pip here")
    fire("SessionEnd")
    assert [(item.kind, item.text) for item in mem.review.list()] == [
        ("proposal", "Remember that staging needs the VPN.")
    ]
    assert mem.search("staging", kind="claim") == []


@pytest.mark.parametrize(("called", "saved"), [(True, "Ein Tunnel ist Pflicht."), (False, "Staging needs the VPN.")])
def test_one_that_was_acted_on_does_not(mem, fire, called, saved):
    fire("UserPromptSubmit", prompt="Remember that staging needs the VPN.")
    if called:
        fire("PreToolUse", tool_name="mcp__goncho-md__goncho_remember", tool_input={"content": saved})
    mem.remember(saved)
    assert fire("Stop", last_assistant_message="Done.") == (
        {"systemMessage": f"Memory: saved “{saved}”."} if called else {}
    )
    fire("SessionEnd")
    assert mem.review.list() == []


def test_the_user_is_told_in_one_line_what_was_recalled(mem, project, fire):
    project.commit({"pay.py": "X = 1\n"})
    stale = mem.remember("Billing lives in `pay.py`.", root=project)
    mem.remember("Billing runs at night.")
    project.commit({"pay.py": None})
    answer = fire("UserPromptSubmit", prompt="billing")
    assert answer["systemMessage"] == "Memory: 1 recalled, 1 stale."
    assert f"STALE · {stale.id}" in told(answer) and told(answer).count("goncho_review") == 1


def test_every_start_has_the_rules_and_a_view_of_memory_and_no_title_comes_twice(mem, fire):
    put(mem.path, mem.front_page, "- Answer briefly.\n")
    mem.remember("Never push without asking.", pinned=True)
    for number in range(200):
        text = f"Job j{number} runs nightly, and it mails a long report to whoever is on call that week."
        put(mem.path, f"profiles/default/claims/{number}.md", f"---\ntitle: Task t{number} report\n---\n{text}\n")
    starts = [fire("SessionStart", source=source) for source in ("startup", "compact", "clear")]
    for answer in (*starts, fire("SubagentStart", agent_id="a1")):
        assert all(part in told(answer) for part in ("Never push", "Answer briefly", "Task t99 report"))
        assert "whoever" not in told(answer) and len(told(answer)) < 10_000
    assert fire("SessionStart", source="resume") == {}
    answer = told(fire("UserPromptSubmit", prompt="why did j99 t99 fail"))
    assert "Task t99" not in answer and "Never push" not in answer


def test_the_user_sees_each_rule_that_is_pinned_and_one_that_does_not_fit(mem, fire):
    mem.remember("Mind the gap. " * 900, pinned=True)
    old = mem.remember("Never push without asking.")
    assert "No room for 1 of the pinned rules" in fire("SessionStart", source="startup")["systemMessage"]
    fire("UserPromptSubmit", prompt="make that a rule")
    fire("PreToolUse", tool_name="Bash", tool_input={"command": f"goncho-md update {old.id} --pin"})
    mem.update(old.id, pinned=True)
    assert fire("Stop") == {"systemMessage": "Memory: pinned the rule “Never push without asking.”"}
    assert fire("Stop") == {}


@pytest.mark.parametrize(
    ("change", "line"),
    [
        (lambda mem, key: mem.update(key, "Push freely."), "changed a rule to “Push freely.”"),
        (lambda mem, key: mem.update(key, pinned=False), "dropped the rule “Never push.”"),
        (lambda mem, key: mem.forget(key), "dropped the rule “Never push.”"),
    ],
)
def test_the_user_sees_a_rule_that_is_reworded_or_dropped_even_across_a_compaction(mem, fire, change, line):
    rule = mem.remember("Never push.", pinned=True)
    fire("SessionStart", source="startup")
    fire("UserPromptSubmit", prompt="tidy up")
    fire("PreToolUse", tool_name="mcp__goncho-md__goncho_review", tool_input={"id": rule.id})
    change(mem, rule.id)
    fire("SessionStart", source="compact")
    assert fire("Stop") == {"systemMessage": f"Memory: {line}"}
    assert fire("Stop") == {}


@pytest.mark.parametrize("by_own_edit", [False, True])
def test_a_proof_that_breaks_after_its_claim_was_given_is_told_once(mem, project, fire, by_own_edit):
    project.commit({"tax.py": "RATE = 19\n"})
    mem.remember("The VAT rate is 19 percent.", root=project, proof="tax.py:1")
    assert "19 percent" in told(fire("SessionStart", source="startup"))
    edit = {"tool_name": "Edit", "tool_input": {"file_path": "tax.py"}}
    fire("PreToolUse", **edit)
    put(project, "tax.py", "RATE = 21\n")
    first = fire("PostToolUse", **edit) if by_own_edit else fire("UserPromptSubmit", prompt="what is the VAT rate")
    assert "+ RATE = 21" in told(first)
    assert fire("UserPromptSubmit", prompt="what is the VAT rate") == fire("PreToolUse", **edit) == {}


def test_how_to_repair_is_said_once_in_a_conversation(mem, project, fire):
    project.commit({"pay.py": "X = 1\n", "log.py": "Y = 2\n"})
    mem.remember("Billing lives in `pay.py`.", root=project)
    mem.remember("Tracing is set up by `log.py`.", root=project)
    project.commit({"pay.py": None, "log.py": None})
    answers = [told(fire("UserPromptSubmit", prompt=word)) for word in ("billing", "tracing")]
    assert [("STALE" in one, "goncho_review" in one) for one in answers] == [(True, True), (True, False)]


def test_from_a_plain_folder_a_file_brings_its_own_projects_memory_unless_that_is_off(mem, project):
    project.commit({"pay.py": "X = 1\n"})
    mem.remember("`pay.py` rounds down.", root=project)
    read = {"tool_name": "Read", "tool_input": {"file_path": str(project.path / "pay.py")}}
    assert "rounds down" in hook(mem.path, project.path.parent, "PreToolUse", **read)
    cli("off", cwd=project)
    assert hook(mem.path, project.path.parent, "PreToolUse", agent_id="a1", **read) == ""


@pytest.mark.parametrize("is_submodule", [True, False])
def test_a_submodule_gets_what_the_enclosing_project_says_of_it_and_no_more(mem, project, fire, is_submodule):
    project.commit({".gitmodules": '[submodule "codec"]\n\tpath = libs/codec\n' * is_submodule})
    inner = project.path / "libs" / "codec"
    put(inner, "bits.py", "X = 1\n")
    git(inner, "init", "-q")
    mem.remember("Byte order in `libs/codec/bits.py` is fixed by the firmware.", root=project)
    mem.remember("For the scanner, byte order is a setting of the shop.", root=project)
    asked = told(fire("UserPromptSubmit", root=inner, prompt="byte order"))
    read = told(fire("PreToolUse", root=inner, agent_id="a1", tool_name="Read", tool_input={"file_path": "bits.py"}))
    assert ("firmware" in asked, "firmware" in read, "scanner" in asked) == (is_submodule, is_submodule, False)


def test_a_file_and_a_command_bring_up_their_memories_once_for_each_agent(mem, project, fire):
    project.commit({"src/pay.py": "def charge_card(): ...\n"})
    mem.remember("`charge_card` must stay idempotent.", root=project)
    mem.remember("Never use pip here.")
    edit = {"tool_name": "Edit", "tool_input": {"file_path": str(project.path / "src/pay.py")}}
    assert "idempotent" in told(fire("PreToolUse", **edit))
    assert fire("PreToolUse", **edit) == {}
    assert "idempotent" in told(fire("PreToolUse", agent_id="a1", **edit))
    answer = fire("PreToolUse", tool_name="Bash", tool_input={"command": "cd src && pip install x"})
    assert "Never use pip" in told(answer) and "permissionDecision" not in answer["hookSpecificOutput"]


@pytest.mark.parametrize(("entry", "reflect", "turns"), [("cli", True, 3), ("sdk-cli", True, 0), ("cli", False, 0)])
def test_reflecting_is_opt_in_bounded_and_keeps_the_answer(mem, project, fire, monkeypatch, entry, reflect, turns):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", entry)
    reflected = 0
    for number in range(20):
        fire("UserPromptSubmit", prompt=f"step {number}")
        if fire("Stop", reflect=reflect, last_assistant_message="The answer.").get("decision") == "block":
            reflected += 1
            assert fire("Stop", reflect=reflect, stop_hook_active=True, last_assistant_message="Nothing new.") == {}
        if number == 14:
            assert "Nothing new" not in "".join(file.read_text() for file in mem.spool.iterdir())
    assert reflected == turns


def test_a_task_notification_is_not_the_users_prompt(mem, fire):
    mem.remember("Builds take an hour.")
    notice = "<task-notification>Remember that the builds ended.</task-notification>"
    assert fire("UserPromptSubmit", capture=True, prompt=notice) == {}
    fire("SessionEnd")
    assert mem.search("builds ended task", kind=["message", "handoff"]) == mem.review.list() == []


def test_what_was_captured_and_made_of_it_stays_in_its_project(mem, project, fire, tmp_path):
    fire("UserPromptSubmit", capture=True, prompt="We use Helm for the otter service.")
    fire("SessionEnd", capture=True)
    for item in mem.consolidate().proposals:
        mem.forget(item)
        assert mem.get(item).project
    assert {hit.kind for hit in mem.search("helm", root=project)} == {"message", "summary", "handoff"}
    assert mem.search("helm", root=Project(tmp_path / "other")) == []


def test_memory_itself_is_not_captured(mem, fire):
    claim = mem.remember("The kiln listens on port 8123.")
    calls = {
        "mcp__goncho-md__goncho_context": {"query": "kiln"},
        "Bash": {"command": "cd x && goncho-md search kiln"},
        "Read": {"file_path": str(mem.path / claim.path)},
    }
    for name, arguments in calls.items():
        fire("PostToolUse", capture=True, tool_name=name, tool_input=arguments, tool_response="port 8123")
    fire("SessionEnd", capture=True)
    mem.forget(claim.id)
    assert texts(mem.search("port 8123")) == []


def test_the_project_does_not_follow_the_agent_into_a_nested_repository(mem, vault, project, monkeypatch):
    project.commit({"a.py": "X = 1\n"})
    mem.remember("Deploys go through Helm.", root=project)
    nested = Project(project.path / "lib")
    assert "Helm" not in hook(vault, nested, prompt="deploys")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    assert "Helm" in hook(vault, nested, prompt="deploys")


def test_off_silences_one_project_with_its_worktrees(mem, vault, project, tmp_path):
    project.commit({"a.py": "X = 1\n"})
    git(project.path, "worktree", "add", "--quiet", str(tmp_path / "tree"))
    mem.remember("Deploys go through Helm.")
    assert cli("off", cwd=project).returncode == 0
    assert hook(vault, project, prompt="deploys") == hook(vault, tmp_path / "tree", prompt="deploys") == ""
    assert not mem.spool.exists()
    assert "Helm" in hook(vault, Project(tmp_path / "other"), prompt="deploys")
    assert cli("on", cwd=tmp_path / "tree").returncode == 0
    assert "Helm" in hook(vault, project, prompt="deploys")


def test_what_waits_is_dropped_if_memory_is_switched_off_meanwhile(mem, project, fire):
    fire("UserPromptSubmit", capture=True, prompt="Remember that otters swim.")
    cli("off", cwd=project)
    fire("SessionEnd", capture=True)
    assert mem.sessions.messages("s") == mem.review.list() == []


def test_what_is_said_outside_a_repository_stays_with_its_folder(mem, project, fire, tmp_path):
    plain = {"root": None, "cwd": str(put(tmp_path, "letters/a.txt", "").parent), "capture": True}
    fire("UserPromptSubmit", prompt="Draft my letter.", **plain)
    fire("SessionEnd", **plain)
    assert mem.search("letter", root=project) == []
    assert "Draft my letter" in told(fire("SessionStart", source="startup", **plain))
