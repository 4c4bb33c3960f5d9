import json

import pytest
from shop import CODE, GUIDE


class Auditing:
    """The commands, run in a project that has a CLAUDE.md."""

    def __init__(self, project, run, tmp_path):
        self.project = project
        self.run = run
        self._answers = tmp_path / "answers.json"

    def open(self, *args):
        return {one["text"]: one for one in self.run("audit", *args, "--json")["statements"]}

    def answer(self, answers, *args, status=0):
        """Each answer is under a few words of its statement."""
        asked = self.open("--again", *args)
        given = [
            {"id": next(asked[text]["id"] for text in asked if words in text), **one} for words, one in answers.items()
        ]
        self._answers.write_text(json.dumps(given), encoding="utf-8")
        return self.run("audit", *args, "--answers", self._answers, "--json", status=status)


@pytest.fixture
def audit(project, run, monkeypatch, tmp_path):
    project.commit({"src/net.py": CODE, "CLAUDE.md": GUIDE})
    monkeypatch.chdir(project.path)
    return Auditing(project, run, tmp_path)


@pytest.fixture
def audited(audit):
    audit.answer(
        {
            "Be kind": {"verdict": "not-code"},
            "time out": {"verdict": "holds", "proof": ["src/net.py:1"]},
            "five times": {"verdict": "unknown"},
        }
    )
    audit.project.commit({})
    return audit
