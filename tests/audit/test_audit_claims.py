import pytest
from support import git

STALE = {"verdict": "stale", "reason": "It is 30.", "fix": "The wait is half a minute."}


@pytest.fixture
def claim(audited, mem, monkeypatch):
    monkeypatch.setenv("GONCHO_VAULT", str(mem.path))
    mem.remember("I like short answers.")
    mem.remember("The wait is set at the top.", root=audited.project, proof=["src/net.py:1"])
    return mem.remember("The wait is a whole minute.", root=audited.project).id


def test_only_this_projects_claims_with_no_proof_are_asked_about(audited, claim):
    assert [one["id"] for one in audited.open().values()] == [claim]
    assert audited.open("CLAUDE.md") == {}


def test_a_claim_that_holds_gets_its_proof_and_a_title_in_its_own_header(audited, claim, mem):
    lock = (audited.project.path / "goncho.lock").read_bytes()
    audited.answer({"whole minute": {"verdict": "holds", "proof": ["src/net.py:1"], "title": "The wait"}})
    assert mem.verify(audited.project, id=claim)[0].verdict == "verified"
    assert mem.get(claim).title == "The wait"
    assert git(mem.path, "log", "-1", "--format=%an") == "agent:audit"
    assert (audited.project.path / "goncho.lock").read_bytes() == lock
    assert audited.open() == {}


def test_a_claim_that_was_judged_stale_is_no_fact_until_it_is_fixed(audited, claim, mem):
    audited.answer({"whole minute": STALE}, status=1)
    pack = mem.context("whole minute wait", root=audited.project)
    assert claim not in [item.id for item in pack.items]
    assert "It is 30." in pack.text
    assert audited.open() == {}
    audited.run("audit", "--fix")
    assert mem.get(claim).text == STALE["fix"]
    assert mem.verify(audited.project, id=claim)[0].verdict != "stale"


def test_a_second_audit_can_take_a_judgement_back(audited, claim, mem):
    audited.answer({"whole minute": STALE}, status=1)
    audited.answer({"whole minute": {"verdict": "holds", "proof": ["src/net.py:1"]}})
    assert "audit_reason" not in (mem.path / mem.get(claim).path).read_text()


def test_what_is_not_about_code_is_asked_about_again_only_when_reworded(audited, claim, mem):
    audited.answer({"whole minute": {"verdict": "not-code"}})
    assert audited.open() == {}
    mem.update(claim, "The wait is two minutes.")
    assert list(audited.open()) == ["The wait is two minutes."]


def test_the_write_policy_applies(audited, claim, under):
    under('policy = "read-only"')
    assert "read-only" in audited.answer({"whole minute": STALE}, status=2)["error"]
