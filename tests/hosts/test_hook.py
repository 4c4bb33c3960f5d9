import json
import os
import shutil

import pytest
from support import cli, git, put, texts

from goncho_md import InputError, PermissionDeniedError
from goncho_md.hosts.hook import Hook

FRONT = "profiles/default/GONCHO_MEMORY.md"
TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def fire(mem, project):
    def send(name, session="s1", capture=False, root=project.path, **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(root or "."), **fields}
        answer = Hook(mem, event, root, capture, False).answer()
        assert answer is None or answer["hookSpecificOutput"]["hookEventName"] == name
        assert len(json.dumps(answer, ensure_ascii=False)) < 10_000
        return answer["hookSpecificOutput"]["additionalContext"] if answer else ""

    return send


def commits(vault):
    return int(git(vault, "rev-list", "--count", "HEAD"))


def test_a_session_is_told_a_thing_once_until_it_is_compacted(mem, vault, fire):
    put(vault, FRONT, "- Answer in plain English.\n")
    assert "plain English" in fire("SessionStart", source="startup")
    mem.remember("Deploys go through Helm.")
    told = fire("UserPromptSubmit", prompt="how do we deploy?")
    assert "Helm" in told and "plain English" not in told
    assert fire("UserPromptSubmit", prompt="deploy it") == ""
    assert "Helm" in fire("UserPromptSubmit", "s2", prompt="deploy it")
    again = fire("SessionStart", source="compact")
    assert "Helm" in again and "plain English" in again
    fire("SessionEnd", reason="other")
    assert fire("SessionStart", source="resume") == ""


def test_what_went_stale_since_it_was_given_is_told_once_and_so_is_its_return(mem, project, fire):
    project.commit({"pay.py": "X = 1\n"})
    mem.remember("Billing lives in `pay.py`.", root=project)
    assert "· found" in fire("UserPromptSubmit", prompt="billing")
    project.commit({"pay.py": None})
    for _ in range(2):
        assert "STALE" in fire("UserPromptSubmit", prompt="billing")
        assert fire("UserPromptSubmit", prompt="billing") == ""
        project.commit({"pay.py": "X = 1\n"})
        assert "· found" in fire("UserPromptSubmit", prompt="billing")
        assert fire("UserPromptSubmit", prompt="billing") == ""
        project.commit({"pay.py": None})


@pytest.mark.parametrize("word", ["extraordinarily", '"\\\n', "部署🐘"])
def test_answers_stay_under_the_limit_and_a_cut_memory_is_not_repeated(mem, vault, project, fire, word):
    put(vault, FRONT, "".join(f"- Rule {n} {word.strip() * 20}\n" for n in range(200)))
    mem.handoffs.save("old", f"Next {word * 9000}", root=project)
    assert "[cut]" in fire("SessionStart", source="startup")
    put(vault, FRONT, "")
    mem.remember("Otters " + f"{word} " * 3000)
    mem.sync()
    assert "Otters" in fire("UserPromptSubmit", prompt="otters")
    assert "Otters" not in fire("UserPromptSubmit", prompt="otters")


def test_what_claude_md_says_is_not_repeated(mem, project, fire):
    put(project, "CLAUDE.md", "# Rules\n\n* **Tests** run with pytest\n- Fast tests\n\n@AGENTS.md\n")
    put(project, "AGENTS.md", "Tests never touch the network.\n")
    mem.import_from(project.path / "CLAUDE.md", root=project)
    for text in ("Tests run with pytest.", "Tests never touch the network.", "Fast tests.", "Tests need Postgres."):
        mem.remember(text, root=project)
    told = fire("UserPromptSubmit", prompt="tests")
    assert [line.strip() for line in told.split("\n") if line.startswith("  >")] == ["> Tests need Postgres."]


def test_a_dead_end_is_warned_of_once_for_each_context(mem, fire):
    mem.add_anchor("Deleting node_modules does not fix the webpack build.", instead="Clear the cache.")
    call = {"tool_name": "Bash", "tool_input": {"command": "rm -rf node_modules", "description": "Fix webpack build"}}
    assert fire("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}) == ""
    assert "Clear the cache" in fire("PreToolUse", **call)
    assert fire("PreToolUse", **call) == ""
    assert "Clear the cache" in fire("PreToolUse", agent_id="explore-1", **call)
    fire("SessionStart", source="compact")
    assert "Clear the cache" in fire("PreToolUse", **call)


def test_a_handoff_reaches_the_next_session_of_that_project_only(mem, project, fire, tmp_path):
    said = {"message": {"role": "assistant", "content": [{"type": "text", "text": "Refunds work now."}]}}
    log = put(tmp_path, "log.jsonl", f"not json\n{json.dumps(said)}\n")
    fire("UserPromptSubmit", prompt=f"add refunds, using {TOKEN}")
    fire("PreToolUse", tool_name="Edit", tool_input={"file_path": str(project.path / "src" / "pay.py")})
    own = {"action": "save", "content": "Next: partial refunds."}
    fire("PreToolUse", tool_name="mcp__goncho-md__goncho_handoff", tool_input=own)
    assert not any(TOKEN in file.read_text() for file in (mem.scratch / "hooks").iterdir())
    fire("SessionEnd", transcript_path=str(log))
    told = fire("SessionStart", "s2", source="startup")
    assert all(part in told for part in ("Next: partial refunds.", "add refunds", "src/pay.py", "Refunds work now."))
    assert TOKEN not in told
    assert fire("SessionStart", "s3", root=None, source="startup") == ""
    assert mem.sessions.messages("s1") == []


def test_captured_events_wait_for_one_commit(mem, vault, fire):
    before = commits(vault)
    fire("UserPromptSubmit", capture=True, prompt="list the files")
    fire("PostToolUse", capture=True, tool_name="Bash", tool_input={"command": "ls"}, tool_response={"stdout": "a.py"})
    fire("PostToolUse", capture=True, tool_name="x" * 300, tool_response="cannot be stored")
    fire("PostToolUseFailure", capture=True, tool_name="Bash", tool_input={"command": "make"}, error="no rule")
    fire("Stop", capture=True, last_assistant_message="There is one.")
    assert commits(vault) == before
    fire("PreCompact", capture=True, trigger="auto")
    fire("SessionEnd", capture=True)
    assert commits(vault) == before + 2
    assert texts(mem.sessions.messages("s1")) == [
        "list the files", '$ ls\n{"stdout": "a.py"}', "$ make\nno rule", "There is one.", "compact", "session end",
    ]  # fmt: skip


@pytest.mark.parametrize("released", [False, True], ids=["with the cache deleted", "where release 0.1 kept them"])
def test_events_of_a_session_that_never_ended_are_kept_by_a_later_one(mem, fire, released):
    fire("UserPromptSubmit", capture=True, prompt="never finished")
    (file,) = mem.spool.iterdir()
    os.utime(file, (1, 1))
    if released:
        file.rename(mem.scratch / "hooks" / file.name)
        shutil.rmtree(file.parents[1])
    else:
        shutil.rmtree(mem.path / ".goncho/cache")
    fire("SessionStart", "s2", source="startup")
    assert texts(mem.sessions.messages("s1")) == ["never finished"]


def test_the_process_takes_a_huge_prompt(mem, vault, project):
    mem.remember("Deploys go through Helm.")
    prompt = "deploy with helm \0\ud83d " + "x" * 3_000_000
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(project), "prompt": prompt}
    done = cli("--vault", vault, "hook", "--capture", input=json.dumps(event))
    assert (done.returncode, done.stderr) == (0, "")
    assert "Helm" in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize(
    ("given", "options"), [("\0{", []), ("[]", []), ("{}", ["--nope"]), ('{"hook_event_name": "SessionStart"}', [])]
)
def test_the_process_exits_0_whatever_is_wrong(given, options):
    done = cli("hook", *options, input=given)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (0, "", 1)


def test_odd_fields_are_no_error(fire):
    assert fire("Notification", message="hi") == fire("PreToolUse", tool_input=7) == ""
    assert fire("UserPromptSubmit", session=None, prompt={"a": 1}) == fire("SessionEnd", transcript_path=3) == ""


def test_capture_takes_every_host_neutral_event(mem):
    names = "session_start user_prompt assistant_response pre_tool_use post_tool_use tool_failure compact"
    names = [*names.split(), "subagent_start", "subagent_stop", "stop", "session_end"]
    events = [
        {
            "event": name,
            "session_key": "s",
            "peer_id": 7,
            "content": f"{TOKEN} {'y' * 20_000}",
            "observed_at": 1780000000,
        }
        for name in names
    ]
    with mem.batch():
        assert [mem.capture(event).status for event in [*events, events[1]]] == ["active"] * 11 + ["duplicate"]
    for turn in mem.for_peer("7").sessions.messages("s"):
        assert TOKEN not in turn.text and len(turn.text.encode()) <= 16 * 1024
        assert (turn.peer, turn.created.timestamp()) == ("7", 1780000000)
    with pytest.raises(PermissionDeniedError):
        mem.for_peer("bo").capture(events[0])
    for bad in ({"event": "lunch", "session_key": "s"}, {"event": "stop"}):
        with pytest.raises(InputError):
            mem.capture(bad)
