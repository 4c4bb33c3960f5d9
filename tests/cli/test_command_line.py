"""The command, run as a process."""

import json
import os
import signal
import subprocess
import sys

import pytest
from support import CHECKOUT, COMMAND, cli, cli_json, eventually, git, put

from goncho_md.cli import _MODULES

HOME = "profiles/default"
posix = pytest.mark.skipif(os.name == "nt", reason="needs signals or a pseudo-terminal")


@pytest.fixture(autouse=True)
def chosen(mem, monkeypatch):
    monkeypatch.setenv("GONCHO_VAULT", str(mem.path))


@pytest.fixture
def editor(tmp_path, monkeypatch):
    script = put(tmp_path, "my editor.py", "import sys\nopen(sys.argv[1], 'a').write('Otters hold hands.\\n')\n")
    monkeypatch.setenv("EDITOR", f'"{sys.executable}" "{script}"')


def test_the_core_loop(mem, project):
    project.commit({"src/app.py": ""})
    here = {"cwd": project.path}
    claim = cli_json("remember", "The app starts in `src/app.py`.", **here)
    assert (claim["status"], mem.get(claim["id"]).project) == ("active", "shop")
    assert git(mem.path, "log", "-1", "--format=%an") == "Pat"
    (hit,) = cli_json("search", "app")["hits"]
    assert hit["id"] == claim["id"] and hit.keys() >= {"path", "line", "text", "score", "ref"}
    assert [report["verdict"] for report in cli_json("verify", **here)["claims"]] == ["found"]
    project.commit({"src/app.py": None})
    assert cli_json("verify", status=1, **here)["claims"][0]["checks"][0]["verdict"] == "missing"
    pack = cli_json("context", "app", "--root", project)
    assert (pack["items"], pack["warnings"][0]["kind"], pack["omitted"]) == ([], "stale", 0)
    assert cli_json("forget", claim["id"])["status"] == "forgotten"


def test_options_beat_the_environment_before_or_after_the_command(mem, project, monkeypatch):
    monkeypatch.setenv("GONCHO_PROFILE", "other")
    options = "--profile", "default", "remember", "-", "--global", "--actor", "agent:bot", "--peer", "ana"
    record = mem.get(cli_json(*options, input="部署 from a pipe\n", cwd=project.path)["id"])
    assert (record.text, record.project, record.author, record.peer) == ("部署 from a pipe", None, "agent:bot", "ana")
    assert cli_json("status")["profile"] == "other"


def test_the_vault_around_the_working_folder_is_found(mem, monkeypatch):
    monkeypatch.delenv("GONCHO_VAULT")
    assert mem.get(cli_json("remember", "Otters.", cwd=mem.path / HOME)["id"]).project is None


def test_slots():
    assert cli_json("slot", "set", "editor", "vim")["revision"] == 1
    assert cli_json("slot", "append", "editor", "with fzf")["value"] == "vim\nwith fzf"
    assert cli("slot", "get", "editor").stdout == "vim\nwith fzf\n"
    assert [slot["name"] for slot in cli_json("slot", "list")["slots"]] == ["editor"]
    assert cli_json("slot", "delete", "editor")["revision"] == 3


def test_a_slot_write_that_git_could_not_take_says_so(mem):
    put(mem.path, ".git/MERGE_HEAD", git(mem.path, "rev-parse", "HEAD"))
    assert "git is busy" in cli("slot", "set", "editor", "vim").stdout


def test_sync_and_status(mem):
    put(mem.path, f"{HOME}/a.md", "---\ntitle: A: B\n---\n")
    result = cli_json("sync")
    assert (result["added"], result["changed"], result["removed"]) == (1, 0, 0)
    assert f"{HOME}/a.md:2: " in cli("status").stdout


@pytest.mark.parametrize(
    "args",
    [
        ["nonsense"],
        ["remember", ""],
        ["remember", "Otters.", "--expires", "03/04/2026"],
        ["search", "otters", "--vault", "nowhere"],
        ["slot", "get", "nothing"],
        ["edit", "nothing"],
    ],
)
def test_an_error_is_one_line_and_status_2(args):
    done = cli(*args, "--json")
    assert (done.returncode, done.stderr) == (2, f"error: {json.loads(done.stdout)['error']}\n")
    assert "GONCHO_DEBUG" not in done.stderr


def test_help_lists_every_command():
    shown = cli("--help").stdout
    assert set(_MODULES) <= set(shown.replace(",", " ").split())
    assert len(shown.splitlines()) <= 25


@pytest.mark.parametrize("kind", ["claim", "slot", "note"])
def test_new_starts_a_file_from_its_template(mem, editor, kind):
    started = cli_json("new", kind, "Zoo: a visit", "--edit")
    assert "below the header" in (mem.path / started["path"]).read_text()
    assert [(hit.id, hit.kind) for hit in mem.search("otters")] == [(started["id"], kind)]
    assert git(mem.path, "status", "--porcelain") == ""


def test_edit_opens_a_memory_and_commits_it(mem, editor):
    claim, slot = mem.remember("Seals bark."), mem.slots.set("pet", "cat")
    for args, path in (([claim.id], claim.path), (["pet"], slot.path), ([], mem.front_page)):
        assert cli_json("edit", *args)["path"] == path
        assert git(mem.path, "show", "--name-only", "--format=%an").split() == ["Pat", path]
    assert mem.slots.get("pet").value == "cat\nOtters hold hands."


def test_an_editor_that_cannot_start(monkeypatch):
    monkeypatch.setenv("EDITOR", "no-such-editor")
    done = cli("new", "note", "--edit", "--json")
    assert (done.returncode, "$EDITOR" in json.loads(done.stdout)["error"]) == (2, True)


@posix
def test_colour_only_on_a_terminal(mem, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    mem.remember("Otters \x1b]0;title\x07 swim.")
    assert "\x1b" not in cli("search", "otters").stdout
    ours, theirs = os.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        subprocess.run([*COMMAND, "search", "otters"], stdout=terminal, check=True)
        shown = screen.read(4096)
    assert b"\x1b[36m" in shown and b"\x1b]" not in shown


@posix
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_watch_commits_hand_edits_and_stops_cleanly(mem, stop):
    command = [*COMMAND, "watch", "--quiet-seconds", "0.2", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            assert json.loads(daemon.stdout.readline())["committed"] == 0
            put(mem.path, f"{HOME}/a.md", "Otters hold hands.")
            eventually(lambda: git(mem.path, "log", "--format=%an", "--", f"{HOME}/a.md") == "Pat")
            daemon.send_signal(stop)
            _, errors = daemon.communicate(timeout=60)
        finally:
            daemon.kill()
    assert (daemon.returncode, "Traceback" in errors, mem.status().daemon) == (0, False, None)
    assert git(mem.path, "status", "--porcelain") == ""


def test_the_wheel_works_outside_the_checkout(tmp_path):
    def run(*args, **options):
        return subprocess.run(
            [sys.executable, *args], check=True, capture_output=True, encoding="utf-8", **options
        ).stdout

    run("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path / "dist", cwd=CHECKOUT)
    site = tmp_path / "site"
    run("-m", "pip", "install", "--no-deps", "--no-index", "--no-compile", "--target", site, *tmp_path.glob("dist/*"))
    installed = {"env": os.environ | {"PYTHONPATH": str(site), "GONCHO_VAULT": str(tmp_path / "new")}}
    assert run("-c", "import goncho_md; print(goncho_md.__file__)", **installed).startswith(str(site))
    assert (site / "goncho_md/py.typed").exists() and list(site.glob("*/goncho-md*"))
    for args in (["init"], ["new", "note"], ["remember", "Otters hold hands."]):
        run("-m", "goncho_md", *args, **installed)
    assert "> Otters hold hands." in run("-m", "goncho_md", "context", "otters", **installed)
