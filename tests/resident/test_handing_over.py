"""A resident answers as the client would have, for that client alone."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from residents import alone, client, event
from support import Project, cli, eventually, put

from goncho_md import Memory
from goncho_md.index import hub
from goncho_md.vault.settings import LocalSettings


def same(*args, **options):
    """The resident's answer, which is that of a process on its own."""
    served = client(*args, **options)
    assert served.handed_over, served.err
    assert served[:3] == alone(*args, **options)[:3]
    return served.out


def prompt(vault, text, *options, session="s", **more):
    return client("--vault", vault, *options, "hook", stdin=event(session=session, prompt=text), **more)


@pytest.mark.parametrize("command", [["watch"], ["mcp"], ["serve", "--port", "0"]])
def test_each_kind_of_resident_answers_and_leaves_no_socket(mem, vault, residents, sockets, command):
    mem.remember("The hammers hang by the door.")
    process = residents.start(*command)
    done = prompt(vault, "where are the hammers")
    assert done.handed_over and "hang by the door" in done.out
    assert not done.modules & {"typing", "re", "json", "socket", "pathlib", "subprocess", "goncho_md.memory"}
    assert prompt(vault, "where are the hammers").out == ""
    assert "QUERY" in client("--vault", vault, "search", "-hh").out
    if command != ["mcp"]:
        process.terminate()
    assert b"QUERY" not in process.communicate(timeout=60)[0]
    assert not list(sockets.iterdir())


def test_hooks_equal_those_without_a_resident(mem, vault, project, residents):
    project.commit({"pay.py": "def charge_card(): ...\n", "old.py": ""})
    mem.remember("Cards are charged by `charge_card` in `pay.py`.", root=project)
    mem.remember("Refunds are worked out in `old.py`.", root=project)
    mem.remember("Never use pip here.", root=project)
    residents.start()
    prompt(vault, "refunds", cwd=project)
    project.commit({"old.py": None})
    events = [
        {"name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": "pay.py"}, "cwd": "."},
        {"name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "pip install x"}},
        {"prompt": "where are refunds worked out"},
        {"prompt": "where are refunds worked out"},
        {"name": "Stop", "last_assistant_message": "Done."},
    ]
    words = "--vault", vault, "--profile", "default", "--actor", "agent:a", "hook"
    served = [client(*words, stdin=event(session="one", **fields), cwd=project) for fields in events]
    own = [alone(*words, stdin=event(session="two", **fields), cwd=project) for fields in events]
    assert all(done.handed_over for done in served)
    assert [done[:3] for done in served] == [done[:3] for done in own]
    told = "".join(done.out for done in served)
    assert [told.count(words) for words in ("Cards are charged", "Never use pip", "old.py does not exist")] == [1, 1, 1]


@pytest.mark.parametrize(("files", "options"), [(0, []), (250, []), (250, ["--poll"])])
def test_an_edit_saved_a_moment_ago_is_seen(vault, residents, sockets, files, options, monkeypatch, capsys):
    from goncho_md import handover

    for number in range(files):
        put(vault, f"profiles/default/notes/{number}.md", f"Crate {number}.")
    residents.start("watch", *options)
    monkeypatch.setattr(handover, "_SECONDS_TO_WAKE", 60)
    monkeypatch.setattr(handover, "_SECONDS_TO_ANSWER", 60)
    monkeypatch.setattr("sys.stdin", object())
    for number in range(20):
        put(vault, "profiles/default/notes/animal.md", f"The otter{number} swims.")
        monkeypatch.setattr("sys.argv", ["goncho-md", "--vault", str(vault), "search", f"otter{number}"])
        assert handover.hand_over()
        assert f"otter{number} swims" in capsys.readouterr().out


def test_a_request_has_its_own_profile_peer_and_vault(mem, vault, residents, tmp_path):
    mem.remember("Tea is in the shared tin.")
    for peer in ("ana", "bo"):
        mem.for_peer(peer).remember(f"Tea for {peer} is green.")
    for path, profile, text in [(vault, "ops", "Tea is for ops."), (tmp_path / "other", "default", "Tea is abroad.")]:
        with Memory.open(path, profile, create=True) as other:
            other.remember(text)
    residents.start(env={"GONCHO_PROFILE": "ops", "GONCHO_PEER": "bo", "GONCHO_VAULT": str(vault)})
    assert "ops" not in same("--vault", vault, "search", "tea")
    assert "for ops" in same(f"--vault={vault}", "search", "-", "--profile", "ops", "--json", stdin="tea")
    for peer, other in [("ana", "bo"), ("bo", "ana")]:
        found = same("search", "tea", cwd=vault, env={"GONCHO_PEER": peer})
        assert f"for {peer}" in found and f"for {other}" not in found
    assert "shared tin" in same("--vault", vault.name, "search", "tea", cwd=tmp_path)
    abroad = client("search", "tea", cwd=tmp_path / "other")
    assert not abroad.handed_over and "abroad" in abroad.out and "tin" not in abroad.out


def test_a_request_has_its_own_actor_and_sees_changed_settings(mem, vault, project, residents):
    mem.remember("Tea is in the tin.")
    residents.start()
    assert "tin" in same("--vault", vault, "--actor", "agent:a", "search", "tea")
    put(vault, "goncho.toml", "require_peer = true\n" + (vault / "goncho.toml").read_text())
    assert "tin" in same("--vault", vault, "search", "tea")
    refused = client("--vault", vault, "--actor", "agent:a", "search", "tea")
    assert refused.status == 2 and "require_peer" in refused.err
    assert "tin" in prompt(vault, "tea", "--peer", "ana", cwd=project).out
    cli("off", cwd=project)
    silent = prompt(vault, "tea", "--peer", "ana", session="later", cwd=project)
    assert silent.handed_over and not silent.out


def test_a_request_has_its_own_project_and_team(mem, vault, project, residents, tmp_path):
    other = Project(tmp_path / "other")
    mem.remember("Deploys of the shop are on Monday.", root=project)
    mem.remember("Deploys of the other are on Friday.", root=other)
    assert cli("init", "memory", cwd=project).returncode == 0
    put(project.path, "memory/workspace/notes/team.md", "Deploys need the team's consent.")
    residents.start(cwd=project, env={"CLAUDE_PROJECT_DIR": str(project)})
    assert "consent" in same("--vault", vault, "search", "deploys", cwd=project)
    found = same("--vault", vault, "search", "deploys", "--root", ".", cwd=other)
    assert "Friday" in found and "Monday" not in found and "consent" not in found
    for number, (env, day) in enumerate([({}, "Friday"), ({"CLAUDE_PROJECT_DIR": project}, "Monday")]):
        done = prompt(vault, "when are deploys", session=str(number), cwd=other, env=env)
        assert done.handed_over and day in done.out


@pytest.mark.parametrize("name", ["TZ", "HOME", "GONCHO_CONFIG_DIR", "HF_HOME", "GIT_CONFIG_GLOBAL"])
def test_what_a_process_has_only_one_of_is_not_lent(mem, vault, residents, tmp_path, name):
    mem.remember("Tea is in the tin.")
    residents.start()
    done = prompt(vault, "tea", env={name: "Pacific/Auckland" if name == "TZ" else tmp_path / "elsewhere"})
    assert not done.handed_over and "tin" in done.out


def test_a_session_is_captured_once_and_the_client_commits_it(mem, vault, project, residents):
    residents.start()
    events = [event(prompt="Find the walrus"), event("PostToolUse", tool_name="Bash", tool_response="narwhal")]
    done = [
        client("--vault", vault, "hook", "--capture", stdin=one, cwd=project) for one in [*events, event("SessionEnd")]
    ]
    assert [one.handed_over for one in done] == [True, True, False]
    evidence = "".join(file.read_text("utf-8") for file in vault.glob("profiles/default/evidence/**/*.md"))
    assert (evidence.count("walrus"), evidence.count("narwhal")) == (1, 1)


@pytest.mark.skipif(not hub.locate(LocalSettings().semantic_model, hub.EMBEDDER_FILES), reason="it needs the model")
def test_hooks_search_by_meaning_once_the_model_is_loaded(mem, vault, residents):
    mem.remember("Our automobile is parked in the garage.")
    residents.start()
    unset = {"GONCHO_RETRIEVAL": None}
    asked = "where is the car kept"
    assert eventually(lambda: "automobile" in prompt(vault, asked, env=unset).out, 90)
    assert (
        json.loads(same("--vault", vault, "search", asked, "--explain", "--json", env=unset))["retrieval"] == "hybrid"
    )
    assert not prompt(vault, asked, session="by words").out


def test_a_hook_does_not_wait_for_a_model_that_is_missing(mem, vault, residents, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "models"))
    mem.remember("Tea is in the tin.")
    residents.start()
    done = prompt(vault, "tea", "--retrieval", "hybrid")
    assert done.handed_over and "tin" in done.out and "model" not in done.out
    assert not (tmp_path / "models").exists()


def test_a_socket_that_was_cleaned_away_comes_back(residents, sockets):
    residents.start()
    for file in sockets.iterdir():
        os.unlink(file)
    assert eventually(lambda: list(sockets.iterdir()))


def test_a_deleted_cache_is_made_again(mem, vault, residents):
    mem.remember("Tea is in the tin.")
    residents.start("watch", "--poll")
    assert "tin" in same("--vault", vault, "search", "tea")
    shutil.rmtree(vault / ".goncho/cache", ignore_errors=True)
    put(vault, "profiles/default/notes/more.md", "More tea is in the cellar.")
    assert "cellar" in client("--vault", vault, "search", "tea").out


@pytest.mark.parametrize("is_resident", [False, True])
def test_parallel_hooks_do_not_repeat_each_other(mem, vault, project, residents, is_resident):
    project.commit({f"{name}.py": "" for name in "abcd"})
    mem.remember("The four of `a.py`, `b.py`, `c.py` and `d.py` are generated.", root=project)
    for name in "abcd":
        mem.remember(f"Only {name * 5} may change `{name}.py`.", root=project)
    if is_resident:
        residents.start()

    def read(name):
        sent = event(name="PreToolUse", tool_name="Read", tool_input={"file_path": f"{name}.py"}, cwd=".")
        return client("--vault", vault, "hook", stdin=sent, cwd=project).out

    with ThreadPoolExecutor(4) as threads:
        told = "".join(threads.map(read, "abcd"))
    assert [told.count(words) for words in ("are generated", "aaaaa", "bbbbb", "ccccc", "ddddd")] == [1] * 5
