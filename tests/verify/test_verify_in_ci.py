"""`--strict`, `--format`, the GitHub Action, and the cache that `verify` keeps without a vault."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from support import CHECKOUT, cli, git, put

from goncho_md import InputError, verify_files
from goncho_md.git.repo import Repo
from goncho_md.write.fix import fix_files

NOTES = "docs/100%, a [b].md"
ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())


@pytest.fixture(autouse=True)
def shop(project):
    project.commit({"src/old.py": "def old_job(): ...\n", "src/app.py": "", NOTES: "`src/old.py`\n\n`src/never.py`\n"})
    project.commit({"src/old.py": None, "README.md": "See `src/never.py`.\n"})


def needed(found, what):
    """`.ci/run` installs it."""
    if not found:
        pytest.skip(f"{what} is not installed")
    return found


def test_a_doubt_is_shown_and_fails_only_when_strict(project):
    done = cli("verify", "README.md", cwd=project)
    assert (done.returncode, done.stdout.splitlines()) == (
        0,
        [
            "README.md:1: doubtful: src/never.py does not exist, and nothing shows that it ever held",
            "0 stale, 0 verified, 0 found, 1 unchecked; of all these, 1 doubtful",
        ],
    )
    assert cli("verify", "README.md", "--strict", cwd=project).returncode == 1
    assert cli("verify", "README.md", "--strict", "--since", "HEAD", cwd=project).returncode == 0


def test_annotations_name_files_from_the_top_of_the_repository(project):
    done = cli("verify", ".", "--format", "github", cwd=project.path / "docs")
    assert done.returncode == 1
    assert [line.partition("::src/")[0] for line in done.stdout.splitlines()] == [
        "::error file=docs/100%25%2C a [b].md,line=1,title=stale",
        "::warning file=docs/100%25%2C a [b].md,line=3,title=doubtful",
    ]


def test_sarif(project):
    (run,) = json.loads(cli("verify", "docs", "--format", "sarif", cwd=project).stdout)["runs"]
    assert [(result["ruleId"], result["level"]) for result in run["results"]] == [
        ("stale", "error"),
        ("doubtful", "warning"),
    ]
    assert run["results"][1]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "docs/100%25%2C%20a%20%5Bb%5D.md"},
        "region": {"startLine": 3},
    }


@pytest.mark.parametrize("files", [["docs"], ["src"], []])
def test_sarif_fits_its_schema(project, mem, files):
    schema = json.loads(Path(needed(os.environ.get("SARIF_SCHEMA"), "the SARIF schema")).read_text("utf-8-sig"))
    mem.remember("See `src/old.py`.", root=project)
    done = cli("--vault", mem.path, "verify", *files, "--format", "sarif", cwd=project)
    jsonschema.validate(json.loads(done.stdout), schema, format_checker=jsonschema.FormatChecker())


@pytest.mark.skipif(not shutil.which("bash") or os.name == "nt", reason="it needs bash")
def test_the_actions_script_checks_its_files(project):
    inputs = {name.upper(): about["default"] for name, about in ACTION["inputs"].items()}

    def run(**given):
        variables = os.environ | inputs | {"PYTHON": sys.executable} | given
        script = ["bash", "-eo", "pipefail", "-c", ACTION["runs"]["steps"][-1]["run"]]
        return subprocess.run(script, cwd=project, env=variables, capture_output=True, text=True)

    assert (run().returncode, run(STRICT="true").returncode) == (0, 1)
    done = run(FILES=f"{NOTES}\nREADME.md\n", SARIF="out.sarif")
    assert (done.returncode, done.stdout.count("\n")) == (1, 3)
    assert len(json.loads((project.path / "out.sarif").read_text())["runs"][0]["results"]) == 3


def test_actionlint_accepts_the_documented_workflow(project):
    actionlint = needed(shutil.which("actionlint"), "actionlint")
    manual = (CHECKOUT / "docs" / "verification.md").read_text("utf-8")
    workflow = next(block for block in manual.split("```yaml\n") if "runs-on" in block).partition("```")[0]
    shutil.copy(CHECKOUT / "action.yml", project)

    def lint(text):
        put(project, ".github/workflows/docs.yml", text.replace("OWNER/goncho-md@COMMIT", "./"))
        return subprocess.run([actionlint], cwd=project, capture_output=True, text=True).stdout

    assert lint(workflow) == ""
    assert "sinse" in lint(workflow.replace("since:", "sinse:"))


def test_a_repeated_run_reads_no_history_and_misses_no_edit(project, monkeypatch):
    project.commit({"NOTES.md": "`old_job()` and `new_job()` and `src/old.py`\n"})

    def verdicts():
        return [
            check.verdict for report in verify_files([project.path / "NOTES.md"], project) for check in report.checks
        ]

    first = verdicts()
    started, call = [], Repo.call
    monkeypatch.setattr(
        Repo, "call", lambda self, *args, **options: started.append(args[0]) or call(self, *args, **options)
    )
    assert verdicts() == first == ["missing", "unchecked", "missing"]
    assert not {"log", "blame", "cat-file", "ls-tree"} & set(started)
    put(project, "src/app.py", "def new_job(): ...\n")
    assert verdicts() == ["missing", "ok", "missing"]
    assert git(project, "status", "--porcelain") == "M src/app.py"


@pytest.mark.parametrize("damage", ["", "[1]", "{", None])
def test_a_damaged_or_unwritable_cache_changes_nothing(project, home, damage):
    expected = verify_files([project.path / NOTES], project)
    memo, words = sorted((home / "cache" / "verify").iterdir())
    if damage is None:
        shutil.rmtree(home / "cache")
        put(home, "cache", "")
    else:
        memo.write_text(damage)
        words.write_text(damage)
    assert verify_files([project.path / NOTES], project) == expected


def test_since_reads_a_file_in_any_encoding(project):
    project.commit({"OLD.md": "See `src/old.py`.\n".encode("utf-16")})
    assert [cli("verify", "OLD.md", *since, cwd=project).returncode for since in ([], ["--since", "HEAD"])] == [1, 0]


def test_a_pattern_that_matches_nothing_is_said(project):
    done = cli("verify", "nowhere/*.md", cwd=project)
    assert (done.returncode, done.stderr) == (0, "No Markdown file matches, so nothing was checked.\n")


def test_one_unreadable_file_leaves_all_unfixed(project):
    project.commit({"src/a.py": "def a(): ...\n", "docs/a.md": "See `src/a.py`.\n", "docs/b.md": "\0"})
    project.commit({"src/a.py": None, "src/b.py": "def a(): ...\n"})
    with pytest.raises(InputError, match=r"b\.md"):
        fix_files([Path(project, "docs")], project)
    assert git(project, "status", "--short") == ""


@pytest.mark.skipif(sys.platform == "win32", reason="A closed pipe is another error there.")
def test_output_that_is_cut_short_is_not_taken_for_something_stale(project):
    project.commit({"app.py": "", "CLAUDE.md": "See `app.py`.\n"})
    command = [sys.executable, "-m", "goncho_md", "verify", "-v", "CLAUDE.md"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.wait() == 141
