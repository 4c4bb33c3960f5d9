"""`context_for`: the memories that name what an agent is about to touch or run."""

import pytest
from support import put, texts

CODE = {
    "src/pay.py": "MAX_TRIES = 3\n\n\nclass Ledger: ...\n\n\ndef charge_card(): ...\n\n\ndef main(): ...\n",
    "tools/pay.py": "def main(): ...\n",
    "Makefile": "test:\n\ttrue\n",
}


@pytest.mark.parametrize(
    ("text", "bears"),
    [
        ("Ask Ana before you change src/pay.py.", True),
        ("Ask Ana before you change `pay.py`.", True),
        ("Ask Ana about src\\pay.py.", True),
        ("charge_card must stay idempotent.", True),
        ("The `Ledger` is append-only.", True),
        ("`tools/pay.py` is only for demos.", False),
        ("We pay vendors from the ledger monthly.", False),
        ("Never push to `main`.", False),
    ],
)
def test_a_file_brings_up_what_names_it_or_its_symbols(mem, project, text, bears):
    project.commit(CODE)
    put(mem.path, "profiles/default/notes/a.md", text)
    assert texts(mem.context_for([project.path / "src/pay.py"], root=project).items) == [text] * bears


def test_a_citation_is_enough_and_a_file_outside_the_project_is_not_read(mem, project, tmp_path):
    project.commit(CODE)
    mem.remember("Refunds need a second pair of eyes.", cites=["src/pay.py"], root=project)
    mem.remember("charge_card is slow.")
    assert len(mem.context_for(["src/pay.py"], root=project).items) == 2
    outside = put(tmp_path, "pay.py", CODE["src/pay.py"])
    assert mem.context_for([outside, "../pay.py", "src", "new\0.py"], root=project).text == ""


@pytest.mark.parametrize(
    ("rule", "command", "bears"),
    [
        ("Never use pip here.", "pip install httpx", True),
        ("Never use pip here.", "cd api && sudo .venv/bin/pip3 install httpx", True),
        ("Never use pip here.", "python -m pip install httpx", True),
        ("Never use pip here.", "echo 'pip install' > pipe.txt", False),
        ("Never force-push to a shared branch.", "git push --force origin main", True),
        ("Never force-push to a shared branch.", "git status", False),
        ("Run `make lint` before a commit.", "make lint", True),
        ("Run `make lint` before a commit.", "make test", False),
        ("Make sure that git knows your name.", "make && git log", False),
        ("`npm publish` needs a second factor.", "npm test", False),
        ("Use `rg`, since `find` is slow here.", "find . -name x", True),
    ],
)
def test_a_command_brings_up_the_rules_about_it(mem, rule, command, bears):
    mem.remember(rule)
    assert texts(mem.context_for(command=command).items) == [rule] * bears
