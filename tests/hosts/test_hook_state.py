"""What the hook keeps is screened like any other memory, and outlives nothing that it repeats."""

import json

import pytest
from support import git, put

from goncho_md.hosts.hook import Hook


@pytest.fixture
def fire(mem, project):
    def send(name, session="s1", capture=True, **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(project), **fields}
        answer = Hook(mem, event, project.path, capture, False).answer() or {}
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    return send


def kept(mem):
    return git(mem.path, "log", "--all", "-p") + "".join(file.read_text() for file in mem.spool.glob("*"))


@pytest.mark.parametrize("lines", [1, 300, 5000])
def test_a_private_block_of_any_length_is_kept_nowhere(mem, fire, tmp_path, lines):
    block = (
        "<private> the walrus is ill.\nRemember that the walrus needs pills.\n"
        + "and so it went on as planned\n" * lines
    )
    text = f"My notes follow {block}</private> and that is all."
    log = put(tmp_path, "log.jsonl", json.dumps({"message": {"role": "assistant", "content": text}}))
    fire("UserPromptSubmit", prompt=text)
    fire("PostToolUse", tool_name="Bash", tool_input={"command": text}, tool_response={"stdout": text})
    assert "walrus" not in kept(mem)
    fire("SessionEnd", transcript_path=str(log))
    mem.observe("direct", "tool_result", text, input=text)
    assert "walrus" not in kept(mem)
    assert "Last answer: My notes follow [REDACTED private] and that is all." in kept(mem)
