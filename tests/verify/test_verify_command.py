"""The `verify` command on plain Markdown files, and `--fix`."""

import shlex

import pytest
import yaml
from support import CHECKOUT, cli, cli_json, git, put

from goncho_md import GonchoError

APP = "def connect(host, port):\n    return host\n\n\ndef close():\n    return None\n"


@pytest.fixture(autouse=True)
def app(project):
    project.commit({"src/app.py": APP, "src/old.py": "x = 1\n"})
    project.commit({"src/old.py": None})


def test_it_prints_path_and_line_and_exits_with_1(project):
    put(project, "CLAUDE.md", "# Notes\n\nSee `src/app.py`,\nand `src/old.py`.\n")
    done = cli("verify", "CLAUDE.md", "--root", ".", cwd=project)
    assert done.returncode == 1
    assert done.stdout.startswith("CLAUDE.md:4: missing: src/old.py does not exist")
    (claim,) = cli_json("verify", "CLAUDE.md", cwd=project, status=1)["claims"]
    assert [check["verdict"] for check in claim["checks"]] == ["ok", "missing"]


@pytest.mark.parametrize("args", [["nope.md"], ["README.md", "--since", "nope"], ["README.md", "--root", "nope"]])
def test_a_mistake_is_one_line(project, args):
    done = cli("verify", *args, cwd=project)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


@pytest.mark.parametrize(
    ("text", "alarms"),
    [
        ("`src/old.py` <!-- goncho: ignore -->\n`src/old.py`", [2]),
        ("<!-- goncho-md: ignore -->\n\n`src/old.py`\n\n`src/old.py`", [5]),
        (
            "<!-- goncho: ignore-start -->\n- `src/old.py`\n\n`src/old.py`\n<!-- goncho: ignore-end -->\n`src/old.py`",
            [6],
        ),
        ("`src/old.py`\n\n<!-- goncho: ignore-file -->", []),
        ("Write `<!-- goncho: ignore -->` by `src/old.py`.", [1]),
        ("```\nerror in src/old.py\n```\n\n    src/old.py\n", []),
        ("```console\n$ python src/old.py\nsrc/old.py: done\n```", [2]),
        ("| File | Job |\n|---|---|\n| `src/app.py` | new |\n| `src/old.py` | shims |", [4]),
        ("\ufeff---\r\ntitle: x\r\n---\r\n`src/old.py`\r\n", [4]),
    ],
)
def test_what_is_read_and_what_is_ignored(check, text, alarms):
    assert [found.line for found in check(text) if found.verdict == "missing"] == alarms


def test_since_keeps_only_what_broke_or_was_written_later(project):
    base = project.commit({"NOTES.md": "- `src/old.py` is slow\n- `close` in `src/app.py`\n"})
    assert cli("verify", "NOTES.md", "--since", base, cwd=project).returncode == 0
    project.commit(
        {"src/app.py": "", "NOTES.md": "- `src/old.py` is slow\n- `close` in `src/app.py`\n- `src/old.py`!\n"}
    )
    claims = cli_json("verify", "NOTES.md", "--since", base, cwd=project, status=1)["claims"]
    assert [claim["line"] for claim in claims] == [2, 3]


def test_the_hook_checks_the_instruction_files_that_exist(project):
    (hook,) = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    args = [*shlex.split(hook["entry"])[1:], *hook["args"]]
    project.commit({"AGENTS.md": "See `src/app.py`.\n", "pkg/CLAUDE.md": "Nothing.\n", "CHANGELOG.md": "`src/old.py`"})
    assert cli(*args, cwd=project).returncode == 0
    git(project, "rm", "--quiet", "src/app.py")
    assert cli(*args, cwd=project).stdout.startswith("AGENTS.md:1: missing")


def test_fix_rewrites_a_file_and_nothing_else(project):
    old = "\ufeffSee  [it](../src/app.py#L1) and `./src/app.py:2`.\r\n\r\n"
    old += "- `connect` in **src/app.py**, not `src/old.py`\r\n"
    file = put(project, "docs/a.md", old)
    project.commit({"src/app.py": None, "lib/net.py": APP})
    assert cli_json("verify", "docs", "--fix", cwd=project)["fixed"] == ["docs/a.md"]
    assert file.read_bytes().decode() == old.replace("src/app.py", "lib/net.py")


def test_fix_is_one_commit_of_text_and_header(mem, project):
    said = ["`connect(host, port)` is in `src/app.py`.", "See src/app.py::connect.", "`close` is in `src/app.py`."]
    ids = [mem.remember(text, root=project).id for text in said]
    project.commit({"src/app.py": "def close(): ...\n", "src/net.py": "def connect(host, port): ...\n"})
    before = git(mem.path, "rev-parse", "HEAD")
    assert {written.id for written in mem.fix(project)} == set(ids[:2])
    assert git(mem.path, "rev-parse", "HEAD~") == before
    assert [mem.get(key).text for key in ids] == [*(text.replace("app", "net") for text in said[:2]), said[2]]
    assert {report.verdict for report in mem.verify(project)} == {"found"}
    assert mem.fix(project) == []


def test_fix_leaves_a_path_that_is_still_right_for_another_name(mem, project):
    mem.remember("`connect` and `close` are in `src/app.py`.", root=project)
    project.commit({"src/app.py": "def close(): ...\n", "src/net.py": "def connect(host, port): ...\n"})
    assert mem.fix(project) == []


def test_fix_follows_a_folder(mem, project):
    claim = mem.remember("The code is in `src/`.", root=project)
    git(project, "mv", "src", "lib")
    project.commit({})
    mem.fix(project)
    assert mem.get(claim.id).text == "The code is in `lib/`."


def test_fix_works_only_from_the_default_branch(mem, project):
    mem.remember("See `src/app.py`.", root=project)
    git(project, "switch", "--quiet", "--create", "side")
    project.commit({"src/app.py": None, "src/net.py": APP})
    with pytest.raises(GonchoError, match="--any-branch"):
        mem.fix(project)
    assert len(mem.fix(project, any_branch=True)) == 1


def test_one_memory_can_be_verified_alone(mem, project):
    project.commit({"a.txt": "a", "b.txt": "b"})
    _, second = (mem.remember(f"See `{name}.txt`.", root=project) for name in "ab")
    (project.path / "b.txt").unlink()
    assert [(report.id, report.verdict) for report in mem.verify(project, id=second.id)] == [(second.id, "stale")]
