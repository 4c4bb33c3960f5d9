import pytest
from support import git, put, texts

DECISION = "\n## Decision\n\nJobs are queued in RabbitMQ.\n"


@pytest.mark.parametrize(
    ("start", "holds"),
    [
        ("# Broker\n\n## Status\n\nSuperseded by [7](0007.md)\n", False),
        ("# Broker\r\n\r\n## Status\r\n\r\nAccepted\r\n\r\nSuperceded by 7\r\n", False),
        ("# Broker\n\n* Status: deprecated\n", False),
        ("# Broker\n\n**Status:** Superseded (see 7)\n", False),
        ("| Status | Rejected |\n|---|---|\n", False),
        ("---\nstatus: superseded by ADR-0007\n---\n", False),
        ("# Broker\n\n## Status\n\nAccepted\n\nSupersedes [3](0003.md)\n", True),
        ("# Broker\n\n## Status\n\nSuperseded in part by 7\n", True),
        ("# One\n\nStatus: superseded\n\n# Two\n\nStatus: accepted\n", True),
        ("# Template\n\n```\nStatus: superseded\n```\n", True),
    ],
)
def test_a_record_that_says_it_is_past_is_not_served(mem, start, holds):
    put(mem.path, "profiles/default/notes/broker.md", start + DECISION)
    assert ("RabbitMQ" in mem.context("where are jobs queued").text) == holds
    assert mem.search("RabbitMQ", retired=True)


def test_a_note_that_is_no_decision_may_be_about_something_deprecated(mem):
    put(mem.path, "profiles/default/notes/api.md", "Status: deprecated\n\nThe v1 API needs a key.\n")
    assert mem.search("API key")


@pytest.mark.parametrize(
    ("folder", "key"), [("web/.cursor/rules", "globs"), ("web/.kiro/steering", "fileMatchPattern")]
)
def test_a_mounted_rule_is_for_the_same_folder_of_a_worktree(mem, project, tmp_path, folder, key):
    rule = f'---\n{key}: "*.ts"\n---\nWrap each handler.\n'
    project.commit({"web/a.ts": "", "cli/a.ts": "", f"{folder}/api.md": rule})
    mem.mount(project.path / folder)
    git(project.path, "worktree", "add", "-q", str(tmp_path / "fix"))
    for root in (project.path, tmp_path / "fix"):
        assert texts(mem.context_for(["web/a.ts"], root=root).items) == ["Wrap each handler."]
        assert mem.context_for(["cli/a.ts"], root=root).items == ()
