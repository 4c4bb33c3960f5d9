"""Each host's events and answers. `make test-hosts` checks them against the hosts that can be run."""

import json
import os

import pytest
from support import put

from goncho_md.errors import InputError
from goncho_md.hosts.events import Answer, read_event, reply
from goncho_md.model.hosts import HOSTS

PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b c.py\n+*** Add File: no.py\n*** End Patch"


@pytest.fixture(autouse=True)
def no_host_around(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("CLAUDE_", "CURSOR_", "GEMINI_"))]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("host", "name", "tool", "arguments", "files", "edits"),
    [
        ("claude-code", "PreToolUse", "NotebookEdit", {"notebook_path": "a.py"}, ["a.py"], True),
        ("claude-code", "PreToolUse", "Grep", {"path": "a.py"}, [], False),
        ("claude-code", "PreToolUse", "Bash", {"command": "cat > a.py; rm a.py"}, [], False),
        ("codex", "PreToolUse", "apply_patch", {"command": PATCH}, ["a.py", "b c.py"], True),
        ("codex", "PreToolUse", "Bash", {"command": f"apply_patch <<END\n{PATCH}\nEND"}, ["a.py", "b c.py"], True),
        ("codex", "PreToolUse", "Bash", {"command": "ls && sed -n '1,9p' \"a.py\" gone.py | wc"}, ["a.py"], False),
        ("cursor", "postToolUse", "Read", json.dumps({"file_path": "a.py"}), ["a.py"], False),
        ("gemini", "AfterTool", "replace", {"file_path": "a.py"}, ["a.py"], True),
        ("opencode", "PreToolUse", "apply_patch", {"patchText": PATCH}, ["a.py", "b c.py"], True),
        (
            "vscode",
            "PreToolUse",
            "multi_replace_string_in_file",
            {"replacements": [{"filePath": "a.py"}]},
            ["a.py"],
            True,
        ),
        ("vscode", "PreToolUse", "read_file", ["nonsense"], [], False),
    ],
)
def test_the_files_of_a_call(tmp_path, host, name, tool, arguments, files, edits):
    put(tmp_path, "a.py", "")
    sent = {"hook_event_name": name, "cwd": str(tmp_path), "tool_name": tool, "tool_input": arguments}
    event = read_event(sent, host)
    assert (event.name, event.files, event.edits) == ("PreToolUse", tuple(str(tmp_path / one) for one in files), edits)


@pytest.mark.parametrize(
    ("host", "sent", "prompt"),
    [
        ("claude-code", {"prompt": "<task-notification>\nNever use pip."}, ""),
        ("claude-code", {"prompt": "<div> is broken"}, "<div> is broken"),
        ("claude-code", {"prompt": "[SYSTEM NOTIFICATION - NOT USER INPUT]\n<task-notification>"}, ""),
        ("claude-code", {"prompt": "[MESSAGE FROM NON-USER SOURCE - NOT USER INPUT]\nNever use pip."}, ""),
        ("claude-code", {"prompt": '<cross-session-message from="worker">\nNever use pip.'}, ""),
        ("claude-code", {"prompt": '<agent-message id="1" from="worker">\nNever use pip.'}, ""),
        ("claude-code", {"prompt": "What is [NOT USER INPUT]?"}, "What is [NOT USER INPUT]?"),
        ("codex", {"prompt": "Never use pip.", "agent_id": "a"}, ""),
        ("gemini", {"hook_event_name": "BeforeAgent", "prompt": "<hook_context>A\npack</hook_context>\n\nHi"}, "Hi"),
        ("gemini", {"hook_event_name": "AfterAgent", "prompt": "Hi"}, ""),
    ],
)
def test_a_prompt_is_only_what_the_user_typed(host, sent, prompt):
    assert read_event({"hook_event_name": "UserPromptSubmit"} | sent, host).prompt == prompt


def test_cursor_has_its_own_fields_and_does_not_also_run_as_claude_code(tmp_path):
    sent = {"hook_event_name": "beforeSubmitPrompt", "conversation_id": "c", "workspace_roots": [str(tmp_path)]}
    event = read_event(sent, "cursor")
    assert (event.name, event.session, event.folder) == ("UserPromptSubmit", "c", tmp_path)
    assert reply(sent, "cursor", Answer("A pack", "Shown")) == {"continue": True, "additional_context": "A pack"}
    assert read_event(sent, "claude-code").name == ""  # it loads Claude Code's hooks too


@pytest.mark.parametrize(
    ("entry", "said", "attended"), [("cli", "1", True), ("cli", "0", False), ("sdk-cli", "1", False), ("", "", False)]
)
def test_claude_code_is_attended_only_at_a_terminal(monkeypatch, entry, said, attended):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", entry)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", said)
    found = [host for host in HOSTS if read_event({"hook_event_name": "Stop"}, host).attended]
    assert found == (["claude-code"] if attended else [])


@pytest.mark.parametrize(
    ("origin", "turns", "attended"),
    [("tui", ["user"], True), ("tui", ["user", "exec"], False), ("tui", [], False), ("sdk", ["user"], False)],
)
def test_codex_is_attended_only_in_a_turn_that_was_typed_at_a_terminal(tmp_path, origin, turns, attended):
    lines = [{"originator": f"codex-{origin}"}, *({"turn_trigger": turn} for turn in turns)]
    log = put(tmp_path, "log", "\n".join(json.dumps(line, separators=(",", ":")) for line in lines))
    assert read_event({"hook_event_name": "Stop", "transcript_path": str(log)}, "codex").attended == attended


@pytest.mark.parametrize("host", HOSTS)
def test_no_answer_decides_on_a_tool_call(host):
    for own, name in HOSTS[host].events.items():
        assert reply({"hook_event_name": own}, host, Answer()) is None
        if name != "Stop":
            assert not {"decision", "permission"} & set(reply({"hook_event_name": own}, host, Answer("a", "b", "c")))


def test_an_unknown_host_is_an_error():
    with pytest.raises(InputError, match="claude-code, codex"):
        read_event({}, "emacs")
