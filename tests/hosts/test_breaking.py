"""An agent is told once of the proofs that its own edit breaks."""

import json

import pytest
from support import cli, cli_json, put

from goncho_md.hosts.hook import Hook

CODE = "RETRIES = 3\n\n\ndef pay():\n    pass\n\n\nTIMEOUT = 30\n"
HOSTS = {
    "claude-code": ("Read", "Edit", "PreToolUse", "PostToolUse"),
    "gemini": ("read_file", "replace", None, "AfterTool"),
}


@pytest.fixture(params=HOSTS)
def edit(request, mem, project):
    project.commit({"src/pay.py": CODE, "AGENTS.md": "# Notes\n\nWe try three times.\n\nThere is one module.\n"})
    ids = [one["id"] for one in cli_json("audit", "AGENTS.md", cwd=project)["statements"]]
    answers = [
        {"id": id, "verdict": "holds", "proof": [proof]}
        for id, proof in zip(ids, ["src/pay.py:1", "src/"], strict=True)
    ]
    assert cli("audit", "AGENTS.md", "--answers", "-", input=json.dumps(answers), cwd=project).returncode == 0
    reading, editing, before, after = HOSTS[request.param]

    def fire(name, tool, path):
        event = {"hook_event_name": name, "cwd": str(project), "tool_name": tool, "tool_input": {"file_path": path}}
        answer = Hook(mem, event, project.path, False, False, host=request.param).answer()
        return answer["hookSpecificOutput"]["additionalContext"].partition("## Your edit")[2] if answer else ""

    def change(text, path="src/pay.py"):
        assert fire(before or after, editing if before else reading, path) == ""
        put(project, path, text)
        return fire(after, editing, path)

    return change


def test_a_statement_and_a_memory_are_named_once_with_their_lines(mem, project, edit):
    claim = mem.remember("A call is given up after half a minute.", root=project, proof="src/pay.py:8")
    assert edit(CODE.replace("pass", "return")) == ""
    told = edit(CODE.replace("= 3", "= 5"))
    for words in ("AGENTS.md:3", "We try three times.", "- RETRIES = 3", "+ RETRIES = 5", "audit --accept AGENTS.md:3"):
        assert words in told
    assert claim.id in told and "+ TIMEOUT = 50" in told
    assert edit(CODE.replace("= 3", "= 6")) == ""
    assert "AGENTS.md:5" in edit("", "src/refund.py")


def test_what_was_broken_before_is_not_the_edits_doing(project, edit):
    put(project, "src/pay.py", CODE.replace("= 3", "= 5"))
    assert edit(CODE.replace("= 3", "= 5").replace("pass", "return")) == ""
