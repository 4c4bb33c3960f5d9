"""A memory is withheld only if the agent surely has it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import put

from goncho_md.hosts.hook import Hook

FACT = "Squash the commits of a release if `count >= 2`."


@pytest.fixture
def tell(mem, project):
    mem.remember(FACT, root=project)

    def send(name="UserPromptSubmit", host="claude-code", **fields):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(project), "prompt": "squash release commits"}
        answer = Hook(mem, event | fields, project.path, False, False, host=host).answer()
        return answer["hookSpecificOutput"]["additionalContext"] if answer else ""

    return send


@pytest.mark.parametrize(
    ("written", "is_given"),
    [
        (f"# Rules\n{FACT}\n", False),
        (f"Be brief.\r\n{FACT}\r\nBe kind.\r\n", False),
        ("1. Be brief\n2. **Squash** the commits of\n   a release if `count >= 2`\n", False),
        (f"## Never\n\n- Shout.\n\n## Git\n\n- {FACT}\n", False),
        (f"Never {FACT}", True),
        (f"Never\n{FACT}", True),
        (FACT.replace(">=", "<="), True),
        (FACT.replace("count", "COUNT"), True),
        (f"{FACT} That was last year's rule.", True),
        (f"**Never do these:**\n\n- Shout.\n- {FACT}\n", True),
        (f"- Never\n  - Shout.\n\n  - {FACT}\n", True),
        (f"## Don'ts\n\n### Git\n\n- {FACT}\n", True),
        (f"```\n\n{FACT}\n\n```\n", True),
        (f"<!--\n\n{FACT}\n\n-->\n", True),
        (f"~~{FACT}~~", True),
    ],
)
def test_only_an_exact_repeat_is_withheld(tell, project, written, is_given):
    put(project, "CLAUDE.md", written)
    assert (FACT in tell()) == is_given


@pytest.mark.parametrize(
    ("host", "files", "is_given"),
    [
        ("claude-code", {"AGENTS.md": FACT}, False),
        ("claude-code", {"AGENTS.md": FACT, "CLAUDE.md": "Hello."}, True),
        ("claude-code", {"CLAUDE.md": "@docs/a.md", "docs/a.md": "@b.md", "docs/b.md": FACT}, False),
        ("claude-code", {"CLAUDE.md": "`@a.md`", "a.md": FACT}, True),
        ("claude-code", {"CLAUDE.md": "@../outside.md", "../outside.md": FACT}, True),
        ("claude-code", {"../CLAUDE.md": FACT}, False),
        ("claude-code", {"api/CLAUDE.md": FACT}, True),
        ("claude-code", {".claude/rules/git.md": FACT}, False),
        ("claude-code", {".claude/rules/git.md": f"---\npaths: [a.py]\n---\n\n{FACT}"}, True),
        ("claude-code", {"CLAUDE.md": FACT, ".claude/settings.json": '{"claudeMdExcludes": ["**"]}'}, True),
        ("codex", {"AGENTS.md": FACT}, False),
        ("codex", {"AGENTS.md": FACT, "AGENTS.override.md": "Hello."}, True),
        ("codex", {"AGENTS.md": "@CLAUDE.md", "CLAUDE.md": FACT}, True),
        ("codex", {"../AGENTS.md": FACT}, True),
        ("codex", {"AGENTS.md": "Hello.\n\n" * 4100 + FACT}, True),
        ("codex", {"AGENTS.md": FACT + "\n\nHello." * 4100}, False),
    ],
)
def test_only_what_this_host_loads_is_withheld(tell, project, host, files, is_given):
    for path, text in files.items():
        put(project, path, text)
    assert (FACT in tell(host=host)) == is_given


def test_a_line_added_since_the_start_was_never_loaded(mem, tell, project):
    mem.forget(mem.search("squash")[0].id)
    tell("SessionStart", source="startup")
    mem.remember(FACT, root=project)
    put(project, "CLAUDE.md", FACT)
    assert FACT in tell()
    assert FACT in tell("SessionStart", source="compact")
    tell("SessionStart", source="startup", session_id="next")
    assert tell(session_id="next") == ""


def test_a_subagent_may_not_have_the_files(tell, mem, project):
    put(project, "CLAUDE.md", "Never use `pip` here.")
    mem.remember("Never use `pip` here.", root=project)
    call = {"tool_name": "Bash", "tool_input": {"command": "pip install x"}}
    assert tell("PreToolUse", **call) == ""
    assert "Never use" in tell("PreToolUse", agent_id="explore", **call)


def test_a_correction_of_one_sign_is_told(tell, mem, project):
    assert FACT in tell()
    [old] = mem.search("squash")
    mem.update(old.id, FACT.replace(">=", "<="))
    assert "count <= 2" in tell()


def test_a_hook_that_is_overtaken_does_not_repeat_the_other(tell, mem, project):
    mem.remember("Never use `pip` here.", root=project)
    call = {"tool_name": "Bash", "tool_input": {"command": "pip install x"}}
    other = []

    def overtaken(*args, **options):
        patch.undo()
        with ThreadPoolExecutor(1) as thread:
            other.append(thread.submit(tell, "PreToolUse", **call).result())
        return []

    patch = pytest.MonkeyPatch()
    patch.setattr(type(mem), "check_drift", overtaken)
    assert tell("PreToolUse", **call) == ""
    assert "Never use" in other[0]
