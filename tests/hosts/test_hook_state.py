"""What the hook keeps is screened like any other memory, and outlives nothing that it repeats."""

import json

import pytest
from support import git, put

from goncho_md import Memory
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


@pytest.mark.parametrize(
    ("tool", "arguments", "folder", "is_kept"),
    [
        ("Bash", {"command": "grep -rh kiln ~/link/profiles"}, ".", False),
        ("Bash", {"command": 'cat "${HOME}"/link/*/*/claims/*/*.md|head'}, ".", False),
        ("Bash", {"command": "cd $MINE;git log -p"}, ".", False),
        ("Bash", {"command": "git --git-dir=~/link/.git show"}, ".", False),
        ("Bash", {"command": "git log -p"}, "vault", False),
        ("Bash", {"command": "rg kiln $MINE/.."}, ".", False),
        ("Grep", {"pattern": "kiln", "path": "~/link"}, ".", False),
        ("mcp__files__read", {"file": "~/link/profiles/default/GONCHO_MEMORY.md"}, ".", False),
        ("Bash", {"command": "grep -r kiln . # it's here"}, ".", True),
        ("Bash", {"command": "ls $MINE/.."}, ".", True),
    ],
)
def test_what_is_read_out_of_the_vault_is_not_captured(
    mem, fire, project, home, monkeypatch, tool, arguments, folder, is_kept
):
    (home / "link").symlink_to(mem.path)
    monkeypatch.setenv("MINE", str(mem.path))
    cwd = str(mem.path if folder == "vault" else project)
    fire("PostToolUse", tool_name=tool, tool_input=arguments, tool_response="port 8123", cwd=cwd)
    assert ("8123" in kept(mem)) == is_kept


def test_a_search_of_the_project_is_kept_without_its_lines_from_a_vault(mem, fire):
    found = (
        "src/kiln.py:3:PORT = 9000\n.memory/workspace/claims/2026-01/the-kiln.md:7:The kiln is on 8123.\nb.py:1:kiln"
    )
    fire("PostToolUse", tool_name="Bash", tool_input={"command": "grep -rn kiln ."}, tool_response={"stdout": found})
    assert "9000" in kept(mem) and "b.py" in kept(mem) and "8123" not in kept(mem)


@pytest.mark.parametrize("way", ["rejected", "purged"])
def test_a_request_that_became_a_proposal_leaves_its_handoff_with_it(mem, fire, way):
    fire("UserPromptSubmit", "s0", capture=False, prompt="Build the exporter.")
    fire("SessionEnd", "s0", capture=False)
    fire("UserPromptSubmit", capture=False, prompt="Remember that the gateway is Walrus-9.")
    fire("Stop", capture=False, last_assistant_message="OK, the gateway is Walrus-9.")
    fire("SessionEnd", capture=False)
    with Memory.open(mem.path, actor="person:Ana") as person:
        [item] = person.review.list()
        if way == "rejected":
            person.review.resolve(item.id, "rejected")
        else:
            person.history.purge(item.subject)
            assert "walrus" not in kept(mem).lower()
    told = fire("SessionStart", "s2", capture=False, source="startup")
    assert "exporter" in told and "Walrus" not in told
