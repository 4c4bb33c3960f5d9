"""With nothing of ours installed, each host's request has the team's rules."""

import pytest
from programs import every_host, only
from support import cli, put

RULE = "Never push to the Larkspur branch."
SCOPED = "Amounts are kept in Marigold cents."


def publish(project, *options):
    put(project, "memory/workspace/tax.md", f"---\nglobs: tax.py\n---\n{SCOPED}\n")
    for args in (["init", "memory"], ["remember", RULE, "--pin", "--scope", "workspace"], ["publish", *options]):
        done = cli(*args, cwd=project)
        assert done.returncode == 0, done.stderr
    project.commit({})


@every_host
@pytest.mark.parametrize("had", [(), ("AGENTS.md", "CLAUDE.md", "GEMINI.md")])
def test_the_rules_arrive_once_beside_what_was_there(host, project, had):
    project.commit(dict.fromkeys(had, "Tabs are four wide.\n"))
    publish(project, *([] if had else ["--host", "gemini"]))
    sent = host.talk("Hello", "Done.").first.text
    assert sent.count(RULE) == 1 and "goncho_remember" not in sent
    assert ("Tabs are four wide." in sent) == bool(had)


@only("codex")
def test_an_override_has_them_too(host, project):
    project.commit({"AGENTS.override.md": "Tabs are four wide.\n"})
    publish(project)
    assert host.talk("Hello", "Done.").first.text.count(RULE) == 1


@only("claude-code")
def test_a_rule_for_some_paths_arrives_with_such_a_file(host, project):
    project.commit({".claude/CLAUDE.md": "Tabs are four wide.\n"})
    publish(project)
    talk = host.talk("Hello", host.read("src/auth.py"), host.read("src/tax.py"), "Done.")
    assert RULE in talk.first.text
    assert [SCOPED in request.text for request in talk.requests] == [False, False, True]


@every_host
def test_the_hook_does_not_repeat_them(host, project):
    publish(project, "--host", "gemini")
    host.connect()
    sent = host.talk("May I push to the Larkspur branch?", "No.").first.text
    assert "British" in sent and sent.count(RULE) == 1
