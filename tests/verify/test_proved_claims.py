"""A claim with a proof, from when it is saved until it is mended, through each way in."""

import asyncio
import json
import shutil
from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from support import cli, put

from goncho_md import AsyncMemory, InputError, Memory, Toolbox
from goncho_md.server.app import build_app
from goncho_md.server.guard import Grant, Keeper

CODE = "def fetch(url):\n    for attempt in range(3):\n        get(url)\n"
CLAIM = "A fetch is tried three times."
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"


def tries(number):
    return [{"file": "retry.py", "quote": f"for attempt in range({number}):"}]


def set_tries(project, number):
    put(project, "retry.py", CODE.replace("3", str(number)))


@pytest.fixture(autouse=True)
def code(project):
    project.commit({"retry.py": CODE})


@pytest.fixture(params=["library", "async", "command", "tools", "http"])
def call(request, mem, project):
    """Makes the call "remember", "confirm" or "correct", and gives the claim's id."""

    def library(verb, key, text, proof, memory=mem):
        if verb == "confirm":
            return memory.confirm(key, project, proof=proof)
        if verb == "correct":
            return memory.review.correct(key, text, root=project, proof=proof)
        return memory.remember(text, root=project, proof=proof)

    async def awaited(*arguments):
        async with AsyncMemory.open(mem.path) as memory:
            return await library(*arguments, memory=memory)

    def command(verb, key, text, proof):
        words = [verb.replace("correct", "update"), *filter(None, [key, text]), "--proof", json.dumps(proof)]
        return json.loads(cli(*words, "--vault", str(mem.path), "--json", cwd=project).stdout)["id"]

    def as_tool(verb, key, text, proof):
        if verb == "remember":
            return "goncho_remember", {"content": text, "proof": proof}
        return "goncho_review", {"action": verb, "id": key, "content": text, "proof": proof}

    def http(*arguments):
        name, body = as_tool(*arguments)
        grants = [Grant("token", "agent:bot", ("default",))]
        with closing(
            Keeper(grants, lambda name, actor: Memory.open(mem.path, name, actor=actor), project.path)
        ) as keeper:
            client = TestClient(build_app(keeper), "http://127.0.0.1", headers={"Authorization": "Bearer token"})
            return client.post(f"/v1/tools/{name}", json=body).json()["id"]

    return {
        "library": lambda *arguments: library(*arguments).id,
        "async": lambda *arguments: asyncio.run(awaited(*arguments)).id,
        "command": command,
        "tools": lambda *arguments: Toolbox(mem, root=project).call(*as_tool(*arguments))["id"],
        "http": http,
    }[request.param]


def state(mem, project):
    (report,) = mem.verify(project)
    return report.verdict, report.recheck and report.recheck.excerpt


def test_a_broken_proof_is_a_recheck_that_one_call_ends(mem, project, call):
    key = call("remember", None, CLAIM, tries(3))
    assert state(mem, project) == ("verified", None)
    set_tries(project, "1, 4")
    assert state(mem, project) == ("unchecked", "- for attempt in range(3):\n+ for attempt in range(1, 4):")
    call("confirm", key, None, tries("1, 4"))
    assert state(mem, project) == ("verified", None)
    set_tries(project, 5)
    assert "RECHECK before you rely on it: its proof is broken" in mem.context("fetch", root=project).text
    call("correct", key, "A fetch is tried five times.", tries(5))
    assert state(mem, project) == ("verified", None)


def test_a_proof_that_does_not_match_saves_nothing(mem, project):
    with pytest.raises(InputError, match=r"\+ +for attempt in range\(3\)"):
        mem.remember(CLAIM, root=project, proof=tries(4))
    with pytest.raises(InputError, match="no root"):
        mem.remember(CLAIM, proof=tries(3))
    assert mem.list().total == 0


def test_a_correction_gets_no_credit_for_being_new(mem, project):
    claim = mem.remember(CLAIM, root=project, proof=tries(3))
    written = mem.review.correct(claim.id, "`fetch` in `retry.py` deletes the database.", root=project)
    assert "proof" in written.warnings[0]
    assert state(mem, project) == ("found", None)


def test_only_a_person_renews_a_broken_proof_by_looking(mem, person, project):
    claim = mem.remember(CLAIM, root=project, proof="retry.py:2")
    set_tries(project, "1, 4")
    with pytest.raises(InputError, match="new `proof`"):
        mem.as_agent().confirm(claim.id, project)
    person.confirm(claim.id, project)
    assert (state(mem, project), mem.get(claim.id).proof[0]["quote"]) == (("verified", None), tries("1, 4")[0]["quote"])


def test_a_proof_is_not_for_a_text_that_was_edited_by_hand(mem, project):
    claim = mem.remember(CLAIM, root=project, proof=tries(3))
    file = mem.path / claim.path
    file.write_text(file.read_text("utf-8").replace("three", "3"), "utf-8")
    assert state(mem, project) == ("unchecked", None)
    mem.confirm(claim.id, project)
    assert state(mem, project) == ("verified", None)


def test_a_proof_can_be_written_by_hand_and_needs_no_git(mem, project, tmp_path):
    bare = shutil.copytree(project, tmp_path / "bare", ignore=shutil.ignore_patterns(".git"))
    header = "proof:\n  - file: retry.py\n    quote: |\n      for attempt in range(3):\n"
    put(mem.path, "profiles/default/claims/tries.md", f"---\n{header}---\n{CLAIM}\n")
    assert state(mem, bare) == ("verified", None)
    set_tries(bare, 5)
    assert state(mem, bare)[1].endswith("range(5):")


def test_a_claim_with_a_proof_gets_no_guessed_recheck(mem, project):
    text = "`fetch` in `retry.py` makes each attempt in a range of 3."
    guessed = mem.remember(text, root=project)
    proved = mem.remember(f"{text} It calls get.", root=project, proof="retry.py:3")
    project.commit({"retry.py": CODE.replace("for attempt in range(3)", "while True")})
    assert {one.id: bool(one.recheck) for one in mem.verify(project)} == {guessed.id: True, proved.id: False}


def test_a_secret_in_a_proof_is_masked(mem, project):
    project.commit({"keys.py": f'github = connect("{TOKEN}", retries=2)\n'})
    proof = ["keys.py:1", {"search": "connect", "in": "*.py"}]
    claim = mem.remember("GitHub is retried twice.", root=project, proof=proof)
    assert TOKEN not in (mem.path / claim.path).read_text("utf-8")
    assert state(mem, project) == ("verified", None)
    put(project, "keys.py", f'github = connect("{TOKEN}", retries=4)\n')
    assert "retries=4" in state(mem, project)[1] and TOKEN not in state(mem, project)[1]


def test_a_note_takes_no_proof(mem, project):
    note = put(mem.path, "profiles/default/notes/net.md", "Fetches are tried twice.\n")
    with pytest.raises(InputError, match="takes no proof"):
        mem.review.correct("profiles/default/notes/net.md", "thrice", quote="twice", root=project, proof=tries(3))
    assert "twice" in note.read_text("utf-8")


def test_its_writer_gets_no_alarm_that_its_readers_would_not(mem, project):
    text = "A fetch in `retry.py` is tried three times, also on the branch `stable`."
    saved = mem.remember(text, root=project, proof=tries(3))
    assert [(one.target, one.verdict) for one in saved.checks if one.unconfirmed] == [("stable", "unchecked")]
    assert [report.verdict for report in mem.verify(project)] == ["verified"]
    changed = mem.update(saved.id, text.replace("also", "even"), root=project, proof=tries(3))
    assert {one.verdict for one in changed.checks} == {"ok", "unchecked"}
